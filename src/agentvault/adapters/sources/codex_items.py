"""What the items of a Codex rollout hold: typed text, tool requests and their output."""

import re
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, content_text, embedded_json
from agentvault.adapters.injected import Blocks, between
from agentvault.adapters.records import Call, Edit, Record, Result
from agentvault.adapters.tools import absolute, diff_edits, make_call

# The events that report a finished action, each with its current name.
ACTIONS = {
    "CommandExecution": "CommandExecution",
    "exec_command_end": "CommandExecution",
    "FileChange": "FileChange",
    "patch_apply_end": "FileChange",
    "McpToolCall": "McpToolCall",
    "mcp_tool_call_end": "McpToolCall",
}

_INJECTED = Blocks(
    *("environment_context", "user_instructions", "turn_aborted", "subagent_notification", "skill"),
    *("user_shell_command", "user_action", "hook_prompt", "goal_context", "in-app-browser-context"),
)
_INSTRUCTIONS = "# AGENTS.md instructions"
REQUEST_HEADING = re.compile(r"^#+ My request(?: for Codex)?:", re.MULTILINE)
_OLD_CWD = re.compile(r"^Current working directory: (.+)", re.MULTILINE)
_SUMMARY_START = "Another language model started"
_WRAPPED = ("Chunk ID: ", "Command: ", "Exit code: ", "Wall time", "Script ")
_WRAPPER_END = re.compile(r"Wall time.{0,200}+\n(?:.++\n){0,4}?Output:\n?(?:Total output lines: \d+\n\n)?")
_EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:) (-?\d+)")
# How Codex itself words a call that never produced output.
_FAILURE = re.compile(
    r"(?:[\w/]+ ){0,2}failed(?::| for | to | in )|aborted\b|execution error|unsupported call"
    r"|(?:exec command|patch) rejected"
)


class Item(Struct, gc=False):
    """The fields that we read of a header, an event or a response item. Decoding skips the rest."""

    type: Any = None
    id: Any = None
    timestamp: Any = None
    cwd: Any = None
    git: Any = None
    source: Any = None
    thread_source: Any = None
    originator: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    subagent_history_start_ordinal: Any = None
    turn_id: Any = None
    num_turns: Any = None
    thread_name: Any = None
    goal: Any = None
    goal_turn: Any = field(default=None, name="turnId")
    target: Any = None
    item: "Item | str | None" = None
    role: Any = None
    kind: Any = None
    message: Any = None
    content: Any = None
    text: Any = None
    call_id: Any = None
    name: Any = None
    namespace: Any = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    output: Any = None
    status: Any = None
    model: Any = None
    info: Any = None
    usage: Any = None
    thread_token_usage: Any = None
    response_id: Any = None
    success: Any = None
    command: Any = None
    aggregated_output: Any = None
    exit_code: Any = None
    changes: Any = None
    stdout: Any = None
    stderr: Any = None
    server: Any = None
    tool: Any = None
    invocation: Any = None
    result: Any = None
    error: Any = None


def typed(text: str) -> str:
    """A prompt without Codex's additions. Keys are made from this, so refine it in `codex_speakers.py`."""
    text = _INJECTED.strip(text).strip()
    if text.startswith(_INSTRUCTIONS):
        return ""
    # The IDE extension and the app put open files, selections and attachments above the request.
    return REQUEST_HEADING.split(text, maxsplit=1)[-1] if text.startswith("# ") else text


def stated_cwd(text: str) -> str:
    context = between(text, "environment_context")
    old = _OLD_CWD.search(context)
    return old[1].strip() if old else between(context, "cwd")


def summary(text: str) -> str:
    return text.partition("\n")[2] if text.startswith(_SUMMARY_START) else text


def request(item: Item) -> tuple[str, dict[str, Any]] | None:
    """The tool and the input of a response item that is a call."""
    if item.type == "custom_tool_call":
        return as_text(item.name), {"input": as_text(item.input)}
    if item.type in ("local_shell_call", "web_search_call"):
        action = {name: value for name, value in as_dict(item.action).items() if name != "type" and value}
        return item.type.removesuffix("_call"), action
    if item.type not in ("function_call", "tool_search_call"):
        return None
    arguments = embedded_json(item.arguments) if isinstance(item.arguments, str) else item.arguments
    if not isinstance(arguments, dict):
        arguments = {"input": item.arguments} if item.arguments else {}
    if as_text(item.namespace).startswith("mcp__"):
        arguments = {"namespace": item.namespace, **arguments}
    return as_text(item.name) or item.type.removesuffix("_call"), arguments


