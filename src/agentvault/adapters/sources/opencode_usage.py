"""The tokens and cost of one of OpenCode's messages."""

from typing import Any

from agentvault.adapters.formats.values import as_dict, as_text
from agentvault.adapters.usage import Usage, as_count, make_usage

# Until April 2026, OpenCode's `output` was the provider's own figure, which may include the reasoning.
_REASONING_APART_SINCE = 1_775_001_600


def message_usage(
    key: str, time: float | None, message: dict[str, Any], parts: list[dict[str, Any]]
) -> list[Usage]:
    """A message of several steps has only the last one's tokens, so the steps count where there are any."""
    model = as_text(message.get("modelID")) or as_text(as_dict(message.get("model")).get("id"))
    steps = [part for part in parts if part.get("type") == "step-finish" and part.get("tokens")]
    found = []
    for number, step in enumerate(steps or [message]):
        tokens = as_dict(step.get("tokens"))
        cache = as_dict(tokens.get("cache"))
        found += make_usage(
            f"{key}/{number}",
            time,
            model,
            input=tokens.get("input"),
            output=tokens.get("output"),
            cache_read=cache.get("read"),
            cache_write=cache.get("write"),
            reasoning=tokens.get("reasoning"),
            cost=step.get("cost"),
            output_lacks_reasoning=_is_reasoning_apart(tokens, time, model),
        )
    return found


def _is_reasoning_apart(tokens: dict[str, Any], time: float | None, model: str) -> bool:
    if total := as_count(tokens.get("total")):
        counts = [tokens.get("input"), tokens.get("output"), *as_dict(tokens.get("cache")).values()]
        return total > sum(map(as_count, counts))
    return time is None or time >= _REASONING_APART_SINCE or "gemini" in model
