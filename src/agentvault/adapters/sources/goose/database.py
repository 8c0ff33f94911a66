"""Goose's `sessions.db`. An edited prompt deletes what followed it, and a fork copies its parent's rows."""

import re
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, make_key, session_batches
from agentvault.adapters.formats.sqlite import Database, Table
from agentvault.adapters.formats.stored_rows import transcript_items
from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.goose.messages import GooseSession, Row, State, total_usage
from agentvault.adapters.usage import Usage, as_count, make_usage
from agentvault.core.errors import InvalidInput

_COUNTS = ("input_tokens", "output_tokens", "total_tokens", "cache_read_tokens", "cache_write_tokens", "cost")
_SESSION_COLUMNS = (
    "name description session_type working_dir created_at schedule_id parent_session_id model_config_json "
    "recipe_json "
) + " ".join(f"accumulated_{count}" for count in _COUNTS)
_SESSIONS = """
    SELECT id, rowid, coalesce(unixepoch(updated_at), 0) FROM sessions WHERE typeof(id) = 'text' AND id <> ''
"""
_DAILY_ID = re.compile(r"\d{8}_\d{1,5}")
# Given when the message was made, so a fork keeps it. One given when it was stored has the session's ID too.
_ORIGINAL_MESSAGE_ID = re.compile(r"msg_[0-9a-f-]{36}")
_UNNAMED = ("CLI Session", "New Chat", "New session", "ACP Session", "Delegated task")
_LONGEST_WAIT = 300  # Seconds before the first message. After a longer wait, earlier ones may be gone.


def read_database(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    with Database(source.path) as database:
        tables = database.tables()
        if not tables:
            return
        if not {"sessions", "messages"} <= tables:
            raise InvalidInput(f"{source.path} has no table of sessions; is it Goose's database?")
        store = _Store(database, source.path)
        entries = [Entry(name, updated, row) for name, row, updated in database.rows(_SESSIONS)]
        for name, before, after in Watermark.load(cursor, database.inode).unread(entries, store.fingerprint):
            session, items, is_whole = store.read(name)
            size = source.size // len(entries)
            yield from session_batches(session, items, before, after, size, deletes=is_whole)


def _unique_id(name: str, fields: dict[str, Any]) -> str:
    """Goose numbers each day's sessions from 1, on every machine, so the time of day follows a `+`."""
    created = as_time(fields.get("created_at"))
    return f"{name}+{int(created) % 86400}" if created and _DAILY_ID.fullmatch(name) else name


class _Store:
    def __init__(self, database: Database, path: Path) -> None:
        self._database, self._path = database, path
        self._sessions = Table(database, "sessions", _SESSION_COLUMNS)
        self._messages = Table(
            database, "messages", "id message_id role content_json created_timestamp metadata_json"
        )
        self._ledger = Table(
            database, "usage_ledger", f"id created_timestamp model cost_source {' '.join(_COUNTS)}"
        )

    def fingerprint(self, name: str) -> int:
        """Its time is only to the second."""
        messages = self._database.rows("SELECT count(*), max(rowid) FROM messages WHERE session_id = ?", name)
        return zlib.crc32(ascii([messages, self._sessions.first("id", name)]).encode())

    def read(self, name: str) -> tuple[SessionInfo, Iterator[Item], bool]:
        """The session, its items, and whether these begin where the conversation began."""
        fields, first = self._sessions.first("id", name), self._messages.first("session_id", name)
        kind, parent = fields.get("session_type"), as_text(fields.get("parent_session_id"))
        title = as_text(fields.get("name") or fields.get("description"))
        session = SessionInfo(
            id=_unique_id(name, fields),
            kind=session_kind(is_subagent=kind == "sub_agent", is_fork=bool(parent)),
            parent=parent and _unique_id(parent, self._sessions.first("id", parent)),
            created=as_time(fields.get("created_at")),
            title="" if title in _UNNAMED else title,
            cwd=as_text(fields.get("working_dir")),
            scripted=kind == "scheduled" or bool(fields.get("schedule_id")),
        )
        if kind == "hidden":  # Started with `--no-session`, or by the client for work of its own.
            return session, iter(()), False
        opening = as_text(first.get("message_id"))
        scope = opening if _ORIGINAL_MESSAGE_ID.fullmatch(opening) else session.id
        reader = GooseSession(self._path, State(scope=scope, cwd=session.cwd, scheduled=session.scripted))
        reader.recipe_prompt = as_text(
            as_dict(embedded_json(as_text(fields.get("recipe_json")))).get("prompt")
        )
        items = chain(transcript_items(reader, self._rows(name)), self._usage(name, session.id, fields))
        wait = (as_time(first.get("created_timestamp")) or 0) - (session.created or 0)
        is_cleared = '"text":"/clear"' in as_text(first.get("content_json"))
        return session, items, 0 <= wait < _LONGEST_WAIT and not is_cleared

    def _rows(self, name: str) -> Iterator[Row | str]:
        for row in self._messages.rows("session_id", name):
            content = embedded_json(as_text(row.get("content_json")))
            if isinstance(content, list):
                marks = embedded_json(as_text(row.get("metadata_json")) or "{}")
                yield Row(row.get("role"), row.get("created_timestamp"), content, marks)
            else:
                yield f"message {row.get('id')}: skipped, not a JSON array"

    def _usage(self, name: str, unique_id: str, fields: dict[str, Any]) -> Iterator[Usage]:
        """The ledger's calls, and as a total what the session used before there was a ledger."""
        rest = {count: _number(fields.get(f"accumulated_{count}")) for count in _COUNTS}
        for call in self._ledger.rows("session_id", name):
            if call.get("cost_source") != "carried_forward":
                time = as_time(call.get("created_timestamp"))
                key = make_key(unique_id, time, call.get("id"))
                yield from make_usage(key, time, call.get("model"), **_counts(call))
                rest = {count: rest[count] - _number(call.get(count)) for count in _COUNTS}
        if rest["input_tokens"] > 0 or rest["output_tokens"] > 0:
            model = as_dict(embedded_json(as_text(fields.get("model_config_json")))).get("model_name")
            yield from total_usage(unique_id, as_time(fields.get("created_at")), model, **_counts(rest))


def _number(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def _counts(row: dict[str, Any]) -> dict[str, Any]:
    sent, generated = as_count(row.get("input_tokens")), as_count(row.get("output_tokens"))
    return {
        "input": sent,
        "output": generated,
        "cache_read": row.get("cache_read_tokens"),
        "cache_write": row.get("cache_write_tokens"),
        "cost": row.get("cost"),
        "input_has_cache": as_count(row.get("total_tokens")) <= sent + generated,
    }
