"""One project's turn in an exchange of notes, with the steps that own notes and copies have in common."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.errors import Conflict, InvalidInput, NotFound
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.open_files import remove_file
from agentvault.core.untrusted import one_line, printable
from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.notes.note import Note
from agentvault.notes.revisions import SHORT
from agentvault.notes.statuses import is_finished
from agentvault.postgres.projects import TeamProject
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.notes import incoming, todos
from agentvault.remote.team.notes.outgoing import Audience
from agentvault.remote.team.notes.records import ProjectRecords, Records
from agentvault.remote.team.store import notes as store
from agentvault.remote.team.store.notes import Version

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_CONFLICTS = "conflicts"
_MOST_FAULTS = 10


@dataclass
class ProjectRun:
    ctx: Context
    connection: "Connection"
    folder: Path  # The remote's.
    project: TeamProject
    records: ProjectRecords
    save_records: Callable[[], None]
    audience: Audience
    listed: dict[str, Version]
    outcome: Outcome
    deadline: float | None

    @property
    def is_late(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline

    def fault(self, message: str) -> None:
        if len(self.outcome.faults) < _MOST_FAULTS:
            self.outcome.faults.append(one_line(printable(message), 500))

    @contextmanager
    def one_note(self, name: str) -> Iterator[None]:
        """What goes wrong with one note does not hold up the others."""
        try:
            yield
        except (Conflict, NotFound):  # It has just changed, here or there, or somebody has claimed it.
            self.outcome.backlog += 1
        except InvalidInput as error:
            self.fault(f"{name} was not exchanged with the team. {error}")

    def latest(self, id: str) -> Version:
        version = store.fetch(self.connection, self.project.id, [id]).get(id)
        if version is None:
            raise Conflict("It has just been withdrawn.")
        return version

    def put(self, id: str, text: str, *, is_work: bool, expected: str | None) -> str:
        """Returns the new version's digest."""
        if len(text.encode()) > store.MAX_BYTES:
            raise InvalidInput("It is too large. Split it.")
        with self.connection.transaction():
            verdict = store.put(
                self.connection, self.project.id, id, text, is_work=is_work, expected=expected
            )
            if verdict == "saved" and is_work:
                is_done = is_finished(read_frontmatter(text).fields.get("status"))
                store.record_finish(self.connection, self.project.id, id, is_done=is_done)
        if verdict == "refused":
            raise InvalidInput(f"The server refused it. Ask its owner whether you have {self.project.name}.")
        if verdict != "saved":
            raise Conflict(verdict)
        self.outcome.sent += 1
        return store.digest_of(text)

    def merge_todo(self, note: Note, last: str, now: str, version: Version) -> tuple[str, str]:
        """Send the edits from `last` to `now`. Returns the file's new text and the server's digest."""
        latest = incoming.latest_todo(note.vault, version, last)
        merged = todos.for_the_server(last, now, latest)
        text = todos.for_the_file(now, note.text, merged or latest)
        digest = version.digest
        if merged and merged != latest:
            digest = self.put(version.id, merged, is_work=True, expected=digest)
        if merged is None or text is None:
            self.keep_aside(note, version)
        return text or incoming.with_fixed_fields(note.vault, merged or latest, note.text), digest

    def keep_aside(self, note: Note, version: Version) -> None:
        """The user's own note keeps that version among its revisions. A copy has none, so it gets a file."""
        if note.vault.role == "team":
            make_private_folder(self.folder / _CONFLICTS)
            file = self.folder / _CONFLICTS / f"{_kept_name(version.id)}-{note.revision[:8]}.md"
            write_atomically(file, note.text.encode())
            where = f"kept in {file} for as long as the todo is shared"
        else:
            where = f"its revision {note.revision[:SHORT]}, which `agentvault restore` brings back"
        self.outcome.conflicts.append(
            f"{note.ref} now has the edit by {printable(version.changed_by)}, which clashed with yours. "
            f"Your version is {where}."
        )


def _kept_name(id: str) -> str:
    return store.digest_of(id)[:16]


def remove_kept_versions(folder: Path, records: Records) -> None:
    """A version that was kept after a clash has its author's text too, so it goes when the todo does."""
    if files := list((folder / _CONFLICTS).glob("*.md")):
        names = {_kept_name(id) for project in records.projects.values() for id in project.copies}
        for file in files:
            if file.name.partition("-")[0] not in names:
                remove_file(file, missing_ok=True)
