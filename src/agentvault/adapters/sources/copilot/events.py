"""Reads one log of events, as `schemas/session-events.schema.json` in the client's package describes them.

A fork copies the events with their IDs. A rewind cuts the file. Logs that were joined are told apart by
the event with which each starts.
"""

import re
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.folder_guess import guess_after
from agentvault.adapters.formats.jsonl import Part, Transcript
from agentvault.adapters.formats.values import as_dict, as_text, as_time
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import is_random, remember
from agentvault.adapters.records import Call, Message, Record, Role, SessionInfo, session_kind
from agentvault.adapters.sources.copilot import tokens, tools
from agentvault.adapters.titles import own_title

LOG_NAME = "events.jsonl"

_BOOKKEEPING = (
    *("session.", "system.", "hook.", "permission.", "subagent.", "skill.", "mcp.", "external_tool."),
    *("assistant.turn_", "assistant.reasoning", "assistant.fusion_", "assistant.intent", "assistant.usage"),
    *("tool_search.", "human_response.", "model.", "abort"),
)
_INJECTED = Blocks("system_reminder", "system_notification", "current_datetime")
_TRUSTED = re.compile(r"Folder (.+) has been added to trusted folders\.")
_FORKED_FROM = re.compile(r"Forked from .*?([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})", re.DOTALL)


