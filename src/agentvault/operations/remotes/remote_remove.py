"""`agentvault remote remove`."""

from typing import Annotated

from agentvault.core.context import Context
from agentvault.core.errors import Conflict
from agentvault.core.remotes import Remote, remove_remote
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.remotes import RemoteName, RemoteStatus, describe, named_remote
from agentvault.remote.exchange import exchange_with, holding
from agentvault.remote.state import read_state


@operation(
    command="remote remove",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote remove ~/Dropbox/agentvault",),
)
def remote_remove(
    ctx: Context,
    remote: RemoteName = None,
    *,
    force: Annotated[bool, Doc("Even if a removal may not have reached it")] = False,
) -> RemoteStatus:
    """Stop exchanging with a remote. What this machine and the remote hold stays where it is."""
    chosen = named_remote(ctx, remote)
    if chosen.kind == "team" and not force:
        _finish_removals(ctx, chosen)
    with holding(ctx, chosen):
        status = describe(ctx, chosen, read_state(ctx.data, chosen))
        remove_remote(ctx.data, chosen)
    return status


def _finish_removals(ctx: Context, server: Remote) -> None:
    from agentvault.remote.team.backlog import waiting

    if not waiting(ctx, server, only_sent=True):
        return
    state = exchange_with(ctx, server)
    if waiting(ctx, server, only_sent=True):
        cause = state.faults[0] if state.faults else ""
        raise Conflict(
            "The server may still have what you have unshared, held back or forgotten. "
            f"Try again when `agentvault sync` works, or pass --force to leave it. {cause}".strip()
        )
