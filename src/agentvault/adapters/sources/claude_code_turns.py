"""Turns the rows of a Claude Code conversation into records. `claude_code.py` assigns them to sessions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_text, content_text
from agentvault.adapters.injected import between
from agentvault.adapters.keys import digest, is_random, remember
from agentvault.adapters.records import Call, Message, Record, Result
from agentvault.adapters.sources import claude_code_rows as rows
from agentvault.adapters.sources import claude_code_tools as tools
from agentvault.adapters.sources.claude_code_prompts import by_speaker, role_of_origin, typed
from agentvault.adapters.sources.claude_code_rows import Attachment, Body, Row
from agentvault.adapters.sources.claude_code_usage import reply_usage
from agentvault.adapters.tools import make_call

_SAVES_QUEUED_PROMPTS = (2, 1, 97)  # The first version to write their attachments.
_LONGEST_QUEUE = 64
_PULL_REQUEST_ELSEWHERE = re.compile(r"\s(?:-R|--repo)\b|\b(?:cd|pushd)\s")


class TurnState(Struct, omit_defaults=True):
    id: str = ""
    parent: str = ""
    time: float | None = None
    cwd: str = ""
    calls: dict[str, str] = {}  # The keys of unanswered calls whose IDs may recur.
    call_lines: dict[str, str] = {}  # The line of each unanswered call, by its ID.
    speech_lines: list[str] = []  # Those of the latest questions and plans.
    queue: list[int] = []  # The lines of the prompts that wait for the agent.
    loses_queued: bool = False
    is_scheduled: bool = False  # The next prompt comes from a timer.
    has_pull_request: bool = False  # It has made one.
    has_left: bool = False  # Its pull requests may be another repository's.


State = TypeVar("State", bound=TurnState)


class Turns(Transcript[State]):
    def __init__(self, path: Path, state: State) -> None:
        super().__init__(path, state)
        self._recent: dict[int, Row] = {}  # By line: the rows that a later one may refer to.
        self._version: object = None

    def _keep(self, row: Row) -> None:
        self._recent[self.line] = row
        if len(self._recent) > _LONGEST_QUEUE:
            del self._recent[next(iter(self._recent))]

    def _row_at(self, line: int) -> Row:
        return self._recent.get(line) or self.held(line) or Row()

    def _key(self, row: Row) -> str:
        return as_text(row.uuid) or digest(f"{self.state.id} {self.line} {row.timestamp}")

    def has_unknown_origin(self, row: Row) -> bool:
        marked = row.attachment if isinstance(row.attachment, Attachment) else row
        return marked.origin is not None and role_of_origin(rows.origin_of(marked) or "human") is None

    def assistant(self, row: Row, blocks: list[dict[str, Any]], time: float | None) -> Iterator[Record]:
        if row.is_api_error_message or (isinstance(row.message, Body) and row.message.model == "<synthetic>"):
            return
        state, key = self.state, self._key(row)
        self.usage += reply_usage(row, key, time)
        for index, block in enumerate(blocks):
            kind = block.get("type")
            if kind == "text":
                text = as_text(block.get("text")).strip()
                if text not in ("", "(no content)"):
                    yield Message(key=f"{key}/{index}", time=time, role="assistant", text=text)
            elif kind == "tool_use":
                # Where the ID will do as the key, a result that is written before its call still finds it.
                call_id = as_text(block.get("id"))
                if not is_random(call_id):
                    remember(state.calls, call_id, f"{key}/{index}")
                remember(state.call_lines, call_id, str(self.line))
                self._keep(row)
                call = self._call(row, block, state.calls.get(call_id, call_id), time)
                if call.tool == tools.QUESTION_TOOL or call.tool in tools.PLAN_TOOLS:
                    state.speech_lines = [*state.speech_lines[-_LONGEST_QUEUE:], str(self.line)]
                if "gh pr " in call.command or "glab mr " in call.command:
                    self._notice_pull_request(call, as_text(row.cwd))
                yield from tools.with_plan(call)

    def _call(self, row: Row, block: dict[str, Any], key: str, time: float | None) -> Call:
        cwd = as_text(row.cwd) or self.state.cwd
        return make_call(key, time, as_text(block.get("name")), as_dict(block.get("input")), cwd)

    def _notice_pull_request(self, call: Call, cwd: str) -> None:
        if " create" in call.command:
            self.state.has_pull_request = True
        if cwd != self.state.cwd or _PULL_REQUEST_ELSEWHERE.search(call.command.partition("\n")[0]):
            self.state.has_left = True

    def _earlier_call(self, call_id: str, line: str | None) -> Call | None:
        row = self._row_at(int(line)) if line else Row()
        for block in rows.blocks_of(row):
            if block.get("type") == "tool_use" and as_text(block.get("id")) == call_id:
                return self._call(row, block, call_id, None)
        return None

    def user(self, row: Row, blocks: list[dict[str, Any]]) -> Iterator[Record]:
        state, key = self.state, self._key(row)
        if row.version != self._version:
            self._version = row.version
            state.loses_queued = () < rows.version_of(row) < _SAVES_QUEUED_PROMPTS
        texts, last = [], None
        for index, block in enumerate(blocks):
            if block.get("type") == "text":
                texts.append(as_text(block.get("text")))
            elif block.get("type") == "tool_result":
                call_id = as_text(block.get("tool_use_id"))
                line = state.call_lines.pop(call_id, None)
                result = self._result(f"{key}/{index}", call_id, block)
                last = result, call_id, line
                if tools.may_hold_speech(result) or (line and line in state.speech_lines):
                    yield from self._with_speech(row, result, self._earlier_call(call_id, line))
                else:
                    yield result
        if not texts:
            return
        for record in self._user_text(row, key, texts):
            if last and isinstance(record, Message) and record.role == "user" and not record.kind:
                result, call_id, line = last
                yield tools.as_feedback(record, result, self._earlier_call(call_id, line))
            else:
                yield record
        state.is_scheduled = False

    def _result(self, key: str, call_id: str, block: dict[str, Any]) -> Result:
        state = self.state
        text = rows.output(content_text(block.get("content")), self.path, state.parent)
        call = state.calls.pop(call_id, call_id)
        return Result(key=key, time=state.time, call=call, text=text, failed=bool(block.get("is_error")))

    def _with_speech(self, row: Row, result: Result, call: Call | None) -> Iterator[Record]:
        yield from tools.with_speech(result, call, rows.details_of(row), tools.has_plan(call))
        if tools.has_reason_under_own_key(result) and (reason := tools.reason_for_refusal(result)):
            message = Message(key=f"{result.key}/reason", time=result.time, role="user", text=reason)
            yield tools.as_reason(message, call)

    def _user_text(self, row: Row, key: str, texts: list[str]) -> Iterator[Record]:
        state, first = self.state, texts[0]
        if row.is_compact_summary or first.startswith(rows.SUMMARY_START):
            if text := rows.summary("\n".join(texts)):
                yield Message(key=key, time=state.time, role="summary", text=text)
        elif first.startswith("<bash-input>"):
            remember(state.calls, "!", key)
            command = between(first, "bash-input")
            yield Call(key=key, time=state.time, tool="bash-input", command=command, by_user=True)
        elif first.startswith(("<bash-stdout>", "<bash-stderr>")):
            output = "\n".join(filter(None, (between(first, "bash-stdout"), between(first, "bash-stderr"))))
            yield Result(key=key, time=state.time, call=state.calls.pop("!", key), text=output)
        else:
            yield from self._prompt(row, key, texts, has_plan=bool(row.plan_content))

    def _prompt(
        self, marks: Row | Attachment, key: str, texts: list[str], *, has_plan: bool = False
    ) -> Iterator[Message]:
        origin = rows.origin_of(marks)
        role = role_of_origin(origin or "human") or "client"
        is_boilerplate = marks.is_meta and role != "other_agent" and origin != "channel"
        if is_boilerplate or origin == "task-notification" or not (text := typed(texts)):
            return
        if role == "user" and (marks.prompt_source == "system" or (self.state.is_scheduled and not origin)):
            role = "client"
        message = Message(key=key, time=self.state.time, role=role, text=text)
        if role == "user" or has_plan:
            yield from by_speaker(message, has_plan=has_plan)
        else:
            yield message

    def system(self, row: Row) -> Iterator[Record]:
        """Newer versions record the commands that the client handles itself as `system` rows."""
        if row.subtype == "scheduled_task_fire":
            self.state.is_scheduled = True
        elif row.subtype == "local_command" and as_text(row.content).startswith("<command-"):
            text = typed([row.content])
            if " " in text:
                yield Message(key=self._key(row), time=self.state.time, role="user", text=text)

    def queued_prompt(self, row: Row) -> Iterator[Record]:
        """What a person types while the agent is working is stored only as an attachment."""
        queued = row.attachment
        if not isinstance(queued, Attachment) or queued.type != "queued_command":
            return
        if queued.command_mode in (None, "prompt"):
            yield from self._prompt(queued, self._key(row), [content_text(queued.prompt)])

    def queue_operation(self, row: Row) -> Iterator[Record]:
        """Older versions saved no attachment. Only the queue shows that the agent took such a prompt."""
        state = self.state
        if row.operation == "enqueue":
            state.queue = [*state.queue[-_LONGEST_QUEUE:], self.line]
            self._keep(row)
        elif row.operation == "popAll":  # The person took them back to edit them.
            state.queue = []
        elif state.queue:
            line = state.queue.pop(0)
            if row.operation == "remove" and state.loses_queued and state.id:
                queued = row if row.content else self._row_at(line)
                text = content_text(queued.content)
                if not text.startswith("/"):
                    yield from self._prompt(queued, f"queued {queued.timestamp} {digest(text)}", [text])
