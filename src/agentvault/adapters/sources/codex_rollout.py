"""Reads one rollout file of Codex, in any of its four generations.

Messages come from the events, which hold no injected context, and calls from the response items.
"""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_text, as_time, content_text
from agentvault.adapters.keys import is_random, remember
from agentvault.adapters.records import Result, SessionInfo, session_kind
from agentvault.adapters.sources import codex_items, codex_speakers
from agentvault.adapters.sources.codex_items import Item
from agentvault.adapters.sources.codex_messages import Messages, Speech
from agentvault.adapters.sources.codex_names import UUID, codex_home, thread_in_name, thread_names
from agentvault.adapters.sources.codex_usage import Meter
from agentvault.adapters.tools import make_call

_BOOKKEEPING = {
    "turn_context",
    "world_state",
    "retained_context",
    "inter_agent_communication_metadata",
}
_OUTPUTS = {"function_call_output", "custom_tool_call_output", "local_shell_call_output"}
_OTHER_ITEMS = {
    *("message", "reasoning", "agent_message", "ghost_snapshot", "compaction"),
    *("additional_tools", "tool_search_output"),
}
_TIME_DIGITS = 13  # A version 7 UUID starts with its time.


class _Row(Item, gc=False):
    """The first generations wrote bare items, without a `payload` around them."""

    payload: Item | None = None
    ordinal: Any = None
    record_type: Any = None


class _State(Struct, omit_defaults=True):
    id: str = ""
    kind: Literal["main", "fork", "subagent"] = "main"
    parent: str = ""
    created: float | None = None
    time: float | None = None
    cwd: str = ""
    turn_cwd: str = ""
    commit: str = ""
    branch: str = ""
    new_branch: str = ""  # From a later header of the thread. It goes on the next record.
    first_ordinal: int = 0  # A subagent's rows below this one are its parent's.
    inherits: bool = False  # A subagent's file repeats its parent's turns without numbering them.
    copying: bool = False
    turn: str = ""  # The turn's ID, or the thread's where turns have none.
    observer: bool = False
    scripted: bool = False
    speech: Speech = field(default_factory=Speech)
    meter: Meter = field(default_factory=Meter)
    review_line: int = 0  # A review that has begun, until its instructions come as a message.
    question_lines: dict[str, int] = {}  # Where the unanswered questions are, by their calls' IDs.
    has_shell_event: bool = False  # An event has reported the `!` command that the next item repeats.
    prompt_line: int = 0  # The last user item, while the channel is not known.
    count: int = 0  # Of the turn's calls so far.
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs.
    script: str = ""  # The ID of the code-mode call that is running.
    failures: dict[str, str] = {}  # Unanswered calls that an event has reported as failed.


