"""Sending an edit of a shared todo inside the server's transaction that has checked its claim."""

from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.errors import Conflict
from agentvault.notes.draft import Draft
from agentvault.notes.note import Note
from agentvault.notes.team_vaults import team_place
from agentvault.postgres.projects import TeamProject
from agentvault.remote.merging import merge_note
from agentvault.remote.team.notes import incoming
from agentvault.remote.team.notes.outgoing import Audience, Outgoing
from agentvault.remote.team.notes.own import as_user, own_notes
from agentvault.remote.team.store import notes as store
from agentvault.workspace.workspace import open_library

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def send_in_transaction(ctx: Context, connection: "Connection", project: TeamProject, draft: Draft) -> None:
    """Apply the draft's edits to the server's todos, or raise `Conflict`.

    Nothing is recorded here. The next exchange finds the same edit on both sides, or brings it to the file if
    that was never written. It also sends new todos and withdraws others.
    """
    if draft.vault.role == "personal" and not project.shared:
        return
    edits: dict[str, tuple[Note, Note]] = {}
    for before, after in draft.edits():
        if before and after and team_place(before) and team_place(before) == team_place(after):
            edits[after.field("id")] = before, after
    versions = store.fetch(connection, project.id, list(edits)) if edits else {}
    if draft.vault.role == "team" and (gone := edits.keys() - versions.keys()):
        raise Conflict(f"{edits[min(gone)][0].ref} was withdrawn by its author, so nothing was written.")
    if not versions:
        return
    with open_library(as_user(ctx), for_todos=True) as library:
        audience = Audience(ctx, own_notes(library), project)
    for id, version in versions.items():
        if not version.is_work or (draft.vault.role == "personal" and not version.is_mine):
            continue
        last, now = (Outgoing(note, id, audience).text for note in edits[id])
        latest = incoming.latest_todo(draft.vault, version, last)
        merged = merge_note(last, now, latest)
        ref = edits[id][0].ref
        if merged is None:
            raise Conflict(f"{version.changed_by} has just changed {ref}, so nothing was written. Try again.")
        if merged == latest:
            continue
        if store.put(connection, project.id, id, merged, is_work=True, expected=version.digest) != "saved":
            raise Conflict(f"{ref} has just been claimed or changed, so nothing was written. Try again.")
