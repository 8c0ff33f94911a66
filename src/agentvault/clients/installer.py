"""Working out what each file should become, and making it so without harm."""

import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentvault.clients.client import Client, Setup
from agentvault.clients.entries import MARK, Entry, OwnFile, Setting, document_of
from agentvault.clients.jsonc import Keys
from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder, replacing, write_atomically
from agentvault.core.locks import locked

_BOM = "\ufeff"
_MAX_BYTES = 200 << 20

Action = Literal["create", "update", "remove", "none", "kept", "refused"]  # What is kept is the user's.


class Change(Struct, frozen=True, kw_only=True):
    client: str
    path: str
    parts: list[str]  # Of server, hooks, permission, workflows and skill.
    action: Action
    reason: str | None = None  # Why it was refused,
    snippet: str | None = None  # and what to put there by hand.


class Found(Struct):
    """What was there, with nothing in it, before we came. Uninstalling prunes only what is not listed."""

    format: Literal[1] = 1
    folders: set[str] = set()
    files: dict[str, str] = {}  # With their text.
    containers: dict[str, set[Keys]] = {}


def _read(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        return path.read_bytes().decode()
    return None


def _snippet(path: Path, settings: Iterable[Setting]) -> str:
    document = document_of(path, "")
    for setting in settings:
        setting.add(document)
    return document.text.strip()


def _cause(error: Exception) -> str:
    if isinstance(error, UnicodeDecodeError):
        return "it is not UTF-8"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return (error.strerror if isinstance(error, OSError) else None) or str(error)


@dataclass
class Installer:
    """With no `backups` folder it only says what it would do."""

    found: Found = field(default_factory=Found)
    backups: Path | None = None

    def run(self, client: Client, setup: Setup, *, remove: bool = False) -> list[Change]:
        files: dict[Path, list[Entry]] = defaultdict(list)
        for entry in client.entries(setup):
            files[entry.path].append(entry)
        changes = []
        for path, entries in files.items():
            settings = [entry for entry in entries if isinstance(entry, Setting)]
            reason = snippet = None
            try:
                action = self._change(path, entries[0], settings, remove)
            except (ValueError, RecursionError, OSError) as error:
                action, reason = "refused", _cause(error)
                snippet = _snippet(path, settings) if settings and not remove else None
            if action == "remove" and self.backups:
                self._prune(path.parent, setup.project or setup.machine.home)
            parts = list(dict.fromkeys(entry.part for entry in entries))
            changes.append(
                Change(
                    client=client.name,
                    path=str(path),
                    parts=parts,
                    action=action,
                    reason=reason,
                    snippet=snippet,
                )
            )
        return changes

    def _change(self, path: Path, first: Entry, settings: Sequence[Setting], remove: bool) -> Action:
        old = _read(path)
        if isinstance(first, OwnFile):
            if old is not None and MARK not in old:
                return "none" if remove else "kept"
            new = None if remove else first.text
        elif remove:
            new = old and self._without(path, old, settings)
        else:
            new = self._with(path, old, settings)
        if new == old:
            return "none"
        if new is None and settings and path.is_symlink():
            new = document_of(path, "").text
        if old is not None and not path.stat().st_mode & stat.S_IWUSR:
            raise ValueError("it is read-only")
        if self.backups:
            self._write(path, old, new, self.backups)
        return "create" if old is None else "remove" if new is None else "update"

    def _with(self, path: Path, old: str | None, settings: Sequence[Setting]) -> str | None:
        document = document_of(path, (old or "").removeprefix(_BOM))
        before, was_empty = document.text, not document.value
        hollow = {keys for each in settings for keys in each.to_spare(document)}
        for setting in settings:
            setting.add(document)
        if document.text == before:
            return old
        if old is not None and was_empty:
            self.found.files[str(path)] = old
        if hollow:
            self.found.containers.setdefault(str(path), set()).update(hollow)
        return _BOM * (old or "").startswith(_BOM) + document.text

    def _without(self, path: Path, old: str, settings: Sequence[Setting]) -> str | None:
        document = document_of(path, old.removeprefix(_BOM))
        before, spared = document.text, self.found.containers.get(str(path), set())
        for setting in reversed(settings):
            setting.remove(document, spared)
        if document.text == before:
            return old
        self.found.containers.pop(str(path), None)
        original = self.found.files.pop(str(path), None)
        left, was = ("".join(text.removeprefix(_BOM).split()) for text in (document.text, original or ""))
        return original if left in (was, was + "{}") else _BOM * old.startswith(_BOM) + document.text

    def _write(self, path: Path, old: str | None, new: str | None, backups: Path) -> None:
        real = path.resolve()  # It may be a link into the user's dotfiles.
        if old is not None:
            copy = backups.joinpath(*path.parts[1:])
            make_private_folder(copy.parent)
            write_atomically(copy, old.encode())
        elif not any((nearest := next(each for each in real.parents if each.exists())).iterdir()):
            self.found.folders.add(str(nearest))
        if new is None:
            path.unlink()
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        with replacing(real, 0o600 if old is None else stat.S_IMODE(real.stat().st_mode)) as file:
            file.write(new.encode())

    def _prune(self, folder: Path, top: Path) -> None:
        with suppress(OSError):  # It is not empty.
            while folder != top and str(folder.resolve()) not in self.found.folders:
                folder.rmdir()
                folder = folder.parent


@contextmanager
def installing(data: Path) -> Iterator[Installer]:
    path = data / "installed.json"
    with locked(data / "installed.lock", wait=30):
        try:
            found = msgspec.json.decode(path.read_bytes(), type=Found) if path.exists() else Found()
        except msgspec.DecodeError as error:
            raise InvalidInput(f"{path} is damaged or from a newer version: {error}. Delete it.") from None
        names = (data / "backups" / (time.strftime("%Y-%m-%d-%H%M%S") + "+" * n) for n in range(100))
        try:
            yield Installer(found, next(name for name in names if not name.exists()))
        finally:
            write_atomically(path, msgspec.json.encode(found))