class Rollout(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Row)
    title = ""
    remote = ""  # Not in the cursor, since such a URL can hold a password.

    def __init__(self, path: Path, state: _State) -> None:
        super().__init__(path, state)
        self.home = codex_home(path)
        self.messages = Messages(state.speech, self.home)

    def session(self) -> SessionInfo:
        state = self.state
        return SessionInfo(
            id=self._id(),
            kind=state.kind,
            parent=state.parent,
            created=state.created,
            title=thread_names(self.home).get(self._id(), self.title),
            cwd=state.cwd,
            remote=self.remote,
            commit=state.commit,
            observer=state.observer or state.speech.is_observer,
            scripted=state.scripted,
            branches=(state.branch,) if state.branch else (),
        )

    def _id(self) -> str:
        return self.state.id or thread_in_name(self.path)

    def _turn(self) -> str:
        return self.state.turn or self._id()

    def take(self, row: _Row) -> bool:
        state, count = self.state, len(self.records)
        is_known = self._take(row)
        cwd = "" if state.turn_cwd == state.cwd else state.turn_cwd
        if (cwd or state.new_branch) and len(self.records) > count:
            new = self.records[count:]
            self.records[count:] = [
                replace(record, branch=state.new_branch, cwd=record.cwd or cwd) for record in new
            ]
            state.new_branch = ""
        return is_known

    def _take(self, row: _Row) -> bool:
        state, kind, item = self.state, as_text(row.type), row.payload
        if item is None:
            return self._bare(row)
        if kind == "session_meta":
            self._header(item, row)
            return True
        if item.type == "token_count" or kind == "token_usage_record":
            self._add_usage(row, item)
            return True
        if item.type == "reasoning":
            return True
        if kind == "turn_context":
            state.meter.model = as_text(item.model) or state.meter.model
        if item.type == "task_started":
            self._start_turn(as_text(item.turn_id))
        if self._is_parents(row):
            return True

        state.time = as_time(row.timestamp) or state.time
        if kind == "event_msg":
            return self._event(item)
        if kind == "response_item":
            state.meter.has_reply |= item.role in (None, "assistant")
            if state.speech.channel != "events" and row.ordinal is None:
                self._without_events(row, item)
            self._untold(item)
            # Replies in a file that yields no message show that the events have changed their form.
            return self._response(item) and (item.role != "assistant" or state.speech.channel != "")
        if kind == "compacted":
            self.records += self.messages.summary(as_text(item.message), self._turn(), state.time)
        elif kind == "turn_context":
            state.turn_cwd = as_text(item.cwd)
        return kind == "compacted" or kind in _BOOKKEEPING

    def _is_parents(self, row: _Row) -> bool:
        return self.state.copying or (isinstance(row.ordinal, int) and row.ordinal < self.state.first_ordinal)

    def _add_usage(self, row: _Row, item: Item) -> None:
        meter, time = self.state.meter, as_time(row.timestamp) or self.state.time
        read = meter.count if item.type == "token_count" else meter.record
        found = read(item, self._turn(), time)
        if not self._is_parents(row):
            self.usage += found

    def _header(self, header: Item, row: _Row) -> None:
        state, thread = self.state, as_text(header.id)
        if state.id:
            # The parent's header opens its copied turns. Their keys must come out as they do there.
            if thread != state.id:
                state.turn, state.count = thread, 0
                state.speech.said = ""
                state.inherits = state.kind == "subagent" and not state.first_ordinal
            else:
                state.new_branch = as_text(as_dict(header.git).get("branch"))
            return
        source = as_dict(header.source)
        spawn = as_dict(as_dict(source.get("subagent")).get("thread_spawn"))
        spawner = as_text(header.parent_thread_id or spawn.get("parent_thread_id"))
        state.id = state.turn = thread or self._id()
        state.parent = spawner or as_text(header.forked_from_id)
        state.kind = session_kind(
            is_subagent=bool(spawner) or "subagent" in source, is_fork=bool(state.parent)
        )
        state.observer = codex_speakers.is_observer(header)
        state.scripted = header.source == "exec"
        state.speech.is_driven_by_agent = codex_speakers.is_driven_by_agent(header)
        state.time = state.created = as_time(header.timestamp) or as_time(row.timestamp)
        git = as_dict(header.git)
        state.cwd, state.branch = as_text(header.cwd), as_text(git.get("branch"))
        state.commit, self.remote = as_text(git.get("commit_hash")), as_text(git.get("repository_url"))
        if isinstance(header.subagent_history_start_ordinal, int):
            state.first_ordinal = header.subagent_history_start_ordinal

    def _start_turn(self, turn: str) -> None:
        state = self.state
        if UUID.fullmatch(turn):
            state.turn, state.count = turn, 0
            state.speech.said = ""
            ordered = turn[14] == state.id[14:15] == "7"
            state.copying = state.inherits and ordered and turn[:_TIME_DIGITS] < state.id[:_TIME_DIGITS]

    def _bare(self, row: _Row) -> bool:
        state = self.state
        if row.type is None:
            if row.id and not state.id:
                self._header(row, row)
                return True
            return row.record_type is not None
        state.time = as_time(row.timestamp) or state.time
        self._add_item_message(row)
        return self._response(row)

    def _without_events(self, row: _Row, item: Item) -> None:
        state = self.state
        if state.speech.channel == "items":
            self._add_item_message(item)
        elif item.role == "user":
            state.prompt_line = self.hold(row)
        elif state.prompt_line and (item.role == "assistant" or item.call_id):
            prompt = self.held(state.prompt_line) or _Row()
            if prompt.payload and codex_items.typed(content_text(prompt.payload.content)):
                state.speech.channel = "items"
                self._add_item_message(prompt.payload)
                self._add_item_message(item)
            state.prompt_line = 0

    def _add_item_message(self, item: Item) -> None:
        state = self.state
        if item.type == "message" and item.role in ("user", "assistant"):
            text = content_text(item.content)
            if item.role == "user":
                state.cwd = state.cwd or codex_items.stated_cwd(text)
            self.records += self.messages.from_item(item.role, text, self._turn(), state.time)

    def _untold(self, item: Item) -> None:
        """What only a response item records: an agent's brief, and a `!` command in an older file."""
        state = self.state
        if item.type == "agent_message" and state.kind == "subagent":
            self.records += self.messages.brief(content_text(item.content), self._turn(), state.time)
        elif item.role == "user" and (text := content_text(item.content)).startswith("<user_shell_command>"):
            if not state.has_shell_event:
                state.speech.commands += 1
                key = f"{self._turn()}/shell/{state.speech.commands}"
                self.records += codex_items.user_shell(text, key, state.time)
            state.has_shell_event = False

    def _event(self, event: Item) -> bool:
        item = event.item if event.type == "item_completed" and isinstance(event.item, Item) else event
        state, messages, kind = self.state, self.messages, as_text(item.type)
        if kind in ("user_message", "UserMessage"):
            # Early versions sent their instructions as events too, marked with a `kind`.
            if item.kind in (None, "plain"):
                text = as_text(item.message) or content_text(item.content)
                self.records += messages.from_event("user", text, self._turn(), state.time)
                state.review_line = 0
        elif kind in ("agent_message", "AgentMessage"):
            text = as_text(item.message) or content_text(item.content)
            self.records += messages.from_event("assistant", text, self._turn(), state.time)
        elif kind == "Plan":
            self.records += messages.plan(as_text(item.text), self._turn(), state.time)
        elif kind == "thread_goal_updated":
            # A change that names a turn was made by the agent, or counts what that turn used.
            objective, by_user = as_text(as_dict(item.goal).get("objective")), not item.goal_turn
            self.records += messages.goal(objective, by_user, self._turn(), state.time)
        elif kind in ("entered_review_mode", "EnteredReviewMode"):
            state.review_line = self.hold(_Row(payload=event))
        elif kind in ("exited_review_mode", "ExitedReviewMode") and state.review_line:
            self._add_review_request()
        elif kind in codex_items.ACTIONS:
            self._action(item)
        elif kind == "thread_name_updated":
            self.title = as_text(item.thread_name)
        return True

    def _held_item(self, line: int) -> Item:
        row = self.held(line) or _Row()
        item = row.payload or row
        return item.item if isinstance(item.item, Item) else item

    def _add_review_request(self) -> None:
        state = self.state
        instructions = as_text(as_dict(self._held_item(state.review_line).target).get("instructions"))
        self.records += self.messages.command("/review", instructions, self._turn(), state.time)
        state.review_line = 0

    def _add_answers(self, line: int, result: Result) -> None:
        request = codex_items.request(self._held_item(line))
        call = make_call(result.call, None, *request, cwd="") if request else None
        self.records += codex_speakers.answers(call, result)

    def _response(self, item: Item) -> bool:
        state, kind = self.state, as_text(item.type)
        call = as_text(item.call_id or item.id)
        if kind in _OUTPUTS:
            text, failed = codex_items.output(item.output)
            failed |= state.failures.pop(call, None) is not None
            key = state.calls.pop(call, "") or self._call_key(call)
            if call == state.script:
                state.script = ""
            result = Result(key=f"{key}/result", time=state.time, call=key, text=text, failed=failed)
            self.records.append(result)
            if line := state.question_lines.pop(call, 0):
                self._add_answers(line, result)
        elif request := codex_items.request(item):
            tool, arguments = request
            state.count += 1
            key = self._call_key(call)
            if kind not in ("web_search_call", "tool_search_call"):
                remember(state.calls, call, key)
            if tool == "exec":
                state.script = call
            elif tool == codex_speakers.QUESTION_TOOL:
                state.question_lines[call] = self.hold(_Row(payload=item))
            elif tool == "create_goal":
                self.messages.goal(as_text(arguments.get("objective")), False, self._turn(), state.time)
            made = make_call(key, state.time, tool, arguments, state.turn_cwd or state.cwd)
            self.records += [made, *codex_speakers.explanation(made)]
        else:
            return kind in _OTHER_ITEMS
        return True

    def _call_key(self, call: str) -> str:
        """Some providers number their calls afresh in each reply, and web searches have no ID at all."""
        state = self.state
        return f"{self._turn()}/{call}/{'' if is_random(call) else state.count}"

    def _action(self, item: Item) -> None:
        """A finished command, patch or MCP call. It counts only if the model did not call it directly."""
        state, call = self.state, as_text(item.call_id or item.id)
        if call in state.calls:
            if codex_items.has_failed(item):
                remember(state.failures, call, "")
        elif state.script or call.startswith("exec-") or item.source == "user_shell":
            key = f"{'' if is_random(call) else self._id()}/{call}"
            state.has_shell_event |= item.source == "user_shell"
            self.records += codex_items.action(item, key, state.time, state.turn_cwd or state.cwd)
