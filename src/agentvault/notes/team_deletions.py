"""Which notes the user has deleted from a project's vault, for the next exchange with a team.

Files there come and go with git's branches, so a missing file says nothing. A mark is an empty file that is
named by the hash of the note's ID.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.open_files import remove_file
from agentvault.core.remotes import list_remotes
from agentvault.notes.note import Note

_FOLDER = "deleted-notes"


def _mark(id: str) -> str:
    return hashlib.sha256(id.encode(errors="replace")).hexdigest()


def record_deletions(data: Path, edits: Iterable[tuple[Note | None, Note | None]]) -> None:
    """`edits` has notes before and after a change. A note that is restored loses its mark."""
    made_or_deleted = [(before, after) for before, after in edits if not (before and after)]
    for remote in list_remotes(data, "team") if made_or_deleted else []:
        folder = remote.state_folder(data) / _FOLDER
        for before, after in made_or_deleted:
            if after and after.field("id"):
                remove_file(folder / _mark(after.field("id")), missing_ok=True)
            elif before and before.field("id") and before.vault.role in ("project", "team"):
                make_private_folder(folder)
                write_atomically(folder / _mark(before.field("id")), b"")


def deleted_among(remote_folder: Path, ids: Iterable[str]) -> set[str]:
    marks = {file.name for file in (remote_folder / _FOLDER).glob("*")}
    return {id for id in ids if _mark(id) in marks} if marks else set()
