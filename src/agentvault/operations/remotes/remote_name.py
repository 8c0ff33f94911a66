"""`agentvault remote name`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.operations.registry import Doc, operation


class MachineName(Struct, frozen=True, kw_only=True):
    name: str


@operation(
    command="remote name", on_history=True, writes=True, examples=("remote name", "remote name laptop")
)
def remote_name(ctx: Context, name: Annotated[str | None, Doc("Its new name")] = None) -> MachineName:
    """Show or set the name with which your other machines label this one's sessions."""
    from agentvault.remote.folder.machines import machine_name, set_machine_name

    if name is not None:
        set_machine_name(ctx.data, name)
    return MachineName(name=machine_name(ctx.data))