class _Row(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    timestamp: Any = None
    agent_id: Any = None
    data: Any = None


class _State(Struct, omit_defaults=True):
    id: str = ""
    created: float | None = None
    time: float | None = None
    cwd: str = ""
    current_cwd: str = ""
    guess: str = ""  # Early versions record no folder.
    is_appended: bool = False  # It follows another session, which the files beside the log describe.
    remote: str = ""
    commit: str = ""
    branch: str = ""
    branches: list[str] = []
    forked_from: str = ""
    spawned_by: str = ""
    first_prompt_line: int = 0
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their agents and IDs,
    call_lines: dict[str, str] = {}  # and their lines.
    nested_callers: dict[str, str] = {}  # The subagent that made a call, by the call's ID.
    parents: dict[str, str] = {}  # By subagent.
    counts_calls: bool = False  # Tokens are logged for each call, so the totals only repeat them.
    totals: dict[str, list[int]] = {}  # By model.


class Events(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)
    deletes = True

    def __init__(self, path: Path, state: _State) -> None:
        super().__init__(path, state)
        self._agent = ""  # The subagent of the current row.
        self._subagents: dict[str, list[Record]] = {}
        self._open_calls: dict[str, Call] = {}
        self._first_prompt: _Row | None = None

    @property
    def _id(self) -> str:
        return self.state.id or (self.path.parent.name if self.path.name == LOG_NAME else self.path.stem)

    def session(self) -> SessionInfo:
        state = self.state
        return SessionInfo(
            id=self._id,
            kind=session_kind(is_subagent=bool(state.spawned_by), is_fork=bool(state.forked_from)),
            parent=state.spawned_by or state.forked_from,
            created=state.created,
            title="" if state.is_appended else self._title,
            cwd=state.cwd or as_text(self._workspace.get("cwd")) or state.guess,
            remote=state.remote,
            branches=tuple(state.branches),
            commit=state.commit,
        )

    @property
    def _workspace(self) -> dict[str, Any]:
        return {} if self.state.is_appended else self._workspace_file

    @cached_property
    def _workspace_file(self) -> dict[str, Any]:
        import yaml

        try:
            # This loader makes nothing but strings, lists and dictionaries.
            return as_dict(yaml.load(self.path.with_name("workspace.yaml").read_bytes(), yaml.BaseLoader))
        except (OSError, yaml.YAMLError, RecursionError):
            return {}

    @cached_property
    def _title(self) -> str:
        title = as_text(self._workspace.get("name") or self._workspace.get("summary"))
        if not title or self._workspace.get("user_named") == "true":
            return title
        prompt = self._first_prompt or self.held(self.state.first_prompt_line) or _Row()
        return own_title(title, as_text(as_dict(prompt.data).get("content")))

    def drain_others(self) -> list[Part]:
        subagents, self._subagents = self._subagents, {}
        state = self.state
        shared = SessionInfo(id="", kind="subagent", cwd=state.cwd, remote=state.remote)
        return [
            (replace(shared, id=agent, parent=state.parents.get(agent, self._id)), records)
            for agent, records in subagents.items()
        ]

    def take(self, row: _Row) -> bool:
        kind, data = as_text(row.type), as_dict(row.data)
        if kind == "session.start" and self.state.id and not row.agent_id:
            self._start_again(as_text(data.get("sessionId")))
        state = self.state
        state.time = as_time(row.timestamp) or state.time
        self._agent = as_text(row.agent_id or data.get("parentToolCallId"))
        if self._agent and not is_random(self._agent):
            self._agent = f"{self._id}-{self._agent}"
        key = as_text(row.id)
        if not is_random(key):
            key = f"{self._id}/{key or self.line}"

        if kind == "user.message":
            self._prompt(key, row, data)
        elif kind == "assistant.message":
            if data.get("phase") != "thinking":
                self._say(key, "assistant", data.get("content"))
        elif kind in ("tool.execution_start", "tool.user_requested"):
            self._call(key, row, data)
        elif kind == "tool.execution_complete":
            self._result(key, data)
        elif kind == "subagent.started":
            if caller := state.nested_callers.get(as_text(data.get("toolCallId"))):
                remember(state.parents, self._agent, caller)
        elif kind.startswith("session."):
            self._session_event(key, kind.removeprefix("session."), data)
        else:
            return kind.startswith(_BOOKKEEPING)
        return True

    def _start_again(self, name: str) -> None:
        if name and name != self.state.id:
            self.end_session()
            self.state, self._first_prompt = _State(is_appended=True), None

    def _session_event(self, key: str, kind: str, data: dict[str, Any]) -> None:
        state = self.state
        if kind == "usage_record":
            state.counts_calls = True
            self.usage += tokens.of_call(key, state.time, as_dict(data.get("usage")))
        elif kind == "compaction_complete":
            self._say(key, "summary", data.get("summaryContent"))
            if state.counts_calls:
                self.usage += tokens.of_call(key, state.time, as_dict(data.get("compactionTokensUsed")))
        elif kind == "task_complete":
            self._say(key, "assistant", data.get("summary"))
        elif kind == "error":
            self._say(key, "client", data.get("message"))
        elif self._agent:
            return
        elif kind == "start":
            state.totals = {}
            if not state.id:
                state.id = as_text(data.get("sessionId"))
                state.created = as_time(data.get("startTime")) or state.time
                state.spawned_by = as_text(data.get("detachedFromSpawningParentSessionId"))
            self._move(as_dict(data.get("context")))
        elif kind == "resume":
            self._move(as_dict(data.get("context")))
        elif kind == "context_changed":
            self._move(data)
        elif kind == "info" and data.get("infoType") == "fork":
            if parent := _FORKED_FROM.match(as_text(data.get("message"))):
                state.forked_from = parent[1]
        elif kind == "info" and not state.cwd:
            if trusted := _TRUSTED.fullmatch(as_text(data.get("message"))):
                state.guess = trusted[1]
        elif kind == "shutdown" and not state.counts_calls:
            metrics = as_dict(data.get("modelMetrics"))
            self.usage += tokens.since_last_exit(key, state.time, metrics, state.totals)

    def _move(self, context: dict[str, Any]) -> None:
        state, cwd = self.state, as_text(context.get("cwd"))
        if not cwd:
            return
        state.current_cwd, state.branch = cwd, as_text(context.get("branch"))
        if state.branch and state.branch not in state.branches:
            state.branches.append(state.branch)
        if not state.cwd:
            state.cwd, state.commit = cwd, as_text(context.get("headCommit"))
            host, repository = as_text(context.get("repositoryHost")), as_text(context.get("repository"))
            if host and repository and context.get("hostType") == "github":
                state.remote = f"https://{host}/{repository}"

    def _add(self, record: Record) -> None:
        state = self.state
        cwd = "" if state.current_cwd == state.cwd else state.current_cwd
        records = self._subagents.setdefault(self._agent, []) if self._agent else self.records
        records.append(replace(record, branch=state.branch, cwd=cwd))

    def _say(self, key: str, role: Role, content: object) -> None:
        if text := as_text(content).strip():
            self._add(Message(key=key, time=self.state.time, role=role, text=text))

    def _prompt(self, key: str, row: _Row, data: dict[str, Any]) -> None:
        state, source = self.state, as_text(data.get("source"))
        text = _INJECTED.strip(as_text(data.get("content")))
        if source.startswith("skill-") or data.get("isAutopilotContinuation"):
            return
        if source.startswith("agent-"):
            if self._agent and self._agent not in state.parents:  # A fork's copy still names the original.
                remember(state.parents, self._agent, source.removeprefix("agent-"))
            self._say(key, "other_agent", text)
        elif source not in ("", "user"):
            self._say(key, "client", text)
        elif self._agent:
            self._say(key, "other_agent", text)
        else:
            self._say(key, "user", text)
            if not state.first_prompt_line:
                state.first_prompt_line, self._first_prompt = self.line, row

    def _call(self, key: str, row: _Row, data: dict[str, Any]) -> None:
        state, call_id = self.state, as_text(data.get("toolCallId"))
        name = f"{self._agent}/{call_id}"
        call = tools.call_of(key, state.time, data, state.current_cwd)
        if row.type == "tool.user_requested":
            call = replace(call, by_user=True)
        if not state.cwd:
            state.guess = guess_after(state.guess, call)
        remember(state.calls, name, key)
        remember(state.call_lines, name, str(self.line))
        if self._agent:
            remember(state.nested_callers, call_id, self._agent)
        self._open_calls[name] = call
        self._add(call)
        for plan in tools.plan_in(call):
            self._add(plan)

    def _result(self, key: str, data: dict[str, Any]) -> None:
        state, name = self.state, f"{self._agent}/{as_text(data.get('toolCallId'))}"
        call, line = self._open_calls.pop(name, None), state.call_lines.pop(name, "")
        result = tools.result_of(state.calls.pop(name, key), state.time, data)
        self._add(result)
        if not tools.may_be_spoken(result):
            return
        if call is None and line and (row := self.held(int(line))):
            call = tools.call_of(result.call, None, as_dict(row.data), state.current_cwd)
        for message in tools.spoken_in(call, result) if call else ():
            self._add(message)
