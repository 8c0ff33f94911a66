"""The earlier bytes of a vault's notes, each under its hash, and a log of which note they were."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from agentvault.core.errors import InvalidInput, NotFound, VaultError
from agentvault.core.files import flush_to_disk, make_private_folder, open_private, replacing
from agentvault.notes.note import revision_of
from agentvault.notes.vaults import Vault

Hash = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
SHORT = 12
_PREFIX = re.compile(r"[0-9a-f]{8,64}")


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One file's change. No `before` makes it, and no `after` deletes it."""

    path: str
    before: Hash | None = None
    after: Hash | None = None
    moved_from: str | None = None


class Change(Struct, frozen=True, kw_only=True):
    format: int = 1
    id: str
    time: str
    action: str
    steps: list[Step]
    request: str | None = None
    folders: list[tuple[str, str]] = []

    def __post_init__(self) -> None:
        if self.format > 1:
            raise VaultError("A newer Agent Vault has changed this vault. Upgrade this one.")

    def undone(self) -> "Change":
        steps = [
            Step(
                path=step.moved_from or step.path,
                before=step.after,
                after=step.before,
                moved_from=step.moved_from and step.path,
            )
            for step in reversed(self.steps)
        ]
        return replace(
            self,
            action=f"undoing of a {self.action}",
            steps=steps,
            request=None,
            folders=[(new, old) for old, new in reversed(self.folders)],
        )


def checked_revision(text: str) -> str:
    revision = text.strip().lower()
    if not _PREFIX.fullmatch(revision):
        raise InvalidInput(
            f"{text!r} is not a revision. `read` shows a note's; its first 8 characters will do."
        )
    return revision


class Revisions:
    def __init__(self, vault: Vault) -> None:
        self._folder, self._log = vault.state / "history", vault.state / "changes.jsonl"
        # In a project vault, other programs take every .md file for a note.
        self._suffix = ".txt" if vault.role == "project" else ".md"

    def _unlinked(self, path: Path) -> Path:
        if any(map(os.path.islink, (path, self._folder, self._folder.parent))):
            raise InvalidInput(
                f"{self._folder.parent} holds a symbolic link, which is never followed. Remove it."
            )
        return path

    def _path(self, revision: str) -> Path:
        return self._unlinked(self._folder / f"{revision}{self._suffix}")

    def keep(self, data: bytes) -> str:
        revision = revision_of(data)
        if not self._path(revision).exists():
            make_private_folder(self._folder)
            # Leftovers are looked for at every write, and this folder is too large for that.
            with replacing(self._path(revision), via=self._folder.parent) as file:
                file.write(data)
        return revision

    def get(self, revision: str) -> bytes:
        """By a revision or its start."""
        whole = len(revision) == 64
        for path in [self._path(revision)] if whole else self._folder.glob(f"{revision}*{self._suffix}"):
            with suppress(FileNotFoundError):
                if revision_of(data := self._path(path.stem).read_bytes()).startswith(revision):
                    return data
        raise NotFound(
            f"The revision {revision[:SHORT]} is not kept in {self._folder}. `revisions` lists what is."
        )

    def record(self, change: Change) -> None:
        with open_private(self._unlinked(self._log)) as file:
            file.seek(0, os.SEEK_END)
            file.write(b"\n" + msgspec.json.encode(change))  # On a line of its own even after a torn one.
            flush_to_disk(file)

    def changes(self) -> Sequence[Change]:
        """Newest first."""
        found: dict[str, Change] = {}
        for line in self._log.read_bytes().split(b"\n") if self._log.is_file() else ():
            with suppress(msgspec.DecodeError):
                change = msgspec.json.decode(line, type=Change)
                found[change.id] = change
        return list(found.values())[::-1]

    def of(self, path: str) -> list[tuple[Change, Step]]:
        """What has happened to the note at a path, newest first, followed back through its moves."""
        found = []
        for change in self.changes():
            if step := next((step for step in change.steps if step.path == path), None):
                found.append((change, step))
                path = step.moved_from or path
            elif any(step.moved_from == path for step in change.steps):
                break  # Further back, this path was another note's.
        return found
