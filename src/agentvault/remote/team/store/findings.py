"""The server's table `findings`, which leads from a file, a commit, a decision or an error to a session."""

import hashlib
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

import msgspec

from agentvault.remote.team.store.sessions_read import SessionKey

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

MOST_LINES = 20_000  # These three are the table's limits.
MOST_DATA = 16_000
MOST_AROUND = 30_000
_MOST_EDITS = 3000
_OWN = "(project, author, session) = (%s, %s, %s)"
_IN_SCOPE = "project = ANY (%(projects)s) AND author = ANY (%(authors)s)"
# Each teammate has a share, so that one cannot crowd the others out.
_ERRORS = """FROM shares AS s, LATERAL (
    SELECT session, digest, time, data FROM findings AS f
    WHERE f.project = s.project AND kind = 'error' AND f.author = s.author
    ORDER BY time DESC, digest LIMIT %(each)s
) AS f WHERE s.project = ANY (%(projects)s) AND s.author != author()"""


class Row(NamedTuple):
    kind: Literal["file", "commit", "statement", "error"]
    key: int
    time: float
    path: str | None = None
    lines: list[int] | None = None
    data: bytes | None = None
    around: list[str] | None = None


class Edited(NamedTuple):
    session: SessionKey
    time: float
    path: str | None
    lines: list[int]  # Those that were asked about.


class Found(NamedTuple):
    session: SessionKey
    time: float
    data: bytes | None
    around: list[str]


def hashed(text: str | bytes, size: int = 8) -> int:
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return int.from_bytes(hashlib.blake2b(data, digest_size=size).digest(), signed=True)


def put_findings(connection: "Connection", session: SessionKey, rows: Iterable[Row]) -> None:
    """Make these the session's rows, writing only the difference."""
    wanted = {hashed(msgspec.msgpack.encode(row)): row for row in rows}
    stored = {
        digest for (digest,) in connection.execute(f"SELECT digest FROM findings WHERE {_OWN}", session)
    }
    if stale := list(stored - wanted.keys()):
        connection.execute(f"DELETE FROM findings WHERE {_OWN} AND digest = ANY (%s)", [*session, stale])
    if new := [(*session, digest, *row) for digest, row in wanted.items() if digest not in stored]:
        query = """INSERT INTO findings (project, author, session, digest, kind, key, time, path, lines, data,
        around) VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s::integer[], %s, %s::text[])"""
        connection.cursor().executemany(query, new)


def edits_of(
    connection: "Connection",
    projects: list[int],
    authors: list[str],
    names: Collection[int],
    lines: Collection[int],
    until: float,
) -> list[Edited]:
    """The edits of files with these names, the latest first."""
    query = f"""SELECT project, author, session, time, path,
    ARRAY(SELECT unnest(lines) INTERSECT SELECT unnest(%(lines)s::integer[])) FROM findings
    WHERE {_IN_SCOPE} AND kind = 'file' AND key = ANY (%(names)s::bigint[]) AND time <= %(until)s
    AND lines IS NOT NULL ORDER BY lines && %(lines)s::integer[] DESC, time DESC LIMIT {_MOST_EDITS}"""
    values = {"projects": projects, "authors": authors, "names": [*names], "lines": [*lines], "until": until}
    return [Edited(SessionKey(*row[:3]), *row[3:]) for row in connection.execute(query, values)]


def committers(
    connection: "Connection", projects: list[int], authors: list[str], commits: Collection[int]
) -> list[SessionKey]:
    query = f"""SELECT DISTINCT project, author, session FROM findings
    WHERE {_IN_SCOPE} AND kind = 'commit' AND key = ANY (%(commits)s::bigint[]) LIMIT {_MOST_EDITS}"""
    values = {"projects": projects, "authors": authors, "commits": [*commits]}
    return [SessionKey(*row) for row in connection.execute(query, values)]


def statements(
    connection: "Connection", projects: list[int], since: float, until: float, terms: list[str], limit: int
) -> list[Found]:
    """Every teammate's, the newest first. `around` has only the passages with one of the terms."""
    query = """SELECT project, author, session, time, data, ARRAY(
        SELECT passage FROM unnest(around) AS passage
        WHERE EXISTS (SELECT FROM unnest(%(terms)s::text[]) AS term WHERE strpos(passage, term) > 0)
    ) FROM findings WHERE project = ANY (%(projects)s) AND kind = 'statement' AND key = 0
    AND time BETWEEN %(since)s AND %(until)s AND author != author() ORDER BY time DESC LIMIT %(limit)s"""
    values = {"projects": projects, "since": since, "until": until, "terms": terms, "limit": limit}
    return [Found(SessionKey(*row[:3]), *row[3:]) for row in connection.execute(query, values, binary=True)]


def errors_stamp(connection: "Connection", projects: list[int], each: int) -> str:
    """A text that changes whenever the result of `errors` does."""
    query = f"""SELECT md5(coalesce(string_agg(concat_ws(' ', project, author, session, digest), ' '
    ORDER BY project, author, session, digest), '')) {_ERRORS}"""
    [(stamp,)] = connection.execute(query, {"projects": projects, "each": each})
    return str(stamp)


def errors(connection: "Connection", projects: list[int], each: int, limit: int) -> list[Found]:
    """The latest of each teammate in each project, taken in turns."""
    query = f"""SELECT project, author, session, time, data {_ERRORS}
    ORDER BY row_number() OVER (PARTITION BY project, author ORDER BY time DESC), time DESC LIMIT %(limit)s"""
    rows = connection.execute(query, {"projects": projects, "each": each, "limit": limit}, binary=True)
    return [Found(SessionKey(*row[:3]), row[3], row[4], []) for row in rows]
