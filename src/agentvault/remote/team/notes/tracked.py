"""Sending the notes of a project's vault. Git tracks their files, so teammates' edits stay in the copies."""

from contextlib import suppress
from pathlib import Path

from agentvault.core.errors import Conflict, InvalidInput, NotFound
from agentvault.core.untrusted import printable
from agentvault.notes.note import Note
from agentvault.notes.team_vaults import CHANGED_BY
from agentvault.notes.vaults import Vault, team_vault
from agentvault.notes.writer import changing
from agentvault.notes.yaml.edit import set_fields
from agentvault.remote.team.notes import incoming, todos
from agentvault.remote.team.notes.own import OwnNote
from agentvault.remote.team.notes.project_run import ProjectRun
from agentvault.remote.team.notes.records import Exchanged
from agentvault.remote.team.store.notes import digest_of


def vault_at(run: ProjectRun, root: str) -> Vault:
    return Vault(Path(root), "project", "project:").opened_for(run.ctx)


def send(run: ProjectRun, note: Note, own: OwnNote, now: str, known: Exchanged) -> str:
    """Carry a file's edits over to the server's version, and return that one's digest."""
    version = run.latest(own.id)
    updated = Note.of(note.vault, "", version.text).time("updated") or 0
    if not known.outgoing:  # Another of the user's machines has sent it, and git has brought it here.
        is_news = own.time > updated and version.changed_by == version.author
    elif own.is_todo:
        latest = incoming.latest_todo(note.vault, version, known.outgoing)
        merged = todos.for_the_server(known.outgoing, now, latest)
        if merged is None:
            run.outcome.conflicts.append(
                f"Your edit of {note.ref} clashed with one by {printable(version.changed_by)}. "
                "The team keeps theirs, and the file keeps yours."
            )
        now = merged or latest
        is_news = now != latest
    else:
        is_news = digest_of(now) != known.outgoing and own.time >= updated
    return run.put(own.id, now, is_work=own.is_todo, expected=version.digest) if is_news else version.digest


def keep_progress(run: ProjectRun) -> None:
    """Once the user unshares a project its copies go, so each todo's file gets what became of it."""
    for id, known in run.records.own.items():
        copy = run.records.copies.get(id)
        if known.root and copy and copy.outgoing and copy.digest != digest_of(known.outgoing):
            with suppress(Conflict, InvalidInput, NotFound):
                _bring_up_to_date(run, known, copy)


def _bring_up_to_date(run: ProjectRun, known: Exchanged, copy: Exchanged) -> None:
    vault = vault_at(run, known.root)
    note = Note.load_unchecked(vault, known.path)
    latest = incoming.with_fixed_fields(vault, copy.outgoing, known.outgoing)
    text = todos.for_the_file(known.outgoing, note.text, latest)
    if text is None or note.revision != known.revision:
        return
    editor = Note.load_unchecked(team_vault(run.folder), copy.path).field(CHANGED_BY)
    if editor and todos.is_reworded(note.text, text):
        text = set_fields(text, {CHANGED_BY: editor})
    with changing(vault, "team", run.ctx) as draft:
        if draft.read(note.path).revision == note.revision:
            draft.write(note.path, text)
