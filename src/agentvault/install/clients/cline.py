"""What `install` adds to Cline."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agentvault.core.app_folders import vscode_user_folders
from agentvault.core.machine import Machine
from agentvault.install.clients.base import Client, Setup, server, skills
from agentvault.install.entries import SERVER, Entry, OwnFile
from agentvault.install.plugins import HOOKS, plugin
from agentvault.install.workflows import workflows

_NAME = "cline"
_SERVERS = Path("settings", "cline_mcp_settings.json")


def _folder(machine: Machine) -> Path:
    return machine.path("CLINE_DIR", machine.home / ".cline")


def _extension_folders(machine: Machine) -> list[Path]:
    """Older versions of the extension keep their settings in each editor's own storage."""
    folders = (each / "globalStorage" / "saoudrizwan.claude-dev" for each in vscode_user_folders(machine))
    return list(filter(os.path.isdir, folders))


def _for_its_shell(setup: Setup) -> Setup:
    """On Windows, Cline joins a server's command with spaces, and gives that to cmd."""
    program, *rest = setup.program
    if setup.machine.platform == "win32" and any(character in program for character in " &()"):
        return replace(setup, program=(f'"{program}"', *rest))
    return setup


def _entries(setup: Setup) -> Iterator[Entry]:
    machine, approved = setup.machine, list(setup.approved)
    folder = _folder(machine)
    usual = machine.path("CLINE_DATA_DIR", folder / "data") / _SERVERS
    servers = machine.path("CLINE_MCP_SETTINGS_PATH", usual)
    yield server(_for_its_shell(setup), servers, options=("--client", _NAME), autoApprove=approved)
    for each in _extension_folders(machine):
        yield server(setup, each / _SERVERS, autoApprove=approved)
    # Its hook files cannot add anything at a start or a prompt, and their names may be taken.
    yield plugin(setup, _NAME, folder / "plugins" / f"{SERVER}.js", with_workflows=False)
    for workflow in workflows().values():
        yield OwnFile(folder / "workflows" / f"vault-{workflow.name}.md", "workflows", workflow.as_skill())
    yield from skills(folder / "skills", with_workflows=False)


CLIENT = Client(
    name=_NAME,
    title="Cline",
    programs=("cline",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault-plan",
    other_folders=_extension_folders,
    per_project=False,
    names_folder_in_calls=True,
)
