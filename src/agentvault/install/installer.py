"""Working out what each of a client's files should become, and writing it."""

import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentvault.core.files import replacing, write_atomically
from agentvault.core.locks import locked
from agentvault.install import project_files
from agentvault.install.approvals import Approvals
from agentvault.install.backups import back_up, mask_exact_copies, new_backup_folder
from agentvault.install.clients.base import Client, Setup
from agentvault.install.clients.registry import CLIENTS
from agentvault.install.entries import MARK, Entry, OwnFile, RemovedFile, RemovedKey, Setting, document_of
from agentvault.install.record import BOM, InstallRecord, read_record

_MAX_BYTES = 200 << 20
COMMITTED = "git tracks it, and our entry would name paths of this machine"
FILES = ("workflows", "skill")  # The parts that are whole files of ours, and many. They name no path.

Action = Literal["create", "update", "remove", "none", "kept", "refused"]  # What is kept is the user's.


class Change(Struct, frozen=True, kw_only=True):
    client: str
    path: str
    parts: list[str]  # Of server, hooks, permission, workflows and skill.
    action: Action
    reason: str | None = None  # Why it was refused,
    snippet: str | None = None  # and what to put there by hand.
    withdraws_approval: bool = False  # The file approved every tool, as the first release left it.


def _read(path: Path) -> str | None:
    with suppress(FileNotFoundError):
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it is over {_MAX_BYTES >> 20} MB")
        return path.read_bytes().decode()
    return None


def _bom_of(text: str) -> str:
    return BOM if text.startswith(BOM) else ""


def _without_spaces(text: str) -> str:
    return "".join(text.removeprefix(BOM).split())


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


def _by_file(client: Client, setup: Setup) -> dict[Path, list[Entry]]:
    files: dict[Path, list[Entry]] = defaultdict(list)
    if client.per_project or not setup.project:
        for entry in (*client.entries(setup), *client.shared_entries(setup)):
            files[entry.path].append(entry)
    return files


def _needed_by_others(setup: Setup, leaving: Collection[str]) -> set[Path]:
    """The shared files of the clients that stay installed."""
    staying = (client for name, client in CLIENTS.items() if name not in leaving)
    shared = ((client, {entry.path for entry in client.shared_entries(setup)}) for client in staying)
    return {path for client, paths in shared if paths and client.has_server(setup) for path in paths}


def _settings(entries: Sequence[Entry]) -> list[Setting]:
    return [entry for entry in entries if isinstance(entry, Setting)]


def _has_blanket_approval(path: Path, old: str | None, entries: Sequence[Entry]) -> bool:
    return any(
        each.has_blanket_approval(document_of(path, (old or "").removeprefix(BOM)))
        for each in entries
        if isinstance(each, Approvals)
    )


