"""The `records` table: which session owns each record.

Forks repeat their parent's records. A record is stored once, in the earliest session that has it.
"""

import zlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.records import Call, Message, Record, Result, SessionInfo, content_of
from agentvault.history.archive.frames import encode
from agentvault.history.catalogue.schema import FORGOTTEN, key_number
from agentvault.history.ingest.own_calls import our_part
from agentvault.history.ingest.own_output import without_our_part
from agentvault.history.store import History
from agentvault.search.index import JSON_LIST, as_json

_COLUMNS = 4
_ROWS_PER_INSERT = 16  # A statement for each row would take half as long again.


class _Row(Struct, frozen=True, gc=False):
    owner: int
    checksum: int
    our_part: int  # For a call, how much of its result is our own output.


@dataclass
class Comparison:
    """How the records that a client gives for a session relate to those that are stored."""

    # Those that the session is to gain, by key.
    new: dict[str, Record] = field(default_factory=dict)
    # In order: the new ones, their repeats, and those that the session has already with other content.
    to_merge: list[Record] = field(default_factory=list)
    has_revised: bool = False  # Some are of that last kind.
    # The branch and folder of those that are stored without them, and are otherwise the same.
    labels: dict[str, tuple[str, str]] = field(default_factory=dict)
    has_other_flag: bool = False  # Some are stored with another `abandoned`, and are otherwise the same.
    last_shared: str = ""  # The key of the last one that an earlier session owns, or that was forgotten.
    former_owners: set[int] = field(default_factory=set)  # Later sessions that must give some up.


def comes_first(a: SessionInfo, b: SessionInfo) -> bool:
    """Whether `a` rather than `b` owns a record that both have. The order of reading must not matter."""
    if a.id == b.parent:
        return True
    if b.id == a.parent:
        return False
    return _rank(a) < _rank(b)


def _rank(info: SessionInfo) -> tuple[bool, float, str]:
    return info.kind == "subagent", info.created or float("inf"), info.id


def _rows(history: History, keys: Iterable[str]) -> dict[str, _Row]:
    by_number = {key_number(key): key for key in keys}
    query = f"SELECT key, document, checksum, calls_us FROM records WHERE key IN {JSON_LIST}"
    return {by_number[number]: _Row(*row) for number, *row in history.index.rows(query, as_json(by_number))}


def _without_our_output(records: Iterable[Record], stored: dict[str, _Row]) -> Iterable[Record]:
    """Our own replies only repeat what is stored already."""
    parts = {key: row.our_part for key, row in stored.items() if row.our_part}
    for record in records:
        if isinstance(record, Call):
            if part := our_part(record):
                parts[record.key] = part
        elif parts and isinstance(record, Result) and record.call in parts:
            parts[record.key] = parts[record.call]
            record = without_our_part(record, parts[record.call])
        elif parts and isinstance(record, Message) and record.part_of in parts:
            record = replace(record, question="")  # It describes the call, which may hold a note's text.
        yield record


def compare(
    history: History, info: SessionInfo, document: int | None, records: Sequence[Record]
) -> Comparison:
    """`document` is None for a session that is not stored yet."""
    keys = {record.key for record in records}
    keys.update([record.call for record in records if isinstance(record, Result)])
    keys.update([record.part_of for record in records if isinstance(record, Message) and record.part_of])
    stored = _rows(history, keys)
    forgotten = {key for key, row in stored.items() if row.owner == FORGOTTEN}
    comparison = Comparison()
    is_earlier_than = {FORGOTTEN: False}
    for record in _without_our_output(records, stored):
        if isinstance(record, Message) and record.part_of in forgotten:
            comparison.last_shared = record.part_of
            continue
        if record.key in stored:
            row = stored[record.key]
            if row.owner == document:
                _compare_content(comparison, record, row.checksum)
                continue
            if row.owner not in is_earlier_than:
                is_earlier_than[row.owner] = comes_first(info, history.header(row.owner).info)
            if not is_earlier_than[row.owner]:
                comparison.last_shared = record.key
                continue
            comparison.former_owners.add(row.owner)
        comparison.new[record.key] = record
        comparison.to_merge.append(record)
    return comparison


