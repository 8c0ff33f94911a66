"""Adding up the calls and the active time of one row of the statistics."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec import Struct

from agentvault.adapters.usage import Usage
from agentvault.core.config import Price
from agentvault.history.catalogue.spans import Span, joined
from agentvault.history.stats.costs import priced

_COST_DIGITS = 6


class Figures(Struct, frozen=True, kw_only=True):
    name: str | None  # Of the project, client, model or day. None if that is not known, and in the total.
    sessions: int
    sessions_without_usage: int  # Their tokens and cost are missing.
    active_seconds: int
    tokens: int  # The sum of the next four.
    input: int
    output: int
    cache_read: int
    cache_write: int
    reasoning: int  # A part of `output`.
    cost: float | None  # In US dollars. None if no call has one.
    cost_from_prices: float  # The part of it that comes from the user's prices.
    cost_is_partial: bool
    tokens_without_cost: int


@dataclass
class Tally:
    sessions: set[int] = field(default_factory=set)
    without_usage: set[int] = field(default_factory=set)
    spans: list[Span] = field(default_factory=list)
    with_cost: list[Usage] = field(default_factory=list)  # Sums of calls. The client recorded their cost.
    without_cost: list[tuple[Usage, Price]] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.sessions |= other.sessions
        self.without_usage |= other.without_usage
        self.spans += other.spans
        self.with_cost += other.with_cost
        self.without_cost += other.without_cost

    def add_calls(self, calls: list[Usage], price: Price) -> None:
        """The calls are all to the model that has this price."""
        if with_cost := [call for call in calls if call.cost is not None]:
            self.with_cost.append(_summed(with_cost))
        if without_cost := [call for call in calls if call.cost is None]:
            self.without_cost.append((_summed(without_cost), price))

    def figures(self, name: str | None) -> Figures:
        unrecorded = [usage for usage, _ in self.without_cost]
        total = _summed([*self.with_cost, *unrecorded])
        estimates = [priced(usage, price) for usage, price in self.without_cost]
        from_prices = sum(cost for cost, _ in estimates)
        unpriced = sum(tokens for _, tokens in estimates)
        has_cost = bool(self.with_cost) or unpriced < total.tokens
        return Figures(
            name=name,
            sessions=len(self.sessions),
            sessions_without_usage=len(self.without_usage),
            active_seconds=round(sum(end - start for start, end in joined(self.spans))),
            tokens=total.tokens,
            input=total.input,
            output=total.output,
            cache_read=total.cache_read,
            cache_write=total.cache_write,
            reasoning=total.reasoning,
            cost=round((total.cost or 0.0) + from_prices, _COST_DIGITS) if has_cost else None,
            cost_from_prices=round(float(from_prices), _COST_DIGITS),
            cost_is_partial=has_cost and bool(unpriced or self.without_usage),
            tokens_without_cost=unpriced,
        )


def _summed(calls: Iterable[Usage]) -> Usage:
    sent = output = read = written = reasoning = 0
    cost = 0.0
    for call in calls:
        sent += call.input
        output += call.output
        read += call.cache_read
        written += call.cache_write
        reasoning += call.reasoning
        cost += call.cost or 0
    return Usage(
        key="",
        input=sent,
        output=output,
        cache_read=read,
        cache_write=written,
        reasoning=reasoning,
        cost=cost,
    )
