"""Where another machine's turns go in a session, and which numbers they get in refs.

A turn keeps the number that it has there, so that a ref means the same on both machines. Only if both have
continued the session at once is that number taken. The turn then gets a new one, and ours keep theirs.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.history.archive.frames import Header
from agentvault.history.archive.numbering import numbers_by_key
from agentvault.history.refs import as_runs, number_at


@dataclass(frozen=True)
class Run:
    """Records that follow each other on the other machine."""

    numbers: dict[str, int]  # By key, in their order.
    before: str = ""  # The key of the next record there, if they were not at the end.


def is_in_place(header: Header, first: int, added: Sequence[Record], runs: Sequence[Run]) -> bool:
    """Whether appending them from position `first` on was right, as it nearly always is."""
    wanted = {key: number for run in runs for key, number in run.numbers.items()}
    return not any(run.before for run in runs) and all(
        wanted.get(record.key) in (None, number_at(header.numbers, position))
        for position, record in enumerate(added, first)
    )


def placed(
    header: Header, stored: Sequence[Record], added: Collection[str], runs: Sequence[Run]
) -> tuple[Header, list[Record]]:
    """`stored` ends with the records whose keys are `added`."""
    records = [record for record in stored if record.key not in added]
    unplaced = {record.key: record for record in stored if record.key in added}
    numbers = numbers_by_key(header, records)
    taken = {*numbers.values(), *(each.first + step for each in header.moved for step in range(each.count))}
    unused = max(number_at(header.numbers, len(records)), max(taken, default=-1) + 1)
    for run in [*runs, Run(dict.fromkeys(unplaced, -1))]:
        wanted = {key: number for key, number in run.numbers.items() if key in unplaced}
        if not wanted:
            continue
        new = [unplaced.pop(key) for key in wanted]
        first = wanted[new[0].key]
        is_free = first >= 0 and taken.isdisjoint(wanted.values())
        position = _position(records, numbers, run.before, first) if first >= 0 else len(records)
        if not (is_free or run.before in numbers or _ends_before(new, records[position:])):
            position = len(records)
        records[position:position] = new
        if not is_free:
            wanted = {key: number for number, key in enumerate(wanted, unused)}
        numbers |= wanted
        taken.update(wanted.values())
        unused = max(unused, max(wanted.values()) + 1)
    return replace(header, numbers=as_runs([*(numbers[record.key] for record in records), unused])), records


def _position(records: Sequence[Record], numbers: dict[str, int], before: str, first: int) -> int:
    if before in numbers:
        return next(position for position, record in enumerate(records) if record.key == before)
    position = len(records)
    while position and numbers[records[position - 1].key] >= first:
        position -= 1
    return position


def _ends_before(theirs: Sequence[Record], ours: Sequence[Record]) -> bool:
    """Times only decide which of two continuations is shown first."""
    return bool(ours and theirs[-1].time and ours[0].time and theirs[-1].time < ours[0].time)
