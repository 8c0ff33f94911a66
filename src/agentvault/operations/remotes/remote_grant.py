"""`agentvault remote grant`."""

from typing import Annotated

from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.remotes import named_remote
from agentvault.operations.shared.team import (
    Grants,
    NamedProject,
    Role,
    Server,
    add_local,
    add_unknown,
    grants_of,
    require_owner,
    with_name,
)
from agentvault.postgres import access
from agentvault.postgres.connection import connect
from agentvault.workspace.workspace import open_workspace


@operation(
    command="remote grant",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote grant shop ana", "remote grant https://github.com/acme/billing backend"),
)
def remote_grant(
    ctx: Context,
    project: Annotated[str, Doc("The project's name, its folder or its repository's URL")],
    role: Role,
    *,
    remote: Server = None,
) -> Grants:
    """Let a role read a project on the team's server, and share their own work on it.

    Only the database's owner can do this. They need no checkout of the project, and it sends none of their
    history.
    """
    server = named_remote(ctx, remote, "team")
    with connect(ctx, server.address) as connection, open_workspace(ctx) as workspace:
        require_owner(connection)
        theirs = access.granted_projects(connection)
        chosen = with_name(theirs, project)
        try:
            named = None if chosen else NamedProject(workspace, project)
        except NotFound:
            named = None
        with connection.transaction():
            if named:
                chosen = named.among(theirs) or add_local(connection, named.local, theirs)
            chosen = chosen or add_unknown(connection, project, theirs)
            access.add_member(connection, chosen.id, role)
        return grants_of(connection, chosen)
