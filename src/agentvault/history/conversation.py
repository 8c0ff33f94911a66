"""A stretch of a session for a person to read: what was said, and between that, the work."""

import itertools
from collections.abc import Iterator

from msgspec import Struct

from agentvault.adapters.records import Call, Message, Result
from agentvault.history.store import History

_LATE_RESULTS = 60  # How far past the end a call's result is looked for.


class Step(Struct):
    position: int
    call: Call
    result: Result | None = None
    answered_at: int | None = None


class Said(Struct, frozen=True):
    position: int
    message: Message


class Work(Struct, frozen=True):
    steps: list[Step]


def stretch(history: History, document: int, start: int, end: int) -> Iterator[Said | Work]:
    """A result goes with its call, so stretches that adjoin show everything once."""
    items, steps = list[Said | Step](), dict[str, Step]()
    for position, record in history.records(document, start):
        if position >= end + _LATE_RESULTS * bool(steps):
            break
        if isinstance(record, Result):
            if step := steps.pop(record.call, None):
                step.result, step.answered_at = record, position
        elif position < end:
            items.append(
                item := Said(position, record) if isinstance(record, Message) else Step(position, record)
            )
            steps |= {record.key: item} if isinstance(item, Step) else {}
    for _, group in itertools.groupby(items, type):
        members = list(group)
        yield from (each for each in members if isinstance(each, Said))
        if work := [each for each in members if isinstance(each, Step)]:
            yield Work(work)
