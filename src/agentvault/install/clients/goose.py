"""What `install` adds to Goose."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentvault.core.app_folders import application_data, config_home
from agentvault.core.machine import Machine
from agentvault.install.clients.base import Client, Hook, Setup, hook_groups, hooks, skills, text_in
from agentvault.install.entries import SERVER, Entry, Value

_NAME = "goose"
HOOKS = (Hook("Stop", "save"),)  # What a hook prints never reaches the model.


def _folder(machine: Machine) -> Path:
    if machine.env.get("GOOSE_PATH_ROOT"):
        return machine.path("GOOSE_PATH_ROOT", machine.home) / "config"
    if machine.platform == "win32":
        return application_data(machine) / "Block" / "goose" / "config"
    return config_home(machine) / "goose"


def _entries(setup: Setup) -> Iterator[Entry]:
    def make(old: Mapping[str, Any]) -> dict[str, Any]:
        command, *arguments = setup.serve(old.get("args"), ("--client", _NAME))
        chosen = {"enabled": old.get("enabled", True), "timeout": old.get("timeout", 300)}
        fixed = {"type": "stdio", "name": SERVER, "cmd": command, "args": arguments}
        return chosen | fixed | setup.variables("envs", old)

    machine = setup.machine
    # Its mode decides which tools it asks about, and its default mode heeds no rule for a tool.
    yield Value(_folder(machine) / "config.yaml", "server", ("extensions", SERVER), make)
    plugin = machine.path("GOOSE_PATH_ROOT", machine.home) / ".agents" / "plugins" / SERVER
    command = setup.hook_command(_NAME, powershell=False)
    yield hooks(plugin / "hooks" / "hooks.json", _NAME, hook_groups(HOOKS, command, 5))
    yield from skills(_folder(machine) / "skills", with_workflows=True)


def _translate(event: Mapping[str, Any]) -> Mapping[str, Any]:
    return {"hook_event_name": text_in(event, "event"), "cwd": text_in(event, "working_dir"), **event}


CLIENT = Client(
    name=_NAME,
    title="Goose",
    programs=("goose",),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault-plan",
    is_present=lambda machine: _folder(machine).is_dir(),  # A migration tool is also called `goose`.
    per_project=False,
    briefs_in_instructions=True,
    translate=_translate,
)
