"""Writing an author's rows in the tables of `3_search.sql`."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from agentvault.history.refs import Numbers

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

SKETCHED_PASSAGES = 4
_OWN = "project = %(project)s AND session = %(session)s AND author = author()"


class Label(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a result says of a session, beside its title."""

    id: str
    numbers: Numbers = ()
    branches: list[tuple[int, str]] = []  # Each with the position from which it holds.
    outcome: str = ""


class SessionRow(NamedTuple):
    project: int
    name: str
    head: str
    observer: bool
    source: str
    branches: list[str]
    files: list[str]
    started: float
    ended: float
    size: int
    label: bytes


class PassageRow(NamedTuple):
    digest: int
    text_digest: int
    time: float
    position: int
    length: int
    curated: bool
    terms: str
    body: bytes


class VectorRow(NamedTuple):
    static: str
    leads: list[str]
    paragraphs: bytes


class OwnSession(NamedTuple):
    project: int
    session: int
    name: str


def put_session(connection: "Connection", row: SessionRow) -> OwnSession:
    changed = ", ".join(f"{column} = excluded.{column}" for column in row._fields[2:])
    query = f"""INSERT INTO search_sessions ({", ".join(row._fields)})
    VALUES ({", ".join(["%s"] * len(row))})
    ON CONFLICT (project, author, name) DO UPDATE SET {changed}, pending = 1 RETURNING id"""
    [(session,)] = connection.execute(query, row)
    return OwnSession(row.project, session, row.name)


def passage_digests(connection: "Connection", own: OwnSession) -> set[int]:
    rows = connection.execute(f"SELECT digest FROM passages WHERE {_OWN}", own._asdict())
    return {digest for (digest,) in rows}


def remove_passages(connection: "Connection", own: OwnSession, digests: Collection[int]) -> None:
    query = f"DELETE FROM passages WHERE {_OWN} AND digest = ANY (%(digests)s::bigint[])"
    connection.execute(query, own._asdict() | {"digests": list(digests)})


def add_passages(connection: "Connection", own: OwnSession, rows: Sequence[PassageRow]) -> None:
    """It is one statement, so that their terms are counted at once."""
    query = f"""INSERT INTO passages (project, session, {", ".join(PassageRow._fields)})
    SELECT %s, %s, digest, text_digest, time, position, length, curated, terms::tsvector, body FROM unnest(
        %b::bigint[], %b::bigint[], %b::float8[], %b::integer[], %b::integer[], %b, %b::text[], %b
    ) AS given ({", ".join(PassageRow._fields)})"""
    connection.execute(query, [own.project, own.session, *map(list, zip(*rows, strict=True))])


def lacking_vectors(connection: "Connection", own: OwnSession, model: str) -> list[tuple[int, int, int]]:
    """Each passage that may get more: its digest, that of its text, and how many kinds of vector it has."""
    query = f"""SELECT digest, text_digest,
        CASE WHEN model = %(model)s THEN 1 + sign(cardinality(leads))::integer ELSE 0 END
    FROM passages LEFT JOIN passage_vectors USING (project, session, digest, author)
    WHERE {_OWN} AND curated AND (model = %(model)s AND length(paragraphs) > 0) IS NOT TRUE"""
    return list(connection.execute(query, own._asdict() | {"model": model}))


def put_vectors(
    connection: "Connection", own: OwnSession, model: str, vectors: dict[int, VectorRow], pending: int
) -> None:
    """`vectors` is by a passage's digest."""
    query = """INSERT INTO passage_vectors (project, session, digest, model, static, leads, paragraphs)
    VALUES (%s, %s, %s, %s, %s::halfvec, %s::halfvec[], %b) ON CONFLICT (project, session, digest, author)
    DO UPDATE SET (model, static, leads, paragraphs)
        = (excluded.model, excluded.static, excluded.leads, excluded.paragraphs)"""
    rows = [(own.project, own.session, digest, model, *row) for digest, row in vectors.items()]
    if rows:
        connection.cursor().executemany(query, rows)
    query = """UPDATE search_sessions SET model = %s, pending = %s
    WHERE project = %s AND id = %s AND author = author()"""
    connection.execute(query, [model, pending, own.project, own.session])


def make_sketches(connection: "Connection", own: OwnSession) -> None:
    """The server has the vectors, so nothing is sent, and only the sketches that change are written."""
    query = f"""WITH made AS (
        SELECT min(time) AS started, max(time) AS ended, number, model,
            binary_quantize(avg(l2_normalize(static)))
            || binary_quantize(avg(l2_normalize(coalesce(leads[1], static)))) AS signs
        FROM (
            SELECT *,
                (row_number() OVER (ORDER BY position, time, digest) - 1) / {SKETCHED_PASSAGES} AS number
            FROM passages JOIN passage_vectors USING (project, session, digest, author)
            WHERE {_OWN} AND model = (
                SELECT model FROM search_sessions WHERE project = %(project)s AND id = %(session)s
            )
        ) AS embedded GROUP BY number, model
    ), dropped AS (
        DELETE FROM sketches WHERE {_OWN} AND number NOT IN (SELECT number FROM made)
    )
    INSERT INTO sketches (project, session, started, ended, number, model, signs)
    SELECT %(project)s, %(session)s, * FROM (
        SELECT * FROM made EXCEPT SELECT started, ended, number, model, signs FROM sketches WHERE {_OWN}
    ) AS changed
    ON CONFLICT (project, session, number, author) DO UPDATE
    SET (started, ended, model, signs) = (excluded.started, excluded.ended, excluded.model, excluded.signs)"""
    connection.execute(query, own._asdict())


def awaiting_vectors(
    connection: "Connection", projects: Collection[int], model: str, replaced: str
) -> dict[OwnSession, int | None]:
    """Each session with how many were pending when `model` last sent some, if it has.

    One that another of the author's machines embedded with a third model is left as it is.
    """
    query = """SELECT project, id, name, CASE WHEN model = %(model)s THEN pending END FROM search_sessions
    WHERE project = ANY (%(projects)s::bigint[]) AND author = author()
    AND CASE WHEN model = %(model)s THEN pending > 0 ELSE model IN ('', %(replaced)s) END
    ORDER BY ended DESC"""
    rows = connection.execute(query, {"projects": list(projects), "model": model, "replaced": replaced})
    return {OwnSession(project, session, name): pending for project, session, name, pending in rows}


def lock_session(connection: "Connection", own: OwnSession) -> bool:
    """Keep the author's other machines from changing it, and say whether it is still there."""
    query = "SELECT FROM search_sessions WHERE project = %s AND id = %s AND author = author() FOR UPDATE"
    return bool(connection.execute(query, [own.project, own.session]).rowcount)
