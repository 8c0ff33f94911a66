"""Exchanging notes around a command, so that shared todos need neither `sync` nor the daemon."""

import time
from dataclasses import replace
from pathlib import Path

from agentvault.core.context import Context, Reporter
from agentvault.core.errors import VaultError
from agentvault.core.projects.identity import place_at
from agentvault.core.remotes import Remote, list_remotes
from agentvault.notes.team_deletions import deleted_among
from agentvault.notes.vaults import team_vault
from agentvault.postgres.connection import connect
from agentvault.postgres.projects import TeamProject, team_project_at, team_projects
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.notes.copies import stamp_at
from agentvault.remote.team.notes.exchange import exchange_projects
from agentvault.remote.team.notes.outgoing import Audience
from agentvault.remote.team.notes.own import as_user, own_notes
from agentvault.remote.team.notes.records import ProjectRecords, read_records
from agentvault.remote.team.notes.repository import repository_notes
from agentvault.remote.team.notes.sending import has_changed, taken_back

_SECONDS = 2.0


def fetch_todos(ctx: Context) -> list[str]:
    """Bring the current project's notes up to date. Returns what a list of its todos may still be missing."""
    found = team_project_at(ctx, place_at(ctx))
    if found is None:
        return []
    try:
        outcome = _exchange(ctx, *found)
    except (VaultError, OSError) as error:
        return [f"The team's todos and holders are shown as they were at the last exchange. {error}"]
    if outcome.backlog:
        return ["Some of the team's notes are not exchanged yet. `agentvault sync` tries again."]
    return []


def send_changes(ctx: Context) -> None:
    """Send what a command has written. It uses the network only if some of that concerns a team."""
    try:
        user = as_user(ctx)
        own = own_notes(user)
        for remote in list_remotes(ctx.data, "team"):
            folder = remote.state_folder(ctx.data)
            all_records = read_records(folder).projects
            for project in team_projects(ctx.data, remote):
                records = all_records.get(project.id, ProjectRecords())
                in_git = repository_notes(user, own, project, records, folder)
                audience = Audience(ctx, [*own.personal, *in_git], project)
                refs = tuple(note.ref for note in audience.going)
                if _has_news(folder, records, audience):
                    for fault in _exchange(ctx, remote, project).faults:
                        if fault.startswith(refs):  # `sync` and `status` tell of the others.
                            ctx.reporter.warn(fault)
    except (VaultError, OSError) as error:
        ctx.reporter.warn(f"It is saved here, and reaches the team with the next exchange. {error}")


def _has_news(folder: Path, records: ProjectRecords, audience: Audience) -> bool:
    if taken_back(folder, audience, records.own) or deleted_among(folder, records.copies):
        return True
    if any(not known.root for id, known in records.own.items() if id not in audience.going_ids):
        return True
    if any(has_changed(own, records, audience) for own in audience.going):
        return True
    vault = team_vault(folder)
    return any(each.outgoing and each.stamp != stamp_at(vault, each.path) for each in records.copies.values())


def _exchange(ctx: Context, remote: Remote, project: TeamProject) -> Outcome:
    outcome = Outcome()
    quiet = replace(as_user(ctx), reporter=Reporter())
    with connect(ctx, remote.address) as connection:
        # The project may have been cloned since the last exchange, and then has no place there yet.
        known = team_projects(ctx.data, remote)
        projects = [project if each.id == project.id and not each.place else each for each in known]
        exchange_projects(
            quiet, connection, remote, projects, outcome, time.monotonic() + _SECONDS, project.id
        )
    for conflict in outcome.conflicts:
        ctx.reporter.warn(conflict)
    return outcome
