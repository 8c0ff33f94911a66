"""Sending an edit of a shared todo inside the server's transaction that has checked its claim."""

from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.errors import Conflict
from agentvault.core.remotes import Remote
from agentvault.notes.draft import Draft
from agentvault.notes.note import Note
from agentvault.notes.team_vaults import CHANGED_BY, is_work, team_place
from agentvault.notes.yaml.edit import set_fields
from agentvault.postgres.projects import TeamProject
from agentvault.remote.merging import merge_note
from agentvault.remote.team.notes import incoming
from agentvault.remote.team.notes.outgoing import Outgoing, audience_of
from agentvault.remote.team.notes.own import as_user
from agentvault.remote.team.notes.todos import is_reworded
from agentvault.remote.team.store import notes as store

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def _stays_shared(before: Note, after: Note) -> bool:
    if after.vault.role == "project":
        return bool(after.field("id")) and is_work(after.fields) and not (before.is_secret or after.is_secret)
    return team_place(before) is not None and team_place(before) == team_place(after)


def send_in_transaction(
    ctx: Context, connection: "Connection", remote: Remote, project: TeamProject, draft: Draft
) -> None:
    """Apply the draft's edits to the server's todos, or raise `Conflict`.

    Nothing is recorded here. The next exchange finds the same edit on both sides, or brings it to the file if
    that was never written. It also sends new todos and withdraws others.
    """
    if draft.vault.role != "team" and not project.shared:
        return
    edits: dict[str, tuple[Note, Note]] = {}
    for before, after in draft.edits():
        if before and after and _stays_shared(before, after):
            edits[after.field("id")] = before, after
    versions = store.fetch(connection, project.id, list(edits)) if edits else {}
    if draft.vault.role == "team" and (gone := edits.keys() - versions.keys()):
        raise Conflict(f"{edits[min(gone)][0].ref} was withdrawn by its author, so nothing was written.")
    if not versions:
        return
    audience = audience_of(as_user(ctx), remote, project)
    for id, version in versions.items():
        if not version.is_work or (draft.vault.role != "team" and not version.is_mine):
            continue
        last, now = (Outgoing(note, id, audience).text for note in edits[id])
        latest = incoming.latest_todo(draft.vault, version, last)
        merged = merge_note(last, now, latest)
        ref = edits[id][0].ref
        if merged is None:
            raise Conflict(f"{version.changed_by} has just changed {ref}, so nothing was written. Try again.")
        if merged == latest:
            continue
        editor = incoming.editor_of(version)
        if editor and draft.vault.role == "personal" and is_reworded(last, latest):
            merged = set_fields(merged, {CHANGED_BY: editor})  # The file has yet to get their words.
        if store.put(connection, project.id, id, merged, is_work=True, expected=version.digest) != "saved":
            raise Conflict(f"{ref} has just been claimed or changed, so nothing was written. Try again.")
