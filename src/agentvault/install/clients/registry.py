"""The clients that we can be installed into, and which of them this machine has."""

import shutil
from collections.abc import Iterator, Mapping
from importlib import import_module

from agentvault.core.machine import Machine
from agentvault.install.clients.base import Client

_NAMES = (
    *("claude-code", "codex", "opencode", "pi", "gemini", "cursor"),
    *("copilot", "vscode", "qwen", "cline", "kilo", "goose", "claude-desktop"),
)


class _Clients(Mapping[str, Client]):
    """A client's module is imported when it is asked for, since a hook needs only its own."""

    def __getitem__(self, name: str) -> Client:
        if name not in _NAMES:
            raise KeyError(name)
        client: Client = import_module(f"{__package__}.{name.replace('-', '_')}").CLIENT
        return client

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


CLIENTS = _Clients()


def is_present(client: Client, machine: Machine) -> bool:
    if client.is_present:
        return client.is_present(machine)
    if client.folder(machine).is_dir() or client.other_folders(machine):
        return True
    return any(shutil.which(name, path=machine.env.get("PATH", "")) for name in client.programs)
