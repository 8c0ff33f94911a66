"""Sets of packs, as runs of numbers for each writer."""

from collections import defaultdict
from collections.abc import Iterable

Ranges = dict[str, list[tuple[int, int]]]  # A run includes both of its ends.


def union(sets: Iterable[Ranges]) -> Ranges:
    runs: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
    for ranges in sets:
        for writer, some in ranges.items():
            runs[writer] += some
    merged: Ranges = {}
    for writer, some in runs.items():
        joined = merged[writer] = []
        for first, last in sorted(some):
            if joined and first <= joined[-1][1] + 1:
                joined[-1] = joined[-1][0], max(last, joined[-1][1])
            else:
                joined.append((first, last))
    return merged


def includes(ranges: Ranges, writer: str, number: int) -> bool:
    return any(first <= number <= last for first, last in ranges.get(writer, ()))


def gaps(ranges: Ranges, heads: dict[str, int]) -> Ranges:
    """The numbers from 1 up to each writer's head that `ranges` lacks."""
    found: Ranges = {}
    for writer, head in heads.items():
        expected = 1
        for first, last in [*ranges.get(writer, ()), (head + 1, head + 1)]:
            if expected < first:
                found.setdefault(writer, []).append((expected, first - 1))
            expected = max(expected, last + 1)
    return found
