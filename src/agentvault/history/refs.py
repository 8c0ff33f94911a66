"""The short names by which results refer to a session, or to a turn in it.

A turn's *position* is its place in the session's file. Its *number* is what a ref shows, and never changes.
The two are the same until a newer adapter finds a record between stored ones, or drops one. From then on,
the session's header lists the `numbers`.

A teammate's session has its author after its name, as in `3f2a9c1b0d@ann#42`. The server vouches for the
author, so whatever name a teammate chooses, the ref is never that of anybody else's session.
"""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from typing import Annotated, Protocol
from urllib.parse import quote

from msgspec import Meta

SHORT_NAME = 10

# Each pair is a position and its number, from which both count up until the next pair. The last pair has
# the highest number, and goes on for the turns that are still to come.
Count = Annotated[int, Meta(ge=0, lt=10**9)]
Numbers = tuple[tuple[Count, Count], ...]


class Numbered(Protocol):
    """A session's header, or its labels."""

    @property
    def name(self) -> str: ...

    @property
    def numbers(self) -> Numbers: ...


def ref(name: str) -> str:
    own, at, author = name.partition("@")
    return own[:SHORT_NAME] + at + author


def team_name(name: str, author: str) -> str:
    """The name or ID of a teammate's session. A role may have any characters, so most are escaped."""
    return f"{name.replace('@', '%40')}@{quote(author, safe='@')}"


def turn_ref(session: Numbered, position: int, offset: int | None = None) -> str:
    text = f"{ref(session.name)}#{number_at(session.numbers, position)}"
    return text if offset is None else f"{text}+{offset}"


def range_ref(session: Numbered, first: int, last: int | None, offset: int = 0) -> str:
    """The turns from one position to another or to the end, such as `name#10-25` or `name#42+1500-end`.

    Without its end, a ref with an offset would be taken for a search result. An offset of 0 never is.
    """
    if last is None and not offset:
        return turn_ref(session, first, 0)
    end = "end" if last is None else number_at(session.numbers, last)
    return f"{turn_ref(session, first, offset or None)}-{end}"


def number_at(numbers: Numbers, position: int) -> int:
    run = bisect_right(numbers, position, key=lambda pair: pair[0])
    if not run:
        return position
    start, first = numbers[run - 1]
    return first + position - start


def position_of(numbers: Numbers, number: int) -> int | None:
    """Return None if the turn with that number has been removed."""
    runs = [(0, 0), *numbers]
    for (start, first), (end, _) in pairwise(runs):
        if first <= number < first + end - start:
            return start + number - first
    start, first = runs[-1]
    return start + number - first if number >= first else None


def as_runs(in_order: Iterable[int]) -> Numbers:
    """Compress the number of each turn, followed by the number that the next turn will get."""
    runs = []
    expected = 0
    for position, number in enumerate(in_order):
        if number != expected:
            runs.append((position, number))
        expected = number + 1
    return tuple(runs)
