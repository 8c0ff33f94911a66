"""A session's file: JSON lines in zstd frames, so `zstdcat` reads it and it grows without a rewrite.

Each frame opens with a header line, and the last header is the one that counts. The other lines are
records, each key once. A frame counts only when it is whole.

A header line may also have `usage`, a list of model calls. Those of all frames add up.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, zip_longest
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.core.errors import VaultError
from agentvault.core.files import make_private_folder, open_private, replacing
from agentvault.core.projects.places import Place
from agentvault.core.zstd import zstd
from agentvault.history.archive.usage import fullest
from agentvault.history.refs import Numbers, team_name

FORMAT = 2  # In format 1, `user` was the role of anything that reached the agent as a prompt.
SUFFIX = ".jsonl.zst"
NAME = "[0-9a-f]" * 16  # A glob pattern for a session's name.
SECOND_HAND = 0  # The adapter version of a session that came from another program's export.
_FRAME_BYTES = 1_000_000
_FRAME_CALLS = 2000
_READ_BYTES = 128 * 1024
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 2,
    zstd.CompressionParameter.checksum_flag: 1,
}


class Moved(Struct, frozen=True, array_like=True):
    """Turns in a row that proved to be copies of another session's. Their refs lead there."""

    first: int
    count: int
    session: str
    first_there: int


