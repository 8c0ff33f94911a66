"""What `install` adds to Kilo Code, whose command line and editor extension are built on OpenCode 1."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.core.app_folders import config_home
from agentvault.core.machine import Machine
from agentvault.install.approvals import OpenCodeQuestions
from agentvault.install.clients.base import Client, Setup, setting_in, skills
from agentvault.install.clients.opencode import local_server
from agentvault.install.entries import MARK, SERVER, Entry, OwnFile, RemovedKey
from agentvault.install.plugins import HOOKS, plugin

_NAME = "kilo"
_SETTINGS = ("config", "config.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc")


def _folder(machine: Machine) -> Path:
    return config_home(machine) / "kilo"


def _has_users_settings(path: Path) -> bool:
    settings = setting_in(path)
    if not isinstance(settings, dict):
        return path.exists()
    for key, value in settings.items():
        is_ours = isinstance(value, dict) and all(name.startswith(SERVER) for name in value)
        if key != "$schema" and not is_ours:
            return True
    return False


def _new_user_marker(folder: Path) -> Iterator[OwnFile]:
    """At its first start, Kilo takes any settings for an upgrade, and then allows every shell command."""
    marker = folder / ".bash-permission-migrated"
    is_kilos_own = marker.is_file() and not marker.stat().st_size
    if not is_kilos_own and not any(_has_users_settings(folder / name) for name in _SETTINGS):
        yield OwnFile(marker, "permission", f"{MARK}\n")


def _entries(setup: Setup) -> Iterator[Entry]:
    folder = setup.project / ".kilo" if setup.project else _folder(setup.machine)
    plain, commented = folder / "kilo.json", folder / "kilo.jsonc"
    has_ours = setting_in(plain, "mcp", SERVER) is not None
    chosen, other = (commented, plain) if commented.exists() and not has_ours else (plain, commented)
    if not setup.project:
        yield from _new_user_marker(folder)
    earlier = setup.earlier_rules.get(str(chosen), ())
    yield OpenCodeQuestions(chosen, "permission", ("permission",), setup.unapproved, earlier)
    yield local_server(setup, chosen)
    yield RemovedKey(other, "server", ("mcp", SERVER))
    yield plugin(setup, _NAME, folder / "plugins" / f"{SERVER}.js", source="opencode")
    yield from skills(folder / "skills", with_workflows=False)


CLIENT = Client(
    name=_NAME,
    title="Kilo Code",
    programs=("kilo", "kilocode"),
    folder=_folder,
    hooks=HOOKS,
    entries=_entries,
    plan_command="/vault:plan",
)
