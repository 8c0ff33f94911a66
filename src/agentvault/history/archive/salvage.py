"""Telling whether a session's file is damaged, and reading all that can still be decoded from one that is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.core.zstd import zstd
from agentvault.history.archive.frames import (
    FORMAT,
    SECOND_HAND,
    DamagedFile,
    Header,
    SessionFile,
    require_known_format,
    usage_in,
)
from agentvault.history.archive.usage import fullest
from agentvault.history.archive.versions import keys_in

_MAGIC = b"\x28\xb5\x2f\xfd"
_KEY = re.compile(r"[0-9a-f]{16}")
_READ_BYTES = 4096
_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_decode_header = msgspec.json.Decoder(Header).decode
_decode_record = msgspec.json.Decoder(Record).decode


@dataclass(frozen=True)
class Condition:
    header: Header | None  # Of the last whole frame before any fault.
    whole_bytes: int
    fault: str = ""  # Empty also if the only thing wrong is a last write that was never finished.


def examine(file: SessionFile, written: int | None) -> Condition:
    """`written` is how many of its bytes are known to have been written completely."""
    size = file.path.stat().st_size
    header = None
    end = 0
    with suppress(DamagedFile):
        for frame in file.frames():
            header, end = frame.header, frame.end
    if written is not None and end >= written:
        return Condition(header, end)
    if not size:
        return Condition(header, end, "It is empty.")
    if written is not None and size < written:
        return Condition(header, end, f"It has been cut from {written:,} bytes to {size:,}.")
    return Condition(header, end, f"It is damaged from byte {end:,} on." if end < size else "")


class Salvage:
    """The header and the records that the bytes of a damaged file still yield."""

    def __init__(self, path: Path, data: bytes) -> None:
        self._path = path
        self._data = data
        self._name = path.name.partition(".")[0]

    def header(self, known: Header | None = None) -> Header:
        """Return the last header that can be trusted, or else a placeholder to keep the records under."""
        trusted, doubtful = known, None
        for lines, is_whole in self._frames():
            with suppress(*_UNDECODABLE):
                if is_whole:
                    require_known_format(self._path, lines[0])
                header = _decode_header(lines[0])
                if is_whole:
                    trusted, doubtful = header, None
                elif header.name == self._name and header.format <= FORMAT and not known:
                    doubtful = header
        info = SessionInfo(id=f"recovered-{self._name}")
        placeholder = Header(  # Its records may be of any format.
            format=1, source="unknown", adapter=SECOND_HAND, rules="", info=info, filed_as=self._name
        )
        return known or doubtful or trusted or placeholder

    def records(self) -> Iterator[Record]:
        seen = set()
        for lines, _ in self._frames():
            for line in lines:
                record = _record_in(line)
                if record and record.key not in seen:
                    seen.add(record.key)
                    yield record

    def usage(self) -> list[Usage]:
        """Only that of the frames whose checksum is right, since nothing else shows a wrong number."""
        found = []
        for lines, is_whole in self._frames():
            if is_whole:
                with suppress(*_UNDECODABLE):
                    found += usage_in(lines[0])
        return fullest(found)

    def _frames(self) -> Iterator[tuple[list[bytes], bool]]:
        """Yield the lines of each frame, and whether its checksum is right."""
        start = 0
        while start < len(self._data):
            text, end = _decompress(self._data, start)
            if end is None and text == b"":
                text, end = _decompress(self._data, start, skip_magic=True)
            yield text.split(b"\n"), end is not None
            start = end or self._data.find(_MAGIC, start + 1)
            if start < 0:
                return


def _decompress(data: bytes, start: int, *, skip_magic: bool = False) -> tuple[bytes, int | None]:
    """Return the text of a frame up to any error, and the frame's end if there was none."""
    opening = _MAGIC if skip_magic else data[start : start + len(_MAGIC)]
    # A call that fails returns nothing, so the chunk in which it failed is fed again a byte at a time.
    careful_from = len(data)
    while True:
        decompressor = zstd.ZstdDecompressor()
        pieces = []
        position = start + len(_MAGIC)
        try:
            decompressor.decompress(opening)
            while not decompressor.eof and position < len(data):
                step = _READ_BYTES if position < careful_from else 1
                chunk = data[position : position + step]
                pieces.append(decompressor.decompress(chunk))
                position += len(chunk)
        except zstd.ZstdError:
            if position < careful_from:
                careful_from = position
                continue
        end = position - len(decompressor.unused_data) if decompressor.eof else None
        return b"".join(pieces), end


def _record_in(line: bytes) -> Record | None:
    try:
        record: Record = _decode_record(line.decode(errors="replace"))
    except _UNDECODABLE:
        return None
    return record if all(map(_KEY.fullmatch, keys_in(record))) else None
