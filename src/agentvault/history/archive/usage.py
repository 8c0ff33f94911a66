"""Which reports of usage count, and which go with the turns that are left out."""

import math
from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage


def is_fuller(new: Usage, old: Usage) -> bool:
    """Of two reports of one call, the fuller counts, in whatever order they come."""
    return (new.cost or 0, new.tokens) > (old.cost or 0, old.tokens)


def fullest(reports: Iterable[Usage]) -> list[Usage]:
    """One report for each key."""
    by_key: dict[str, Usage] = {}
    for usage in reports:
        if usage.key not in by_key or is_fuller(usage, by_key[usage.key]):
            by_key[usage.key] = usage
    return list(by_key.values())


def without_turns(usage: Sequence[Usage], records: Iterable[Record], gone: Collection[str]) -> list[Usage]:
    """Leave out the calls of the records whose keys are `gone`. A call goes with the turn that it follows."""
    if not (usage and gone):
        return list(usage)
    turns = sorted(((record.time or 0, record.key) for record in records), key=lambda turn: turn[0])
    times = [time for time, _ in turns]

    def turn_of(each: Usage) -> str:
        return turns[max(bisect_right(times, each.time or math.inf) - 1, 0)][1]

    return [each for each in usage if turn_of(each) not in gone]


def of_kept_turns(usage: Sequence[Usage], records: Sequence[Record], kept: Sequence[Record]) -> list[Usage]:
    if len(kept) == len(records):
        return list(usage)
    return without_turns(usage, records, {each.key for each in records} - {each.key for each in kept})
