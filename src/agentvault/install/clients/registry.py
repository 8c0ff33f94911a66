"""The clients that we can be installed into, and which of them this machine has."""

import shutil

from agentvault.core.machine import Machine
from agentvault.install.clients import (
    claude_code,
    claude_desktop,
    cline,
    codex,
    copilot,
    cursor,
    gemini,
    goose,
    kilo,
    opencode,
    pi,
    qwen,
    vscode,
)
from agentvault.install.clients.base import Client

_MODULES = (claude_code, codex, opencode, pi, gemini, cursor, copilot, vscode, qwen, cline, kilo, goose)
CLIENTS: dict[str, Client] = {module.CLIENT.name: module.CLIENT for module in (*_MODULES, claude_desktop)}


def is_present(client: Client, machine: Machine) -> bool:
    if client.is_present:
        return client.is_present(machine)
    if client.folder(machine).is_dir() or client.other_folders(machine):
        return True
    return any(shutil.which(name, path=machine.env.get("PATH", "")) for name in client.programs)
