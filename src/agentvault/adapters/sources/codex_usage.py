"""Codex's usage. All versions write the thread's running total, and newer ones each response's too."""

from typing import Any

from msgspec import Struct

from agentvault.adapters.formats.values import as_dict, as_text
from agentvault.adapters.keys import is_random
from agentvault.adapters.sources.codex_items import Item
from agentvault.adapters.usage import Usage, as_count, make_usage


class Meter(Struct, omit_defaults=True):
    """Its keys include the turn's ID, which a fork's copy keeps."""

    model: str = ""
    total: int = 0  # The thread's tokens at the last count.
    has_records: bool = False
    has_reply: bool = False

    def record(self, item: Item, turn: str, time: float | None) -> list[Usage]:
        response = as_text(item.response_id)
        if not is_random(response):
            response = f"{turn}/{as_dict(item.thread_token_usage).get('total_tokens')}/{response}"
        found = _usage(response, time, item.model or self.model, as_dict(item.usage))
        self.has_records |= bool(found)
        return found

    def count(self, item: Item, turn: str, time: float | None) -> list[Usage]:
        """A count is written again whenever the rate limits change, and a fork starts with its parent's."""
        info = as_dict(item.info)
        last = as_dict(info.get("last_token_usage"))
        total = as_count(as_dict(info.get("total_token_usage")).get("total_tokens"))
        if not total or total == self.total:
            return []
        is_inherited = not (self.total or self.has_reply) and total != last.get("total_tokens")
        self.total = total
        if is_inherited or self.has_records:
            return []
        return _usage(f"{turn}/{total}", time, self.model, last)


def _usage(key: str, time: float | None, model: object, tokens: dict[str, Any]) -> list[Usage]:
    return make_usage(
        key,
        time,
        model,
        input=tokens.get("input_tokens"),
        output=tokens.get("output_tokens"),
        cache_read=tokens.get("cached_input_tokens"),
        cache_write=tokens.get("cache_write_input_tokens"),
        reasoning=tokens.get("reasoning_output_tokens"),
        input_has_cache=True,
    )