class Header(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the archive records about a session. What the client says about it is in `info`."""

    format: int
    source: str
    adapter: int  # The version of the adapter that read it.
    rules: str  # Which redaction rules it has been through.
    info: SessionInfo
    place: Place = Place()
    forked_at: str = ""  # The key of the last record that it shares with an earlier session.
    redacted_until: float = 0.0  # When the user last had it redacted for good.
    numbers: Numbers = ()  # Of its turns in refs, where they differ from the positions.
    moved: tuple[Moved, ...] = ()
    machine: str = ""  # The name of the machine that its latest turns came from, unless that is this one.
    # The name of a damaged file whose own header could not be read.
    filed_as: Annotated[str, Meta(pattern=r"^(?:[0-9a-f]{16})?\Z")] = ""
    author: str = ""  # Set on a teammate's session while it is borrowed. The archive refuses such a header.

    @property
    def name(self) -> str:
        name = self.filed_as or session_name(self.source, self.info.id)
        return team_name(name, self.author) if self.author else name


class Frame(Struct, frozen=True):
    start: int
    end: int
    header: Header
    records: list[Record]


class DamagedFile(VaultError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Run `agentvault reindex` to keep what is readable.")
        self.path = path


class NewerFormat(VaultError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was written by a newer Agent Vault. Upgrade this one.")


class _Versioned(Struct):
    format: int


class _WithUsage(Struct):
    usage: list[Usage] = []


encode = msgspec.json.Encoder().encode
_decode_header = msgspec.json.Decoder(Header).decode
_decode_records = msgspec.json.Decoder(Record).decode_lines
_decode_usage = msgspec.json.Decoder(_WithUsage).decode


def digest(source: str, text: str) -> str:
    return hashlib.sha256(f"{source}\0{text}".encode(errors="replace")).hexdigest()[:16]


@lru_cache(maxsize=256)
def session_name(source: str, session_id: str) -> str:
    """The name is the same on every machine, and safe as a file name whatever the ID contains."""
    return digest(source, f"session\0{session_id}")


def require_known_format(path: Path, document: bytes) -> None:
    if msgspec.json.decode(document, type=_Versioned).format > FORMAT:
        raise NewerFormat(path)


def _split_into_frames(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield the lines of each frame. There is always at least one frame, for the header."""
    frame: list[bytes] = []
    size = 0
    for line in lines:
        if size >= _FRAME_BYTES:
            yield frame
            frame, size = [], 0
        frame.append(line)
        size += len(line)
    yield frame


def usage_in(header_line: bytes) -> list[Usage]:
    return _decode_usage(header_line).usage


def _compressed(
    header: Header, lines: Iterable[bytes], usage: Sequence[Usage]
) -> Iterator[tuple[bytes, int]]:
    """Yield each frame, and how many records it has."""
    portions = [usage[start : start + _FRAME_CALLS] for start in range(0, len(usage), _FRAME_CALLS)]
    for some, calls in zip_longest(_split_into_frames(lines), portions, fillvalue=()):
        first = encode(header)
        if calls:
            first = b'%b,"usage":%b}' % (first[:-1], encode(calls))
        yield zstd.compress(b"\n".join([first, *some, b""]), options=_OPTIONS), len(some)


class SessionFile:
    def __init__(self, folder: Path, name: str) -> None:
        self.path = folder / "sessions" / f"{name}{SUFFIX}"

    @staticmethod
    def names(folder: Path) -> list[str]:
        return sorted(path.name.removesuffix(SUFFIX) for path in (folder / "sessions").glob(NAME + SUFFIX))

    def stamp(self) -> str:
        """Return a text that changes with every write, or "" if there is no file."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return ""
        return f"{status.st_size}:{status.st_mtime_ns}"

    def size(self) -> int:
        return int(self.stamp().partition(":")[0] or 0)

    def frames(self, start: int = 0) -> Iterator[Frame]:
        """The whole frames from a byte offset on. A last one that is still being written is left out."""
        for end, first, rest in self._texts(start):
            try:
                frame = Frame(start, end, _decode_header(first), _decode_records(rest))
            except (msgspec.DecodeError, UnicodeDecodeError):
                raise DamagedFile(self.path) from None
            yield frame
            start = end

    def usage(self) -> list[Usage]:
        try:
            return fullest(usage for _, first, _ in self._texts(0) for usage in usage_in(first))
        except msgspec.DecodeError:
            raise DamagedFile(self.path) from None

    def _texts(self, start: int) -> Iterator[tuple[int, bytes, bytes]]:
        """Yield where each frame ends, its header line and its other lines."""
        with self.path.open("rb") as file:
            file.seek(start)
            while True:
                decompressor = zstd.ZstdDecompressor()
                pieces = []
                try:
                    while not decompressor.eof:
                        chunk = file.read(_READ_BYTES)
                        if not chunk:
                            return
                        pieces.append(decompressor.decompress(chunk))
                    first, _, rest = b"".join(pieces).partition(b"\n")
                    require_known_format(self.path, first)
                except (zstd.ZstdError, msgspec.DecodeError, UnicodeDecodeError):
                    raise DamagedFile(self.path) from None
                yield file.seek(-len(decompressor.unused_data), 1), first, rest

    def frames_ending_with(self, last: Sequence[Frame], start: int) -> Iterator[Frame]:
        """Like `frames`, but reads only what lies before the file's `last` ones."""
        stored = self.frames(start)
        while not last or start != last[0].start:
            frame = next(stored, None)
            if frame is None:
                return
            yield frame
            start = frame.end
        yield from last

    def records(self) -> Iterator[Record]:
        for frame in self.frames():
            yield from frame.records

    def append(
        self, header: Header, records: Iterable[Record], lines: Iterable[bytes], usage: Sequence[Usage] = ()
    ) -> list[Frame]:
        """Add records, which `lines` encode, and return the frames that hold them."""
        make_private_folder(self.path.parent)
        frames = []
        unwritten = iter(records)
        with open_private(self.path) as file:
            for data, count in _compressed(header, lines, usage):
                start = file.seek(0, 2)
                end = start + file.write(data)
                frames.append(Frame(start, end, header, list(islice(unwritten, count))))
        return frames

    def rewrite(self, header: Header, lines: Iterable[bytes], usage: Sequence[Usage] = ()) -> None:
        with replacing(self.path) as file:
            file.writelines(data for data, _ in _compressed(header, lines, usage))
