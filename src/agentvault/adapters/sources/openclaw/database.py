"""An agent's database. A *window* is one transcript, and a *node* the route that has had those windows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, session_batches
from agentvault.adapters.formats.sqlite import Database, Table
from agentvault.adapters.formats.stored_rows import transcript_items
from agentvault.adapters.formats.values import as_text, decode_json
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import Message, Record, SessionInfo
from agentvault.adapters.sources.openclaw.rewinds import OpenClawRewinds
from agentvault.adapters.sources.openclaw.session import Listing, OpenClawSession, Row
from agentvault.core.errors import InvalidInput
from agentvault.core.zstd import zstd

_LARGEST_EVENT = 4 << 20  # The client compresses none that is larger.
_WINDOWS = """
    SELECT session_id, rowid, max(CAST(updated_at AS REAL), coalesce((
        SELECT CAST(created_at AS REAL) FROM transcript_events
        WHERE session_id = session_windows.session_id ORDER BY seq DESC LIMIT 1
    ), 0)) FROM session_windows WHERE typeof(session_id) = 'text' AND session_id <> ''
"""


def read_database(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    with Database(source.path) as database:
        tables = database.tables()
        if "transcript_events" not in tables:
            # It held only credentials and caches while the transcripts were files.
            if tables and "schema_meta" not in tables:
                raise InvalidInput(f"{source.path} has no table of transcripts; is it OpenClaw's database?")
            return
        store = _Store(database, source.path)
        entries = [Entry(name, updated or 0.0, row) for name, row, updated in database.rows(_WINDOWS)]
        for name, before, after in Watermark.load(cursor, database.inode).unread(entries, store.last_event):
            session, items = store.read(name)
            yield from session_batches(session, items, before, after, source.size // len(entries))


class _Store:
    def __init__(self, database: Database, path: Path) -> None:
        self._database, self._path = database, path
        self._windows = Table(database, "session_windows", "session_key previous_session_id spawned_by")
        self._nodes = Table(
            database, "session_nodes", "current_session_id label display_name fork_source_session_id"
        )
        self._events = Table(database, "transcript_events", "seq", binary="event_json event_zstd")

    def last_event(self, name: str) -> int:
        query = "SELECT max(CAST(seq AS INTEGER)) FROM transcript_events WHERE session_id = ?"
        return self._database.value(query, name) or 0

    def read(self, name: str) -> tuple[SessionInfo, Iterator[Item]]:
        """The first pass settles what is abandoned, so that no flag is stored only to be changed."""
        window = self._windows.first("session_id", name)
        key = as_text(window.get("session_key"))
        node = self._nodes.first("session_key", key)
        spawner = self._nodes.first("session_key", as_text(window.get("spawned_by")))
        title = (
            node.get("label") or node.get("display_name") if node.get("current_session_id") == name else ""
        )
        listing = Listing(key, as_text(title), as_text(spawner.get("current_session_id")))
        first, second = (OpenClawSession(self._path, OpenClawSession.state_type()) for _ in range(2))
        first.listing = second.listing = listing

        def take(row: Row) -> list[Record]:
            first.line += 1
            first.take(row)
            first.usage.clear()
            return first.drain()

        flags = OpenClawRewinds().flags((row for row in self._rows(name) if isinstance(row, Row)), take)
        session = replace(first.session(), id=self._first_window(name))
        if session.id != name:
            session = replace(session, created=None, parent=listing.spawner)
        if session.kind != "subagent":
            parent = as_text(node.get("fork_source_session_id"))
            parent = parent and self._first_window(parent)
            session = replace(session, kind="fork" if parent else "main", parent=parent)
        return session, (_flagged(item, flags) for item in transcript_items(second, self._rows(name)))

    def _first_window(self, name: str) -> str:
        """A rewind copies the transcript to a new window, which is still the same conversation."""
        seen = {name}
        while previous := as_text(self._windows.first("session_id", name).get("previous_session_id")):
            opening = self._opening(name)
            if previous in seen or not opening or opening != self._opening(previous):
                break
            seen.add(previous)
            name = previous
        return name

    def _opening(self, name: str) -> Any:
        entries = (row for row in self._rows(name) if isinstance(row, Row) and row.type != "session")
        return next(entries, Row()).id

    def _rows(self, name: str) -> Iterator[Row | str]:
        for event in self._events.rows("session_id", name, order="seq"):
            try:
                data = event.get("event_json")
                if data is None:
                    data = zstd.ZstdDecompressor().decompress(event["event_zstd"], _LARGEST_EVENT)
                yield decode_json(OpenClawSession.decoder, data)
            except (ValueError, TypeError, KeyError, zstd.ZstdError):
                yield f"session {name}, event {event.get('seq')}: skipped, not a valid entry"


def _flagged(item: Item, flags: dict[str, bool]) -> Item:
    if isinstance(item, Record) and flags.get((isinstance(item, Message) and item.part_of) or item.key):
        return replace(item, abandoned=True)
    return item
