"""Reads one transcript. Its steps are not always written in order.

Calls have no IDs: the results of a reply's calls are the steps with the next numbers.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct

from agentvault.adapters.folder_guess import guess_after, repository_of
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dicts, as_text, as_time
from agentvault.adapters.injected import Blocks
from agentvault.adapters.keys import remember
from agentvault.adapters.records import Call, Message, Result, Role, SessionInfo
from agentvault.adapters.sources.antigravity import answers, subagents, tools, workspace
from agentvault.adapters.sources.antigravity.layout import FULL, SHORT, conversation_folder
from agentvault.adapters.tools import absolute
from agentvault.adapters.usage import make_usage

_BOOKKEEPING = {"CONVERSATION_HISTORY", "EPHEMERAL_MESSAGE", "KNOWLEDGE_ARTIFACTS", "KNOWLEDGE_GENERATION"}
_EARLY_STEPS = 10  # No context is full by then.
_INJECTED = Blocks("ADDITIONAL_METADATA", "USER_SETTINGS_CHANGE")
_ACTIVE_DOCUMENT = re.compile(r"^Active Document: (.{1,1000}) \(LANGUAGE_", re.MULTILINE)
_OBJECTIVE = re.compile(r"^# USER Objective:\n(.{1,120})$", re.MULTILINE)
_MESSAGE = re.compile(r"^\[Message\] timestamp=\S+ sender=(\S+) priority=\S+ content=", re.MULTILINE)
_TASK_FINISHED = re.compile(r'Task id "[^"]*/task-(\d+)" finished with result:')


class _Step(Struct, gc=False):
    step_index: Any = None
    source: Any = None
    type: Any = None
    status: Any = None
    created_at: Any = None
    content: Any = None
    error: Any = None
    tool_calls: Any = None
    model: Any = None
    input_tokens: Any = None
    output_tokens: Any = None
    cache_read_tokens: Any = None


class _State(Struct, omit_defaults=True):
    created: float | None = None
    time: float | None = None
    prompted: float | None = None  # A rewind uses numbers again, so the prompt's time is part of each key.
    cwd: str = ""
    guess: str = ""  # It serves as long as nothing names the folder.
    parent: str = ""
    calls: dict[str, str] = {}  # The keys of recent calls, by the number of the step that answers each.
    questions: dict[str, str] = {}  # The lines of the calls that ask the person, likewise.


def _number_of(step: _Step) -> int | None:
    index = str(step.step_index)
    return int(index) if index.isdecimal() and len(index) < 10 else None


class Steps(Transcript[_State]):
    state_type = _State
    decoder = msgspec.json.Decoder(_Step)
    _title = ""

    @property
    def _id(self) -> str:
        if self.path.name not in (SHORT, FULL):  # A copy that was given a name of its own.
            return self.path.stem
        return (conversation_folder(self.path) or self.path.parent).name

    def session(self) -> SessionInfo:
        state = self.state
        return SessionInfo(
            id=self._id,
            kind="subagent" if state.parent else "main",
            parent=state.parent,
            created=state.created,
            title=self._title,
            cwd=state.cwd or state.guess,
        )

    def _key(self, number: int) -> str:
        return f"{self._id}/{self.state.prompted}/{number}"

    def take(self, step: _Step) -> bool:
        state, kind, content = self.state, as_text(step.type), as_text(step.content)
        number = _number_of(step)
        if not kind or number is None:
            return False
        index = str(number)
        state.time = as_time(step.created_at) or state.time
        if state.created is None:
            self._begin()

        if kind == "USER_INPUT":
            self._prompt(number, step, content)
        elif kind == "PLANNER_RESPONSE":
            self._reply(number, step, content)
        elif kind == "CHECKPOINT":
            self._checkpoint(number, content)
        elif kind == "SYSTEM_MESSAGE":
            self._system_message(number, content)
        elif kind == "ERROR_MESSAGE" and index not in state.calls:
            self._say(number, "client", content or as_text(step.error))
        elif kind == "ERROR_MESSAGE" or (step.source == "MODEL" and kind not in _BOOKKEEPING):
            call = state.calls.get(index, self._key(number))
            failed = kind == "ERROR_MESSAGE" or step.status in ("ERROR", "CANCELED")
            text = content or as_text(step.error)
            result = tools.result_of(f"{call}/result", call, state.time, text, failed)
            self.records.append(result)
            if line := state.questions.pop(index, ""):
                self._answers(number, self.held(int(line)) or _Step(), result)
            self._work_in(*subagents.spawns_in(content).values())
        else:
            # The IDE also logs what the person views and runs.
            return kind in _BOOKKEEPING or step.source in ("USER_EXPLICIT", "USER_IMPLICIT")
        return True

    def _begin(self) -> None:
        state, folder = self.state, conversation_folder(self.path)
        state.created = state.time
        if folder and state.time and (spawn := subagents.spawn_of(folder, state.time)):
            state.parent = spawn.parent
            self._work_in(spawn.workspace)

    def _work_in(self, *folders: str) -> None:
        if not self.state.cwd:
            self.state.cwd = next((each for each in folders if each and not workspace.is_own(each)), "")

    def _say(self, number: int, role: Role, text: str) -> None:
        if text := text.strip():
            self.records.append(Message(key=self._key(number), time=self.state.time, role=role, text=text))

    def _prompt(self, number: int, step: _Step, content: str) -> None:
        state = self.state
        state.prompted = state.time
        preamble, opening, rest = content.partition("<USER_REQUEST>")
        request, closing, metadata = rest.rpartition("</USER_REQUEST>")
        text = _INJECTED.strip(request if closing else rest if opening else content).strip()
        role: Role = "user" if step.source == "USER_EXPLICIT" else "client"
        self.records += answers.comments_in(preamble if opening else "", self._key(number), state.time)
        self._say(number, "other_agent" if state.parent else role, text)
        if not state.cwd and (folder := conversation_folder(self.path)):
            self._work_in(workspace.recorded_by_cli(folder, text, state.time))
        if not state.cwd:
            self._work_in(repository_of(_ACTIVE_DOCUMENT.findall(metadata)))

    def _reply(self, number: int, step: _Step, content: str) -> None:
        state = self.state
        self._say(number, "assistant", content)
        self.usage += make_usage(
            self._key(number),
            state.time,
            step.model,
            input=step.input_tokens,
            output=step.output_tokens,
            cache_read=step.cache_read_tokens,
        )
        for answered, request in enumerate(as_dicts(step.tool_calls), number + 1):
            key, tool = self._key(answered), as_text(request.get("name"))
            remember(state.calls, str(answered), key)
            if tool == "ask_question":
                remember(state.questions, str(answered), str(self.hold(step)))
            arguments = tools.arguments_of(request, is_short=self.path.name != FULL)
            self._work_in(absolute(as_text(arguments.get("Cwd")), ""))
            for record in tools.call_of(key, state.time, tool, arguments, state.cwd):
                self.records.append(record)
                if isinstance(record, Call) and not state.cwd:
                    self._infer_folder(record, arguments)

    def _infer_folder(self, call: Call, arguments: dict[str, Any]) -> None:
        listed = [as_text(arguments.get(name)) for name in ("DirectoryPath", "SearchDirectory")]
        self._work_in(repository_of([*call.files, *listed, as_text(arguments.get("SearchPath"))]))
        if not workspace.is_own(guess := guess_after(self.state.guess, call, listed)):
            self.state.guess = guess

    def _answers(self, number: int, reply: _Step, result: Result) -> None:
        for answered, request in enumerate(as_dicts(reply.tool_calls), (_number_of(reply) or 0) + 1):
            if answered == number:
                arguments = tools.arguments_of(request, is_short=self.path.name != FULL)
                self.records += answers.answers_in(result, as_dicts(arguments.get("questions")))

    def _checkpoint(self, number: int, content: str) -> None:
        """The first comes right after the first reply, to name the conversation. It may invent work."""
        if number > _EARLY_STEPS and not content.startswith("{{ CHECKPOINT 0 }}"):
            start = content.find("\n# ")
            self._say(number, "summary", content[max(start, 0) :].partition("\n# Conversation Logs")[0])
        elif objective := _OBJECTIVE.search(content):
            self._title = objective[1].strip()

    def _system_message(self, number: int, content: str) -> None:
        """It brings word from another agent, or the end of a command that went on in the background."""
        state = self.state
        parts = _MESSAGE.split(content.rpartition("</SYSTEM_MESSAGE>")[0] or content)[1:]
        reports = []
        for sender, text in zip(parts[::2], parts[1::2], strict=True):
            if task := _TASK_FINISHED.match(text):
                if call := state.calls.get(task[1]):
                    output = text[task.end() :]
                    self.records.append(tools.result_of(f"{call}/finished", call, state.time, output, False))
            elif sender != "system" and "/task-" not in sender:
                reports.append(text.strip())
        self._say(number, "other_agent", "\n\n".join(reports))
