"""The exchange of notes and todos with one team's server."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.errors import Busy
from agentvault.core.locks import locked
from agentvault.core.remotes import Remote
from agentvault.notes.vaults import team_vault
from agentvault.postgres.projects import TeamProject
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.notes.copies import Copies, remove_strays
from agentvault.remote.team.notes.outgoing import Audience
from agentvault.remote.team.notes.own import as_user, own_notes
from agentvault.remote.team.notes.project_run import ProjectRun, remove_kept_versions
from agentvault.remote.team.notes.records import ProjectRecords, read_records, save_records
from agentvault.remote.team.notes.repository import repository_notes
from agentvault.remote.team.notes.sending import exchange_own
from agentvault.remote.team.store import notes as store
from agentvault.workspace.workspace import Workspace, open_library

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_LOCK = "notes.lock"
_LOCK_WAIT = 60.0
_SHORT_LOCK_WAIT = 3.0


def exchange_notes(
    workspace: Workspace,
    connection: "Connection",
    remote: Remote,
    projects: list[TeamProject],
    outcome: Outcome,
    deadline: float | None,
) -> None:
    """`projects` are all that the user may read. The copies of any other project's notes are removed."""
    ctx = as_user(workspace.ctx)
    exchange_projects(ctx, connection, remote, projects, outcome, deadline)
    for project in projects:
        store.drop_outdated(connection, project.id)
    folder = remote.state_folder(ctx.data)
    if read_records(folder).needs_purge:
        with suppress(Busy), locked(folder / _LOCK, _SHORT_LOCK_WAIT), open_library(ctx) as library:
            library.purge()
            records = read_records(folder)
            records.needs_purge = False
            save_records(folder, records)


def exchange_projects(
    ctx: Context,
    connection: "Connection",
    remote: Remote,
    projects: list[TeamProject],
    outcome: Outcome,
    deadline: float | None,
    only: int | None = None,
) -> None:
    """Its lock is apart from the remote's, so that a todo need not wait for a long exchange of history."""
    folder = remote.state_folder(ctx.data)
    copies = team_vault(folder).opened_for(ctx)
    with locked(folder / _LOCK, _LOCK_WAIT if deadline is None else _SHORT_LOCK_WAIT):
        own = own_notes(ctx)
        records = read_records(folder)
        records.projects = {each.id: records.projects.get(each.id, ProjectRecords()) for each in projects}
        try:
            for project in projects:
                if only not in (None, project.id):
                    continue
                listed = store.listed(connection, project.id)
                sent = [id for id, version in listed.items() if version.is_mine]
                in_git = repository_notes(ctx, own, project, records.projects[project.id], folder, sent)
                run = ProjectRun(
                    ctx=ctx,
                    connection=connection,
                    folder=folder,
                    project=project,
                    records=records.projects[project.id],
                    save_records=partial(save_records, folder, records),
                    audience=Audience(ctx, [*own.personal, *in_git], project),
                    listed=listed,
                    outcome=outcome,
                    deadline=deadline,
                )
                changes = outcome.sent
                exchange_own(run, own.vault)
                if outcome.sent != changes:
                    run.listed = store.listed(connection, project.id)
                Copies(run, copies, records).exchange()
        finally:
            outcome.received += remove_strays(ctx, copies, records)
            remove_kept_versions(folder, records)
            save_records(folder, records)
