"""The clients' events, in one shape."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.core.redaction.private import without_private
from agentvault.install.clients.base import PLUGIN, Client, Moment, text_in
from agentvault.install.clients.copilot_shared import is_from_vscode
from agentvault.install.clients.registry import CLIENTS
from agentvault.recall.cues.trigger import Trigger

_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)
_SHELL_TOOLS = ("Bash", "PowerShell", "Shell", "run_shell_command")
_EDIT_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit", "replace", "write_file")
_READ_TOOLS = ("Read", "read_file")


@dataclass(frozen=True)
class Event:
    client: Client
    name: str
    moment: Moment
    session: str
    subagent: str
    subagent_type: str
    cwd: str
    transcript: str
    trigger: Trigger
    source: str  # Of a start: startup, new, resume, fork, clear or compact, if the client says.
    is_from_plugin: bool = False  # And not from the hooks that `install` writes.

    @property
    def is_compaction(self) -> bool:
        return self.name in ("PreCompact", "preCompact")

    def reply(self, text: str) -> str:
        return json.dumps(self.client.reply(self.name, text)) + "\n" if text else ""


def _paths(given: object) -> tuple[str, ...]:
    """`file_paths` is our own, for a client whose tools take several files."""
    several = given.get("file_paths") if isinstance(given, dict) else None
    paths = [text_in(given, "file_path"), text_in(given, "notebook_path")]
    paths += map(text_in, several if isinstance(several, list) else ())
    return tuple(dict.fromkeys(filter(None, paths)))


def _call(fields: Mapping[str, Any], failure: str) -> Trigger:
    tool, command = text_in(fields, "tool_name"), text_in(fields, "tool_input", "command")
    if tool == "apply_patch":
        return Trigger(tool=tool, edited_paths=tuple(path.strip() for path in _PATCHED.findall(command)))
    paths = _paths(fields.get("tool_input"))
    return Trigger(
        tool=tool,
        command=command if tool in _SHELL_TOOLS else "",
        edited_paths=paths if tool in _EDIT_TOOLS or not tool else (),
        read_paths=paths if tool in _READ_TOOLS else (),
        failure=failure,
    )


def _hidden_failure(fields: Mapping[str, Any]) -> str:
    """The output of a command that failed, though a pipe gave it the exit status 0."""
    command = text_in(fields, "tool_input", "command")
    if "|" not in command or text_in(fields, "tool_name") == "apply_patch":
        return ""
    from agentvault.history.extract.outcomes import does_work, outcome

    parts = (text_in(fields, "tool_response", key) for key in ("stdout", "stderr", "llmContent"))
    output = text_in(fields, "tool_response") or "\n".join(filter(None, parts))
    with suppress(ValueError, RecursionError):
        result = json.loads(text_in(fields, "tool_output"))
        output = "\n".join(text_in(result, key) for key in ("stdout", "stderr"))
    return output if does_work(command) and outcome(command, output, failed=False) == "failed" else ""


def _folder(fields: Mapping[str, Any]) -> str:
    if cwd := text_in(fields, "cwd"):
        return cwd
    roots = fields.get("workspace_roots")
    return str(roots[0]) if isinstance(roots, list) and roots else ""


def _is_borrowed(client: Client, fields: Mapping[str, Any]) -> bool:
    """Cursor, Copilot CLI and VS Code run Claude Code's hooks beside their own, which answer for them."""
    if "cursor_version" in fields:
        return client.name != "cursor"
    if client.name != "claude-code" or "timestamp" not in fields:
        return False
    return is_from_vscode(fields) or not re.search(r"[/\\]projects[/\\]", text_in(fields, "transcript_path"))


def parse_event(client_name: str, text: str) -> Event | None:
    """None for an event that needs no answer."""
    client = CLIENTS.get(client_name.removesuffix(PLUGIN))
    if client is None:
        raise InvalidInput(f"No client is called {client_name!r}. Use one of: {', '.join(CLIENTS)}.")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The hook's input is not JSON: {error}.") from None
    if not isinstance(fields, dict) or _is_borrowed(client, fields):
        return None
    if client.name == "copilot" and is_from_vscode(fields):  # They share one file of hooks.
        client = CLIENTS["vscode"]
    fields = client.translate(fields)
    name = text_in(fields, "hook_event_name")
    hook = next((hook for hook in client.hooks if hook.event == name), None)
    if hook is None:
        return None
    trigger = Trigger()
    if hook.moment == "prompt":
        if not (text_in(fields, "prompt") or client.briefs_at_prompts):
            return None  # Qwen Code reports each tool's result as an empty prompt.
        prompt = without_private(text_in(fields, "prompt"), to_end=True)
        trigger = Trigger(prompt=prompt, transcript=text_in(fields, "transcript_path"))
    elif hook.moment == "tool":
        trigger = _call(fields, client.failure(fields) or _hidden_failure(fields))
        if trigger == Trigger():
            return None
    return Event(
        client=client,
        name=name,
        moment=hook.moment,
        session=text_in(fields, "conversation_id") or text_in(fields, "session_id"),
        subagent=text_in(fields, "agent_id"),
        subagent_type=text_in(fields, "agent_type"),
        cwd=_folder(fields),
        transcript=text_in(fields, "transcript_path"),
        trigger=trigger,
        source=text_in(fields, "source"),
        is_from_plugin=client_name.endswith(PLUGIN),
    )
