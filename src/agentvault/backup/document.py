"""The export's format: one JSON object, written and read a part at a time.

`kind`, `format`, `forgotten` and `sessions` are in every export. A full one also has `settings`, `state` and
`files`. The last line holds the SHA-256 of all that comes before it.
"""

import codecs
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct
from msgspec.json import Decoder

from agentvault.adapters.formats.json_stream import JsonStream
from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.backup.contents import is_carried
from agentvault.core.errors import InvalidInput
from agentvault.history.archive.forgotten import Hash, Tombstone
from agentvault.history.archive.frames import FORMAT, Header, NewerFormat, encode
from agentvault.history.archive.versions import keys_in
from agentvault.tasks.store.backup import StateRow

KIND = "agentvault-export"
MARKDOWN_OPENING = f"<!-- {KIND} -->\n\n".encode()

_CHUNK_BYTES = 1 << 20
_LAST_LINE = re.compile(rb'\n"checksum":"([0-9a-f]{64})"}\n\Z')
_LAST_LINE_BYTES = 80


class Origin(Struct, frozen=True, kw_only=True):
    folder: str = ""  # The identity of the data folder. A filtered export does not tell it.
    hidden: list[str] = []  # Hashes of the user's redaction patterns, which hide text in it.


class FileHeader(Struct, frozen=True):
    path: str  # Within the data folder. The personal vault is `notes`, wherever it lives.
    modified: float


class _Binary(Struct, frozen=True, forbid_unknown_fields=True):
    base64: bytes


@dataclass(frozen=True)
class Session:
    header: Header
    records: Iterator[Record]
    usage: Sequence[Usage] = ()


@dataclass(frozen=True)
class File:
    header: FileHeader
    chunks: Iterator[bytes]


_TEXT = Decoder(str)
_NUMBER = Decoder(int)
_ORIGIN = Decoder(Origin)
_HEADER = Decoder(Header)
_TOMBSTONE = Decoder(Tombstone)
_FILE_HEADER = Decoder(FileHeader)
_USAGE = Decoder(Usage)
_RECORD: Decoder[Record] = Decoder(Record)
_STATE_ROW: Decoder[StateRow] = Decoder(StateRow)
_CHUNK: Decoder[str | _Binary] = Decoder(str | _Binary)


class ExportWriter:
    def __init__(self, output: BinaryIO, origin: Origin) -> None:
        self._output = output
        self._checksum = hashlib.sha256()
        self._write(encode({"kind": KIND, "format": FORMAT, "origin": origin})[:-1])

    def _write(self, data: bytes) -> None:
        self._checksum.update(data)
        self._output.write(data)

    def _separated(self, values: Iterable[Any]) -> Iterator[Any]:
        self._write(b"[")
        for number, value in enumerate(values):
            self._write(b",\n" if number else b"\n")
            yield value
        self._write(b"]")

    def _name(self, name: str) -> None:
        self._write(b",\n" + encode(name) + b":")

    def _array(self, values: Iterable[object]) -> None:
        for value in self._separated(values):
            self._write(encode(value))

    def settings(self, text: str) -> None:
        self._name("settings")
        self._write(encode(text))

    def forgotten(self, tombstones: Iterable[Tombstone]) -> None:
        self._name("forgotten")
        self._array(tombstones)

    def state(self, rows: Iterable[StateRow]) -> None:
        self._name("state")
        self._array(rows)

    def sessions(self, sessions: Iterable[Session]) -> None:
        self._name("sessions")
        for session in self._separated(sessions):
            self._write(b'{"header":' + encode(session.header))
            if session.usage:
                self._write(b',"usage":')
                self._array(session.usage)
            self._write(b',"records":')
            self._array(session.records)
            self._write(b"}")

    def files(self, files: Iterable[File]) -> None:
        self._name("files")
        for file in self._separated(files):
            self._write(b'{"header":' + encode(file.header) + b',"parts":')
            self._array(map(_as_part, file.chunks))
            self._write(b"}")

    def finish(self) -> None:
        self._write(b",")
        self._output.write(b'\n"checksum":"%b"}\n' % self._checksum.hexdigest().encode())


