"""Finds the notes that another program has emptied or removed, and whose last revision we still have."""

import hashlib
from dataclasses import dataclass

from agentvault.notes.note import revision_of
from agentvault.notes.revisions import Revisions
from agentvault.notes.vaults import Vault

_EMPTY = revision_of(b"")


@dataclass(frozen=True)
class LostNote:
    vault: Vault
    path: str
    revision: str  # The last one that we wrote.
    present_revision: str | None  # None if the file is gone.

    @property
    def key(self) -> str:
        """A name for this one loss that does not reveal the note's title."""
        text = f"{self.vault.root}\0{self.path}\0{self.revision}"
        return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def find_lost_notes(vault: Vault) -> list[LostNote]:
    """In a project's vault, files come and go with git's branches, so only emptied ones count there."""
    if vault.role == "team":  # The next exchange puts a copy back.
        return []
    emptied = []
    gone = []
    for path, history in dict(Revisions(vault).histories()).items():
        revision = history[-1][1].after
        if revision is None or revision == _EMPTY:
            continue
        file = vault.root / path
        if file.is_file():
            data = file.read_bytes()
            if not data.strip(b"\0 \t\r\n"):  # A crash can leave a file full of zeros.
                emptied.append(LostNote(vault, path, revision, revision_of(data)))
        elif vault.role == "personal":
            gone.append(LostNote(vault, path, revision, None))
    return [*emptied, *_not_moved(vault, gone)]


def _not_moved(vault: Vault, gone: list[LostNote]) -> list[LostNote]:
    """A note that was moved or renamed by hand is still there under its name, or with its content."""
    if not gone:
        return []
    files = [file for file in vault.root.rglob("*.md") if file.is_file() and vault.state not in file.parents]
    names = {file.name for file in files}
    revisions = {revision_of(file.read_bytes()) for file in files}
    return [
        note for note in gone if note.path.rpartition("/")[2] not in names and note.revision not in revisions
    ]
