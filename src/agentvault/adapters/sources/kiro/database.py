"""The classic CLI's database, where a conversation is one JSON value. Its sign-in tables are never read.

Compaction removes the earlier turns, so a turn that is gone has not been taken back.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentvault.adapters import spoken
from agentvault.adapters.adapter import Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, Item, Keys, Mark, make_key, session_batches
from agentvault.adapters.formats.sqlite import Database, json_object
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time
from agentvault.adapters.formats.watermark import Entry, Watermark
from agentvault.adapters.records import Call, SessionInfo
from agentvault.adapters.sources.kiro import turns

_TABLE = "conversations_v2"
_EARLIER_TABLE = "conversations"  # It has only the latest conversation in each folder.
_VALUES = "SELECT CAST(key AS BLOB), CAST(value AS BLOB) FROM {} WHERE rowid = ?"


def read_database(source: Source, cursor: bytes | None, logs: Path | None) -> Iterator[Batch]:
    """A conversation that has been moved to a log in the folder `logs` is read from there."""
    with Database(source.path) as database:
        tables = database.tables()
        if _TABLE not in tables or (not cursor and _EARLIER_TABLE in tables):
            for (row,) in database.rows(f"SELECT rowid FROM {_EARLIER_TABLE}"):
                yield from _conversation(database, _EARLIER_TABLE, row, b"", b"", logs)
        if _TABLE in tables:
            listed = database.rows(f"SELECT rowid, CAST(updated_at AS REAL) FROM {_TABLE}")
            entries = [Entry(str(row), updated or 0.0, row) for row, updated in listed]
            for row, before, after in Watermark.load(cursor, database.inode).unread(entries):
                yield from _conversation(database, _TABLE, int(row), before, after, logs)


def _conversation(
    database: Database, table: str, row: int, before: bytes, after: bytes, logs: Path | None
) -> Iterator[Batch]:
    for folder, value in database.rows(_VALUES.format(table), row):
        state = json_object(value) or {}
        name, cwd = as_text(state.get("conversation_id")), (folder or b"").decode(errors="replace")
        if not (name and isinstance(state.get("history"), list)):
            yield Batch(cursor=after, problems=[f"row {row} of {table}: {UNRECOGNISED}"])
        elif logs and (logs / f"{name}.jsonl").is_file():
            yield Batch(cursor=after)
        else:
            items = _Conversation(name, cwd).items(state)
            yield from session_batches(SessionInfo(id=name, cwd=cwd), items, before, after, len(value))


def _variant(value: object) -> tuple[str, dict[str, Any]]:
    """An enum is written as an object with one member."""
    name, fields = next(iter(as_dict(value).items()), ("", None))
    return name, as_dict(fields)


class _Conversation:
    def __init__(self, name: str, cwd: str) -> None:
        self._name, self._cwd = name, cwd
        self._keys = Keys(name)
        self._time: float | None = None
        self._calls: dict[str, Call] = {}

    def items(self, state: dict[str, Any]) -> Iterator[Item]:
        summary = state.get("latest_summary")
        text = as_text(summary[0] if isinstance(summary, list) and summary else summary)
        yield from turns.said(make_key(self._name, text), None, "summary", text)
        for entry in state["history"]:
            if isinstance(entry, list):  # In early versions it is a pair.
                entry = dict(zip(("user", "assistant"), entry, strict=False))
            entry = as_dict(entry)
            user, metadata = as_dict(entry.get("user")), as_dict(entry.get("request_metadata"))
            sent = as_time(user.get("timestamp")) or as_time(metadata.get("request_start_timestamp_ms"))
            self._time = sent or self._time
            yield from self._user(user)
            self._time = as_time(metadata.get("stream_end_timestamp_ms")) or self._time
            yield from self._assistant(_variant(entry.get("assistant"))[1])

    def _user(self, user: dict[str, Any]) -> Iterator[Item]:
        kind, fields = _variant(user.get("content"))
        if kind not in ("Prompt", "ToolUseResults", "CancelledToolUses"):
            yield Mark.UNKNOWN
        refused = None
        for each in as_dicts(fields.get("tool_use_results")):
            if call := self._calls.pop(as_text(each.get("tool_use_id")), None):
                blocks = [value for block in as_dicts(each.get("content")) for value in block.values()]
                result = turns.result_of(call.key, self._time, blocks, each.get("status") == "Error")
                refused = result, spoken.describe(call)
                yield result
        text = as_text(fields.get("prompt"))
        for message in turns.said(self._keys.next(user.get("timestamp"), text), self._time, "user", text):
            yield spoken.refusal(*refused, message.text) if refused and message.role == "user" else message

    def _assistant(self, fields: dict[str, Any]) -> Iterator[Item]:
        text, uses = as_text(fields.get("content")), as_dicts(fields.get("tool_uses"))
        key = self._keys.next(fields.get("message_id") or [text, *(use.get("id") for use in uses)])
        yield from turns.said(key, self._time, "assistant", text)
        for number, use in enumerate(uses):
            tool = as_text(use.get("name"))
            call = turns.call_of(f"{key}/{number}", self._time, tool, use.get("args"), self._cwd)
            self._calls[as_text(use.get("id"))] = call
            yield call
