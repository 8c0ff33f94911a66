"""`agentvault remote hold`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.remotes import list_remotes
from agentvault.history.refs import ref
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.remotes import RemoteStatus, describe
from agentvault.remote.exchange import exchange_with
from agentvault.workspace.workspace import open_workspace


class Holds(Struct, frozen=True, kw_only=True):
    held: list[str]  # The refs of all sessions that are held back.
    exchanges: list[RemoteStatus]


@operation(
    command="remote hold",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote hold 3f2a9c1b0d", "remote hold 3f2a9c1b0d --remove"),
)
def remote_hold(
    ctx: Context,
    session: Annotated[str | None, Doc("The session's ref or ID; without it, they are listed")] = None,
    *,
    remove: Annotated[bool, Doc("Let it go again")] = False,
) -> Holds:
    """Keep a session and its subagents from every team, and remove them from any server that has them.

    It holds on your other machines too, and works before a project is shared.
    """
    from agentvault.remote.team.sessions.holds import read_holds, set_held

    if session is None and remove:
        raise InvalidInput("Say which session to let go. `agentvault remote hold` lists them.")
    exchanges = []
    if session is not None:
        set_held(ctx.data, _name_of(ctx, session), not remove)
        exchanges = [describe(ctx, each, exchange_with(ctx, each)) for each in list_remotes(ctx.data, "team")]
    return Holds(held=sorted(map(ref, read_holds(ctx.data))), exchanges=exchanges)


def _name_of(ctx: Context, session: str) -> str:
    """A session that is only on another machine or on a server is known by its ref."""
    from agentvault.remote.team.ledger import read_ledger
    from agentvault.remote.team.sessions.holds import read_holds

    with open_workspace(ctx) as workspace:
        catalogue = workspace.sessions()
        try:
            return workspace.history.header(catalogue.locate(session).document).name
        except NotFound:
            names = read_holds(ctx.data)
            for remote in list_remotes(ctx.data, "team"):
                names = names.union(*read_ledger(ctx.data, remote).sessions.values())
            for name in names:
                if session in (name, ref(name)):
                    return name
            raise
