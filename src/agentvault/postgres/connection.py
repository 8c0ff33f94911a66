"""Connections to a team's server, with database errors translated at this boundary."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, Unreachable, VaultError
from agentvault.postgres.schema import require_our_schema

if TYPE_CHECKING:
    import psycopg

    Connection = psycopg.Connection[tuple[Any, ...]]

_CONNECT_SECONDS = 3


@contextmanager
def connect(ctx: Context, address: str, *, any_schema: bool = False) -> Iterator["Connection"]:
    """Each statement commits by itself, unless it runs inside `connection.transaction()`."""
    try:
        import psycopg
    except ImportError:
        raise InvalidInput("A team needs the extra `team`. Run `pip install '.[team]'`.") from None
    try:
        with psycopg.connect(address, autocommit=True, connect_timeout=_CONNECT_SECONDS) as connection:
            if not any_schema:
                require_our_schema(connection)
            yield connection
    except psycopg.OperationalError as error:
        raise Unreachable(f"The team's server cannot be reached: {error}") from None
    except psycopg.Error as error:
        raise VaultError(f"The team's server refused: {error}") from None
