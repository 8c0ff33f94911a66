"""A three-way merge of lists of lines. Which side is called ours makes no difference to the result."""

import difflib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

MOST_CHANGED_LINES = 5_000  # From the first change to the last. Comparing is quadratic at worst.


class _Hunk(NamedTuple):
    """The lines that one side has in place of `base[start:end]`."""

    start: int
    end: int
    lines: tuple[str, ...]

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end


def merge_lines(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str] | None:
    """Both sides' changes, or None if they change the same line in different ways.

    Changes to neighbouring lines merge, and so do two insertions at one place.
    """
    if ours == theirs or base == theirs:
        return list(ours)
    if base == ours:
        return list(theirs)
    our_hunks, their_hunks = _hunks(base, ours), _hunks(base, theirs)
    if our_hunks is None or their_hunks is None:
        return None
    hunks: list[_Hunk] = []
    for hunk in sorted({*our_hunks, *their_hunks}):
        if not hunks or hunk.start > hunks[-1].end:
            hunks.append(hunk)
        elif hunk.start < hunks[-1].end:
            return None
        else:
            hunks += _touching(hunks.pop(), hunk)
    merged: list[str] = []
    position = 0
    for hunk in hunks:
        merged += [*base[position : hunk.start], *hunk.lines]
        position = hunk.end
    return [*merged, *base[position:]]


def _touching(first: _Hunk, second: _Hunk) -> list[_Hunk]:
    """Two hunks that meet, without an insertion that the other hunk holds too."""
    if first.is_insertion and _holds(second.lines, first.lines):
        return [second]
    if second.is_insertion and _holds(first.lines, second.lines):
        return [first]
    return [first, second]


def _holds(lines: tuple[str, ...], part: tuple[str, ...]) -> bool:
    return any(lines[start : start + len(part)] == part for start in range(len(lines) - len(part) + 1))


def _hunks(base: Sequence[str], side: Sequence[str]) -> list[_Hunk] | None:
    shortest = min(len(base), len(side))
    head = next((n for n in range(shortest) if base[n] != side[n]), shortest)
    tail = next((n for n in range(shortest - head) if base[-1 - n] != side[-1 - n]), shortest - head)
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    if min(len(old), len(new)) > MOST_CHANGED_LINES:
        return None
    hunks: list[_Hunk] = []
    for tag, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            hunks += _by_line(_Hunk(head + start, head + end, tuple(new[new_start:new_end])))
    return hunks


def _by_line(hunk: _Hunk) -> Iterator[_Hunk]:
    """Split a hunk that replaces line for line, so that both sides may have ticked the same box."""
    if len(hunk.lines) != hunk.end - hunk.start:
        yield hunk
        return
    for number, line in enumerate(hunk.lines, hunk.start):
        yield _Hunk(number, number + 1, (line,))
