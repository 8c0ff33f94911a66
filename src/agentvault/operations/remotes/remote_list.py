"""`agentvault remote list`."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.operations.registry import operation
from agentvault.operations.shared.remotes import RemoteStatus, describe_all


class RemoteList(Struct, frozen=True, kw_only=True):
    remotes: list[RemoteStatus]


@operation(command="remote list", on_history=True, examples=("remote list --json",))
def remote_list(ctx: Context) -> RemoteList:
    """List the remotes, with the last exchange, the backlog and the faults of each. It contacts none."""
    return RemoteList(remotes=describe_all(ctx))
