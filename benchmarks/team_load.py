"""Fills a team's server with copies of most of one history. Only the rows that a search reads are made.

A word that only one session has gets another ending in each copy, so the vocabulary grows as a real one
does. Every other word is as common in each copy as in the original, as if all worked on the same things.
"""

import math
import random
import re
from collections import Counter, defaultdict
from functools import cache
from importlib.resources import files

import msgspec
from msgspec.structs import replace
from psycopg import Connection

from agentvault.core.context import Context
from agentvault.history.catalogue.sessions import Filter
from agentvault.history.summary import origin
from agentvault.remote.team.search.rows import add_search_rows, passage_row
from agentvault.remote.team.store.search_rows import Label
from agentvault.search.analysis import terms
from agentvault.search.passages import Passage
from agentvault.workspace.workspace import open_workspace

AUTHORS, PROJECTS = 20, 5
_ENDING = "zqxj"  # Each copy has its own in place of this one.
_WORD = re.compile(r"[A-Za-z0-9]+")
_NOISE, _FLIPPED = 12, 0.08  # Of a vector's signed bytes, and of a sketch's bits.


def add_original(ctx: Context, connection: Connection) -> int:
    """Put the local history in project 1, under the connection's role, and count its passages."""
    connection.execute("INSERT INTO shares VALUES (1)")
    with open_workspace(ctx) as workspace:
        history, catalogue = workspace.history, workspace.stored_sessions()
        for document in catalogue.select(Filter()):
            header = history.header(document)
            connection.execute(
                "INSERT INTO sessions (project, name, source, title, header) VALUES (1, %s, %s, %s, %s)",
                [header.name, header.source, origin(catalogue, document).title, msgspec.json.encode(header)],
            )
            add_search_rows(history, connection, 1, header, [each for _, each in history.records(document)])
    [(count,)] = connection.execute("SELECT count(*) FROM passages")
    return int(count)


def add_copies(admin: Connection, passages: int) -> None:
    """Add at least so many. `admin` is a superuser's connection, which can turn off the triggers."""
    steps = files(__package__).joinpath("team_load.sql").read_text("utf-8").split("-- Step\n")
    admin.execute(steps[0])
    block, counts = _passages_to_copy(admin)
    count = max(math.ceil(passages / counts["#passages"]), AUTHORS + 1)
    with admin.cursor().copy("COPY copied_counts FROM STDIN") as stream:
        for row in counts.items():
            stream.write_row(row)
    [(dimensions,)] = admin.execute("SELECT vector_dims(static) FROM passage_vectors LIMIT 1")
    generator = random.Random(1)
    copies = []
    for number in range(1, count + 1):
        noise = [round(generator.gauss(0, _NOISE)) for _ in range(dimensions)]
        flips = "".join("01"[generator.random() < _FLIPPED] for _ in range(2 * dimensions))
        project, author = 1 + number // AUTHORS % PROJECTS, f"dev{number % AUTHORS}"
        copies.append((number, project, author, f"z{number:03}", str(noise), flips))
    admin.cursor().executemany("INSERT INTO copies VALUES (%s, %s, %s, %s, %s, %s)", copies)
    with admin.cursor().copy("COPY passages FROM STDIN") as stream:
        for number, project, author, ending, *_ in copies:
            text = block.replace("<start>", f"{project}\t{number}").replace("<author>", author)
            stream.write(text.replace(_ENDING, ending).replace(_hex(_ENDING), _hex(ending)))
    admin.execute(steps[1])
    admin.execute("VACUUM ANALYZE")


def sessions_without_copies(admin: Connection) -> set[str]:
    """By the IDs that their clients gave them."""
    labels = admin.execute("SELECT label FROM search_sessions GROUP BY label HAVING count(*) = 1")
    return {msgspec.json.decode(label, type=Label).id for (label,) in labels}


def _hex(text: str) -> str:
    return text.encode().hex()


def _passages_to_copy(admin: Connection) -> tuple[str, Counter[str]]:
    """The text for COPY, with places to fill in, and how many of its passages have each term."""
    sessions = defaultdict[str, set[int]](set)
    for session, its_terms in admin.execute("SELECT session, tsvector_to_array(terms) FROM passages"):
        for term in its_terms:
            sessions[term].add(session)

    @cache
    def in_copy(word: str) -> str:
        return word + _ENDING if any(len(sessions[term]) == 1 for term in terms(word)) else word

    lines, counts = [], Counter[str]()
    query = "SELECT session, digest, body FROM passages JOIN copied ON id = session ORDER BY session"
    for session, digest, body in admin.execute(query):
        passage = msgspec.msgpack.decode(body, type=Passage)
        parts = [
            replace(each, text=_WORD.sub(lambda word: in_copy(word[0]), each.text)) for each in passage.parts
        ]
        row = passage_row(replace(passage, parts=tuple(parts)))
        counts.update(re.findall(r"'([^'$]+)':", row.terms))
        counts.update({"#passages": 1, "#words": row.length})
        escaped = row.terms.replace("\\", "\\\\")
        columns = (digest, *row[1:6], "<author>", escaped, f"\\\\x{row.body.hex()}")
        lines.append("\t".join([f"<start>{session:04}", *map(str, columns)]) + "\n")
    return "".join(lines), counts
