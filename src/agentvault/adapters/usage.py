"""How many tokens a model call took. The archive stores this struct as it is, so its fields are a format.

Usage is no turn: it has no number, and travels beside the records, in `Batch.usage`. A `Transcript` adds to
`self.usage`, and a reader that uses `batches.py` yields it among its items.

Its `key` follows the rules in `records.py`: it is the same in a fork's copy and in every streamed repeat, and
unrelated calls never share one. The provider's ID of the response is best. It may equal a record's key. Of
several reports with one key, the one with the highest cost counts, or else the one with the most tokens.

A client that records only a session's running total reports it with `is_total`, under a key that stays the
same as it grows, such as one of the session's ID and the model. The same tokens must not be reported both in
a total and in a call, nor in both a parent and its subagent.
"""

from msgspec import Struct

_MOST = 10**12  # A larger count or cost is damage.


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """`input`, `cache_read`, `cache_write` and `output` do not overlap, and add up to all the tokens."""

    key: str
    time: float | None = None  # Of the call. For a total, of the latest call that it covers.
    model: str = ""  # As the client names it, without a provider that the client keeps apart.
    input: int = 0  # Sent, and neither read from a cache nor written to one.
    output: int = 0  # Generated, including the reasoning.
    cache_read: int = 0
    cache_write: int = 0
    reasoning: int = 0  # The part of `output` that was reasoning, where the client tells it apart.
    cost: float | None = None  # In US dollars, only where the client recorded it.
    is_total: bool = False  # It covers many calls.
    # Set on a running cost, which has no tokens: what the session's calls to this model, and its subagents',
    # have cost from this time on. A fork's includes its parent's until then. Each has a key of its own.
    cost_since: float | None = None

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def is_plausible(self) -> bool:
        least = min(self.input, self.output, self.cache_read, self.cache_write, self.reasoning)
        return least >= 0 and self.tokens + self.reasoning < _MOST and 0 <= (self.cost or 0) < _MOST


def as_count(value: object) -> int:
    if type(value) is int or type(value) is float:
        return int(value) if 0 < value < _MOST else 0
    return 0


def as_cost(value: object) -> float | None:
    """Clients write a cost of zero when they know no price, so that is no cost."""
    if type(value) is int or type(value) is float:
        return float(value) if 0 < value < _MOST else None
    return None


def make_usage(
    key: str,
    time: float | None,
    model: object,
    *,
    input: object = 0,
    output: object = 0,
    cache_read: object = 0,
    cache_write: object = 0,
    reasoning: object = 0,
    cost: object = None,
    input_has_cache: bool = False,
    output_lacks_reasoning: bool = False,
    is_total: bool = False,
) -> list[Usage]:
    """One usage from a client's unchecked values, or none if they are all missing or zero.

    OpenAI and Google count cached tokens as input too, which `input_has_cache` undoes. Google counts
    reasoning apart from output, which `output_lacks_reasoning` undoes.
    """
    sent, generated, thought = as_count(input), as_count(output), as_count(reasoning)
    read, written = as_count(cache_read), as_count(cache_write)
    usage = Usage(
        key=key,
        time=time,
        model=model if isinstance(model, str) else "",
        input=max(0, sent - read - written) if input_has_cache else sent,
        output=generated + thought if output_lacks_reasoning else max(generated, thought),
        cache_read=read,
        cache_write=written,
        reasoning=thought,
        cost=as_cost(cost),
        is_total=is_total,
    )
    return [usage] if usage.tokens or usage.cost else []
