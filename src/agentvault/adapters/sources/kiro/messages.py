"""The newer engine's `messages.jsonl`, with `session.json` beside it. The IDE and the CLI both write it."""

from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_text, as_time, content_text, read_object
from agentvault.adapters.keys import remember
from agentvault.adapters.records import Role, SessionInfo
from agentvault.adapters.sources.kiro import turns
from agentvault.adapters.titles import own_title

_BOOKKEEPING = {
    *("session_start", "session_metadata", "turn_start", "turn_end", "usage_summary", "steering_inclusion"),
    *("pending_interaction", "interaction_resolved", "agent_note"),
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
        return SessionInfo(id=self.path.parent.name, created=created, title=self._title, cwd=self._cwd)

    def take(self, row: _Row) -> bool:
        state, payload = self.state, as_dict(row.payload)
        kind, call_id = as_text(payload.get("type")), as_text(payload.get("toolCallId"))
        state.time = as_time(row.timestamp) or state.time
        key = f"{self.path.parent.name}/{as_text(row.id) or self.line}"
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
            tool = turns.tool_name(payload.get("toolName"))
            self.records.append(turns.call_of(key, state.time, tool, payload.get("args"), self._cwd))
        elif kind == "tool_result":
            call, failed = state.calls.pop(call_id, key), payload.get("success") is False
            self.records.append(turns.result_of(call, state.time, [payload.get("content")], failed))
        else:
            return kind in _BOOKKEEPING
        return True

    def _say(self, key: str, role: Role, payload: dict[str, Any]) -> None:
        self.records += turns.said(key, self.state.time, role, content_text(payload.get("content")))
