"""Copilot CLI's token counts. Newer versions log each call, and all log running totals when they exit."""

from collections.abc import Iterator
from typing import Any

from agentvault.adapters.formats.values import as_dict
from agentvault.adapters.usage import Usage, as_count, make_usage

_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens", "reasoningTokens")


def _counts(fields: dict[str, Any]) -> list[int]:
    return [as_count(fields.get(name)) for name in _FIELDS]


def _usage(key: str, time: float | None, model: object, counts: list[int], *, is_total: bool) -> list[Usage]:
    sent, generated, read, written, thought = counts
    return make_usage(
        key,
        time,
        model,
        input=sent,
        output=generated,
        cache_read=read,
        cache_write=written,
        reasoning=thought,
        input_has_cache=True,
        is_total=is_total,
    )


def of_call(key: str, time: float | None, counts: dict[str, Any]) -> list[Usage]:
    """The client's `cost` counts premium requests, not dollars."""
    return _usage(key, time, counts.get("model"), _counts(counts), is_total=False)


def since_last_exit(
    key: str, time: float | None, metrics: dict[str, Any], totals: dict[str, list[int]]
) -> Iterator[Usage]:
    """Update `totals`, and give what they gained. A fork copies the earlier exits with their keys."""
    for model, entry in metrics.items():
        now = _counts(as_dict(as_dict(entry).get("usage")))
        gains = [new - old for new, old in zip(now, totals.get(model, ()), strict=False)]
        if not gains or min(gains) < 0:  # It has begun to count afresh.
            gains = now
        totals[model] = now
        yield from _usage(f"{key}/{model}", time, model, gains, is_total=True)
