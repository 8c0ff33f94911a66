"""Hermes's `state.db`. A session's parent spawned it, or was branched or compacted into it."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import Item, make_key, session_batches
from agentvault.adapters.formats.sqlite import Database, Table
from agentvault.adapters.formats.values import as_dict, as_text, as_time, embedded_json
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.hermes.messages import Conversation
from agentvault.adapters.sources.hermes.speakers import SUMMARY_STARTS, is_automated, is_direct, speaker_in
from agentvault.adapters.usage import Usage, as_count, make_usage
from agentvault.core.errors import InvalidInput

_TOKENS = ("input", "output", "cache_read", "cache_write", "reasoning")
_USAGE_COLUMNS = "model actual_cost_usd estimated_cost_usd " + " ".join(f"{name}_tokens" for name in _TOKENS)
_SESSION_COLUMNS = (
    "source user_id chat_type model_config parent_session_id started_at ended_at end_reason cwd git_branch"
    f" title message_count rewind_count {_USAGE_COLUMNS}"
)
_MESSAGE_COLUMNS = "role content tool_call_id tool_calls timestamp observed active compacted"
_SESSIONS = """
    SELECT id, rowid, CAST(coalesce(
        (SELECT max(timestamp) FROM messages WHERE session_id = sessions.id), started_at, 0
    ) AS REAL) FROM sessions WHERE typeof(id) = 'text' AND id <> ''
"""
_COMPACTIONS = (
    "SELECT CAST(timestamp AS REAL) FROM messages WHERE session_id = ? AND timestamp > 0"
    f" AND ({' OR '.join('content LIKE ?' for _ in SUMMARY_STARTS)})"
)
_MOST_ANCESTORS = 10


def has_session(path: Path, name: str) -> bool:
    try:
        with Database(path) as database:
            return bool(database.value("SELECT 1 FROM messages WHERE session_id = ? LIMIT 1", name))
    except (FileNotFoundError, InvalidInput):
        return False


def read_database(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    with Database(source.path) as database:
        tables = database.tables()
        if not tables:
            return
        if not {"sessions", "messages"} <= tables:
            raise InvalidInput(f"{source.path} has no table of sessions; is it Hermes's database?")
        store = _Store(database)
        entries = [Entry(name, updated, row) for name, row, updated in database.rows(_SESSIONS)]
        times = {entry.id: entry.updated for entry in entries}
        for name, before, after in Watermark.load(cursor, database.inode).unread(entries, store.fingerprint):
            session, items = store.read(name, times[name])
            yield from session_batches(
                session, items, before, after, source.size // len(entries), deletes=True
            )


class _Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._sessions = Table(database, "sessions", _SESSION_COLUMNS)
        self._messages = Table(database, "messages", _MESSAGE_COLUMNS)
        self._models = Table(database, "session_model_usage", _USAGE_COLUMNS)
        self._senders = Table(database, "sessions", "user_id chat_type")
        self._owners: dict[str, str] = {}

    def fingerprint(self, name: str) -> int:
        """An undo, a title and tokens change no message's time."""
        messages = self._database.rows("SELECT count(*), max(rowid) FROM messages WHERE session_id = ?", name)
        return zlib.crc32(ascii([messages, self._sessions.first("id", name)]).encode())

    def read(self, name: str, updated: float) -> tuple[SessionInfo, Iterator[Item]]:
        fields = self._sessions.first("id", name)
        parent = as_text(fields.get("parent_session_id"))
        above = self._sessions.first("id", parent) if parent else {}
        platform, config, started = as_text(fields.get("source")), _config(fields), fields.get("started_at")
        has_copy = "_branched_from" in config or (
            above.get("end_reason") in ("compression", "branched")
            and (as_time(started) or 0) >= (as_time(above.get("ended_at")) or 0)
        )
        is_subagent = platform == "subagent" or "_delegate_from" in config or bool(parent and not has_copy)
        branch = as_text(fields.get("git_branch"))
        session = SessionInfo(
            id=name,
            kind=session_kind(is_subagent=is_subagent, is_fork=has_copy),
            parent=parent,
            created=as_time(started),
            title=as_text(fields.get("title")),
            cwd=self._inherited(fields, "cwd"),
            branches=(branch,) if branch else (),
            scripted=is_automated(platform),
        )
        patterns = (f"{start}%" for start in SUMMARY_STARTS)
        copied_at = [time for (time,) in self._database.rows(_COMPACTIONS, name, *patterns)]
        if has_copy and session.created:
            copied_at.append(session.created)
        sender = self._inherited(fields, "user_id")
        is_stranger = bool(sender) and self._owner(platform) not in ("", sender)
        speaker = speaker_in(platform, self._inherited(fields, "chat_type"), is_stranger=is_stranger)
        conversation = Conversation(session, speaker, copied_at)
        if has_copy:
            conversation.inherit(self._messages.rows("session_id", parent))
        items = conversation.items(self._messages.rows("session_id", name))
        return session, chain(items, self._usage(name, as_time(updated), fields))

    def _owner(self, platform: str) -> str:
        """Hermes names no owner, but whoever connects it to a platform is the first to write to it there."""
        if platform not in self._owners:
            rows = self._senders.rows("source", platform, order="started_at")
            direct = (as_text(row.get("user_id")) for row in rows if is_direct(as_text(row.get("chat_type"))))
            self._owners[platform] = next(filter(None, direct), "")
        return self._owners[platform]

    def _inherited(self, fields: dict[str, Any], column: str) -> str:
        """Branches and subagents do not always record their folder and chat."""
        for _ in range(_MOST_ANCESTORS):
            if value := as_text(fields.get(column) or _config(fields).get(column)):
                return value
            if not (parent := as_text(fields.get("parent_session_id"))):
                break
            fields = self._sessions.first("id", parent)
        return ""

    def _usage(self, name: str, time: float | None, fields: dict[str, Any]) -> Iterator[Usage]:
        """Only totals are recorded: for each model, or in earlier versions for the session."""
        by_model: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        for row in list(self._models.rows("session_id", name)) or [fields]:
            by_model[as_text(row.get("model"))].append(row)
        for model, rows in by_model.items():
            counts: dict[str, Any] = {
                kind: sum(as_count(row.get(f"{kind}_tokens")) for row in rows) for kind in _TOKENS
            }
            costs = (row.get("actual_cost_usd") or row.get("estimated_cost_usd") for row in rows)
            cost = sum(each for each in costs if isinstance(each, float))
            yield from make_usage(make_key(name, model), time, model, cost=cost, is_total=True, **counts)


def _config(fields: dict[str, Any]) -> dict[str, Any]:
    return as_dict(embedded_json(as_text(fields.get("model_config")) or "{}"))
