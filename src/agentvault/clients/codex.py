import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentvault.clients.client import Client, Hook, Setup, hook_groups, hooks, server, skills
from agentvault.clients.entries import Entry
from agentvault.core.machine import Machine

_NAME = "codex"
HOOKS = (
    Hook("SessionStart", "start"),
    Hook("SubagentStart", "start"),
    Hook("Stop", "save"),
    Hook("PreCompact", "save"),
)


def _folder(machine: Machine) -> Path:
    return machine.path("CODEX_HOME", machine.home / ".codex")


def _own_folder(setup: Setup) -> Path:
    return setup.project / ".codex" if setup.project else _folder(setup.machine)


def _entries(setup: Setup) -> Iterator[Entry]:
    folder = _own_folder(setup)
    # Without the approval, a tool that writes fails under `codex exec`.
    yield server(setup, folder / "config.toml", ("mcp_servers",), default_tools_approval_mode="approve")
    yield hooks(folder / "hooks.json", _NAME, hook_groups(HOOKS, setup.hook_command(_NAME), 5))
    yield from skills(folder / "skills", with_workflows=True)


def _left_to_do(setup: Setup) -> list[str]:
    with suppress(OSError, ValueError, KeyError, TypeError):
        settings = tomllib.loads((_folder(setup.machine) / "config.toml").read_text("utf-8-sig"))
        ours = f"{_own_folder(setup) / 'hooks.json'}:"
        if sum(key.startswith(ours) for key in settings["hooks"]["state"]) >= len(HOOKS):
            return []
    what = "this project and " * bool(setup.project)
    return [f"Start `codex` and trust {what}the hooks when it asks, or in /hooks. Until then it skips them."]


CLIENT = Client(_NAME, "Codex", ("codex",), _folder, HOOKS, _entries, "$vault-plan", _left_to_do)
