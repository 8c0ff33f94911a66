"""What `install` adds to OpenCode."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentvault.core.machine import Machine
from agentvault.install.approvals import OpenCodeQuestions
from agentvault.install.clients.base import Client, Setup, setting_in, skills
from agentvault.install.entries import SERVER, Entry, RemovedKey, Value
from agentvault.install.plugins import HOOKS, plugin

_NAME = "opencode"


def _folder(machine: Machine) -> Path:
    return machine.path("XDG_CONFIG_HOME", machine.home / ".config") / "opencode"


def local_server(setup: Setup, path: Path) -> Value:
    """Both major versions read this shape."""

    def make(old: Mapping[str, Any]) -> dict[str, Any]:
        command = setup.serve(old.get("command"))
        return {"type": "local", "command": command, **setup.variables("environment", old)}

    return Value(path, "server", ("mcp", SERVER), make)


def _entries(setup: Setup) -> Iterator[Entry]:
    folder = setup.project / ".opencode" if setup.project else _folder(setup.machine)
    plain, commented = ((setup.project or folder) / f"opencode.{kind}" for kind in ("json", "jsonc"))
    chosen, other = (commented, plain) if commented.exists() else (plain, commented)
    earlier = setup.earlier_rules.get(str(chosen))
    yield OpenCodeQuestions(chosen, "permission", ("permission",), setup.unapproved, earlier)
    yield local_server(setup, chosen)
    yield RemovedKey(other, "server", ("mcp", SERVER))
    for tool in setup.earlier_rules.get(str(other), ()):
        if setting_in(other, "permission", f"{SERVER}_{tool}") == "ask":
            yield RemovedKey(other, "permission", ("permission", f"{SERVER}_{tool}"))
    for path in (chosen, other):
        yield RemovedKey(path, "server", ("mcp", "servers", SERVER))  # Where version 2 itself puts one.
    yield plugin(setup, _NAME, folder / "plugins" / f"{SERVER}.js")
    yield from skills(folder / "skills", with_workflows=False)


CLIENT = Client(
    name=_NAME,
    title="OpenCode",
    programs=("opencode",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault:plan",
)
