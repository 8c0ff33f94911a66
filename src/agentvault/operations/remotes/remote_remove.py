"""`agentvault remote remove`."""

from agentvault.core.context import Context
from agentvault.core.remotes import remove_remote
from agentvault.operations.registry import operation
from agentvault.operations.shared.remotes import RemoteName, RemoteStatus, describe, named_remote
from agentvault.remote.exchange import holding
from agentvault.remote.state import read_state


@operation(
    command="remote remove",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote remove ~/Dropbox/agentvault",),
)
def remote_remove(ctx: Context, remote: RemoteName = None) -> RemoteStatus:
    """Stop exchanging with a remote. What this machine and the remote hold stays where it is."""
    chosen = named_remote(ctx, remote)
    with holding(ctx, chosen):
        status = describe(ctx, chosen, read_state(ctx.data, chosen))
        remove_remote(ctx.data, chosen)
    return status
