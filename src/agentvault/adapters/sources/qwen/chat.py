"""Qwen Code's log: a row for each message. A fork repeats its parent's rows with their IDs."""

from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time, read_object
from agentvault.adapters.keys import digest, is_random, remember
from agentvault.adapters.records import Call, Message, Result, Role, SessionInfo, session_kind
from agentvault.adapters.sources.gemini_parts import parts_text, response_text, shell_output
from agentvault.adapters.sources.qwen import speakers
from agentvault.adapters.tools import make_call
from agentvault.adapters.usage import as_count, make_usage

_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
_MEMORY_AGENTS = "managed-auto-memory-"


class _Row(Struct, rename="camel", gc=False):
    uuid: Any = None
    parent_uuid: Any = None
    session_id: Any = None
    agent_id: Any = None
    agent_name: Any = None
    forked_from: Any = None
    timestamp: Any = None
    type: Any = None
    subtype: Any = None
    provenance: Any = None
    cwd: Any = None
    git_branch: Any = None
    model: Any = None
    message: Any = None
    usage_metadata: Any = None
    tool_call_result: Any = None
    system_payload: Any = None


class _State(Struct, omit_defaults=True):
    id: str = ""
    spawner: str = ""
    forked_from: str = ""
    observer: bool = False
    origin: str = ""  # What opened the session, if that was not the person.
    created: float | None = None
    time: float | None = None
    cwd: str = ""
    branches: list[str] = []
    uuid: str = ""  # Of the latest row,
    fragment: int = 0  # and how many rows directly before it had the same.
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.
    question_line: int = 0  # Where the latest reply with a question is.
    is_expanding: bool = False  # The next prompt is the text behind a slash command.
    summary: str = ""  # A hash of the latest.


