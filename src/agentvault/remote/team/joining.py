"""Adding a team's server, and setting one up."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.remotes import Remote
from agentvault.postgres.address import PGPASS_ADVICE, without_password
from agentvault.postgres.connection import NeedsPassword, connect, require_psycopg
from agentvault.postgres.schema import migrate
from agentvault.remote.exchange import holding
from agentvault.remote.team.ledger import read_ledger, save_ledger
from agentvault.remote.team.project_list import refresh_projects
from agentvault.workspace.workspace import open_workspace

_MIGRATION_SECONDS = 3600  # One may have to build an index over every passage.


@contextmanager
def _address_in(ctx: Context, url: str) -> Iterator[str]:
    require_psycopg()
    address = without_password(url.strip())
    had_password = address != url.strip()
    try:
        yield address
    except NeedsPassword:
        if had_password:
            raise InvalidInput(f"A password in the URL is never used or stored. {PGPASS_ADVICE}") from None
        raise
    if had_password:
        ctx.reporter.warn("The password in the URL was not needed, and is not stored.")


def join(ctx: Context, url: str) -> Remote:
    """Check the server, and learn which projects the user may read. The caller saves the remote."""
    with (
        _address_in(ctx, url) as address,
        connect(ctx, address) as connection,
        open_workspace(ctx) as workspace,
    ):
        remote = Remote(kind="team", address=address)
        with holding(ctx, remote):
            ledger = read_ledger(ctx.data, remote)
            refresh_projects(workspace.history, connection, remote, ledger)
            save_ledger(ctx.data, remote, ledger)
        if connection.pgconn.used_password and ctx.machine.env.get("PGPASSWORD"):
            ctx.reporter.warn(f"Coding clients do not pass PGPASSWORD on to Agent Vault. {PGPASS_ADVICE}")
    return remote


def set_up(ctx: Context, url: str) -> tuple[str, list[int]]:
    """Return the URL without its password, and the numbers of the migrations that were applied."""
    with (
        _address_in(ctx, url) as address,
        connect(ctx, address, seconds=_MIGRATION_SECONDS, any_schema=True) as connection,
    ):
        return address, migrate(connection)
