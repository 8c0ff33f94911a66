"""What the user has had removed, remembered as hashes so that no ingest or import brings it back."""

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.history.archive.damaged import missing_marker, set_aside
from agentvault.history.archive.frames import FORMAT, NAME, encode, require_known_format
from agentvault.history.archive.manifest import Manifest

Hash = Annotated[str, Meta(pattern=r"^[0-9a-f]{16}\Z")]
NO_ADAPTER = -1  # The keys may not be all, whichever version of the adapter reads the session.


class Tombstone(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    session: Hash
    keys: list[Hash]
    # Another version of the adapter may give the same turns other keys. Their times still tell them apart.
    adapter: int
    until: float

    def later_records(self, adapter: int, records: Sequence[Record]) -> Sequence[Record]:
        """Leave out the forgotten records that their keys would not reveal."""
        if adapter == self.adapter:
            return records
        return [record for record in records if (record.time or 0) > self.until]

    def later_usage(self, usage: Sequence[Usage]) -> list[Usage]:
        """Its keys lack the calls that had not been read when the session was forgotten."""
        return [each for each in usage if (each.time or 0) > self.until]


class _Checked(Struct):
    checksum: int | None = None  # The first release wrote none.


class Forgotten:
    """The folder of tombstones, which has one file for each session that was forgotten."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / "forgotten"
        self._manifest = Manifest(folder)

    def __iter__(self) -> Iterator[Tombstone]:
        return filter(None, map(self.get, self.names()))

    def names(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob(f"{NAME}.json"))

    def exist(self) -> bool:
        return self._folder.exists()

    def written(self, session: str) -> float:
        return self.path(session).stat().st_mtime

    def path(self, session: str) -> Path:
        return self._folder / f"{session}.json"

    def get(self, session: str) -> Tombstone | None:
        try:
            return self.read(session)[0]
        except FileNotFoundError:
            return None

    def read(self, session: str) -> tuple[Tombstone, bool]:
        """Return a tombstone and whether its file is whole. A damaged one covers all turns up to its time."""
        path = self.path(session)
        document = path.read_bytes()
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            require_known_format(path, document)
            tombstone = msgspec.json.decode(document, type=Tombstone)
            checksum = msgspec.json.decode(document, type=_Checked).checksum
            if tombstone.session == session and checksum in (None, zlib.crc32(encode(tombstone))):
                return tombstone, True
        keys = set(re.findall(r'"([0-9a-f]{16})"', document.decode(errors="replace"))) - {session}
        until = path.stat().st_mtime
        return Tombstone(session=session, keys=sorted(keys), adapter=NO_ADAPTER, until=until), False

    def add(self, tombstone: Tombstone) -> None:
        path = self.path(tombstone.session)
        known, is_whole = self.read(tombstone.session) if path.exists() else (None, True)
        earlier = known or tombstone
        merged = Tombstone(
            format=min(tombstone.format, earlier.format),
            session=tombstone.session,
            keys=sorted({*tombstone.keys, *earlier.keys}),
            adapter=tombstone.adapter if tombstone.adapter == earlier.adapter else NO_ADAPTER,
            until=max(tombstone.until, earlier.until),
        )
        if not is_whole:
            set_aside(path, path.read_bytes())
        if merged != known or not is_whole:
            make_private_folder(self._folder)
            checksum = zlib.crc32(encode(merged))
            write_atomically(path, encode(msgspec.structs.asdict(merged) | {"checksum": checksum}))
            self._manifest.record([path])
            missing_marker(path).unlink(missing_ok=True)

    def repair(self) -> None:
        """Replace each damaged file by what can be read from it, and keep the original."""
        for name in self.names():
            tombstone, is_whole = self.read(name)
            if not is_whole:
                self.add(tombstone)
