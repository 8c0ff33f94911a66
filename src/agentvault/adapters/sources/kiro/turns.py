"""What Kiro's stores have in common: its tools, and the words that the client puts in a speaker's mouth."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from agentvault.adapters.formats.values import as_dict, as_dicts, as_text
from agentvault.adapters.our_tools import with_our_server
from agentvault.adapters.records import Call, Message, Result, Role
from agentvault.adapters.tools import absolute, make_call

_KINDS = {
    **dict.fromkeys(("execute_bash", "execute_cmd", "execute_pwsh"), "shell"),
    **dict.fromkeys(("fs_read", "read_files"), "read"),
    **dict.fromkeys(("fs_write", "fs_append"), "edit"),
}
_EDIT_FIELDS = {"oldStr": "old_str", "newStr": "new_str", "text": "content"}
_CONTEXT_START, _CONTEXT_END = "--- CONTEXT ENTRY BEGIN ---", "--- CONTEXT ENTRY END ---"
_TYPED_START, _TYPED_END = "--- USER MESSAGE BEGIN ---", "--- USER MESSAGE END ---"
_CANNED = (
    "I deny this tool request. Ask a follow up question",
    "The user interrupted the tool execution.",
    "Tool uses were interrupted, waiting for the next user prompt",
    "Response was interrupted by the user",
    "Response timed out - message took too long to generate",
    "You took too long to respond - try to split up the work",
    "The generated tool was too large, try again",
    "In a few words, summarize our conversation so far.",
)
_EXIT_FAILURE = re.compile(r"^Exit Code: -?[1-9]\d*\s*\Z", re.MULTILINE)


def said(key: str, time: float | None, role: Role, text: str) -> Iterator[Message]:
    text = text.strip()
    if role == "user":
        if text.startswith(_CONTEXT_START):
            text = text.rpartition(_CONTEXT_END)[2].strip()
        if text.endswith(_TYPED_END):
            text = text.removesuffix(_TYPED_END).rpartition(_TYPED_START)[2].strip()
    if text:
        yield Message(key=key, time=time, role="client" if text.startswith(_CANNED) else role, text=text)


def call_of(key: str, time: float | None, tool: str, given: object, cwd: str) -> Call:
    kind = _KINDS.get(tool, tool)
    arguments = {name: value for name, value in as_dict(given).items() if name != "__tool_use_purpose"}
    if kind in ("edit", "write", "str_replace"):
        arguments = {_EDIT_FIELDS.get(name, name): value for name, value in arguments.items()}
    call = make_call(key, time, kind, arguments, cwd)
    reads = as_dicts(arguments.get("operations")) if kind == "read" else []
    paths = [as_text(each.get("path")) for each in reads if each.get("mode") != "Directory"]
    files = dict.fromkeys([*call.files, *(absolute(path, cwd) for path in paths if path)])
    # Kiro calls an MCP tool by its bare name unless two servers share it.
    return replace(call, tool=with_our_server(tool, arguments), files=tuple(files))


def folders_in(given: object) -> list[str]:
    """The folders that a call works in or lists."""
    arguments = as_dict(given)
    listed = [
        each.get("path") for each in as_dicts(arguments.get("operations")) if each.get("mode") == "Directory"
    ]
    return list(filter(None, map(as_text, [arguments.get("working_dir"), *listed])))


def result_of(call: str, time: float | None, blocks: Iterable[Any], failed: bool) -> Result:
    """A block is a text or JSON. A command succeeds whenever it could be started, so its status decides."""
    texts = []
    for block in blocks:
        if isinstance(block, str):
            failed = failed or bool(_EXIT_FAILURE.search(block[-40:]))
            texts.append(block)
        elif "exit_status" in as_dict(block):
            failed = failed or str(block["exit_status"]).rpartition(" ")[2] != "0"
            texts += [as_text(block.get("stdout")), as_text(block.get("stderr"))]
        elif isinstance(as_dict(block).get("content"), list):  # An MCP server's reply.
            failed = failed or bool(block.get("isError"))
            texts += [as_text(each.get("text")) for each in as_dicts(block["content"])]
        elif block:
            texts.append(msgspec.json.encode(block).decode())
    text = "\n".join(text.removesuffix("\n") for text in texts if text)
    return Result(key=f"{call}:result", time=time, call=call, text=text, failed=failed)
