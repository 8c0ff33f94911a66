"""Connections to a team's server, with database errors translated at this boundary."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, Unreachable, VaultError
from agentvault.core.untrusted import one_line, printable
from agentvault.postgres import idle
from agentvault.postgres.address import PGPASS_ADVICE, callers_settings
from agentvault.postgres.schema import require_our_schema

if TYPE_CHECKING:
    import psycopg

    from agentvault.postgres.watched import WatchedConnection

    Connection = psycopg.Connection[tuple[Any, ...]]

_CONNECT_SECONDS = 5
_KEPT_SECONDS = 1.0  # For the first answer on a kept connection, which a router may have dropped.
_AWAY_SECONDS = 10  # One command may connect several times, and should wait for a timeout only once.
_KEEPALIVES = {"keepalives_idle": 5, "keepalives_interval": 2, "keepalives_count": 3}
_LIMIT_EXCEEDED = "54"  # A class of SQLSTATE that is about one statement, and not about the server.

_timed_out: dict[str, float] = {}  # When each address last did.


class Refused(VaultError):
    """The server did not accept a statement."""


class NeedsPassword(Unreachable):
    """The server wants a password, or another one."""


def require_psycopg() -> None:
    if find_spec("psycopg") is None:
        raise InvalidInput("A team needs the extra `team`. Run `pip install '.[team]'`.")


@contextmanager
def connect(
    ctx: Context, address: str, *, seconds: float = 30, reuse: bool = True, any_schema: bool = False
) -> Iterator["Connection"]:
    """Each statement commits by itself, unless it runs inside `connection.transaction()`.

    `seconds` is the longest that the server may be silent during a statement. With `reuse`, a later call may
    get the same connection, so nothing may be left on it: no LISTEN, and no SET but SET LOCAL.
    """
    require_psycopg()
    from psycopg.pq import TransactionStatus

    reuse = reuse and not any_schema
    with translating():
        settings = callers_settings(ctx.machine, address)
        key = address, frozenset(settings.items())
        kept = idle.take(key) if reuse else None
        if kept and not _is_alive(kept, min(seconds, _KEPT_SECONDS)):
            kept = None
        connection = kept or _open(address, settings, seconds)
        connection.seconds = seconds
        try:
            if not (kept or any_schema):
                require_our_schema(connection)
            yield connection
        finally:
            if reuse and connection.info.transaction_status == TransactionStatus.IDLE:
                idle.keep(key, connection)
            else:
                connection.close()


def _open(address: str, settings: dict[str, str], seconds: float) -> "WatchedConnection":
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.errors import ConnectionTimeout

    from agentvault.postgres.watched import WatchedConnection

    if address in _timed_out and time.monotonic() - _timed_out[address] < _AWAY_SECONDS:
        raise Unreachable("The team's server cannot be reached: it did not answer a moment ago.")
    defaults = {
        "connect_timeout": max(2, min(int(seconds), _CONNECT_SECONDS)),
        "fallback_application_name": "agentvault",
        **_KEEPALIVES,
    }
    options: dict[str, Any] = defaults | settings | conninfo_to_dict(address) | {"client_encoding": "UTF8"}
    try:
        return WatchedConnection.connect(autocommit=True, **options)
    except ConnectionTimeout:
        _timed_out[address] = time.monotonic()
        raise


def _is_alive(connection: "WatchedConnection", seconds: float) -> bool:
    """It checks the schema too, which may have been upgraded meanwhile."""
    from psycopg import OperationalError

    connection.seconds = seconds
    try:
        require_our_schema(connection)
    except BaseException as error:
        connection.close()
        if not isinstance(error, OperationalError):
            raise
        return False
    return True


@contextmanager
def translating() -> Iterator[None]:
    """An error's details may quote a row, so only its first line is passed on."""
    import psycopg

    try:
        yield
    except psycopg.Error as error:
        first_line = error.diag.message_primary or str(error).partition("\n")[0]
        reason = printable(one_line(first_line, 300)).rstrip(".")
        if not isinstance(error, psycopg.OperationalError) or (error.sqlstate or "")[:2] == _LIMIT_EXCEEDED:
            raise Refused(f"The team's server refused: {reason}.") from None
        if (error.pgconn and error.pgconn.needs_password) or "password" in reason:
            raise NeedsPassword(f"The team's server did not let you in: {reason}. {PGPASS_ADVICE}") from None
        raise Unreachable(f"The team's server cannot be reached: {reason}.") from None
