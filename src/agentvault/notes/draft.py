"""A set of changes to one vault that are staged, but not yet written."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from agentvault.core.errors import Conflict, InvalidInput
from agentvault.notes.companions import companions_of
from agentvault.notes.file_names import folded, is_portable
from agentvault.notes.note import Note, decode
from agentvault.notes.team_vaults import check_edit_of_copy, check_stays_private
from agentvault.notes.vaults import Vault


def _is_note(path: str) -> bool:
    return path.lower().endswith(".md")


class Draft:
    """The vault as it will be. Reading through it gives what has been staged."""

    def __init__(self, vault: Vault, *, is_locked: bool = False) -> None:
        """A draft that is made without the lock is only for reading, and shows what `Note.load` shows."""
        self.vault = vault
        self._is_locked = is_locked
        self._relinked: set[Note] = set()
        self._before: dict[str, Note | None] = {}  # By the path that each will have.
        self._after: dict[str, Note | None] = {}
        self._vacated: set[str] = set()
        self.renamed: list[tuple[str, str]] = []
        self.new_folders: list[str] = []
        self.changed: list[str] = []  # Once it has been committed.

    def exists(self, path: str) -> bool:
        if path in self._after:
            return self._after[path] is not None
        return path not in self._vacated and os.path.lexists(self.vault.file(path))

    def paths(self, present: Iterable[str]) -> set[str]:
        """The notes that there will be, given those that there are."""
        staged = {path for path, note in self._after.items() if note and _is_note(path)}
        return (set(present) - self._vacated - self._after.keys()) | staged

    def read(self, path: str) -> Note:
        """For an agent, a note that was secret before this draft raises `Withheld`."""
        note = self.read_unchecked(path)
        if before := self._before[path]:
            before.checked()
        return note

    def read_unchecked(self, path: str, *, any_text: bool = False) -> Note:
        """For a change that shows the caller nothing of the note."""
        if note := self._after.get(path):
            return note
        if path in self._after or path in self._vacated:
            raise Conflict(f"{self.vault.ref(path)} has just been moved or deleted.")
        if self._is_locked:
            note = Note.load_unchecked(self.vault, path, any_text=any_text)
        else:
            note = Note.load(self.vault, path)
        self._before[path] = self._after[path] = note
        return note

    def relink(self, path: str, text: str) -> None:
        """Have a note's links follow a move. That is no edit, so it needs no right to the note."""
        is_edited = self._after[path] != self._before[path] and self._after[path] not in self._relinked
        note = self.write(path, text)
        if not is_edited:
            self._relinked.add(note)

    @contextmanager
    def following(self) -> Iterator[None]:
        """What this block writes to existing notes only follows from other changes, so it is no edit."""
        edited = {after.path for _, after in self.edits() if after}
        yield
        for path, after in self._after.items():
            before = self._before[path]
            if after and before and before.path == path and path not in edited:
                self._relinked.add(after)

    def staged(self) -> Iterator[tuple[str, Note | None, Note | None]]:
        """The path of each file that was read or written, with the file as it was and as it will be."""
        for path, after in self._after.items():
            yield path, self._before[path], after

    def edits(self) -> Iterator[tuple[Note | None, Note | None]]:
        """Each note that is made, changed, moved or deleted, before and after. Relinking is left out."""
        for path, after in self._after.items():
            if after != self._before[path] and after not in self._relinked:
                yield self._before[path], after

    def check_access(self) -> None:
        """Refuse the edits that the rules in `visibility` do not allow to the vault's reader."""
        if self.vault.role == "team":
            for before, after in self.edits():
                check_edit_of_copy(before, after)
        if self.vault.reader.is_person:
            return
        for before, after in self.edits():
            if before:
                before.checked().require_own()
            if after:
                after.require_own()
            if before and after:
                check_stays_private(before, after)
                self.vault.reader.require_secrets_kept(before.ref, before.text, after.text)

    def check_companions(self) -> None:
        """Refuse to take a secret step away from its companions, which would then no longer be secret."""
        for before, after in self.edits():
            if before is None or (after and after.path == before.path) or not before.is_secret:
                continue
            if left := [path for path in companions_of(self.vault, before.path) if self.exists(path)]:
                raise InvalidInput(
                    f"{self.vault.ref(left[0])} is secret only while its step is there. Delete the step's "
                    "companions first."
                )

    def write(self, path: str, text: str) -> Note:
        """Replace a note that was read, or make one where there is none."""
        if (known := self._after.get(path)) and known.text == text:
            return known
        decode(text.encode(), self.vault.ref(path))
        if path not in self._after:
            self._require_free(path)
            self._before[path] = None
        self._after[path] = note = Note.of(self.vault, path, text)
        return note

    def delete(self, path: str) -> None:
        self.read(path)
        self._after[path] = None

    def move(self, path: str, destination: str) -> None:
        text = self.read_unchecked(path).text
        # Any other file moves only with its folder.
        if _is_note(path) and not self._only_changes_case(path, destination):
            self._require_free(destination)
        self._before[destination] = self._before.pop(path)
        self._after[destination] = Note.of(self.vault, destination, text)
        del self._after[path]
        self._vacated.add(path)

    def add_folder(self, path: str) -> None:
        self.new_folders.append(path)

    def rename_folder(self, path: str, destination: str) -> None:
        """This takes along what is not a note. Each note in it must be moved as well."""
        if os.path.lexists(self.vault.place(destination)) and destination not in dict(self.renamed):
            raise Conflict(f"{self.vault.ref(destination)} exists already. Move it out of the way.")
        self.renamed.append((path, destination))

    def _only_changes_case(self, path: str, destination: str) -> bool:
        """On a file system that ignores case, the destination of such a move seems to exist already."""
        if folded(path) != folded(destination):
            return False
        return not self.exists(destination) or self.vault.file(path).samefile(self.vault.file(destination))

    def _require_free(self, path: str) -> None:
        file = self.vault.file(path)
        # Folders that exist may have any name. What we add must work on every system.
        existing = next(folder for folder in file.parents if folder.exists() or folder == self.vault.root)
        if existing.is_file():
            raise InvalidInput(f"{existing} is a file, not a folder. Choose another path.")
        if not is_portable(file.relative_to(existing).as_posix()):
            raise InvalidInput(
                f'{path!r} would not work on every system or in a link. Avoid < > : " \\ | ? * # ^ [ ] `.'
            )
        if self.exists(path):
            raise Conflict(f"{self.vault.ref(path)} exists already. Choose another name.")
