"""pi: one file of JSON lines for each session. It is a tree, and abandoned branches are history too."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from msgspec import UNSET, Struct

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, content_text
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import digest, remember
from agentvault.adapters.records import Call, Message, Record, Result, Role, SessionInfo, session_kind
from agentvault.adapters.sources import pi_speakers
from agentvault.adapters.sources.pi_rewinds import BRANCH_SUMMARY, PiRewinds
from agentvault.adapters.templates import Template, as_typed, read_templates
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import make_usage
from agentvault.core.machine import Machine

_BOOKKEEPING = {
    *("model_change", "thinking_level_change", "custom", "custom_message", "label", "context_edit", "usage"),
}
_INJECTED_ROLES = ("system", "custom", "hookMessage")
_ATTACHED = Blocks("skill", "file")
_SKILL = re.compile(r'<skill name="([^"]+)"')
_PLACEHOLDER = re.compile(r"\$\{(?:\d+|ARGUMENTS|@):[^}]*\}|\$(?:ARGUMENTS|@|\d+)")
# Extensions keep a subagent's file in a folder that is named after its parent's file.
_SESSION_FOLDER = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_[\w-]+")
# Version 1 had no entry IDs, and pi invents them when it opens such a file. So the keys of entries from
# before February 2026, by when version 1 was out of use, leave the ID out.
_IDS_SINCE = 1_769_904_000


class PiAdapter(Adapter):
    name = "pi"
    description = "The pi coding agent"
    version = 2

    def roots(self, machine: Machine) -> list[Path]:
        return locations.pi(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        return find_sources(root, lambda name: name.endswith(".jsonl"))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return PiSession.read(source, cursor, PiRewinds())

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return session, pi_speakers.corrected(records)


class Body(Struct, rename="camel", gc=False):
    role: Any = None
    content: Any = None
    timestamp: Any = None
    tool_call_id: Any = None
    is_error: Any = None
    nested_calls: Any = None
    command: Any = None
    output: Any = None
    exit_code: Any = None
    model: Any = None
    usage: Any = None


class Row(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    parent_id: Any = UNSET
    parent_session: Any = None
    branched_from: Any = None
    message: Body | str | None = None
    summary: Any = None
    name: Any = None
    model: Any = None
    usage: Any = None


class State(Struct, omit_defaults=True):
    id: str = ""
    parent: str = ""
    created: float | None = None
    time: float | None = None
    cwd: str = ""
    model: str = ""  # Of the latest reply. A summary does not name its own.
    calls_line: int = 0  # Where the latest reply with calls is.
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.


def _id_in_name(path: str) -> str:
    """Files are named `<time>_<id>.jsonl`. A Windows path understands both separators."""
    return PureWindowsPath(path).stem.split("_", 1)[-1]


class PiSession(Transcript[State]):
    state_type = State
    decoder = msgspec.json.Decoder(Row)
    title = ""

    def session(self) -> SessionInfo:
        state = self.state
        spawner = next(
            (folder.name for folder in self.path.parents if _SESSION_FOLDER.fullmatch(folder.name)), ""
        )
        return SessionInfo(
            id=state.id or _id_in_name(self.path.name),
            kind=session_kind(is_subagent=bool(spawner), is_fork=bool(state.parent)),
            parent=_id_in_name(spawner) or state.parent,
            created=state.created,
            title=self.title,
            cwd=state.cwd,
        )

    @cached_property
    def _templates(self) -> list[Template]:
        folders = [folder.parent for folder in self.path.parents if folder.name == "sessions"][:1]
        if self.state.cwd:
            folders.insert(0, Path(self.state.cwd, ".pi"))
        return [each for folder in folders for each in read_templates(folder / "prompts", _PLACEHOLDER)]

    def take(self, row: Row) -> bool:
        state, kind = self.state, as_text(row.type)
        state.time = as_time(row.timestamp) or state.time
        if kind == "message" and isinstance(row.message, Body):
            return self._message(row, row.message)
        if row.usage:
            self._add_usage(self._key(row, None, kind), row.model or state.model, as_dict(row.usage))
        if kind == "session":
            if not state.id:
                state.id, state.created, state.cwd = as_text(row.id), state.time, as_text(row.cwd)
                state.parent = _id_in_name(as_text(row.parent_session or row.branched_from))
        elif kind in ("compaction", BRANCH_SUMMARY):
            if text := as_text(row.summary).strip():
                key, is_left = self._key(row, None, row.summary), kind == BRANCH_SUMMARY
                self.records.append(
                    Message(key=key, time=state.time, role="summary", text=text, abandoned=is_left)
                )
        elif kind == "session_info":
            self.title = as_text(row.name)
        else:
            return kind in _BOOKKEEPING
        return True

    def _key(self, row: Row, moment: object, *content: object) -> str:
        """An entry's ID has only eight digits, so its time and its content are part of the key."""
        entry = row.id if (self.state.time or _IDS_SINCE) >= _IDS_SINCE else None
        return digest(msgspec.json.encode([entry, moment or row.timestamp or self.line, *content]))

    def _add_message(self, key: str, role: Role, text: str) -> None:
        if text := text.strip():
            self.records.append(Message(key=key, time=self.state.time, role=role, text=text))

    def _add_usage(self, key: str, model: object, usage: dict[str, Any]) -> None:
        self.usage += make_usage(
            key,
            self.state.time,
            model,
            input=usage.get("input"),
            output=usage.get("output"),
            cache_read=usage.get("cacheRead"),
            cache_write=usage.get("cacheWrite"),
            reasoning=usage.get("reasoning"),
            cost=as_dict(usage.get("cost")).get("total"),
        )

    def _message(self, row: Row, body: Body) -> bool:
        state, text, call = self.state, content_text(body.content), as_text(body.tool_call_id)
        requests = [block for block in as_dicts(body.content) if block.get("type") == "toolCall"]
        identity = call or [text, body.command, *(request.get("id") for request in requests)]
        key = self._key(row, body.timestamp, body.role, identity)
        state.model = as_text(body.model) or state.model
        if body.usage:  # A tool's result has that of the calls which the tool made.
            self._add_usage(key, body.model, as_dict(body.usage))
        if body.role == "user":
            self._prompt(key, body, text)
        elif body.role == "assistant":
            self._reply(key, body, text)
            if requests:
                state.calls_line = self.hold(row)
            for index, request in enumerate(requests):
                remember(state.calls, as_text(request.get("id")), f"{key}/{index}")
                self._call(f"{key}/{index}", request, nested=False)
        elif body.role == "toolResult":
            for index, request in enumerate(as_dicts(as_dict(body.nested_calls).get("calls"))):
                self._call(f"{key}/{index}", request, nested=True)
                if request.get("status") == "error":
                    self._result(f"{key}/{index}", as_text(request.get("error")), failed=True)
            result = self._result(state.calls.pop(call, key), text, self._has_failed(body))
            if pi_speakers.may_be_spoken(result):
                self._add_spoken(call, result)
        elif body.role == pi_speakers.SHELL_TOOL:
            self.records.append(
                Call(key=key, time=state.time, tool=body.role, command=as_text(body.command), by_user=True)
            )
            self._result(key, as_text(body.output), bool(body.exit_code))
        else:
            return body.role in _INJECTED_ROLES
        return True

    def _prompt(self, key: str, body: Body, text: str) -> None:
        skill, typed = _SKILL.match(text), _ATTACHED.strip(text).strip()
        typed = f"/skill:{skill[1]} {typed}" if skill else as_typed(typed, self._templates)
        self._add_message(key, "user", typed)

    def _reply(self, key: str, body: Body, text: str) -> None:
        self._add_message(key, "assistant", text)

    def _has_failed(self, body: Body) -> bool:
        return bool(body.is_error)

    def _call(self, key: str, request: dict[str, Any], nested: bool) -> None:
        tool, arguments = as_text(request.get("name")), as_dict(request.get("arguments"))
        self.records.append(make_call(key, self.state.time, tool, arguments, self.state.cwd, nested))

    def _result(self, call: str, text: str, failed: bool) -> Result:
        result = Result(key=f"{call}/result", time=self.state.time, call=call, text=text, failed=failed)
        self.records.append(result)
        return result

    def _add_spoken(self, call_id: str, result: Result) -> None:
        row = self.held(self.state.calls_line) if self.state.calls_line else None
        for request in as_dicts(row.message.content) if row and isinstance(row.message, Body) else ():
            if request.get("id") == call_id:
                tool, arguments = as_text(request.get("name")), as_dict(request.get("arguments"))
                call = make_call(result.call, None, tool, arguments, self.state.cwd)
                self.records += pi_speakers.spoken_in(call, result)
