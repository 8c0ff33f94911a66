"""The user's own sessions on the server."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, structs

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_MINE = "project = %s AND author = author() AND name = %s"


class SessionRow(Struct, frozen=True, kw_only=True):
    project: int
    name: str
    source: str
    kind: str
    parent: str
    title: str
    branches: list[str]
    started: float
    ended: float
    records: int
    header: bytes
    digest: str


class Head(Struct, frozen=True):
    digest: str
    records: int
    header: bytes


def digests(connection: "Connection") -> dict[tuple[int, str], str]:
    """By project and name."""
    rows = connection.execute("SELECT project, name, digest FROM sessions WHERE author = author()")
    return {(project, name): digest for project, name, digest in rows}


def head(connection: "Connection", project: int, name: str) -> Head | None:
    query = f"SELECT digest, records, header FROM sessions WHERE {_MINE}"
    row = connection.execute(query, [project, name], binary=True).fetchone()
    return Head(*row) if row else None


def bodies(connection: "Connection", project: int, name: str) -> list[bytes]:
    query = """SELECT body FROM records WHERE project = %s AND author = author() AND session = %s
    ORDER BY position"""
    return [body for (body,) in connection.execute(query, [project, name], binary=True)]


def lock_digest(connection: "Connection", project: int, name: str) -> str:
    """Keep the user's other machines from a session until the transaction ends. Empty if it is not there."""
    connection.execute("SELECT pg_advisory_xact_lock(hashtextextended(author() || %s, %s))", [name, project])
    row = connection.execute(f"SELECT digest FROM sessions WHERE {_MINE}", [project, name]).fetchone()
    return str(row[0]) if row else ""


def remove(connection: "Connection", project: int, name: str) -> None:
    connection.execute(f"DELETE FROM sessions WHERE {_MINE}", [project, name])


def put(connection: "Connection", row: SessionRow, since: int, added: Sequence[bytes]) -> None:
    columns = SessionRow.__struct_fields__
    connection.execute(
        f"""INSERT INTO sessions ({", ".join(columns)}) VALUES ({", ".join(["%s"] * len(columns))})
        ON CONFLICT (project, author, name)
        DO UPDATE SET {", ".join(f"{column} = excluded.{column}" for column in columns[2:])}""",
        structs.astuple(row),
    )
    connection.execute(  # COPY is not allowed under row-level security.
        """INSERT INTO records (project, session, position, body)
        SELECT %s, %s, %s + number - 1, body
        FROM unnest(%b::bytea[]) WITH ORDINALITY AS added (body, number)""",
        [row.project, row.name, since, list(added)],
    )
