"""Cuts a file into rows, about 2 MB at a time, and checks that a saved position still fits the file."""

import io
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.adapters.adapter import Source
from agentvault.adapters.formats.values import decode_json
from agentvault.adapters.keys import digest
from agentvault.core.errors import InvalidInput

BATCH_BYTES = 2 << 20
LINE_LIMIT = 64 << 20
DOCUMENT_LIMIT = 512 << 20  # The clients that write documents cannot make a longer string.
_HEAD_BYTES = 4096
_TAIL_BYTES = 1024
_BOM = b"\xef\xbb\xbf"

_skip = msgspec.json.Decoder(msgspec.Raw)


class Position(Struct, frozen=True, array_like=True):
    """A place in one file. The offset of a compressed file counts its decompressed bytes."""

    offset: int = 0
    newlines: int = 0
    inode: int = 0
    head: str = ""  # A hash of the first line.
    tail: int = 0  # A checksum of the bytes before the offset, in a file that is not compressed.
    modified: int = 0


class Chunk(Struct, frozen=True):
    lines: list[tuple[int, memoryview]]  # Each with its number. Blank lines are left out.
    end: Position
    size: int  # Bytes used of the file as it is stored.
    fresh: bool  # It begins at the top of the file.
    problem: str = ""


def read_chunks(path: Path, start: Position, chunk_bytes: int | None = None) -> Iterator[Chunk]:
    """The whole lines after `start`, or all of them if the file is no longer the one that it describes."""
    with path.open("rb") as stored:
        if path.suffix != ".zst":
            yield from _chunks(stored, stored, start, chunk_bytes)
            return
        from agentvault.core.zstd import zstd

        try:
            with zstd.ZstdFile(stored) as plain:
                yield from _chunks(plain, stored, start, chunk_bytes)
        except (zstd.ZstdError, EOFError) as error:
            raise InvalidInput(f"{path} is not a whole zstd file; restore it from a backup") from error


def _tail(file: io.BufferedIOBase, offset: int) -> int:
    """It has only 16 bits, too few to confirm a guess at a secret in those bytes."""
    position = file.tell()
    start = file.seek(max(0, offset - _TAIL_BYTES))
    checksum = zlib.crc32(file.read(offset - start)) & 0xFFFF
    file.seek(position)
    return checksum


def _was_rewritten(file: io.BufferedIOBase, status: os.stat_result, start: Position) -> bool:
    """Whether the client changed what we have read, rather than only adding to it."""
    if status.st_size == start.offset:
        return status.st_mtime_ns != start.modified
    return status.st_size < start.offset or _tail(file, start.offset) != start.tail


def _chunks(
    file: io.BufferedIOBase, stored: io.BufferedIOBase, start: Position, chunk_bytes: int | None
) -> Iterator[Chunk]:
    """`file` gives the text and `stored` is the file on disk. They differ only if it is compressed."""
    status = os.fstat(stored.fileno())
    head = digest(file.readline(_HEAD_BYTES).rstrip())
    is_plain = file is stored
    is_same_file = (start.inode, start.head) == (status.st_ino, head)
    if not is_same_file or (is_plain and _was_rewritten(file, status, start)):
        start = Position()
    offset, newlines = file.seek(start.offset), start.newlines
    used = stored.tell() if offset else 0

    while block := file.read(chunk_bytes or BATCH_BYTES):
        whole = block.rfind(b"\n") + 1
        last = block[whole:]
        if last:
            last += file.readline(max(LINE_LIMIT + 1 - len(last), 0))
        ended = last.endswith(b"\n")
        lines, newlines = _split(block, whole, newlines)
        taken, problem = len(last), ""
        length = len(last) - 1 if ended else len(last)
        if length > LINE_LIMIT:
            problem = f"line {newlines + 1}: skipped, longer than {LINE_LIMIT >> 20} MB"
            while not ended and (last := file.readline(BATCH_BYTES)):
                taken, ended = taken + len(last), last.endswith(b"\n")
            if not ended:
                taken = 0
        elif ended or _is_whole_object(last):
            lines += _split(last, taken, newlines)[0]
        else:
            taken = 0
        if ended:
            newlines += 1
        fresh = offset == 0
        offset += whole + taken
        size = stored.tell() - used
        used += size
        tail = _tail(file, offset) if is_plain else 0
        modified = os.fstat(stored.fileno()).st_mtime_ns
        yield Chunk(
            lines, Position(offset, newlines, status.st_ino, head, tail, modified), size, fresh, problem
        )
        if offset != file.tell():
            return  # The client is in the middle of a line; reading on would start inside it.


def _split(block: bytes, size: int, newlines: int) -> tuple[list[tuple[int, memoryview]], int]:
    view, lines = memoryview(block), []
    start = len(_BOM) if block.startswith(_BOM) else 0
    while start < size:
        end = block.find(b"\n", start) + 1 or size
        newlines += 1
        if block[start] > 0x20 or not block[start:end].isspace():
            lines.append((newlines, view[start:end]))
        start = end
    return lines, newlines


def _is_whole_object(line: bytes) -> bool:
    """No whole JSON object is the start of a longer one, so such a line need not wait for its newline."""
    if not line.rstrip().endswith(b"}"):
        return False
    try:
        decode_json(_skip, line)
    except ValueError:
        return bool(joined_rows(line))
    return True


def joined_rows(line: bytes | memoryview) -> list[bytes]:
    """The rows of a line that holds several, as when a client was killed just before writing a newline."""
    try:
        rows = _skip.decode_lines(line)
    except (ValueError, RecursionError):
        return []
    return [bytes(row) for row in rows] if len(rows) > 1 else []


def check_size(path: Path, limit: int = DOCUMENT_LIMIT) -> None:
    """Refuse a file that would have to be held whole, and is too large for that."""
    if path.stat().st_size > limit:
        raise InvalidInput(f"{path} is larger than {limit >> 20} MB, the most that is read of this format")


def document_chunks(
    source: Source, split: Callable[[bytes], list[msgspec.Raw]], start: Position
) -> Iterator[Chunk]:
    """A document is rewritten whole, so a position in it counts rows and holds only for the same bytes."""
    check_size(source.path)
    data = source.path.read_bytes()
    if not data.strip():
        return
    try:
        rows = split(data)
    except ValueError:
        raise InvalidInput(
            f"{source.path} is not a whole session in a known format; it is read again when it changes"
        ) from None
    head = digest(data)
    done = start.newlines if start.head == head else 0
    lines, size, left = [], 0, len(data)
    for number, row in enumerate(rows[done:], done + 1):
        lines.append((number, memoryview(row)))
        size += len(row)
        if size >= BATCH_BYTES or number == len(rows):
            size = left if number == len(rows) else min(size, left)
            yield Chunk(lines, Position(newlines=number, head=head), size, fresh=lines[0][0] == 1)
            lines, size, left = [], 0, left - size
