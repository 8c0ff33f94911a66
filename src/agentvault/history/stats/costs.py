"""What calls cost: as the client recorded it, or else at the user's prices."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from agentvault.adapters.usage import Usage
from agentvault.core.config import Price

_PRICED_TOKENS = 1_000_000


def price_of(model: str, prices: Mapping[str, Price]) -> Price:
    """The entry with the model's name, or else the longest that ends in `*` and fits."""
    starts = [name for name in prices if name.endswith("*") and model.startswith(name[:-1])]
    if model in prices or not starts:
        return prices.get(model, Price())
    return prices[max(starts, key=len)]


def priced(usage: Usage, price: Price) -> tuple[float, int]:
    """Return what the tokens that have a price cost, and how many have none."""
    cost, unpriced = 0.0, 0
    for count, rate in (
        (usage.input, price.input),
        (usage.output, price.output),
        (usage.cache_read, price.cache_read),
        (usage.cache_write, price.cache_write),
    ):
        if rate is None:
            unpriced += count
        else:
            cost += count * rate / _PRICED_TOKENS
    return cost, unpriced


def with_running_costs(
    calls: Sequence[Usage], running: Sequence[Usage], inherited: Sequence[Usage]
) -> list[Usage]:
    """Share each rise of a running cost among the calls since the last, by their tokens.

    All are given oldest first. `inherited` are the running costs that the session did not cause.
    """
    result = list(calls)
    times = [call.time or 0 for call in calls]
    reached = {(each.cost_since, each.model): each.cost or 0 for each in inherited}
    positions: dict[tuple[float | None, str], int] = {}
    for each in running:
        count = each.cost_since, each.model
        rise = (each.cost or 0) - reached.get(count, 0)
        first = positions.get(count) or bisect_left(times, each.cost_since or 0)
        last = bisect_right(times, each.time or 0)
        positions[count] = last
        if rise <= 0:
            continue
        reached[count] = each.cost or 0
        tokens = sum(call.tokens for call in calls[first:last] if call.model == each.model)
        for position in range(first, last):
            call = result[position]
            # A call is covered even if the cost names its model otherwise, or it would be paid for twice.
            share = rise * call.tokens / tokens if tokens and call.model == each.model else 0
            result[position] = replace(call, cost=(call.cost or 0) + share)
        if not tokens:
            result.append(replace(each, cost=rise, cost_since=None))
    return result
