"""Changing sessions' files, so that the manifest agrees and no damaged file is written over."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.files import sync_files
from agentvault.core.open_files import remove_file
from agentvault.history.archive import damaged
from agentvault.history.archive.frames import NAME, DamagedFile, Frame, Header, encode
from agentvault.history.archive.manifest import Manifest
from agentvault.history.archive.salvage import Salvage, examine
from agentvault.history.store import History


class SessionFiles:
    def __init__(self, history: History) -> None:
        self._history = history
        self._manifest = Manifest(history.folder)
        self._folder = history.folder / "sessions"
        self._checked: set[str] = set()
        self._unsynced: set[Path] = set()
        self._unrecorded: set[Path] = set()
        self._leftovers: list[Path] | None = None  # Listed when first needed.

    @cached_property
    def _written(self) -> dict[Path, int]:
        return self._manifest.sizes()

    def require_unchanged(self, name: str) -> None:
        """A file that something else has changed must be repaired before it is read for a write."""
        if name not in self._checked:
            file = self._history.file(name)
            if file.stamp() != self._history.sessions.stamp(name):
                raise DamagedFile(file.path)
            self._checked.add(name)

    def append(
        self, header: Header, records: Iterable[Record], lines: Iterable[bytes], usage: Sequence[Usage]
    ) -> list[Frame]:
        file = self._history.file(header.name)
        if header.name not in self._checked:  # The index does not know this session.
            if file.path.exists():
                raise DamagedFile(file.path)
            self._manifest.expect(file.path)
            damaged.missing_marker(file.path).unlink(missing_ok=True)
            self._checked.add(header.name)
        self._unsynced.add(file.path)
        return file.append(header, records, lines, usage)

    def rewrite(self, header: Header, lines: Iterable[bytes], usage: Sequence[Usage]) -> None:
        self.sync()  # Records that leave this file must already be safe in another.
        file = self._history.file(header.name)
        self._manifest.drop(file.path)
        file.rewrite(header, lines, usage)
        self._unrecorded.add(file.path)

    def remove(self, name: str) -> None:
        self.sync()
        path = self._history.file(name).path
        self._manifest.drop(path)
        remove_file(path, missing_ok=True)
        self._checked.discard(name)

    def sync(self) -> None:
        if self._unsynced:
            sync_files(self._unsynced, self._folder)
        self._manifest.record(self._unsynced | self._unrecorded)
        self._unsynced.clear()
        self._unrecorded.clear()

    def _leftovers_of(self, name: str) -> list[Path]:
        if self._leftovers is None:
            self._leftovers = damaged.leftovers(self._folder)
        return [path for path in self._leftovers if path.name.startswith(f"{name}.")]

    def was_damaged(self, name: str) -> bool:
        return bool(self._leftovers_of(name))

    def drop_leftovers(self, name: str) -> None:
        for path in self._leftovers_of(name):
            remove_file(path, missing_ok=True)

    def mark_missing(self) -> None:
        """Leave a marker for each file that has gone, and enter the tombstones that the manifest lacks."""
        for path, size in self._written.items():
            if not path.exists():
                if size:
                    damaged.mark_missing(path)
                self._manifest.drop(path)
        self._manifest.record(set(self._history.folder.glob(f"forgotten/{NAME}.json")) - self._written.keys())

    def repair(self, name: str, known: Header | None) -> tuple[Header | None, bool]:
        """Make a file whole. Return its header if anything is left, and whether it was damaged.

        The end of a write that was never finished is cut off. A damaged file is first set aside.
        """
        file = self._history.file(name)
        written = self._written.get(file.path)
        condition = examine(file, written)
        header = condition.header
        self._checked.add(name)
        if condition.fault:
            header = self._salvage(name, known)
        elif header is None:
            self.remove(name)
        elif file.path.stat().st_size != written:
            if file.path.stat().st_size > condition.whole_bytes:
                os.truncate(file.path, condition.whole_bytes)
            self._unsynced.add(file.path)
        return header, bool(condition.fault)

    def _salvage(self, name: str, known: Header | None) -> Header | None:
        path = self._history.file(name).path
        data = path.read_bytes()
        salvage = Salvage(path, data)
        header = salvage.header(known)
        records = salvage.records()
        damaged.set_aside(path, data)
        self._leftovers = None
        first = next(records, None)
        if first is None and header.filed_as:
            self.remove(name)
            return None
        if first is not None:
            records = chain([first], records)
        self.rewrite(header, map(encode, records), salvage.usage())
        return header
