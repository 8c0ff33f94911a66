"""`agentvault remote key`."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.operations.registry import operation
from agentvault.operations.shared.remotes import RemoteName, named_remote


class FolderKey(Struct, frozen=True, kw_only=True):
    address: str
    key: str


@operation(command="remote key", on_history=True, local=True, examples=("remote key",))
def remote_key(ctx: Context, remote: RemoteName = None) -> FolderKey:
    """Show a folder's key again, so that another machine can join."""
    from agentvault.remote.folder.joining import stored_key

    chosen = named_remote(ctx, remote, "folder")
    return FolderKey(address=chosen.address, key=stored_key(ctx, chosen))
