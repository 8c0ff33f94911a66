"""Kilo Code: where it keeps history, and which reader suits each store."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.formats.json_document import document_batches
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.sources.cline import tasks
from agentvault.adapters.sources.kilo.migrated import session_id, split_migrated
from agentvault.adapters.sources.opencode_commands import Commands
from agentvault.adapters.sources.opencode_database import read_database
from agentvault.adapters.sources.opencode_storage import read_session_file, session_files
from agentvault.core.app_folders import config_home
from agentvault.core.machine import Machine

_NAMES = ("kilo", "kilocode", "opencode")  # Of its folders and settings files in a project.


class KiloAdapter(Adapter):
    name = "kilo"
    description = "Kilo Code"

    def __init__(self) -> None:
        # Of the machine that `roots` was last given.
        self._settings: list[Path] = []
        self._roots: list[Path] = []

    def roots(self, machine: Machine) -> list[Path]:
        self._settings = [
            config_home(machine) / "kilo",
            machine.path("KILO_CONFIG_DIR", machine.home / ".kilo"),
        ]
        self._roots = locations.kilo(machine)
        return self._roots

    def discover(self, root: Path) -> Iterator[Source]:
        if root.is_file():
            if root.name == tasks.MESSAGES:
                yield from tasks.task_files(root)
            else:
                yield from session_files(root) if root.suffix == ".json" else database_sources(root)
            return
        # A release channel may still use the database that it had under OpenCode's name.
        databases = sorted([*root.glob(locations.KILO_DATABASES), *root.glob("opencode-*.db")])
        if databases or (root / "storage").is_dir():
            yield from database_sources(*databases)
            yield from session_files(root / "storage" / "session")
        else:  # Kilo's own folder has logs and snapshots, which are not worth listing.
            yield from tasks.task_files(root / "tasks" if root.name == "kilo" else root)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        commands = Commands(self._settings, _NAMES)
        if source.path.name == tasks.MESSAGES:
            return _read_task(source, cursor)
        if source.path.suffix == ".json":
            return read_session_file(source, cursor, commands)
        return read_database(source, cursor, commands, partial(split_migrated, self._roots))


def _read_task(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    task = tasks.Task(source.path, tasks.KILO)
    parent = session_id(task.session.parent) if task.session.parent else ""
    session = replace(task.session, id=session_id(task.session.id), parent=parent)
    yield from document_batches(session, task.items, cursor, source.size)
