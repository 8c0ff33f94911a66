"""Keeping a team's notes and todos in step around a call. Without a team, nothing of that is imported."""

from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.remotes import Remote, list_remotes

if TYPE_CHECKING:
    from agentvault.notes.draft import Draft
    from agentvault.postgres.connection import Connection
    from agentvault.postgres.projects import TeamProject


def _may_reach_a_team(ctx: Context) -> bool:
    return not ctx.is_hook and not ctx.vault and bool(list_remotes(ctx.data, "team"))


def fetch_team_todos(ctx: Context) -> list[str]:
    """Call this before any vault is locked. Returns notices of what could not be fetched."""
    if not _may_reach_a_team(ctx):
        return []
    from agentvault.remote.team.notes.promptly import fetch_todos

    return fetch_todos(ctx)


def send_fenced(
    ctx: Context, draft: "Draft", connection: "Connection", remote: Remote, project: "TeamProject"
) -> None:
    from agentvault.remote.team.notes.write_through import send_in_transaction

    send_in_transaction(ctx, connection, remote, project, draft)


def send_to_teams(ctx: Context) -> None:
    if _may_reach_a_team(ctx):
        from agentvault.remote.team.notes.promptly import send_changes

        send_changes(ctx)
