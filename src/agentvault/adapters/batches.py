"""Cuts a session that is read whole, not line by line, into batches of bounded size."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto

import msgspec

from agentvault.adapters.adapter import Batch
from agentvault.adapters.keys import digest
from agentvault.adapters.records import Call, Message, Record, SessionInfo
from agentvault.adapters.usage import Usage

BATCH_BYTES = 2 << 20
UNRECOGNISED = "no conversation recognised; the client's format may be newer than this version of Agent Vault"
_MAX_PROBLEMS = 20  # In one batch.


class Mark(Enum):
    UNKNOWN = auto()  # A row of a kind that the adapter does not know.
    GAP = auto()  # Turns may be missing from the source although the person did not take them back.


Item = Record | Usage | Mark | str  # A string is a problem.


def make_key(*parts: object) -> str:
    return digest(ascii(parts))


class Keys:
    """Keys for records that have no ID. Equal parts are told apart by how often they came before."""

    def __init__(self, *scope: object) -> None:
        self._scope = scope
        self._seen: Counter[str] = Counter()

    def next(self, *parts: object) -> str:
        key = make_key(*self._scope, *parts)
        self._seen[key] += 1
        return make_key(key, self._seen[key])


class _Tally:
    """What a session's last batch says about the whole of it."""

    def __init__(self, deletes: bool) -> None:
        self.unknown = 0
        self.usage: list[Usage] = []
        self._keys: list[str] | None = [] if deletes else None

    def count(self, items: Iterable[Item]) -> Iterator[Record | str]:
        for item in items:
            if isinstance(item, Record):
                if self._keys is not None:
                    self._keys.append(item.key)
                    if isinstance(item, Call):  # Clients drop old output.
                        self._keys.append(f"{item.key}:result")
                yield item
            elif isinstance(item, str):
                self._keys = None  # What could not be read may be a turn that is stored.
                yield item
            elif isinstance(item, Usage):
                self.usage.append(item)
            elif item is Mark.GAP:
                self._keys = None
            else:
                self.unknown += 1

    def remaining(self) -> Sequence[str]:
        return self._keys or ()


def session_batches(
    session: SessionInfo | None,
    items: Iterable[Item],
    before: bytes,
    after: bytes,
    size: int = 0,
    *,
    deletes: bool = False,
) -> Iterator[Batch]:
    """One session of many in a source. Only the last batch moves the cursor from `before` to `after`.

    If the client `deletes` what is taken back, stored records that are not among the items are abandoned.
    """
    tally = _Tally(deletes)
    for records, problems, last in _split_into_batches(tally.count(items)):
        yield Batch(
            cursor=after if last else before,
            session=session if records else None,
            records=records,
            usage=tally.usage if last else (),
            problems=problems,
            size=size if last else 0,
            unknown=tally.unknown if last else None,
            remaining=tally.remaining() if last else (),
        )


def file_batches(
    session: SessionInfo, items: Sequence[Item], cursor: bytes | None, size: int, *, deletes: bool = False
) -> Iterator[Batch]:
    """The only session of a source, without the records that the cursor shows to be unchanged."""
    tally = _Tally(deletes)
    counted = list(tally.count(items))
    records = [item for item in counted if not isinstance(item, str)]
    count = (cursor or b"").partition(b":")[0]
    done = int(count) if count.isdigit() else 0
    seen = hashlib.blake2b(digest_size=16)
    for record in records[:done]:
        seen.update(msgspec.msgpack.encode(record))
    if cursor != f"{done}:{seen.hexdigest()}".encode():
        done, seen = 0, hashlib.blake2b(digest_size=16)

    all_problems = [item for item in counted if isinstance(item, str)]
    for fresh, problems, last in _split_into_batches([*all_problems, *records[done:]]):
        for record in fresh:
            seen.update(msgspec.msgpack.encode(record))
        done += len(fresh)
        yield Batch(
            cursor=f"{done}:{seen.hexdigest()}".encode(),
            session=session if records else None,
            records=fresh,
            usage=tally.usage if last else (),
            problems=problems,
            size=size if last else 0,
            unknown=tally.unknown if last else None,
            remaining=tally.remaining() if last else (),
        )


def _split_into_batches(items: Iterable[Record | str]) -> Iterator[tuple[list[Record], list[str], bool]]:
    """Yield each batch's records and problems, and whether it is the last."""
    records: list[Record] = []
    problems: list[str] = []
    weight = 0
    for item in items:
        if isinstance(item, str):
            problems.append(item)
            continue
        is_part = isinstance(item, Message) and item.part_of  # It is cleaned together with its whole.
        if weight >= BATCH_BYTES and not is_part:
            yield records, _capped(problems), False
            records, problems, weight = [], [], 0
        records.append(item)
        weight += len(msgspec.msgpack.encode(item))
    yield records, _capped(problems), True


def _capped(problems: list[str]) -> list[str]:
    more = len(problems) - _MAX_PROBLEMS
    return [*problems[:_MAX_PROBLEMS], f"and {more} more problems"] if more > 0 else problems
