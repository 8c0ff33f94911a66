"""The calls and results of Cline's current tools, several of which do a list of things at once."""

import re

from agentvault.adapters.formats.json_document import Json
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.records import Call, Result
from agentvault.adapters.tools import make_call_as, shell_command

_EDITOR = {"old_text": "old_string", "new_text": "new_string"}
_ENVELOPE = re.compile(r'\[?\{\s*"(?:query|error|content|text|type)"')


def session_calls(key: str, time: float | None, tool: str, given: object, cwd: str) -> list[Call]:
    """Each command of a list is a call of its own, because each succeeds or fails alone."""
    if tool == "run_commands":
        commands = [_command(each) for each in _listed(given, "commands")]
        calls = [
            Call(key=f"{key}/{n}", time=time, tool=tool, command=each) for n, each in enumerate(commands)
        ]
        if any(commands):
            return calls
    fields, like = {"input": given} if isinstance(given, str) else as_dict(given), tool
    if tool == "read_files":
        files = _listed(given, "files", "file_paths", "paths")
        fields, like = {"paths": [as_dict(file).get("path") or file for file in files]}, "read"
    elif tool == "editor":
        fields = {_EDITOR.get(name, name): value for name, value in fields.items() if value is not None}
        like = "edit"
    return [make_call_as(like, key, time, tool, fields, cwd)]


def _listed(given: object, *names: str) -> list[object]:
    """The client accepts a list, one item, or either under one of these names."""
    value = next((as_dict(given)[name] for name in names if name in as_dict(given)), given)
    return value if isinstance(value, list) else [value]


def _command(given: object) -> str:
    fields = as_dict(given)
    program, arguments = (
        as_text(given) or as_text(fields.get("command") or fields.get("cmd")),
        fields.get("args"),
    )
    return shell_command([program, *arguments]) if isinstance(arguments, list) and arguments else program


def session_results(calls: list[Call], block: Json, time: float | None) -> list[Result]:
    outcomes = _outcomes(block.get("content"))
    if len(outcomes) != len(calls):
        together = "\n".join(text for text, _ in outcomes if text), any(failed for _, failed in outcomes)
        outcomes = [together] * len(calls)
    is_error = block.get("is_error") is True
    return [
        Result(key=f"{call.key}:result", time=time, call=call.key, text=text, failed=failed or is_error)
        for call, (text, failed) in zip(calls, outcomes, strict=True)
    ]


def _outcomes(content: object) -> list[tuple[str, bool]]:
    """The text of each operation, and whether it failed."""
    value = embedded_json(content) if isinstance(content, str) and _ENVELOPE.match(content) else content
    outcomes = []
    for each in as_dicts(value if isinstance(value, list) else [value]):
        text = content_text(each.get("result") or each.get("content") or each.get("text"))
        error = as_text(each.get("error"))
        failed = bool(error) or each.get("success") is False or each.get("isError") is True
        outcomes.append((text if error in text else f"{text}\n{error}".strip(), failed))
    is_read = any(text or failed for text, failed in outcomes) or not isinstance(content, str)
    return outcomes if is_read else [(as_text(content), False)]
