"""What the user's machines tell each other not to send: whole sessions, and single records."""

import hashlib
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def holds(connection: "Connection") -> dict[str, bool]:
    """True for a session that is held, and False for one that was released."""
    return dict(connection.execute("SELECT session, held FROM holds WHERE author = author()").fetchall())


def is_held(connection: "Connection", name: str) -> bool:
    query = "SELECT FROM holds WHERE author = author() AND session = %s AND held"
    return bool(connection.execute(query, [name]).rowcount)


def held_keys(connection: "Connection") -> set[str]:
    return {key for (key,) in connection.execute("SELECT unnest(keys) FROM holds WHERE author = author()")}


def hold(connection: "Connection", name: str, keys: Collection[str]) -> None:
    query = """INSERT INTO holds (session, keys) VALUES (%s, %s)
    ON CONFLICT (author, session) DO UPDATE
    SET held = true, keys = ARRAY(SELECT DISTINCT unnest(holds.keys || excluded.keys))"""
    connection.execute(query, [name, list(keys)])


def release(connection: "Connection", name: str) -> None:
    query = "UPDATE holds SET held = false, keys = '{}' WHERE author = author() AND session = %s"
    connection.execute(query, [name])


def digests(connection: "Connection", machine: str) -> dict[tuple[int, str], str]:
    """For each session with withheld records, a text that changes when another machine's list does."""
    query = """SELECT project, session, string_agg(digest, '' ORDER BY machine) FILTER (WHERE machine <> %s)
    FROM withheld WHERE author = author() GROUP BY project, session"""
    return {(project, name): digest or "" for project, name, digest in connection.execute(query, [machine])}


def keys_by_machine(connection: "Connection", project: int, name: str) -> dict[str, set[str]]:
    query = "SELECT machine, keys FROM withheld WHERE project = %s AND author = author() AND session = %s"
    return {machine: set(map(str, keys)) for machine, keys in connection.execute(query, [project, name])}


def put_keys(connection: "Connection", project: int, name: str, machine: str, keys: Collection[str]) -> None:
    if not keys:
        query = (
            "DELETE FROM withheld WHERE project = %s AND author = author() AND session = %s AND machine = %s"
        )
        connection.execute(query, [project, name, machine])
        return
    digest = hashlib.sha256(" ".join(sorted(keys)).encode()).hexdigest()[:16]
    query = """INSERT INTO withheld (project, session, machine, keys, digest) VALUES (%s, %s, %s, %s, %s)
    ON CONFLICT (project, author, session, machine)
    DO UPDATE SET keys = excluded.keys, digest = excluded.digest"""
    connection.execute(query, [project, name, machine, list(keys), digest])
