"""The numbered migrations in `migrations/`: applying them, and refusing a schema that is not ours."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentvault.core.errors import InvalidInput, VaultError

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_OLDEST_SERVER = 14
_SETUP = "`agentvault remote setup URL`"
# pgvector may be in any schema. Temporary tables come last, so that none can stand in for one of ours.
_SEARCH_PATH = """set_config('search_path', concat_ws(', ', 'agentvault', (
    SELECT extnamespace::regnamespace FROM pg_catalog.pg_extension WHERE extname = 'vector'
), 'pg_temp'), false)"""


class WrongSchema(VaultError):
    """The server's schema is missing, older or newer."""


@cache
def migrations() -> dict[int, Path]:
    paths = (Path(__file__).parent / "migrations").glob("*.sql")
    return dict(sorted((int(path.name.partition("_")[0]), path) for path in paths))


def require_our_schema(connection: "Connection") -> None:
    """Check the version, and make our tables' names usable without their schema."""
    from psycopg.errors import UndefinedTable

    try:
        [(version, _)] = connection.execute(f"SELECT max(number), {_SEARCH_PATH} FROM agentvault.migrations")
    except UndefinedTable:
        raise WrongSchema(f"The team's database is not set up. Its owner must run {_SETUP}.") from None
    _refuse_newer(version or 0)
    if (version or 0) < max(migrations()):
        raise WrongSchema(
            f"The team's database has an older schema ({version}) than this Agent Vault "
            f"({max(migrations())}). Its owner must upgrade it with {_SETUP}."
        )


def _refuse_newer(version: int) -> None:
    if version > max(migrations()):
        raise WrongSchema(
            f"The team's database has a newer schema ({version}) than this Agent Vault knows "
            f"({max(migrations())}). Upgrade Agent Vault."
        )


def migrate(connection: "Connection") -> list[int]:
    """Apply the migrations that are missing, all or none, and return their numbers."""
    from psycopg.errors import InsufficientPrivilege

    if connection.info.server_version < _OLDEST_SERVER * 10_000:
        raise InvalidInput(f"A team needs PostgreSQL {_OLDEST_SERVER} or later. Upgrade the server.")
    try:
        with connection.transaction():
            connection.execute("SELECT pg_advisory_xact_lock(hashtext('agentvault.migrations'))")
            _require_owner(connection)
            applied = _applied(connection)
            _refuse_newer(max(applied, default=0))
            _add_pgvector(connection)
            connection.execute("CREATE SCHEMA IF NOT EXISTS agentvault")
            connection.execute(f"SELECT {_SEARCH_PATH}")
            missing = [number for number in migrations() if number not in applied]
            for number in missing:
                connection.execute(migrations()[number].read_bytes())
                connection.execute("INSERT INTO migrations (number) VALUES (%s)", [number])
    except InsufficientPrivilege as error:
        reason = error.diag.message_primary
        raise InvalidInput(f"The owner of the database must set it up: {reason}.") from None
    return missing


def _require_owner(connection: "Connection") -> None:
    """Whoever owns the schema can read everything, so another role must not have made it beforehand."""
    query = """SELECT pg_get_userbyid(owner), pg_has_role(owner, 'USAGE') FROM (SELECT coalesce(
        (SELECT nspowner FROM pg_namespace WHERE nspname = 'agentvault'),
        (SELECT datdba FROM pg_database WHERE datname = current_database())
    ) AS owner) AS found"""
    [(owner, is_owner)] = connection.execute(query)
    if not is_owner:
        raise InvalidInput(f"Only the owner, {owner!r}, can set up this database. Use that role in the URL.")


def _applied(connection: "Connection") -> set[int]:
    [(table,)] = connection.execute("SELECT to_regclass('agentvault.migrations')")
    if table is None:
        return set()
    return {number for (number,) in connection.execute("SELECT number FROM agentvault.migrations")}


def _add_pgvector(connection: "Connection") -> None:
    from psycopg.errors import InsufficientPrivilege

    if not connection.execute("SELECT FROM pg_available_extensions WHERE name = 'vector'").rowcount:
        raise InvalidInput("The server lacks the extension pgvector. Install it there, and run this again.")
    try:
        connection.execute("CREATE EXTENSION IF NOT EXISTS vector")
    except InsufficientPrivilege:
        raise InvalidInput(
            "This database lacks the extension pgvector, which only a superuser can add. "
            "Have one run `CREATE EXTENSION vector` in it, and run this again."
        ) from None
