"""`agentvault remote unshare`."""

from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.core.projects.identity import identity_of
from agentvault.core.remotes import Remote
from agentvault.operations.registry import operation
from agentvault.operations.shared.options import Yes
from agentvault.operations.shared.remotes import RemoteStatus, describe, named_remote
from agentvault.operations.shared.team import NamedProject, ProjectName, Server
from agentvault.postgres.projects import TeamProject, known_projects, save_team_projects
from agentvault.remote.exchange import exchange_with, holding
from agentvault.workspace.workspace import open_workspace


class Unshared(Struct, frozen=True, kw_only=True):
    project: str
    removed: bool  # False while the server has yet to be told.
    exchange: RemoteStatus


@operation(
    command="remote unshare", on_history=True, local=True, writes=True, examples=("remote unshare shop",)
)
def remote_unshare(
    ctx: Context, project: ProjectName, *, remote: Server = None, yes: Yes = False
) -> Unshared:
    """Remove your sessions, notes and todos of a project from the team's server, and send no more.

    Your other machines stop too, and each keeps its own copy. If the server is away, the removal waits.
    It never asks, so --yes changes nothing.
    """
    from agentvault.tasks.server.handover import from_server

    server = named_remote(ctx, remote, "team")
    chosen = _named(ctx, server, project)
    if not chosen:  # Another machine may have shared it since the last exchange.
        exchange_with(ctx, server)
        chosen = _named(ctx, server, project)
    if not chosen:
        names = ", ".join(each.name for each in known_projects(ctx.data, server)) or "none"
        raise NotFound(f"{project!r} is no project on the server. Yours are: {names}.")
    ids = {each.id for each in chosen}
    with holding(ctx, server):
        projects = [
            replace(each, shared=False, leaving=True) if each.id in ids else each
            for each in known_projects(ctx.data, server)
        ]
        save_team_projects(ctx.data, server, projects)
        for each in chosen:
            if each.shared:
                from_server(ctx, server, replace(each, shared=False))
    state = exchange_with(ctx, server)
    is_waiting = any(each.leaving for each in known_projects(ctx.data, server) if each.id in ids)
    names = " and ".join(each.name for each in chosen)
    return Unshared(project=names, removed=not is_waiting, exchange=describe(ctx, server, state))


def _named(ctx: Context, server: Remote, text: str) -> list[TeamProject]:
    """Several, if the user has merged them."""
    projects = known_projects(ctx.data, server)
    if found := [each for each in projects if each.name.casefold() == text.casefold()]:
        return found
    with open_workspace(ctx) as workspace, suppress(NotFound):
        place = NamedProject(workspace, text).local.places[0]
        return [each for each in projects if each.place and identity_of(ctx).same(each.place, place)]
    return []
