"""The files of the personal vault as an exchange reads and writes them. What it replaces is kept."""

import os
import stat
import uuid
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.files import replacing
from agentvault.core.open_files import remove_file, rename_path
from agentvault.core.remotes import list_remotes
from agentvault.core.set_aside import set_aside
from agentvault.notes.gitignore import ignore, known_to_git
from agentvault.notes.note import Note, decode
from agentvault.notes.revisions import Change, Revisions, Step
from agentvault.notes.vaults import Folder, Stamp, Vault, stamp_of
from agentvault.notes.writer import timestamp
from agentvault.remote.folder.personal.versions import File

MAX_FILE_BYTES = 50_000_000
_ACTION = "sync"


def as_note(vault: Vault, path: str, data: bytes) -> Note | None:
    """None for an attachment, and for a Markdown file that is too large or not UTF-8."""
    if path.lower().endswith(".md"):
        with suppress(InvalidInput):
            return Note.of(vault, path, decode(data, path))
    return None


class VaultFiles:
    def __init__(self, ctx: Context, vault: Vault) -> None:
        self._ctx = ctx
        self.vault = vault
        self.revisions = Revisions(vault)

    @cached_property
    def _foreign_folders(self) -> tuple[str, ...]:
        """Carrying the shared folder or the data folder as attachments would never end."""
        shared = (Path(remote.address) for remote in list_remotes(self._ctx.data, "folder"))
        folders = [folder.resolve() for folder in (self._ctx.data, *shared)]
        inside = [folder for folder in folders if folder.is_relative_to(self.vault.root)]
        if self.vault.root in inside:
            raise InvalidInput(
                f"The personal vault {self.vault.root} is also the shared folder or the data folder, so no "
                "notes are exchanged. Give each a folder of its own."
            )
        return tuple(f"{folder.relative_to(self.vault.root).as_posix()}/" for folder in inside)

    def stamps(self) -> dict[str, Stamp]:
        """Every note and attachment, but not the pages of history that each machine writes for itself."""
        folders: list[Folder] = []
        listing = self.vault.list(folders.append)
        left_out = (*self._foreign_folders, *(folder.prefix for folder in folders if folder.is_output))
        stamps = {path: stamp for path, stamp in listing.notes.items() if not path.startswith(left_out)}
        for path in listing.others:
            if not path.startswith(left_out):
                with suppress(OSError):
                    stamps[path] = stamp_of(os.lstat(f"{self.vault.root}/{path}"))
        return stamps

    def place(self, path: str) -> Path:
        if "\0" in path or path.startswith(self._foreign_folders):
            raise InvalidInput(f"{path!r} is not a path in the vault.")
        return self.vault.place(path)

    def read(self, path: str) -> bytes | None:
        try:
            with self.place(path).open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
        if len(data) > MAX_FILE_BYTES:
            raise InvalidInput(f"It is larger than {MAX_FILE_BYTES // 1_000_000} MB. Keep it elsewhere.")
        return data

    def is_gone(self, path: str) -> bool:
        """Not so if it only cannot be seen now, or if iCloud has put a placeholder in its place."""
        try:
            file = self.place(path)
            return not stat.S_ISREG(file.lstat().st_mode)
        except (FileNotFoundError, NotADirectoryError):
            return not os.path.lexists(file.with_name(f".{file.name}.icloud"))
        except (InvalidInput, OSError):
            return False

    def replace(self, old: File, new: File, *, keep: bool = True) -> None:
        """Turn the file that is `old` into `new`. Either may be a deletion."""
        before, after = old.version, new.version
        if (before.path, before.revision) == (after.path, after.revision):
            return
        target = self.place(after.path) if after.revision else None
        note = as_note(self.vault, after.path, new.data)
        if note and note.is_secret:
            self._keep_out_of_git(after.path)
        if keep and before.clock and before.revision != after.revision:
            self._keep(old, new)
        if target is None:
            self._remove(before.path)
            return
        self.vault.make_folder(target.parent)
        if before.revision and before.path != after.path:  # Only its spelling differs.
            rename_path(self.place(before.path), target)
        if before.revision != after.revision:
            with replacing(target, self._mode(target)) as output:
                output.write(new.data)
            with suppress(OSError, OverflowError):
                os.utime(target, (after.modified, after.modified))

    def _keep_out_of_git(self, path: str) -> None:
        if known_to_git(self.vault, [path], self._ctx.machine.env):
            raise InvalidInput("It is secret, and git tracks it here. Run `git rm --cached` on it.")
        ignore(self.vault, path)

    def _mode(self, file: Path) -> int:
        if file.exists():
            return stat.S_IMODE(file.stat().st_mode)
        return 0o600 if self.vault.private else file.parent.stat().st_mode & 0o666

    def _remove(self, path: str) -> None:
        file = self.place(path)
        remove_file(file, missing_ok=True)
        with suppress(OSError):  # The top folders are the vault's layout.
            for folder in file.parents[: max(0, path.count("/") - 1)]:
                folder.rmdir()

    def _keep(self, old: File, new: File) -> None:
        if old.version.revision and not as_note(self.vault, old.version.path, old.data):
            set_aside(self.place(old.version.path), self._ctx.data)
        else:
            self.record(old, new)

    def record(self, old: File, new: File) -> None:
        """Keep a note's change among its revisions, so that `restore` can undo it."""
        path = new.version.path or old.version.path
        before = self.revisions.keep(old.data) if old.version.revision else None
        is_note = new.version.revision and as_note(self.vault, path, new.data)
        after = self.revisions.keep(new.data, before) if is_note else None
        if before or after:
            change = Change(
                id=uuid.uuid4().hex,
                time=timestamp(),
                action=_ACTION,
                steps=[Step(path=path, before=before, after=after)],
            )
            self.revisions.record(change)

    @cached_property
    def _logged(self) -> list[Step]:
        return [step for change in reversed(self.revisions.changes()) for step in change.steps]

    def revisions_of(self, path: str) -> set[str]:
        steps = (step for step in self._logged if path in (step.path, step.moved_from))
        return {revision for step in steps for revision in step.revisions}

    def was_deleted(self, path: str, revision: str | None) -> bool:
        return path in self.vacated_by_commands and revision in self.revisions_of(path)

    @cached_property
    def vacated_by_commands(self) -> set[str]:
        """The paths whose notes were last deleted or moved by one of our commands."""
        paths = set()
        for step in self._logged:
            if step.moved_from:
                paths.add(step.moved_from)
            if step.after:
                paths.discard(step.path)
            else:
                paths.add(step.path)
        return paths
