"""What `install` adds to GitHub Copilot CLI."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from agentvault.core.machine import Machine
from agentvault.install.clients import copilot_shared
from agentvault.install.clients.base import Client, Setup, server
from agentvault.install.entries import Entry

_NAME = "copilot"


def _folder(machine: Machine) -> Path:
    return machine.path("COPILOT_HOME", machine.home / ".copilot")


def _is_present(machine: Machine) -> bool:
    """The folder alone proves nothing, because VS Code's hooks and skills go there too."""
    has_run = any((_folder(machine) / name).exists() for name in ("config.json", "session-state"))
    return has_run or bool(shutil.which("copilot", path=machine.env.get("PATH", "")))


def _entries(setup: Setup) -> Iterator[Entry]:
    # It runs the tools that only read without asking, and has no setting that approves another everywhere.
    if setup.project:
        yield server(setup, setup.project / ".github" / "mcp.json", type="stdio", tools=["*"])
    else:
        yield server(setup, _folder(setup.machine) / "mcp-config.json", type="stdio", tools=["*"])


CLIENT = Client(
    name=_NAME,
    title="Copilot CLI",
    programs=("copilot",),
    folder=_folder,
    hooks=copilot_shared.HOOKS,
    entries=_entries,
    shared_entries=lambda setup: copilot_shared.entries(setup, _folder(setup.machine)),
    plan_command="/vault-plan",
    is_present=_is_present,
    translate=copilot_shared.translate,
    failure=copilot_shared.failure,
    briefs_at_prompts=True,
    reply=copilot_shared.reply,
)
