"""What `install` adds to Copilot Chat in VS Code."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.core.app_folders import vscode_user_folders
from agentvault.core.machine import Machine
from agentvault.install.clients import copilot_shared
from agentvault.install.clients.base import Client, Setup, server
from agentvault.install.entries import Entry

_OTHER_AGENTS = ("cursor", "windsurf")  # These forks have no Copilot Chat.


def _user_folders(machine: Machine) -> list[Path]:
    """Those of the editors that are there, or else that of VS Code itself."""
    folders = vscode_user_folders(machine)
    editors = {folder: folder.parts[-3 if folder.parent.name == "data" else -2].lower() for folder in folders}
    wanted = [folder for folder, name in editors.items() if not name.lstrip(".").startswith(_OTHER_AGENTS)]
    return [folder for folder in wanted if folder.is_dir()] or folders[:1]


def _entries(setup: Setup) -> Iterator[Entry]:
    # A user's server cannot use `${workspaceFolder}`. It starts in the home folder, and asks for the roots.
    for folder in [setup.project / ".vscode"] if setup.project else _user_folders(setup.machine):
        yield server(setup, folder / "mcp.json", ("servers",), type="stdio")


CLIENT = Client(
    name="vscode",
    title="VS Code",
    programs=("code",),
    folder=lambda machine: _user_folders(machine)[0],
    hooks=copilot_shared.HOOKS,
    entries=_entries,
    shared_entries=lambda setup: copilot_shared.entries(setup, setup.machine.home / ".copilot"),
    plan_command="/vault-plan",
    translate=copilot_shared.translate,
    failure=copilot_shared.failure,
    briefs_at_prompts=True,
    reply=copilot_shared.reply,
)
