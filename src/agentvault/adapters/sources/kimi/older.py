"""Kimi CLI, the older client: a wire of events, or for its earliest sessions only the model's context."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from agentvault.adapters.batches import make_key
from agentvault.adapters.formats.values import (
    as_dict,
    as_dicts,
    as_text,
    as_time,
    content_text,
    embedded_json,
    read_object,
)
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.kimi.turns import Turns, TurnsState, result_text, typed_text
from agentvault.adapters.usage import make_usage

_BOOKKEEPING = {
    *("TurnEnd", "StepBegin", "StepInterrupted", "StepRetry", "CompactionBegin", "CompactionEnd"),
    *("HookTriggered", "HookResolved", "HookRequest", "MCPLoadingBegin", "MCPLoadingEnd", "Notification"),
    *("ApprovalRequest", "ApprovalResponse", "ApprovalRequestResolved", "QuestionRequest", "ToolCallRequest"),
    *("SubagentEvent", "BtwBegin", "BtwEnd"),
}
_FORK_TITLES = ("Fork: ", "Undo: ")
_NOT_TYPED = ("[Imported context from ", "Your previous response was too brief.")
_LOOP = "(You are running in an automated loop where the same prompt"
_HOUSEKEEPING = ("/clear", "/reset", "/compact", "/yolo", "/afk")


class _State(TurnsState, omit_defaults=True):
    created: float | None = None
    open_call: tuple[int, ...] = ()  # Where the pieces of a call are, while its input is not whole.


class OlderWire(Turns[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(dict[str, Any])

    @cached_property
    def _folder(self) -> Path:
        """Named after the session. For the earliest sessions it does not exist."""
        is_flat = self.path.name not in ("wire.jsonl", "context.jsonl")
        return self.path.with_suffix("") if is_flat else self.path.parent

    @cached_property
    def _main_folder(self) -> Path:
        return self._folder.parent.parent if self._folder.parent.name == "subagents" else self._folder

    @cached_property
    def _project(self) -> str:
        """A project's sessions are in a folder that is named by the MD5 of its path."""
        bucket = self._main_folder.parent
        known = as_dicts(read_object(bucket.parent.parent / "kimi.json").get("work_dirs"))
        for path in (as_text(each.get("path")) for each in known):
            if hashlib.md5(path.encode(), usedforsecurity=False).hexdigest() == bucket.name:
                return path
        return ""

    @cached_property
    def _open_rows(self) -> list[dict[str, Any]]:
        return [self.held(line) or {} for line in self.state.open_call]

    def session(self) -> SessionInfo:
        main, is_subagent = self._main_folder.name, self._folder != self._main_folder
        about = read_object(self._folder / "state.json")
        # Until a title is given, the client fills in the start of a prompt.
        title = as_text(about.get("custom_title")) if about.get("title_generated") else ""
        is_fork = title.startswith(_FORK_TITLES)  # Nothing else says so, or names the parent.
        return SessionInfo(
            id=f"{main}-{self._folder.name}" if is_subagent else main,
            kind=session_kind(is_subagent=is_subagent, is_fork=is_fork),
            parent=main if is_subagent else "",
            created=None if is_fork else self.state.created,
            title=title,
            cwd=self.state.cwd,
        )

    def take(self, row: dict[str, Any]) -> bool:
        state = self.state
        state.cwd = state.cwd or self._project
        if role := as_text(row.get("role")):
            key = make_key(self._folder.name, self.line, row.get("content"))
            return role.startswith("_") or self.add_context_message(key, row)
        state.time = as_time(row.get("timestamp")) or state.time
        state.created = state.created or state.time
        kind, payload = _event(row)
        if kind in ("ToolCall", "ToolResult", "TurnBegin"):
            self._close_call()
        if kind in ("TurnBegin", "SteerInput"):
            self._prompt(row, typed_text(payload.get("user_input")))
        elif kind == "ContentPart":
            self.add(self._key(row), "assistant", content_text([payload]))
        elif kind == "PlanDisplay":
            self.add(self._key(row), "assistant", as_text(payload.get("content")))
        elif kind in ("ToolCall", "ToolCallPart"):
            self._extend_call(row)
        elif kind == "ToolResult":
            value = as_dict(payload.get("return_value"))
            output, remark = content_text(value.get("output")), as_text(value.get("message"))
            failed = bool(value.get("is_error"))
            text = result_text(output, remark, failed)
            self.add_result(self._key(row), as_text(payload.get("tool_call_id")), text, failed)
        elif kind == "StatusUpdate":
            self._add_usage(row, as_dict(payload.get("token_usage")))
        else:
            return kind in _BOOKKEEPING or row.get("type") == "metadata"
        return True

    def _key(self, row: dict[str, Any]) -> str:
        """A fork keeps each row's time, which is to the microsecond."""
        moment = row.get("timestamp") or (self._folder.name, self.line)
        return make_key(self._main_folder.parent.name, moment, row.get("message"))

    def _prompt(self, row: dict[str, Any], text: str) -> None:
        if text.startswith(_NOT_TYPED) or _LOOP in text:
            self.add(self._key(row), "client", text)
        elif text not in _HOUSEKEEPING:
            self.add(self._key(row), "user", text)

    def _add_usage(self, row: dict[str, Any], tokens: dict[str, Any]) -> None:
        self.usage += make_usage(
            self._key(row),
            self.state.time,
            "",
            input=tokens.get("input_other"),
            output=tokens.get("output"),
            cache_read=tokens.get("input_cache_read"),
            cache_write=tokens.get("input_cache_creation"),
        )

    def _extend_call(self, row: dict[str, Any]) -> None:
        """A call's input is cut into pieces when another event comes while it is streamed."""
        if _event(row)[0] == "ToolCallPart" and not self._open_rows:
            return
        self._open_rows.append(row)
        self.state.open_call += (self.line,)
        if _piece(row).rstrip().endswith("}") and embedded_json("".join(map(_piece, self._open_rows))):
            self._close_call()

    def _close_call(self) -> None:
        if rows := self._open_rows:
            request = _event(rows[0])[1]
            name, tool = as_text(request.get("id")), as_text(as_dict(request.get("function")).get("name"))
            self.add_call(self._key(rows[0]), name, tool, "".join(map(_piece, rows)))
            rows.clear()
            self.state.open_call = ()


def _event(row: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    message = as_dict(row.get("message"))
    return as_text(message.get("type")), as_dict(message.get("payload"))


def _piece(row: dict[str, Any]) -> str:
    payload = _event(row)[1]
    return as_text(payload.get("arguments_part") or as_dict(payload.get("function")).get("arguments"))
