"""The hooks and skills of Copilot CLI and VS Code. Both read the same folders, so they get one copy."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentvault.install.clients.base import Hook, Setup, claude_reply, hooks, skills, text_in
from agentvault.install.entries import SERVER, Entry, RequiredValue

HOOKS = (
    Hook("SessionStart", "start"),
    Hook("SubagentStart", "start"),
    Hook("UserPromptSubmit", "prompt"),
    # If the program were gone, a `PreToolUse` hook would make Copilot CLI refuse every call.
    Hook("PostToolUse", "tool"),
    Hook("Stop", "save"),
    Hook("PreCompact", "reset"),
)
# VS Code's tools. Copilot CLI reports its own under Claude Code's names.
_TOOLS = {
    "run_in_terminal": "Bash",
    "read_file": "Read",
    "create_file": "Write",
    "replace_string_in_file": "Edit",
    "multi_replace_string_in_file": "Edit",
    "insert_edit_into_file": "Edit",
    "edit_notebook_file": "NotebookEdit",
}
_FAILED = re.compile(r"(?:^Command exited with code|^<[^<>\n]{0,80}with exit code) -?[1-9]", re.M)


def entries(setup: Setup, user_folder: Path) -> Iterator[Entry]:
    folder = setup.project / ".github" if setup.project else user_folder
    file = folder / "hooks" / f"{SERVER}.json"
    handler = {"type": "command", "command": setup.hook_command("copilot"), "timeout": 5}
    yield RequiredValue(file, "hooks", ("version",), 1)
    yield hooks(file, "copilot", {hook.event: handler for hook in HOOKS})
    yield from skills(folder / "skills", with_workflows=True)


def is_from_vscode(event: Mapping[str, Any]) -> bool:
    return "github.copilot-chat" in text_in(event, "transcript_path").lower()


def translate(event: Mapping[str, Any]) -> Mapping[str, Any]:
    tool, given = text_in(event, "tool_name"), event.get("tool_input")
    patch = text_in(given) or text_in(given, "input")
    if tool in ("apply_patch", "Edit") and patch:
        return {**event, "tool_name": "apply_patch", "tool_input": {"command": patch}}
    replacements = given.get("replacements") if isinstance(given, dict) else None
    paths = [text_in(each, "filePath") for each in replacements] if isinstance(replacements, list) else []
    path = text_in(given, "path") or text_in(given, "filePath")
    return {
        **event,
        "tool_name": _TOOLS.get(tool, tool),
        "tool_input": {"command": text_in(given, "command"), "file_path": path, "file_paths": paths},
        "tool_response": text_in(event, "tool_response")
        or text_in(event, "tool_result", "text_result_for_llm"),
    }


def failure(event: Mapping[str, Any]) -> str:
    """A command that fails is still a call that succeeded."""
    output = text_in(event, "tool_response")
    return output if text_in(event, "tool_name") == "Bash" and _FAILED.search(output) else ""


def reply(event: str, text: str) -> object:
    """Copilot CLI reads the first form, and VS Code the second."""
    return {"additionalContext": text, **claude_reply(event, text)}
