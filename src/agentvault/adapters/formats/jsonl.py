"""Streams a file of JSON lines into batches, and resumes where the last read ended.

An adapter subclasses `Transcript` to say what one row means, and returns `Subclass.read(source, cursor)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import UNRECOGNISED
from agentvault.adapters.formats.chunks import Chunk, Position, document_chunks, joined_rows, read_chunks
from agentvault.adapters.formats.rewinds import Rewinds, Trail, keys_of
from agentvault.adapters.formats.values import decode_json
from agentvault.adapters.records import Message, Record, SessionInfo
from agentvault.adapters.usage import Usage

_MAX_PROBLEMS = 20  # In one batch. A file of another kind would otherwise report each of its lines.
# With no conversation in a file, this much of unknown rows is a new format and not just new bookkeeping.
_UNKNOWN_ROWS, _UNKNOWN_BYTES = 3, 512


class _Cursor(Struct, array_like=True):
    position: Position = Position()
    state: msgspec.Raw = msgspec.Raw(b"{}")
    found: bool = False  # The file's own session has a record.
    has_messages: bool = False  # There has been a message.
    unknown_rows: int = 0
    unknown_bytes: int = 0
    trail: Trail = field(default_factory=Trail)
    was_cut: bool = False  # The file was rewritten, and may not have gone on since.


State = TypeVar("State", bound=Struct)
Part = tuple[SessionInfo, list[Record]]


class Transcript(ABC, Generic[State]):
    """The reading of one file. Whatever a later row needs from an earlier one belongs in `state`."""

    state_type: ClassVar[type[Any]]  # A struct whose fields all have defaults. It is saved in the cursor.
    decoder: ClassVar[msgspec.json.Decoder[Any]]  # For one line.
    chunk_bytes: ClassVar[int | None] = None  # How much to read for one batch, if not the usual amount.
    deletes: ClassVar[bool] = False  # The client takes turns back by cutting them from the file.

    def __init__(self, path: Path, state: State) -> None:
        self.path = path
        self.state = state
        self.records: list[Record] = []
        self.usage: list[Usage] = []
        self.line = 0
        self._held: dict[int, Any] = {}
        self._ended: list[Batch] = []

    @abstractmethod
    def take(self, row: Any) -> bool:
        """Append the row's records and usage, if it has any. False means that this kind of row is unknown."""

    @abstractmethod
    def session(self) -> SessionInfo:
        """What is known so far. Not asked until there has been a record."""

    def totals(self) -> list[Usage]:
        """Running totals that the client keeps in another file. They are asked for even if no row is new."""
        return []

    def hold(self, row: Any) -> int:
        """Set aside a row whose meaning depends on a later one. `state` keeps only the number returned."""
        self._held = {self.line: row}
        return self.line

    def held(self, number: int) -> Any:
        """The row that was set aside, read again if that was before the cursor. None if it is gone."""
        if number in self._held:
            return self._held[number]
        for chunk in read_chunks(self.path, Position()):
            for found, line in chunk.lines:
                if found == number:
                    with suppress(ValueError):
                        return self._decode(line)[-1]
        return None

    def drain(self) -> list[Record]:
        """Hand over the records for one batch."""
        records, self.records = self.records, []
        return records

    def drain_others(self) -> list[Part]:
        """Hand over the records of any other sessions that share the file."""
        return []

    def end_session(self) -> None:
        """Say that the next rows are another session's. The caller then gives `state` its new value."""
        self._ended += [Batch(cursor=b"", session=other, records=its) for other, its in self.drain_others()]
        records, usage, self.usage = self.drain(), self.usage, []
        self._ended.append(Batch(cursor=b"", session=self.session(), records=records, usage=usage))

    @classmethod
    def read(cls, source: Source, cursor: bytes | None, rewinds: Rewinds | None = None) -> Iterator[Batch]:
        return cls._read(
            source.path,
            cursor,
            partial(read_chunks, source.path, chunk_bytes=cls.chunk_bytes),
            "line",
            rewinds,
        )

    @classmethod
    def read_document(
        cls, source: Source, cursor: bytes | None, split: Callable[[bytes], list[msgspec.Raw]]
    ) -> Iterator[Batch]:
        """The same for a file that is one JSON document, which `split` turns into rows."""
        return cls._read(source.path, cursor, partial(document_chunks, source, split), "item")

    @classmethod
    def _read(
        cls,
        path: Path,
        cursor: bytes | None,
        chunks: Callable[[Position], Iterator[Chunk]],
        unit: str,
        rewinds: Rewinds | None = None,
    ) -> Iterator[Batch]:
        try:
            saved = msgspec.json.decode(cursor or b"[]", type=_Cursor)
            reader = cls(path, msgspec.json.decode(saved.state, type=cls.state_type))
        except ValueError:
            saved, reader = _Cursor(), cls(path, cls.state_type())

        has_news = has_restarted = False
        for chunk in chunks(saved.position):
            if chunk.fresh:
                has_restarted = True
                saved = _Cursor(was_cut=cls.deletes and (saved.found or saved.was_cut))
                reader = cls(path, cls.state_type())
            before = msgspec.json.encode(saved)
            problems = reader._take_all(chunk, saved, unit, rewinds)
            ended, reader._ended = reader._ended, []
            for batch in ended:
                saved.has_messages |= bool(batch.records)
                if batch.records or batch.usage:
                    yield replace(batch, cursor=before)
                saved.found = False
            records, others = reader.drain(), reader.drain_others()
            usage, reader.usage = reader.usage, []
            saved.found |= bool(records)
            has_news |= bool(records)
            saved.has_messages = (
                saved.has_messages or bool(others) or any(type(r) is Message for r in records)
            )
            session = reader.session() if saved.found else None
            saved.position, saved.state = chunk.end, msgspec.Raw(msgspec.json.encode(reader.state))
            for other, its_records in others:
                yield Batch(cursor=before, session=other, records=its_records)
            cursor = msgspec.json.encode(saved)
            yield Batch(
                cursor=cursor,
                session=session,
                records=records,
                usage=usage,
                problems=problems,
                size=chunk.size,
                unknown=saved.unknown_rows,
            )

        if saved.found and (totals := reader.totals()):
            yield Batch(cursor=msgspec.json.encode(saved), session=reader.session(), usage=totals)

        if rewinds and saved.found and (saved.trail.is_due or rewinds.is_due):
            again = cls(path, cls.state_type())
            flags = rewinds.flags(again._rows(), again._records_of)
            saved.trail.is_due = False
            yield Batch(cursor=msgspec.json.encode(saved), session=reader.session(), abandoned=flags)

        if saved.was_cut and has_news:
            # The archive marks a missing turn only once another follows it, which may be at the next read.
            saved.was_cut = has_restarted
            remaining = cls(path, cls.state_type())._remaining()
            yield Batch(cursor=msgspec.json.encode(saved), session=reader.session(), remaining=remaining)

        substantial = saved.unknown_rows >= _UNKNOWN_ROWS or saved.unknown_bytes >= _UNKNOWN_BYTES
        if substantial and not saved.has_messages:
            problem = f"{unit}s 1-{max(saved.position.newlines, 1)}: {UNRECOGNISED}"
            yield Batch(cursor=msgspec.json.encode(saved), problems=[problem])

    def _take_all(self, chunk: Chunk, saved: _Cursor, unit: str, rewinds: Rewinds | None) -> list[str]:
        problems, decode, take = [], self.decoder.decode, self.take
        for self.line, line in chunk.lines:
            try:
                rows = [decode(line)]
            except (ValueError, RecursionError):
                try:
                    rows = self._decode(line)
                except ValueError as error:
                    odd = isinstance(error, msgspec.ValidationError)
                    cause = "not shaped like a row of this client" if odd else "not valid JSON"
                    problems.append(f"{unit} {self.line}: skipped, {cause}")
                    continue
            for row in rows:
                if not take(row):
                    saved.unknown_rows += 1
                    saved.unknown_bytes += len(line)
                if rewinds and rewinds.notice(row, saved.trail):
                    saved.trail.is_due = saved.trail.has_branched = True
        if len(problems) > _MAX_PROBLEMS:
            more = len(problems) - _MAX_PROBLEMS
            problems[_MAX_PROBLEMS:] = [f"up to {unit} {self.line}: {more} more skipped"]
        return [*problems, chunk.problem] if chunk.problem else problems

    def _remaining(self) -> list[str]:
        """The keys of all the file's records. There are none if a damaged line may hide a turn."""
        keys: list[str] = []
        for chunk in read_chunks(self.path, Position()):
            if self._take_all(chunk, _Cursor(), "line", None):
                return []
            self.usage.clear()
            self.drain_others()
            self._ended.clear()
            keys += keys_of(self.drain())
        return keys

    def _rows(self) -> Iterator[Any]:
        for chunk in read_chunks(self.path, Position()):
            for self.line, line in chunk.lines:
                with suppress(ValueError):
                    yield from self._decode(line)

    def _records_of(self, row: Any) -> list[Record]:
        self.take(row)
        self.usage.clear()
        self.drain_others()
        return self.drain()

    def _decode(self, line: memoryview) -> list[Any]:
        try:
            return [decode_json(self.decoder, line)]
        except ValueError:
            if rows := joined_rows(line):
                return [decode_json(self.decoder, row) for row in rows]
            raise
