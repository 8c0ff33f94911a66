"""What `install` adds to Claude Code."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.core.machine import Machine
from agentvault.install.approvals import ClaudeApprovals
from agentvault.install.clients.base import (
    Client,
    Hook,
    Setup,
    hook_groups,
    hooks,
    server,
    skills,
    steps_to_enable_hooks,
)
from agentvault.install.entries import SERVER, Entry, ListItem, OwnFile
from agentvault.install.workflows import workflows

_NAME = "claude-code"
PLUGIN_NAME = "vault"  # Its commands then have the same names as ours, and Claude Code lists each once.
HOOKS = (
    Hook("SessionStart", "start"),
    Hook("SubagentStart", "start"),
    Hook("UserPromptSubmit", "prompt"),
    Hook("PreToolUse", "tool"),  # A learned rule may be about any tool.
    Hook("PostToolUse", "tool", "Bash|PowerShell"),  # A pipe hides a failure.
    Hook("PostToolUseFailure", "tool", "Bash|PowerShell"),
    Hook("Stop", "save"),
    Hook("PreCompact", "save"),
)


def _folder(machine: Machine) -> Path:
    return machine.path("CLAUDE_CONFIG_DIR", machine.home / ".claude")


def _settings(setup: Setup) -> Path:
    """A project's are the local ones, since they name a path of this machine."""
    if setup.project:
        return setup.project / ".claude" / "settings.local.json"
    return _folder(setup.machine) / "settings.json"


def _entries(setup: Setup) -> Iterator[Entry]:
    settings = _settings(setup)
    folder = settings.parent
    user = setup.machine.path("CLAUDE_CONFIG_DIR", setup.machine.home) / ".claude.json"
    yield server(setup, setup.project / ".mcp.json" if setup.project else user, type="stdio")
    ours = hooks(settings, _NAME, hook_groups(HOOKS, setup.hook_command(_NAME, powershell=False), 5))
    earlier = setup.earlier_rules.get(str(settings))
    yield ClaudeApprovals(settings, "permission", ("permissions", "allow"), setup.approved, earlier, ours)
    if setup.project:
        yield ListItem(settings, "permission", ("enabledMcpjsonServers",), SERVER, ours)
    yield ours
    for each in workflows().values():
        yield OwnFile(folder / "commands" / "vault" / f"{each.name}.md", "workflows", each.as_command())
    yield from skills(folder / "skills", with_workflows=False)


CLIENT = Client(
    name=_NAME,
    title="Claude Code",
    programs=("claude",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault:plan",
    manual_steps=lambda setup: steps_to_enable_hooks(_settings(setup)),
    hooks_file=_settings,
)
