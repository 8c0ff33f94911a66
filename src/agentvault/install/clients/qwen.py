"""What `install` adds to Qwen Code."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentvault.core.machine import Machine
from agentvault.install.approvals import ClaudeApprovals
from agentvault.install.clients.base import (
    Client,
    Hook,
    Setup,
    escaped_reply,
    hook_groups,
    hooks,
    server,
    skills,
    steps_to_enable_hooks,
    text_in,
)
from agentvault.install.entries import Entry, OwnFile
from agentvault.install.workflows import workflows

_NAME = "qwen"
HOOKS = (
    Hook("SessionStart", "start"),
    Hook("SubagentStart", "start"),
    Hook("UserPromptSubmit", "prompt"),
    # What `PreToolUse` says does not reach the model.
    Hook("PostToolUse", "tool"),
    Hook("PostToolUseFailure", "tool", "run_shell_command"),
    Hook("Stop", "save"),
    Hook("PreCompact", "save"),
)
_TOOLS = {"edit": "Edit", "notebook_edit": "NotebookEdit"}


def _folder(machine: Machine) -> Path:
    return machine.path("QWEN_HOME", machine.home / ".qwen")


def _settings(setup: Setup) -> Path:
    return (setup.project / ".qwen" if setup.project else _folder(setup.machine)) / "settings.json"


def _entries(setup: Setup) -> Iterator[Entry]:
    settings = _settings(setup)
    shell = {"shell": "powershell"} if setup.machine.platform == "win32" else {}  # Or else it may be cmd.
    # Older versions count in milliseconds, and newer ones do so from 1,000 on.
    ours = hooks(settings, _NAME, hook_groups(HOOKS, setup.hook_command(_NAME), 5000, **shell))
    earlier = setup.earlier_rules.get(str(settings), ())
    yield server(setup, settings)
    yield ClaudeApprovals(settings, "permission", ("permissions", "allow"), setup.approved, earlier, ours)
    yield ours
    for each in workflows().values():
        path = settings.parent / "commands" / "vault" / f"{each.name}.md"
        yield OwnFile(path, "workflows", each.as_command("{{args}}"))
    yield from skills(settings.parent / "skills", with_workflows=False)


def _translate(event: Mapping[str, Any]) -> Mapping[str, Any]:
    tool = text_in(event, "tool_name")
    return {**event, "tool_name": _TOOLS.get(tool, tool)}


CLIENT = Client(
    name=_NAME,
    title="Qwen Code",
    programs=("qwen",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault:plan",
    manual_steps=lambda setup: steps_to_enable_hooks(_settings(setup)),
    translate=_translate,
    reply=escaped_reply,
)
