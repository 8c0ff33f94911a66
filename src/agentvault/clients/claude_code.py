from collections.abc import Iterator
from pathlib import Path

from agentvault.clients.client import SERVER, Client, Hook, Setup, hook_groups, hooks, server, skills
from agentvault.clients.entries import Entry, Member, OwnFile
from agentvault.clients.workflows import workflows
from agentvault.core.machine import Machine

_NAME = "claude-code"
HOOKS = (
    Hook("SessionStart", "start"),
    Hook("SubagentStart", "start"),
    Hook("Stop", "save"),
    Hook("PreCompact", "save"),
)


def _folder(machine: Machine) -> Path:
    return machine.path("CLAUDE_CONFIG_DIR", machine.home / ".claude")


def _entries(setup: Setup) -> Iterator[Entry]:
    if setup.project:
        folder, servers = setup.project / ".claude", setup.project / ".mcp.json"
        settings = folder / "settings.local.json"  # It names a path of this machine.
        yield Member(settings, "permission", ("enabledMcpjsonServers",), SERVER)
    else:
        folder = _folder(setup.machine)
        servers = setup.machine.path("CLAUDE_CONFIG_DIR", setup.machine.home) / ".claude.json"
        settings = folder / "settings.json"
    yield server(setup, servers, type="stdio")
    yield hooks(settings, _NAME, hook_groups(HOOKS, setup.hook_command(_NAME, powershell=False), 5))
    yield Member(settings, "permission", ("permissions", "allow"), f"mcp__{SERVER}")
    for each in workflows().values():
        yield OwnFile(folder / "commands" / "vault" / f"{each.name}.md", "workflows", each.as_command())
    yield from skills(folder / "skills", with_workflows=False)


CLIENT = Client(_NAME, "Claude Code", ("claude",), _folder, HOOKS, _entries, "/vault:plan")
