"""The copies of teammates' notes: making, updating and removing them, and sending edits of their todos."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from agentvault.core.context import Context
from agentvault.core.errors import Conflict, InvalidInput, NotFound
from agentvault.core.files import remove_partial_files, write_atomically
from agentvault.core.open_files import remove_file
from agentvault.notes.entries import place_fields
from agentvault.notes.erasures import erase_revisions
from agentvault.notes.file_names import folded
from agentvault.notes.note import Note
from agentvault.notes.revisions import Revisions
from agentvault.notes.team_deletions import deleted_among
from agentvault.notes.team_vaults import SAME_AS_FILE, YOURS
from agentvault.notes.vaults import Stamp, Vault, stamp_of
from agentvault.notes.writer import changing
from agentvault.remote.team.notes import incoming
from agentvault.remote.team.notes.outgoing import Outgoing
from agentvault.remote.team.notes.project_run import ProjectRun
from agentvault.remote.team.notes.records import Exchanged, Records
from agentvault.remote.team.store import notes as store
from agentvault.remote.team.store.notes import Version, digest_of

# For each author in a project.
MOST_NOTES = 10_000
MOST_BYTES = 100_000_000
_BATCH = 50


def stamp_at(vault: Vault, path: str) -> Stamp | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        return stamp_of(os.stat(os.path.join(vault.root, path)))
    return None


class Copies:
    def __init__(self, run: ProjectRun, vault: Vault, all_records: Records) -> None:
        self._run, self._vault = run, vault
        self._known = run.records.copies
        self._taken = {
            folded(each.path) for project in all_records.projects.values() for each in project.copies.values()
        }

    def exchange(self) -> None:
        """`remove_strays` then deletes the files of the notes that have left the server."""
        run = self._run
        wanted = dict(self._wanted())
        for id in self._known.keys() - wanted.keys():
            self._taken.discard(folded(self._known.pop(id).path))
        place = (
            place_fields(run.project.place, run.ctx) if run.project.place else {"project": run.project.name}
        )
        if place != run.records.place:
            run.records.place = place
            for known in self._known.values():
                known.digest = ""
        due = [id for id in sorted(wanted, key=lambda id: not wanted[id].is_work) if self._is_due(wanted[id])]
        with run.ctx.reporter.progress("Receiving notes", len(due)) as advance:
            for start in range(0, len(due), _BATCH):
                if run.is_late:
                    run.outcome.backlog += len(due) - start
                    return
                for version in store.fetch(
                    run.connection, run.project.id, due[start : start + _BATCH]
                ).values():
                    with run.one_note(f"A note of {version.author}'s"):
                        self._exchange_one(version)
                    advance(1)

    def _wanted(self) -> Iterator[tuple[str, Version]]:
        """A note that the personal vault has is not copied, whoever has sent it.

        One in the project's vault is, since another branch or checkout may lack it.
        """
        run = self._run
        own = {note.id for note in run.audience.notes if not note.root}
        own |= {id for id, known in run.records.own.items() if not known.root}
        own |= deleted_among(run.folder, run.listed)
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        too_much = set()
        for id, version in sorted(run.listed.items(), key=lambda each: each[0] not in self._known):
            counts[version.author] += 1
            sizes[version.author] += version.size
            if counts[version.author] > MOST_NOTES or sizes[version.author] > MOST_BYTES:
                too_much.add(version.author)
            elif id not in own:
                yield id, version
        for author in sorted(too_much):
            limit = f"{MOST_NOTES:,} notes or {MOST_BYTES // 1_000_000} MB"
            run.fault(f"{author} shares more than {limit} in {run.project.name}. The rest is not copied.")

    def _is_due(self, version: Version) -> bool:
        known = self._known.get(version.id)
        return (
            known is None
            or known.digest != version.digest
            or known.labels != self._labels(version)
            or known.stamp != stamp_at(self._vault, known.path)
        )

    def _labels(self, version: Version) -> list[str]:
        if not version.is_mine:
            return []
        file = self._run.records.own.get(version.id)
        return [YOURS, SAME_AS_FILE] if file and digest_of(file.outgoing) == version.digest else [YOURS]

    def _exchange_one(self, version: Version) -> None:
        run, vault = self._run, self._vault
        known = self._known.get(version.id)
        stamp = stamp_at(vault, known.path) if known else None
        text, digest = incoming.checked(vault, version).text, version.digest
        if known and known.outgoing and version.is_work and (note := self._present(known)):
            now = Outgoing(note, version.id, run.audience).text
            if now != known.outgoing and not run.project.shared:
                raise InvalidInput(f"You have edited {note.ref}. Share its project, or delete that file.")
            text, digest = run.merge_todo(note, known.outgoing, now, version)
            if digest != version.digest:
                version = run.latest(version.id)
        labels = self._labels(version)
        copy = incoming.as_copy(vault, text, version, {**run.records.place, **dict.fromkeys(labels, True)})
        path = self._free_path(copy.path, version.id, known)
        outgoing = Outgoing(copy, version.id, run.audience).text if version.is_work else ""
        with changing(vault, "team", run.ctx):
            if known and stamp_at(vault, known.path) != stamp:
                raise Conflict("It has just been edited.")
            file = vault.file(path)
            if not file.is_file() or file.read_bytes() != copy.text.encode():
                vault.make_folder(file.parent)
                write_atomically(file, copy.text.encode())  # A copy gets no revisions.
                if version.id not in run.records.own or version.changed_by != version.author:
                    run.outcome.received += 1
            self._known[version.id] = Exchanged(
                path=path, digest=digest, outgoing=outgoing, labels=labels, stamp=stamp_at(vault, path)
            )
        self._taken.add(folded(path))

    def _present(self, known: Exchanged) -> Note | None:
        """A todo's copy, without the edits that only its author may make, unless it is gone or spoilt."""
        with suppress(InvalidInput, NotFound):
            note = Note.load_unchecked(self._vault, known.path)
            if not note.frontmatter.error and note.field("id") and not note.is_secret:
                text = incoming.with_fixed_fields(note.vault, note.text, known.outgoing)
                return Note.of(note.vault, note.path, text)
        return None

    def _free_path(self, path: str, id: str, known: Exchanged | None) -> str:
        suffix = digest_of(f"{self._run.project.id} {id}")
        names = [path, *(f"{path.removesuffix('.md')}-{suffix[:length]}.md" for length in (8, 64))]
        if known and known.path in names:
            return known.path
        return next((name for name in names if folded(name) not in self._taken), names[-1])


def remove_strays(ctx: Context, vault: Vault, records: Records) -> int:
    """Delete the files that are no note's copy, with the revisions that edits have left. Returns how many."""
    kept = {each.path for project in records.projects.values() for each in project.copies.values()}
    strays = vault.list().notes.keys() - kept
    if not strays:
        return 0
    records.needs_purge = True
    with changing(vault, "team", ctx):
        erase_revisions(vault, strays & {path for path, _ in Revisions(vault).histories()})
        for path in strays:
            remove_file(vault.root / path, missing_ok=True)
        remove_partial_files(vault.root, "*/*")
    return len(strays)
