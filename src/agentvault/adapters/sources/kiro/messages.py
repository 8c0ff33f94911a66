"""The newer engine's `messages.jsonl`, with `session.json` beside it. The IDE and the CLI both write it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.rewinds import Rewinds, Take, Trail, keys_of
from agentvault.adapters.formats.values import as_dict, as_text, as_time, content_text, read_object
from agentvault.adapters.keys import is_random, remember
from agentvault.adapters.records import Role, SessionInfo, session_kind
from agentvault.adapters.sources.kiro import turns
from agentvault.adapters.titles import own_title

_BOOKKEEPING = {
    *("session_start", "session_metadata", "turn_start", "turn_end", "usage_summary", "steering_inclusion"),
    *("pending_interaction", "interaction_resolved", "agent_note", "tombstone"),
}


class _Row(Struct, gc=False):
    id: Any = None
    timestamp: Any = None
    payload: Any = None


class _State(Struct, omit_defaults=True):
    time: float | None = None
    first_prompt_line: int = 0
    calls: dict[str, str] = {}  # The keys of calls, by their IDs.


class Messages(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)

    @cached_property
    def _header(self) -> dict[str, Any]:
        return read_object(self.path.with_name("session.json"))

    @cached_property
    def _cwd(self) -> str:
        folders = self._header.get("workspacePaths")
        return as_text(folders[0]) if isinstance(folders, list) and folders else ""

    @cached_property
    def _title(self) -> str:
        title = as_text(self._header.get("title"))
        prompt = self.held(self.state.first_prompt_line) if title else None
        return own_title(title, content_text(as_dict(prompt.payload).get("content"))) if prompt else title

    def session(self) -> SessionInfo:
        created = as_time(self._header.get("createdAt"))
        kind = session_kind(is_subagent=False, is_fork=bool(self._header.get("forkedAtMessageId")))
        return SessionInfo(
            id=self.path.parent.name, kind=kind, created=created, title=self._title, cwd=self._cwd
        )

    def take(self, row: _Row) -> bool:
        state, payload = self.state, as_dict(row.payload)
        kind, call_id = as_text(payload.get("type")), as_text(payload.get("toolCallId"))
        state.time = as_time(row.timestamp) or state.time
        key = as_text(row.id)
        if not is_random(key):
            key = f"{self.path.parent.name}/{key or self.line}"
        if kind == "user":
            state.first_prompt_line = state.first_prompt_line or self.hold(row)
            self._say(key, "user", payload)
        elif kind == "assistant":
            operation = payload.get("operationType")
            if operation != "Reasoning":
                self._say(key, "summary" if operation == "Summary" else "assistant", payload)
        elif kind == "tool_call":
            key = state.calls.get(call_id, key)
            if call_id:
                remember(state.calls, call_id, key)
            tool = as_text(payload.get("toolName"))
            self.records.append(turns.call_of(key, state.time, tool, payload.get("args"), self._cwd))
        elif kind == "tool_result":
            call, failed = state.calls.pop(call_id, key), payload.get("success") is False
            self.records.append(turns.result_of(call, state.time, [payload.get("content")], failed))
        else:
            return kind in _BOOKKEEPING
        return True

    def _say(self, key: str, role: Role, payload: dict[str, Any]) -> None:
        self.records += turns.said(key, self.state.time, role, content_text(payload.get("content")))


class Reverts(Rewinds):
    """Restoring a checkpoint adds a tombstone, which names the first row that it takes back."""

    def notice(self, row: Any, trail: Trail) -> bool:
        return as_dict(row.payload).get("kind") == "checkpoint_revert"

    def flags(self, rows: Iterable[Any], take: Take) -> dict[str, bool]:
        flags: dict[str, bool] = {}
        standing: dict[str, list[str]] = {}  # The keys of each row's records, by its ID.
        for row in rows:
            keys = keys_of(take(row))
            flags.update(dict.fromkeys(keys, False))
            standing.setdefault(as_text(row.id), []).extend(keys)
            if self.notice(row, Trail()) and (first := as_text(row.payload.get("effectiveFromMessageId"))):
                while first in standing:
                    flags.update(dict.fromkeys(standing.popitem()[1], True))
        return flags