def _compare_content(comparison: Comparison, record: Record, stored_checksum: int) -> None:
    if zlib.crc32(encode(record)) == stored_checksum:
        return
    if zlib.crc32(encode(replace(record, abandoned=not record.abandoned))) == stored_checksum:
        comparison.has_other_flag = True
        return
    for abandoned in (False, True):
        if zlib.crc32(encode(replace(content_of(record), abandoned=abandoned))) == stored_checksum:
            comparison.labels[record.key] = record.branch, record.cwd
            comparison.has_other_flag |= abandoned != record.abandoned
            return
    comparison.to_merge.append(record)
    comparison.has_revised = True


def claim(history: History, document: int, records: Collection[Record]) -> list[bytes]:
    """Make a session the owner of records, and return their lines for its file."""
    lines = list(map(encode, records))
    values: list[int] = []
    for record, line in zip(records, lines, strict=True):
        part = our_part(record) if isinstance(record, Call) else 0
        values += key_number(record.key), document, zlib.crc32(line), part
    step = _ROWS_PER_INSERT * _COLUMNS
    for start in range(0, len(values), step):
        some = values[start : start + step]
        placeholders = ", ".join(["(?, ?, ?, ?)"] * (len(some) // _COLUMNS))
        history.index.db.execute(f"INSERT OR REPLACE INTO records VALUES {placeholders}", some)
    return lines


def release(history: History, document: int) -> None:
    history.index.db.execute("DELETE FROM records WHERE document = ?", (document,))
    history.index.db.execute("DELETE FROM usage WHERE document = ?", (document,))


def owned(history: History, document: int) -> set[int]:
    """Return the `key_number` of each record that a session owns."""
    rows = history.index.db.execute("SELECT key FROM records WHERE document = ?", (document,))
    return {key for (key,) in rows}


def owners(history: History, records: Iterable[Record]) -> dict[str, int]:
    """Return the owner of each of these turns that has one, by the key of the turn's first version."""
    rows = _rows(history, (record.revises or record.key for record in records))
    return {key: row.owner for key, row in rows.items()}


def forgotten_among(history: History, keys: Iterable[str]) -> set[str]:
    return {key for key, row in _rows(history, keys).items() if row.owner == FORGOTTEN}


def unknown_among(history: History, keys: set[str]) -> set[str]:
    """Return those that are neither stored nor forgotten."""
    return keys - _rows(history, keys).keys()


def sessions_with(history: History, keys: Iterable[str]) -> set[int]:
    """Return the sessions that own any of these records."""
    query = f"SELECT DISTINCT document FROM records WHERE key IN {JSON_LIST} AND document != ?"
    rows = history.index.rows(query, as_json(map(key_number, keys)), FORGOTTEN)
    return {document for (document,) in rows}


def mark_forgotten(history: History, keys: Collection[str]) -> set[int]:
    """Mark records as forgotten, and return the sessions whose files still have any of them."""
    documents = sessions_with(history, keys)
    history.index.db.execute(
        "INSERT OR REPLACE INTO records SELECT value, ?, 0, 0 FROM json_each(?)",
        (FORGOTTEN, as_json(map(key_number, keys))),
    )
    return documents


def is_forgotten(history: History, key: str) -> bool:
    query = "SELECT 1 FROM records WHERE key = ? AND document = ?"
    return bool(key and history.index.value(query, key_number(key), FORGOTTEN))


def owner_of(history: History, key: str) -> int | None:
    query = "SELECT document FROM records JOIN sessions USING (document) WHERE key = ?"
    document: int | None = history.index.value(query, key_number(key)) if key else None
    return document


def titled_forks(history: History) -> list[int]:
    query = """SELECT document FROM sessions WHERE (forked_at IS NOT NULL OR parent != '')
    AND CAST(header AS TEXT) ->> '$.info.title' IS NOT NULL"""
    return [document for (document,) in history.index.rows(query)]


def forks_of_forgotten(history: History) -> list[int]:
    query = (
        "SELECT sessions.document FROM sessions JOIN records ON key = forked_at WHERE records.document = ?"
    )
    return [document for (document,) in history.index.rows(query, FORGOTTEN)]
