"""`agentvault remote share`."""

import shlex
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.projects.identity import identity_of
from agentvault.core.remotes import Remote
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import Yes
from agentvault.operations.shared.remotes import RemoteStatus, describe, named_remote
from agentvault.operations.shared.team import NamedProject, ProjectName, Server, add_local, with_name
from agentvault.postgres import access
from agentvault.postgres.access import ServerProject
from agentvault.postgres.connection import connect
from agentvault.postgres.projects import TeamProject, known_projects, save_team_projects
from agentvault.remote.exchange import exchange_with, holding
from agentvault.remote.team.screening.preview import Preview, preview
from agentvault.workspace.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


class Sharing(Struct, frozen=True, kw_only=True):
    shared: bool  # False if nobody agreed, so that nothing was sent.
    asked: bool  # The person has seen the preview already.
    preview: Preview
    exchange: RemoteStatus | None = None


@operation(
    command="remote share",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote share shop", "remote share ~/src/store --as shop --yes"),
)
def remote_share(
    ctx: Context,
    project: ProjectName,
    *,
    as_: Annotated[
        str | None, Doc("Its name on the server, if it is not recognised", flag="--as", metavar="NAME")
    ] = None,
    remote: Server = None,
    yes: Yes = False,
) -> Sharing:
    """Send a project's sessions, notes and todos to the team's server, now and from now on.

    It first shows what would leave, and asks. Without a terminal or --yes, it only shows that.
    """
    from agentvault.remote.team.sessions.holds import read_holds
    from agentvault.remote.team.store.withheld import holds

    server = named_remote(ctx, remote, "team")
    with open_workspace(ctx) as workspace:
        if workspace.config.history.sources:
            workspace.ingest()
        else:  # Sessions that are read only later would leave unseen.
            workspace.ingest_everything()
        named = NamedProject(workspace, project)
        name, places = named.local.project.name, named.local.places
        if named.is_excluded:
            raise InvalidInput(f"{name} is excluded. See `agentvault exclude --help`.")
        with connect(ctx, server.address) as connection:
            target = _target(workspace, connection, server, named, as_)
            readers = access.members(connection, target.id) if target else []
            held = read_holds(ctx.data) | {name for name, is_held in holds(connection).items() if is_held}
        agreed = TeamProject(
            id=target.id if target else 0,
            name=target.name if target else name,
            place=places[0],
            shared=True,
            agreed=tuple(places),
        )
        shown = preview(workspace, server, agreed, readers, held)
    answer = yes or ctx.reporter.confirm("\n".join([*shown.lines(), f"Share {name}, now and from now on?"]))
    asked = not yes and answer is not None
    if not answer:
        return Sharing(shared=False, asked=asked, preview=shown)
    _record(ctx, server, named, target, agreed)
    return Sharing(
        shared=True, asked=asked, preview=shown, exchange=describe(ctx, server, exchange_with(ctx, server))
    )


def _target(
    workspace: Workspace, connection: "Connection", server: Remote, named: NamedProject, as_: str | None
) -> ServerProject | None:
    """None if the owner shares a project that the server does not have yet."""
    theirs = access.granted_projects(connection)
    identity, place = identity_of(workspace.ctx), named.local.places[0]
    shared = [each for each in known_projects(workspace.ctx.data, server) if each.shared and each.granted]
    own = [each for each in shared if each.place and identity.same(each.place, place)]
    if len(own) > 1:
        names = " and ".join(each.name for each in own)
        raise InvalidInput(f"You have merged the server's projects {names}. Unshare one of them first.")
    target = with_name(theirs, as_ or own[0].name) if as_ or own else named.among(theirs)
    role, is_owner = access.who_am_i(connection)
    if target is None and (as_ or not is_owner):
        raise NotFound(_not_granted(as_ or named.local.project.name, role, theirs))
    for each in shared:
        if target and each in own and each.id != target.id:
            raise InvalidInput(f"That project is shared as {each.name}. Unshare it first.")
        if target and each not in own and each.id == target.id:
            raise InvalidInput(
                f"You share another project as {each.name}. If both are one, see `project merge`."
            )
    return target


def _not_granted(name: str, role: str, theirs: Sequence[ServerProject]) -> str:
    grant = shlex.join(["agentvault", "remote", "grant", name, role])
    advice = f"No project that you were granted is surely {name}. The owner can run `{grant}`."
    if not theirs:
        return advice
    listed = ", ".join(f"{each.name} ({each.remote})" if each.remote else each.name for each in theirs)
    return f"{advice} If it is one of these, name it with --as: {listed}."


def _record(
    ctx: Context, server: Remote, named: NamedProject, target: ServerProject | None, agreed: TeamProject
) -> None:
    local = named.local
    with holding(ctx, server), connect(ctx, server.address) as connection:
        known = known_projects(ctx.data, server)
        with connection.transaction():
            target = target or add_local(connection, local, access.granted_projects(connection))
            if any(each.id == target.id and each.leaving for each in known):
                access.remove_share(connection, target.id)
            access.identify_project(connection, target.id, local.remote, local.root_commit)
            access.add_share(connection, target.id)
        others = [each for each in known if each.id != target.id]
        save_team_projects(ctx.data, server, [*others, replace(agreed, id=target.id, name=target.name)])
