"""What both of Kimi's clients have in common: their tools, and the messages of the model's context."""

import re
from abc import ABC
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct

from agentvault.adapters import spoken
from agentvault.adapters.formats.jsonl import Transcript
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.injected import Blocks, between
from agentvault.adapters.keys import remember
from agentvault.adapters.our_tools import with_our_server
from agentvault.adapters.records import Message, Result, Role
from agentvault.adapters.tools import make_call_as

_INJECTED = Blocks("system-reminder", "system", "git-context")
_SUMMARY = "Previous context has been compacted. Here is the compaction output:"
_REFUSAL = re.compile(
    r"(?:The tool call is rejected by the user\. User feedback: "
    r'|Tool "[^"\n]{1,200}" was not run because the user rejected the approval request\. Reason: '
    r"|User rejected the plan\. Feedback:\n)"
)
_ADVICE = " Try a different approach — don't retry"
_APPROVED_PLAN = "\n## Approved Plan:\n"
_QUESTION_TOOL = "AskUserQuestion"


class TurnsState(Struct, omit_defaults=True):
    time: float | None = None
    cwd: str = ""
    calls: dict[str, str] = {}  # The keys of unanswered calls, by their IDs,
    tools: dict[str, str] = {}  # and the names of their tools.


State = TypeVar("State", bound=TurnsState)


def typed_text(content: object) -> str:
    return _INJECTED.strip(content_text(content)).strip()


def result_text(output: str, remark: str, failed: bool) -> str:
    """The older client keeps its own remark, such as the exit code, apart from a tool's output."""
    return f"{output.rstrip()}\n{remark}".strip() if failed else output or remark


class Turns(Transcript[State], ABC):
    def add(self, key: str, role: Role, text: str) -> None:
        if text := text.strip():
            self.records.append(Message(key=key, time=self.state.time, role=role, text=text))

    def add_call(self, key: str, name: str, tool: str, given: object) -> None:
        """`name` is the ID by which its result refers to it."""
        state = self.state
        arguments = as_dict(embedded_json(given) if isinstance(given, str) else given)
        like = tool
        if tool == "StrReplaceFile":
            edit = arguments.get("edit")
            edits = as_dicts(edit if isinstance(edit, list) else [edit])
            changes = [{"old_string": each.get("old"), "new_string": each.get("new")} for each in edits]
            like, arguments = "edit", {"path": arguments.get("path"), "edits": changes}
        else:  # The older client does not record a tool's server.
            like = tool = with_our_server(tool, arguments)
        remember(state.calls, name, key)
        remember(state.tools, name, tool)
        self.records.append(make_call_as(like, key, state.time, tool, arguments, state.cwd))

    def add_result(self, key: str, name: str, text: str, failed: bool) -> None:
        """`key` serves only if the call is unknown."""
        state = self.state
        call, tool = state.calls.pop(name, key), state.tools.pop(name, "")
        result = Result(key=f"{call}/result", time=state.time, call=call, text=text, failed=failed)
        self.records += [result, *_spoken_in(tool, result)]

    def add_context_message(self, key: str, message: dict[str, Any]) -> bool:
        """The older client spells the fields with underscores."""
        role, text = message.get("role"), content_text(message.get("content"))
        if role == "tool":
            name = as_text(message.get("toolCallId") or message.get("tool_call_id"))
            remark = between(text, "system") if text.startswith("<system>") else ""
            output = text.partition("</system>")[2].removeprefix("\n") if remark else text
            failed = bool(message.get("isError")) or remark.startswith("ERROR: ")
            self.add_result(key, name, result_text(output, remark.removeprefix("ERROR: "), failed), failed)
        elif role not in ("user", "assistant"):
            return False
        elif text.startswith(f"<system>{_SUMMARY}"):
            self.add(key, "summary", typed_text(text))
        elif role == "user":
            self.add(key, "user", typed_text(text))
        else:
            self.add(key, "assistant", text)
            for index, request in enumerate(as_dicts(message.get("toolCalls") or message.get("tool_calls"))):
                function = as_dict(request.get("function")) or request
                name, tool = as_text(request.get("id")), as_text(function.get("name"))
                self.add_call(f"{key}/{index}", name, tool, function.get("arguments"))
        return True


def _spoken_in(tool: str, result: Result) -> Iterator[Message]:
    if tool == _QUESTION_TOOL and not result.failed:
        answers = as_dict(as_dict(embedded_json(typed_text(result.text))).get("answers"))
        for number, (question, given) in enumerate(answers.items()):
            if text := as_text(given).strip():
                yield spoken.answer(result, question, text, number)
    elif tool == "ExitPlanMode" and (plan := result.text.partition(_APPROVED_PLAN)[2].strip()):
        yield spoken.plan(result, plan)
    elif (result.failed or tool == "ExitPlanMode") and (refusal := _REFUSAL.match(result.text)):
        reason = result.text[refusal.end() :].partition(_ADVICE)[0].strip()
        if reason:
            yield spoken.refusal(result, "The plan" if tool == "ExitPlanMode" else tool, reason)
