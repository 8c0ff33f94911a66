"""`agentvault remote setup`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.operations.registry import Doc, operation
from agentvault.postgres.schema import migrations


class ServerSetUp(Struct, frozen=True, kw_only=True):
    address: str
    schema: int
    applied: list[int]  # The migrations that were missing.


@operation(
    command="remote setup",
    on_history=True,
    local=True,
    writes=True,
    examples=("remote setup postgresql://owner@db.example.com/memory",),
)
def remote_setup(
    ctx: Context, url: Annotated[str, Doc("The database, with its owner's role")]
) -> ServerSetUp:
    """Create or upgrade the tables in a team's database, as its owner. Running it again does no harm."""
    from agentvault.remote.team.joining import set_up

    address, applied = set_up(ctx, url)
    return ServerSetUp(address=address, schema=max(migrations()), applied=applied)
