"""A project's notes and todos on the server."""

import hashlib
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

MAX_BYTES = 1_000_000
MAX_ID = 200

# `stale`: somebody else has changed it. `held`: another role has claimed it. `refused`: by a policy.
Verdict = Literal["saved", "stale", "held", "refused"]

# With a plain join, the server compares every pair of rows until it has gathered statistics.
_LATEST = """SELECT id, notes.author, is_work, notes.author = author(), latest.author, digest,
    octet_length(text){text}
FROM notes, LATERAL (
    SELECT * FROM note_versions WHERE project = notes.project AND note = notes.id
    ORDER BY version DESC LIMIT 1
) AS latest
WHERE notes.project = %s{condition}"""


class Version(Struct, frozen=True):
    """The latest version of a note."""

    id: str
    author: str
    is_work: bool
    is_mine: bool
    changed_by: str
    digest: str
    size: int
    text: str = ""  # A listing leaves it out.


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def listed(connection: "Connection", project: int) -> dict[str, Version]:
    rows = connection.execute(_LATEST.format(text="", condition=""), [project])
    return {row[0]: Version(*row) for row in rows}


def fetch(connection: "Connection", project: int, ids: list[str]) -> dict[str, Version]:
    query = _LATEST.format(text=", text", condition=" AND notes.id = ANY (%s)")
    return {row[0]: Version(*row) for row in connection.execute(query, [project, ids])}


def put(
    connection: "Connection", project: int, id: str, text: str, *, is_work: bool, expected: str | None
) -> Verdict:
    """`expected` is the digest of the version that this one replaces, or None for a new note."""
    [row] = connection.execute("SELECT put_note(%s, %s, %s, %s, %s)", [project, id, is_work, expected, text])
    verdict: Verdict = row[0]
    return verdict


def record_finish(connection: "Connection", project: int, id: str, *, is_done: bool) -> None:
    """A claim goes by this record, so it must follow a status that was set in an editor."""
    connection.execute("SELECT record_finish(%s, %s, %s)", [project, id, is_done])


def withdraw(connection: "Connection", project: int, id: str, hashes: list[str]) -> None:
    """Delete one of the user's own notes with all its versions, and leave hashes for their other machines."""
    query = """WITH gone AS (
        DELETE FROM notes WHERE project = %s AND id = %s AND author = author() RETURNING project
    )
    INSERT INTO withdrawn_notes (project, hash) SELECT project, unnest(%s::text[]) FROM gone
    ON CONFLICT DO NOTHING"""
    connection.execute(query, [project, id, hashes])


def withdrawn(connection: "Connection", project: int) -> set[str]:
    """The digests of the IDs that any of the user's machines has withdrawn."""
    query = "SELECT hash FROM withdrawn_notes WHERE project = %s AND author = author()"
    return {digest for (digest,) in connection.execute(query, [project])}


def drop_outdated(connection: "Connection", project: int) -> None:
    """Delete the user's versions that a teammate's has replaced."""
    query = """DELETE FROM note_versions WHERE project = %(project)s AND author = author()
    AND note = ANY (ARRAY(
        SELECT note FROM note_versions WHERE project = %(project)s GROUP BY note HAVING count(*) > 1
    )) AND version < latest_version(project, note)"""
    connection.execute(query, {"project": project})
