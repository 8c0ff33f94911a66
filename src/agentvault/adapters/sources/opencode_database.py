"""OpenCode's database: the tables of 2.x, those of later 1.x, or both after an upgrade."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec import Struct

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, session_batches
from agentvault.adapters.formats.sqlite import Database, json_object
from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import SessionInfo
from agentvault.adapters.sources.opencode_commands import Commands
from agentvault.adapters.sources.opencode_turns import Turn, session_info, session_items, turn_v1, turn_v2
from agentvault.core.errors import InvalidInput

# Those that a version's table lacks are left out.
_COLUMNS = {
    "id",
    "project_id",
    "parent_id",
    "fork_session_id",
    "directory",
    "title",
    "slug",
    "revert",
    "time_created",
}


def _turns_v1(database: Database, session: str) -> Iterator[Turn | str]:
    turn = None
    for (name,) in database.rows(
        "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id", session
    ):
        message = json_object(database.value("SELECT CAST(data AS BLOB) FROM message WHERE id = ?", name))
        if message is None:
            yield f"message {name}: skipped, not a JSON object"
            continue
        parts = []
        query = "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
        for part_name, data in database.rows(query, name):
            if (part := json_object(data)) is None:
                yield f"part {part_name}: skipped, not a JSON object"
            else:
                parts.append(part | {"id": part_name})
        turn = turn_v1(name, message, parts, turn)
        yield turn


def _turns_v2(database: Database, session: str) -> Iterator[Turn | str]:
    query = "SELECT id, type FROM session_message WHERE session_id = ? ORDER BY seq"
    for name, kind in database.rows(query, session):
        data = database.value("SELECT CAST(data AS BLOB) FROM session_message WHERE id = ?", name)
        message = json_object(data)
        if message is None:
            yield f"message {name}: skipped, not a JSON object"
        else:
            yield turn_v2(name, kind, message)


class _Generation(Struct, frozen=True):
    sessions: str
    contents: tuple[str, ...]  # The table of messages comes first.
    turns: Callable[[Database, str], Iterator[Turn | str]]
    first_row: int  # Keeps the rowids of the two tables of sessions apart.


# An upgrade freezes the old tables, so the last generation that has a session is the one to read.
_GENERATIONS = (
    _Generation("session", ("message", "part"), _turns_v1, 0),
    _Generation("session_v2", ("session_message",), _turns_v2, 1 << 40),
)


# Given a session, its slug and its turns, returns the session, items that come first, and the other turns.
Split = Callable[
    [SessionInfo, str, Iterator[Turn | str]], tuple[SessionInfo, Iterable[Item], Iterable[Turn | str]]
]


def read_database(
    source: Source, cursor: bytes | None, commands: Commands, split: Split | None = None
) -> Iterator[Batch]:
    """`split` is for a client that has copied sessions of another format into this database."""
    with Database(source.path) as database:
        tables = database.tables()
        present = [generation for generation in _GENERATIONS if generation.sessions in tables]
        if tables and not present:
            raise InvalidInput(f"{source.path} has no table of OpenCode sessions; is it OpenCode's database?")
        watermark = Watermark.load(cursor, database.inode)
        found = {
            entry.id: (entry, generation)
            for generation in present
            for entry in _entries(database, generation, watermark.floor[0])
        }
        worktrees = dict(database.rows("SELECT id, worktree FROM project")) if "project" in tables else {}
        for name, before, after in watermark.unread(entry for entry, _ in found.values()):
            generation = found[name][1]
            known = database.rows("SELECT name FROM pragma_table_info(?)", generation.sessions)
            columns = [column for (column,) in known if column in _COLUMNS]
            for row in database.rows(
                f"SELECT {', '.join(columns)} FROM {generation.sessions} WHERE id = ?", name
            ):
                query = f"SELECT min(time_created) FROM {generation.contents[0]} WHERE session_id = ?"
                fields = dict(zip(columns, row, strict=True))
                fields["worktree"] = worktrees.get(fields.get("project_id"))
                session = session_info(fields, as_time(database.value(query, name)))
                revert = as_dict(embedded_json(as_text(fields.get("revert")) or "{}"))
                turns, slug = generation.turns(database, name), as_text(fields.get("slug"))
                session, first, own = split(session, slug, turns) if split else (session, (), turns)
                items = chain(first, session_items(session, own, revert, commands))
                size = source.size // len(found)
                yield from session_batches(session, items, before, after, size, deletes=True)


def _entries(database: Database, generation: _Generation, since: float) -> Iterator[Entry]:
    """A session's own `time_updated` does not follow its messages, so theirs count too."""
    latest: dict[str, float] = {}
    for table in generation.contents:
        # The plus sign asks for one pass over the table, not a walk of the index with a seek for each row.
        query = (
            f"SELECT session_id, max(CAST(time_updated AS REAL)) FROM {table}"
            " WHERE time_updated >= ? GROUP BY +session_id"
        )
        for name, updated in database.rows(query, since):
            latest[name] = max(updated, latest.get(name, 0.0))
    query = f"SELECT id, CAST(time_updated AS REAL), rowid FROM {generation.sessions} WHERE id <> ''"
    for name, updated, row in database.rows(query):
        yield Entry(name, max(updated or 0.0, latest.get(name, 0.0)), generation.first_row + row)