@dataclass
class Installer:
    """Applies a client's entries to its files. Without a `backups` folder it is a dry run."""

    record: InstallRecord = field(default_factory=InstallRecord)
    backups: Path | None = None

    def run_all(self, targets: Sequence[tuple[Client, Setup]], *, remove: bool = False) -> list[Change]:
        names = {client.name for client, _ in targets}
        return [change for target in targets for change in self.run(*target, remove=remove, along_with=names)]

    def run(
        self, client: Client, setup: Setup, *, remove: bool = False, along_with: Collection[str] = ()
    ) -> list[Change]:
        files = _by_file(client, setup)
        if remove and any(client.shared_entries(setup)):
            needed = _needed_by_others(setup, {client.name, *along_with})
            files = {path: each for path, each in files.items() if path not in needed}
        committed = set() if remove else project_files.tracked(setup, files)
        if committed and (portable := project_files.portable(setup)):
            files |= {path: each for path, each in _by_file(client, portable).items() if path in committed}
        return [
            self._run_on_file(client, setup, entries, remove=remove, is_committed=path in committed)
            for path, entries in files.items()
        ]

    def _run_on_file(
        self, client: Client, setup: Setup, entries: Sequence[Entry], *, remove: bool, is_committed: bool
    ) -> Change:
        path = entries[0].path
        reason = snippet = None
        withdraws = False
        try:
            old = _read(path)
            action = self._change(setup, old, entries, remove=remove, is_committed=is_committed)
            withdraws = not remove and _has_blanket_approval(path, old, entries)
            if self.backups and action != "kept":
                self._record_rules(setup, entries, remove=remove, is_committed=is_committed)
        except (ValueError, RecursionError, OSError) as error:
            action = "refused"
            reason = _cause(error)
            if _settings(entries) and not remove and reason != COMMITTED:
                snippet = _snippet(path, _settings(entries))
        if action == "remove" and self.backups:
            self._prune(path.parent, setup.project or setup.machine.home)
        return Change(
            client=client.name,
            path=str(path),
            parts=list(dict.fromkeys(entry.part for entry in entries)),
            action=action,
            reason=reason,
            snippet=snippet,
            withdraws_approval=withdraws,
        )

    def _change(
        self, setup: Setup, old: str | None, entries: Sequence[Entry], *, remove: bool, is_committed: bool
    ) -> Action:
        first = entries[0]
        path = first.path
        settings = _settings(entries)
        if isinstance(first, OwnFile):
            remove = remove or isinstance(first, RemovedFile)
            if old is not None and MARK not in old:
                return "none" if remove else "kept"
            new = None if remove else first.text
        elif remove:
            new = self._without_settings(path, old, settings) if old else old
        else:
            new = self._with_settings(path, old, settings)
        if new == old:
            return "none"
        if new is None and settings and path.is_symlink():
            new = document_of(path, "").text
        if old is not None and not path.stat().st_mode & stat.S_IWUSR:
            raise ValueError("it is read-only")
        if is_committed and project_files.adds_paths(setup, old or "", new or ""):
            raise ValueError(COMMITTED)
        if self.backups:
            if old is not None:
                back_up(self.backups, path, old, is_settings=bool(settings))
            self._write(path, old, new)
        if old is None:
            return "create"
        return "remove" if new is None else "update"

    def _record_rules(
        self, setup: Setup, entries: Sequence[Entry], *, remove: bool, is_committed: bool
    ) -> None:
        """Note which rules a file has been given, and keep it out of git if it names our paths."""
        path = entries[0].path
        if remove:
            self.record.rules.pop(str(path), None)
        for entry in entries:
            if isinstance(entry, Approvals) and not remove:
                self.record.rules.setdefault(str(path), set()).update(entry.tools)
        if setup.project and entries[0].part not in FILES:
            is_ours = not remove and not all(type(entry) is RemovedKey for entry in entries)
            project_files.set_ignored(setup.project, path, ignored=is_ours and not is_committed)

    def _with_settings(self, path: Path, old: str | None, settings: Sequence[Setting]) -> str | None:
        document = document_of(path, (old or "").removeprefix(BOM))
        before = document.text
        was_empty = not document.value
        preserved = {keys for each in settings for keys in each.to_preserve(document)}
        for setting in settings:
            setting.add(document)
        if document.text == before:
            return old
        if old is not None and was_empty:
            self.record.note_empty_file(path, old)
        if preserved:
            self.record.containers.setdefault(str(path), set()).update(preserved)
        return _bom_of(old or "") + document.text

    def _without_settings(self, path: Path, old: str, settings: Sequence[Setting]) -> str | None:
        document = document_of(path, old.removeprefix(BOM))
        before = document.text
        preserved = self.record.containers.get(str(path), set())
        for setting in reversed(settings):
            setting.remove(document, preserved)
        if document.text == before:
            return old
        self.record.containers.pop(str(path), None)
        original = self.record.files.pop(str(path), None)
        ending = self.record.endings.pop(str(path), "")
        original_content = _without_spaces(original or "")
        if _without_spaces(document.text) in (original_content, original_content + "{}"):
            return original  # Nothing is left but what was there before. None removes a file that we made.
        return _bom_of(old) + document.text.removesuffix(ending)

    def _write(self, path: Path, old: str | None, new: str | None) -> None:
        real = path.resolve()  # It may be a link into the user's dotfiles.
        if old is None:
            nearest = next(each for each in real.parents if each.exists())
            if not any(nearest.iterdir()):
                self.record.folders.add(str(nearest))
        if new is None:
            path.unlink()
            return
        real.parent.mkdir(parents=True, exist_ok=True)
        with replacing(real, 0o600 if old is None else stat.S_IMODE(real.stat().st_mode)) as file:
            file.write(new.encode())

    def _prune(self, folder: Path, top: Path) -> None:
        with suppress(OSError):  # It is not empty.
            while folder != top and str(folder.resolve()) not in self.record.folders:
                folder.rmdir()
                folder = folder.parent


@contextmanager
def installing(data: Path) -> Iterator[Installer]:
    with locked(data / "installed.lock", wait=30):
        mask_exact_copies(data)
        record = read_record(data)
        try:
            yield Installer(record, new_backup_folder(data))
        finally:
            write_atomically(data / "installed.json", msgspec.json.encode(record))
