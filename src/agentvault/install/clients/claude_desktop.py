"""What `install` adds to Claude Desktop. It has no hooks, and takes the workflows as the server's prompts."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.core.app_folders import claude_desktop_folders
from agentvault.core.machine import Machine
from agentvault.install.clients.base import Client, Setup, server
from agentvault.install.entries import Entry


def _folders(machine: Machine) -> list[Path]:
    """Those that are there, or else the usual one."""
    folders = claude_desktop_folders(machine)
    return [folder for folder in folders if folder.is_dir()] or folders[:1]


def _entries(setup: Setup) -> Iterator[Entry]:
    for folder in _folders(setup.machine):
        # A chat has no project, and the folder in which the application starts a server is none either.
        yield server(setup, folder / "claude_desktop_config.json", env={"PROJECT_DIR": "~"})


CLIENT = Client(
    name="claude-desktop",
    title="Claude Desktop",
    programs=("claude-desktop",),
    folder=lambda machine: _folders(machine)[0],
    hooks=(),
    entries=_entries,
    plan_command="the prompt vault-plan",
    per_project=False,
)