def chunks_of(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(_CHUNK_BYTES):
        yield chunk


def _as_part(chunk: bytes) -> str | _Binary:
    try:
        return _Binary(chunk) if b"\0" in chunk else chunk.decode()
    except UnicodeDecodeError:
        return _Binary(chunk)


def _as_chunk(part: str | _Binary) -> bytes:
    return part.encode() if isinstance(part, str) else part.base64


def _with_headers(
    stream: JsonStream, header: Decoder[Any], name: str, item: Decoder[Any]
) -> Iterator[tuple[Any, Iterator[Any], list[Usage]]]:
    """Read objects that have a header, perhaps usage, and a long array.

    What the caller leaves of an array is skipped.
    """
    for _ in stream.items():
        found = None
        usage: list[Usage] = []
        has_array = False
        for member in stream.members():
            if member == "header":
                found = stream.value(header)
            elif member == "usage":
                usage = [stream.value(_USAGE) for _ in stream.items()]
            elif member == name and found:
                has_array = True
                values = (stream.value(item) for _ in stream.items())
                yield found, values, usage
                for _ in values:
                    pass
            else:
                stream.raw()
        if not has_array:
            raise ValueError(f'an object before byte {stream.offset} lacks "header" followed by "{name}"')


def _check_keys(session: Session) -> None:
    if session.header.forked_at:
        msgspec.convert(session.header.forked_at, Hash)
    msgspec.convert([each.key for each in session.usage], list[Hash])
    for record in session.records:
        msgspec.convert(keys_in(record), list[Hash])


class ExportFile:
    """An export that has been checked from end to end. Each part is read again when it is asked for."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self.path = path
        self._file = file
        self.origin = Origin()
        self.settings: str | None = None
        self.session_count = 0
        self._offsets: dict[str, int] = {}
        file.seek(0)
        self._start = len(codecs.BOM_UTF8) if file.read(3) == codecs.BOM_UTF8 else 0
        try:
            self._check_structure()
        except (ValueError, msgspec.ValidationError) as error:
            raise InvalidInput(
                f"{path} is not a whole UTF-8 JSON export of Agent Vault or agentvault-memory: {error}. "
                "For a ChatGPT export, use `agentvault ingest --path FILE`."
            ) from None
        self._check_checksum()

    def _stream(self, name: str) -> JsonStream:
        return JsonStream(self._file, self._offsets[name])

    def forgotten(self, stream: JsonStream | None = None) -> Iterator[Tombstone]:
        stream = stream or self._stream("forgotten")
        return (stream.value(_TOMBSTONE) for _ in stream.items())

    def sessions(self, stream: JsonStream | None = None) -> Iterator[Session]:
        for header, records, usage in _with_headers(
            stream or self._stream("sessions"), _HEADER, "records", _RECORD
        ):
            yield Session(header, records, usage)

    def state(self, stream: JsonStream | None = None) -> Iterator[StateRow]:
        if "state" in self._offsets:
            stream = stream or self._stream("state")
            yield from (stream.value(_STATE_ROW) for _ in stream.items())

    def files(self, stream: JsonStream | None = None) -> Iterator[File]:
        if "files" in self._offsets:
            stream = stream or self._stream("files")
            for header, parts, _ in _with_headers(stream, _FILE_HEADER, "parts", _CHUNK):
                yield File(header, map(_as_chunk, parts))

    def _require_known(self, format: int) -> None:
        if format > FORMAT:
            raise NewerFormat(self.path)

    def _check_structure(self) -> None:
        stream = JsonStream(self._file, self._start)
        kind = ""
        for name in stream.members():
            if name in self._offsets:
                raise ValueError(f'it has "{name}" twice')
            self._offsets[name] = stream.offset
            if name == "kind":
                kind = stream.value(_TEXT)
            else:
                self._check_member(name, stream)
        if kind != KIND:
            raise ValueError(f'it lacks "kind": "{KIND}"')
        if missing := {"forgotten", "sessions"} - self._offsets.keys():
            raise ValueError(f'it lacks "{min(missing)}"')
        if stream.peek():
            raise ValueError(f"there is more after its end, at byte {stream.offset}")

    def _check_member(self, name: str, stream: JsonStream) -> None:
        if name == "format":
            self._require_known(stream.value(_NUMBER))
        elif name == "origin":
            self.origin = stream.value(_ORIGIN)
        elif name == "settings":
            self.settings = stream.value(_TEXT)
        elif name == "forgotten":
            for tombstone in self.forgotten(stream):
                self._require_known(tombstone.format)
        elif name == "state":
            for _ in self.state(stream):
                pass
        elif name == "sessions":
            for session in self.sessions(stream):
                self._require_known(session.header.format)
                self.session_count += 1
                _check_keys(session)
        elif name == "files":
            for file in self.files(stream):
                if not is_carried(file.header.path) or not 0 <= file.header.modified < 2**33:
                    raise ValueError(f"it holds the file {file.header.path!r}, which no export does")
        else:
            stream.raw()

    def _check_checksum(self) -> None:
        """An export of the first release has none, and one that a program has reformatted has lost it."""
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(0, size - _LAST_LINE_BYTES))
        last_line = _LAST_LINE.search(self._file.read())
        if not last_line:
            return
        checksum = hashlib.sha256()
        left = size - self._start - len(last_line[0])
        self._file.seek(self._start)
        while chunk := self._file.read(min(left, _CHUNK_BYTES)):
            checksum.update(chunk)
            left -= len(chunk)
        if checksum.hexdigest().encode() != last_line[1]:
            raise InvalidInput(
                f"{self.path} is damaged: its checksum does not match. Use another copy. "
                'To use it as it is, change its last line to "checksum":""}.'
            )
