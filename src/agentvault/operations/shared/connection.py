"""What an MCP connection does for its agent between calls."""

from collections.abc import Sequence

from agentvault.core.context import Context
from agentvault.core.projects.identity import place_at
from agentvault.core.remotes import list_remotes
from agentvault.tasks import events
from agentvault.tasks.records import Event
from agentvault.tasks.team import connector_for, open_team


def join(ctx: Context, *, offline: bool = False) -> str | None:
    """Register a connecting agent, or note that it is active. Returns why it is not the supervisor."""
    with open_team(ctx, offline=offline) as team:
        return team.me.notice


def keep_alive(ctx: Context, is_active: bool = False) -> None:
    """Tell the server of a shared project that the agent still runs, however long it thinks."""
    if not list_remotes(ctx.data, "team"):
        return
    with connector_for(ctx).connect(place_at(ctx)) as backend:
        me = backend.agents.get(ctx.caller.connection or "")
        if backend.sharing and me:
            backend.sharing.keep_alive(me, is_active=is_active)


def next_events(ctx: Context, timeout: float) -> list[Event]:
    """The caller's undelivered events, once there is one, the time is up or the call is cancelled."""
    with open_team(ctx, active=False) as team:
        return events.wait_for_events(team, timeout, to_push=True)


def mark_delivered(ctx: Context, delivered: Sequence[Event]) -> None:
    with open_team(ctx, active=False) as team:
        team.backend.events.mark_pushed(team.me, delivered)