class QwenChat(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)
    title = ""

    @cached_property
    def _agent(self) -> dict[str, Any]:
        return read_object(self.path.with_suffix(".meta.json")) if self.state.spawner else {}

    def session(self) -> SessionInfo:
        state = self.state
        return SessionInfo(
            id=state.id or self.path.stem,
            kind=session_kind(is_subagent=bool(state.spawner), is_fork=bool(state.forked_from)),
            parent=state.spawner or state.forked_from,
            created=state.created,
            title=self.title or as_text(self._agent.get("description")),
            cwd=state.cwd,
            branches=tuple(state.branches),
            observer=state.observer,
            scripted=state.origin == "scheduled_task",
        )

    def take(self, row: _Row) -> bool:
        if row.type not in ("user", "assistant", "tool_result", "system"):
            return False
        self._note_session(row)
        key, first = self._key(row), len(self.records)
        parts = as_dict(row.message).get("parts")
        if row.type == "user":
            self._prompt(key, row, parts)
        elif row.type == "assistant":
            self._reply(key, row, parts)
        elif row.type == "tool_result":
            self._results(key, row, parts)
        else:
            self._event(key, row.subtype, as_dict(row.system_payload))
        branch, cwd = as_text(row.git_branch), "" if row.cwd == self.state.cwd else as_text(row.cwd)
        self.records[first:] = [replace(record, branch=branch, cwd=cwd) for record in self.records[first:]]
        return True

    def _note_session(self, row: _Row) -> None:
        state = self.state
        state.time = as_time(row.timestamp) or state.time
        state.cwd = state.cwd or as_text(row.cwd)
        if not state.id:
            state.id = as_text(row.session_id)
            state.forked_from = as_text(as_dict(row.forked_from).get("sessionId"))
            if agent := as_text(row.agent_id):  # Its rows have its parent's ID, and its own may recur.
                state.id, state.spawner = f"{state.id}-{agent}", state.id
                state.observer = as_text(row.agent_name).startswith(_MEMORY_AGENTS)
        if not row.forked_from:
            state.created = state.created or state.time
        if (branch := as_text(row.git_branch)) and branch not in state.branches:
            state.branches.append(branch)

    def _key(self, row: _Row) -> str:
        """A message can be written as several rows with one ID."""
        state, name = self.state, as_text(row.uuid)
        state.fragment = state.fragment + 1 if name == state.uuid else 0
        state.uuid = name
        return f"{name}/{state.fragment}" if is_random(name) else f"{state.id}/{self.line}"

    def _add(self, key: str, role: Role, text: str) -> None:
        if text := text.strip():
            self.records.append(Message(key=key, time=self.state.time, role=role, text=text))

    def _prompt(self, key: str, row: _Row, parts: object) -> None:
        state = self.state
        text = speakers.typed_text(as_dict(row.system_payload).get("displayText") or parts)
        if row.subtype not in _TYPED_SUBTYPES or row.provenance not in (None, "real_user"):
            self._add(key, "client", text)
        elif state.is_expanding:
            state.is_expanding = False
        elif state.origin == "channel":  # Anyone in that chat may have written it.
            self._add(key, "other_agent", text)
        else:
            self._add(key, "user", text)

    def _reply(self, key: str, row: _Row, parts: object) -> None:
        state = self.state
        state.is_expanding = False
        self._add(key, "assistant", parts_text(parts))
        for name, call in self._calls(key, parts, as_text(row.cwd) or state.cwd):
            remember(state.calls, name, call.key)
            self.records.append(call)
            if call.tool == speakers.ASK_TOOL:
                state.question_line = self.hold(row)
            self.records += speakers.plan_in(call)
        self._add_usage(key, row)

    def _add_usage(self, key: str, row: _Row) -> None:
        state = self.state
        tokens = as_dict(row.usage_metadata)
        sent, generated = tokens.get("promptTokenCount"), tokens.get("candidatesTokenCount")
        # Only some providers count reasoning apart from output.
        is_apart = as_count(tokens.get("totalTokenCount")) > as_count(sent) + as_count(generated)
        self.usage += make_usage(
            key.rpartition("/")[0] if is_random(state.uuid) else key,
            state.time,
            row.model or as_dict(self._agent.get("persistedCliFlags")).get("model"),
            input=sent,
            output=generated,
            cache_read=tokens.get("cachedContentTokenCount"),
            reasoning=tokens.get("thoughtsTokenCount"),
            input_has_cache=True,
            output_lacks_reasoning=is_apart,
        )

    def _calls(self, key: str, parts: object, cwd: str) -> list[tuple[str, Call]]:
        """Each with the ID by which its result names it."""
        requests = [as_dict(part["functionCall"]) for part in as_dicts(parts) if "functionCall" in part]
        return [
            (
                as_text(request.get("id")),
                make_call(f"{key}/{index}", self.state.time, *_request(request), cwd),
            )
            for index, request in enumerate(requests)
        ]

    def _results(self, key: str, row: _Row, parts: object) -> None:
        state, outcome = self.state, as_dict(row.tool_call_result)
        responses = [part for part in as_dicts(parts) if "functionResponse" in part]
        for index, part in enumerate(responses):
            response = as_dict(part["functionResponse"])
            name = as_text(response.get("id"))
            call = state.calls.pop(name, f"{key}/{index}")
            text, failed = response_text(parts if len(responses) == 1 else [part])
            text = speakers.without_injected(text)
            if response.get("name") == "run_shell_command":
                text, failed = shell_output(text, failed)
            if outcome.get("callId") in (name, None):
                failed |= outcome.get("status") in ("error", "cancelled")
            result = Result(key=f"{call}/result", time=state.time, call=call, text=text, failed=failed)
            self.records.append(result)
            if state.question_line:
                self._add_answers(name, result)

    def _add_answers(self, name: str, result: Result) -> None:
        row = self.held(self.state.question_line) or _Row()
        for asked_name, call in self._calls("", as_dict(row.message).get("parts"), ""):
            if asked_name == name and call.tool == speakers.ASK_TOOL:
                self.records += speakers.answers(call, result)
        if not self.state.calls:
            self.state.question_line = 0

    def _event(self, key: str, kind: object, payload: dict[str, Any]) -> None:
        state = self.state
        if kind == "custom_title":
            self.title = as_text(payload.get("customTitle"))
        elif kind == "parent_session":
            state.spawner = as_text(payload.get("parentSessionId"))
        elif kind == "session_source":
            state.origin = as_text(payload.get("sourceType"))
        elif kind == "slash_command" and payload.get("phase") == "invocation" and payload.get("sentToModel"):
            state.is_expanding = False
            self._prompt(key, _Row(), payload.get("rawCommand"))
            state.is_expanding = True
        elif kind == "chat_compression":
            # When only old tool output is dropped, the history is written again with the same summary.
            summary = speakers.summary_in(payload.get("compressedHistory"))
            if summary and digest(summary) != state.summary:
                state.summary = digest(summary)
                self._add(key, "summary", summary)


def _request(fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The tool and its input. One that the model had to search for is called through `tool_call`."""
    tool, arguments = as_text(fields.get("name")), as_dict(fields.get("args"))
    if tool == "tool_call" and as_text(arguments.get("name")):
        return arguments["name"], as_dict(arguments.get("arguments"))
    return tool, arguments