def output(value: object) -> tuple[str, bool]:
    """A tool's own output, without the lines that Codex puts above it, and whether the tool failed."""
    if isinstance(value, list):
        parts = [output(block.get("text")) for block in as_dicts(value)]
        return "\n".join(text for text, _ in parts if text), any(failed for _, failed in parts)
    if isinstance(value, dict):
        code = as_dict(value.get("metadata", value)).get("exit_code")
        failed = bool(code or value.get("isError")) or value.get("success") is False
        return content_text(value.get("output", value.get("content"))), failed

    text = as_text(value)
    if text.startswith(_WRAPPED) and (end := _WRAPPER_END.search(text)):
        code = _EXIT_CODE.match(text) or _EXIT_CODE.search(end[0])
        failed = bool(code and code[1] != "0") or text.startswith("Script failed")
        rest = text[end.end() :]
        return output(rest)[0] if rest.startswith('[{"type":') and not code else rest, failed
    if text.startswith(('{"output":', '{"chunk_id":', '{"content":[', '[{"type":')):
        inner = embedded_json(text)
        blocks = as_dicts(inner)
        if isinstance(as_dict(inner).get("output"), str) or as_dicts(as_dict(inner).get("content")):
            return output(inner)
        if blocks and all(block.get("type") in ("text", "image", "audio") for block in blocks):
            return content_text(blocks), False
    return text, bool(_FAILURE.match(text))


def has_failed(item: Item) -> bool:
    result = as_dict(item.result)
    reported = (
        item.exit_code or item.error or "Err" in result or as_dict(result.get("Ok", result)).get("isError")
    )
    return bool(reported) or item.status in ("failed", "declined") or item.success is False


def action(item: Item, key: str, time: float | None, cwd: str) -> list[Record]:
    """The call and the result of an action that a script or the user started."""
    tool = ACTIONS[item.type]
    if tool == "CommandExecution":
        call = make_call(key, time, tool, {"command": item.command}, cwd, nested=True)
        if item.source == "user_shell":
            call = replace(call, nested=False, by_user=True)
        if (folder := absolute(as_text(item.cwd), cwd)) not in ("", cwd):
            call = replace(call, cwd=folder)
        text = as_text(item.aggregated_output)
    elif tool == "FileChange":
        edits = [edit for path, change in as_dict(item.changes).items() for edit in _edits(path, change, cwd)]
        files = tuple(dict.fromkeys(edit.path for edit in edits))
        call = replace(make_call(key, time, tool, {}, cwd, nested=True), files=files, edits=tuple(edits))
        text = as_text(item.stdout) + as_text(item.stderr)
    else:
        asked = as_dict(item.invocation) or {
            "server": item.server,
            "tool": item.tool,
            "arguments": item.arguments,
        }
        call = make_call(key, time, tool, asked, cwd, nested=True)
        result = as_dict(item.result)
        text = content_text(as_dict(result.get("Ok", result)).get("content"))
        text = text or as_text(result.get("Err") or as_dict(item.error).get("message"))
    return [call, Result(key=f"{key}/result", time=time, call=key, text=text, failed=has_failed(item))]


def user_shell(text: str, key: str, time: float | None) -> list[Record]:
    """A `!` command and its result, from the message that tells the model of them."""
    facts, _, printed = text.partition("<result>")[2].rpartition("</result>")[0].partition("Output:\n")
    code = _EXIT_CODE.search(facts)
    command = between(text, "command").strip()
    failed = bool(code and code[1] != "0")
    return [
        Call(key=key, time=time, tool="CommandExecution", command=command, by_user=True),
        Result(key=f"{key}/result", time=time, call=key, text=printed.removesuffix("\n"), failed=failed),
    ]


def _edits(path: str, change: object, cwd: str) -> list[Edit]:
    path, fields = absolute(path, cwd), as_dict(change)
    content = as_text(fields.get("content"))
    if fields.get("type") == "add":
        return [Edit(path, new=content)]
    if fields.get("type") == "delete":
        return [Edit(path, old=content)]
    target = absolute(as_text(fields.get("move_path")), cwd) or path
    edits = list(diff_edits(target, as_text(fields.get("unified_diff")))) or [Edit(target)]
    return edits if target == path else [Edit(path), *edits]
