"""Copilot CLI's calls and results, and the person's words inside them."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agentvault.adapters import spoken
from agentvault.adapters.formats.values import as_dict, as_text, embedded_json
from agentvault.adapters.records import Call, Message, Result
from agentvault.adapters.tools import make_call

_KINDS = {"view": "read", "create": "edit", "insert": "edit", "str_replace_editor": "edit"}
_EXIT_LINE = re.compile(
    r"\n?^<(?:(?:detached command with )?shellId: .{1,200} completed|(?:command with id: .{1,200} )?exited)"
    r" with exit code (-?\d{1,10})>[ \t]*\Z",
    re.MULTILINE,
)
_HOOK_GUIDANCE = re.compile(r'^Tool "[^"\n]+" \w+\. Additional guidance from \w+ hooks:$', re.MULTILINE)
_ANSWERS = ("User responded:", "User selected:")
_REFUSAL = "The user rejected this tool call. User feedback:"


def call_of(key: str, time: float | None, data: dict[str, Any], cwd: str) -> Call:
    tool, given = as_text(data.get("toolName")), data.get("arguments")
    if isinstance(given, str):
        given = as_dict(embedded_json(given)) or {"input": given}
    arguments = as_dict(given)
    kind = _KINDS.get(tool, tool)
    if tool == "str_replace_editor" and arguments.get("command") == "view":
        kind = "read"
    return replace(make_call(key, time, kind, arguments, cwd), tool=tool)


def result_of(call: str, time: float | None, data: dict[str, Any]) -> Result:
    """A command counts as a success whenever it could be started, so its exit code decides."""
    error = data.get("error")
    texts = as_dict(data.get("result")).get("content"), as_dict(error).get("message", error)
    text = "\n".join(dict.fromkeys(filter(None, map(as_text, texts))))
    if "Additional guidance" in text and (guidance := _HOOK_GUIDANCE.search(text)):
        text = text[: guidance.start()].rstrip("\n")
    failed = data.get("success") is False or bool(as_dict(data.get("shellExecution")).get("exitCode"))
    if ending := _EXIT_LINE.search(text, max(len(text) - 400, 0)):
        failed = failed or int(ending[1]) != 0
        text = text[: ending.start()]
    return Result(key=f"{call}/result", time=time, call=call, text=text, failed=failed)


def may_be_spoken(result: Result) -> bool:
    return result.text.startswith((*_ANSWERS, _REFUSAL))


def spoken_in(call: Call, result: Result) -> Iterator[Message]:
    if result.failed and result.text.startswith(_REFUSAL):
        if reason := result.text.removeprefix(_REFUSAL).strip():
            yield spoken.refusal(result, spoken.describe(call), reason)
    elif call.tool == "ask_user" and (text := result.text.partition(":")[2].strip()):
        arguments = as_dict(embedded_json(call.arguments))
        yield spoken.answer(result, as_text(arguments.get("question") or arguments.get("message")), text)


def plan_in(call: Call) -> Iterator[Message]:
    if call.tool != "exit_plan_mode":
        return
    if text := as_text(as_dict(embedded_json(call.arguments)).get("summary")).strip():
        yield spoken.plan(call, text)
