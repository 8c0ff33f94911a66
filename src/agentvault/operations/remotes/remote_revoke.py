"""`agentvault remote revoke`."""

from contextlib import suppress

from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.operations.registry import operation
from agentvault.operations.shared.remotes import named_remote
from agentvault.operations.shared.team import (
    Grants,
    NamedProject,
    ProjectName,
    Role,
    Server,
    grants_of,
    require_owner,
    with_name,
)
from agentvault.postgres import access
from agentvault.postgres.connection import connect
from agentvault.workspace.workspace import open_workspace


@operation(
    command="remote revoke", on_history=True, local=True, writes=True, examples=("remote revoke shop ana",)
)
def remote_revoke(ctx: Context, project: ProjectName, role: Role, *, remote: Server = None) -> Grants:
    """Take a role's grant for a project away. What they have shared stays, and they can still remove it."""
    server = named_remote(ctx, remote, "team")
    with connect(ctx, server.address) as connection, open_workspace(ctx) as workspace:
        require_owner(connection)
        theirs = access.granted_projects(connection)
        chosen = with_name(theirs, project)
        with suppress(NotFound):
            chosen = chosen or NamedProject(workspace, project).among(theirs)
        if chosen is None:
            names = ", ".join(each.name for each in theirs) or "none yet"
            raise NotFound(f"The server has no project {project!r}. It has: {names}.")
        access.remove_member(connection, chosen, role)
        return grants_of(connection, chosen)
