"""Antigravity's calls and results."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from agentvault.adapters import spoken
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, embedded_json
from agentvault.adapters.records import Call, Edit, Record, Result
from agentvault.adapters.sources.antigravity.workspace import is_own
from agentvault.adapters.tools import absolute

_LABELS = ("toolAction", "toolSummary")
_EDITORS = ("write_to_file", "replace_file_content", "multi_replace_file_content")
_READERS = ("view_file", "view_file_outline")
_TIMES = re.compile(r"\A(?:(?:Created|Completed) At: .*\n?)+")
_OUTCOME = re.compile(
    r"\s*+(?:The command completed successfully\.|(?:The command failed with exit code:|"
    r"(?:The c|C)ommand exited with code) (-?\d{1,10})\.?)(?:\s*+(?:Output|Command output):\n?\t*)?"
)


def arguments_of(request: dict[str, Any], is_short: bool) -> dict[str, Any]:
    """The short transcript holds each value as JSON text, which may be cut."""
    given = as_dict(request.get("args"))
    is_encoded = is_short or as_text(given.get("toolSummary")).startswith('"')
    arguments = {name: value for name, value in given.items() if name not in _LABELS}
    return {name: _decoded(value) for name, value in arguments.items()} if is_encoded else arguments


def _decoded(value: object) -> object:
    if not isinstance(value, str):
        return value
    for text in (value, f'{value}"'):
        if (decoded := embedded_json(text)) is not None:
            return decoded
    return value


def call_of(key: str, time: float | None, tool: str, arguments: dict[str, Any], cwd: str) -> Iterator[Record]:
    rest = dict(arguments)
    command, path, edits = "", "", []
    if tool == "run_command":
        command = as_text(rest.pop("CommandLine", ""))
    elif tool in _READERS:
        path = absolute(as_text(rest.pop("AbsolutePath", "")), cwd)
    elif tool in _EDITORS and (path := absolute(as_text(rest.pop("TargetFile", "")), cwd)):
        for change in as_dicts(rest.pop("ReplacementChunks", None)) or [rest]:
            new = change.pop("ReplacementContent", "") or change.pop("CodeContent", "")
            edits.append(Edit(path, as_text(change.pop("TargetContent", "")), as_text(new)))
    elif tool == "call_mcp_tool":
        tool = f"mcp__{as_text(rest.pop('ServerName', ''))}__{as_text(rest.pop('ToolName', ''))}"
        rest = as_dict(rest.get("Arguments")) or rest

    # A plan or a report, not the project's.
    is_artifact = is_own(path) and "brain" in re.split(r"[\\/]", path)
    call = Call(
        key=key,
        time=time,
        tool=tool,
        command=command,
        files=(path,) if path and not is_artifact else (),
        edits=() if is_artifact else tuple(edits),
        arguments=msgspec.json.encode(rest).decode() if rest else "",
    )
    yield call
    if is_artifact and path.endswith(".md") and (text := "\n".join(edit.new for edit in edits).strip()):
        yield spoken.plan(call, text)


def result_of(key: str, call: str, time: float | None, content: str, failed: bool) -> Result:
    text = _TIMES.sub("", content)
    if outcome := _OUTCOME.match(text):
        failed, text = failed or bool(int(outcome[1] or 0)), text[outcome.end() :]
    failed = failed or text.lstrip().startswith("Encountered error in step execution")
    return Result(key=key, time=time, call=call, text=text.strip(), failed=failed)
