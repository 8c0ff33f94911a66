"""Copilot Chat's calls and results, from the part that shows a call and from the round that made it."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json
from agentvault.adapters.records import Call, Edit, Result
from agentvault.adapters.sources.vscode.folders import path_of
from agentvault.adapters.tools import absolute, make_call

# The model's names for the tools that the panel knows under others.
_NAMES = {
    "copilot_runInTerminal": "run_in_terminal",
    "copilot_readFile": "read_file",
    "copilot_createFile": "create_file",
    "copilot_replaceString": "replace_string_in_file",
    "copilot_multiReplaceString": "multi_replace_string_in_file",
    "copilot_insertEdit": "insert_edit_into_file",
    "copilot_applyPatch": "apply_patch",
    "copilot_editNotebook": "edit_notebook_file",
}
_KINDS = {
    "run_in_terminal": "shell",
    "read_file": "read",
    "create_file": "edit",
    "replace_string_in_file": "edit",
    "multi_replace_string_in_file": "edit",
    "insert_edit_into_file": "edit",
    "edit_notebook_file": "edit",
    "apply_patch": "patch",
}
_FIELDS = {"code": "code_edit", "newCode": "new_source"}
_DENIED, _SKIPPED = 0, 5
_FAILURES = ("ERROR while calling tool", "ERROR: ", "String replacement failed", "Applying patch failed")
_EXIT_FAILURE = re.compile(r"^Command exited with code [1-9]", re.MULTILINE)

Fields = dict[str, Any]


def markdown(value: object) -> str:
    return as_text(as_dict(value).get("value", value))


def plain_id(call_id: object) -> str:
    return as_text(call_id).partition("__vscode-")[0]


def is_nested(part: Fields) -> bool:
    """A subagent's calls are shown in its parent's response. Its own words are not kept."""
    return bool(part.get("subAgentInvocationId") or part.get("fromSubAgent"))


def _name_of(part: Fields) -> str:
    name = as_text(part.get("toolId"))
    return _NAMES.get(name, name)


def is_editor(part: Fields) -> bool:
    return _KINDS.get(_name_of(part)) in ("edit", "patch")


def may_show(part: Fields, exact: Fields) -> bool:
    return _KINDS.get(_name_of(part)) == _KINDS.get(as_text(exact.get("name")))


def _command_in(part: Fields) -> str:
    """What really ran: the person may have changed it before allowing it."""
    terminal = as_dict(part.get("toolSpecificData"))
    line = as_dict(terminal.get("commandLine"))
    return as_text(
        line.get("userEdited") or line.get("toolEdited") or line.get("original") or terminal.get("command")
    )


def call_of(
    key: str, time: float | None, part: Fields, exact: Fields | None, shown: list[Edit], cwd: str
) -> Call:
    if exact:
        call = _exact_call(key, time, exact, cwd)
    else:
        files = [edit.path for edit in shown]
        if _name_of(part) == "read_file":
            uris = as_dict(as_dict(part.get("invocationMessage")).get("uris"))
            files += filter(None, map(path_of, uris.values()))
        call = Call(key=key, time=time, tool=_name_of(part), files=tuple(files), edits=tuple(shown))
    return replace(call, command=_command_in(part) or call.command, nested=is_nested(part))


def _exact_call(key: str, time: float | None, exact: Fields, cwd: str) -> Call:
    tool, given = as_text(exact.get("name")), exact.get("arguments")
    arguments = as_dict(embedded_json(given) if isinstance(given, str) else given)
    kind = _KINDS.get(tool, tool)
    if kind == "edit":
        arguments = {_FIELDS.get(name, name): value for name, value in arguments.items()}
    replacements = as_dicts(arguments.pop("replacements", None)) if kind == "edit" else []
    call = make_call(key, time, kind, arguments, cwd)
    edits = [*call.edits]
    for each in replacements:
        edits += make_call(key, time, kind, each, cwd).edits
    # The model writes a Windows path with a small drive letter, as VS Code shows it.
    edits = [replace(edit, path=_with_capital_drive(edit.path)) for edit in edits]
    files = dict.fromkeys([*map(_with_capital_drive, call.files), *(edit.path for edit in edits)])
    return replace(call, tool=tool, files=tuple(files), edits=tuple(edits))


def _with_capital_drive(path: str) -> str:
    return absolute(path[0].upper() + path[1:], "") if path[1:2] == ":" else path


def result_of(call: str, time: float | None, part: Fields, output: object) -> Iterator[Result]:
    specific, details = as_dict(part.get("toolSpecificData")), as_dict(part.get("resultDetails"))
    sent = "\n".join(_text_of(block.get("value")) for block in as_dicts(as_dict(output).get("content")))
    terminal = as_text(as_dict(specific.get("terminalCommandOutput")).get("text")).replace("\r\n", "\n")
    status = as_dict(specific.get("terminalCommandState")).get("exitCode")
    confirmed = part.get("isConfirmed")
    failed = (
        bool(status or details.get("isError"))
        or confirmed is False
        or as_dict(confirmed).get("type") in (_DENIED, _SKIPPED)
        or sent.startswith(_FAILURES)
        or bool(_command_in(part) and _EXIT_FAILURE.search(sent[-300:]))
    )
    text = (terminal or sent or as_text(specific.get("result"))).strip("\n")
    # An empty result keeps its place until the rounds fill it. A command without one may still be running.
    if text or failed or output is not None or status is not None or not _command_in(part):
        yield Result(key=f"{call}:result", time=time, call=call, text=text, failed=failed)


def _text_of(value: object) -> str:
    """Built-in tools return a tree of prompt elements, whose leaves are the text."""
    pieces = [as_text(value)]
    nodes = [as_dict(as_dict(value).get("node"))]
    while nodes:
        node = nodes.pop()
        if text := as_text(node.get("text")):
            if node.get("lineBreakBefore") and pieces[-1] and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            pieces.append(text)
        nodes += reversed(as_dicts(node.get("children")))
    return "".join(pieces)
