"""Finds Kiro's sessions, and gives each to the reader of its store."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources, with_companion
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.sources.kiro.database import read_database
from agentvault.adapters.sources.kiro.log import Log, LogRewinds
from agentvault.adapters.sources.kiro.messages import Messages, Reverts
from agentvault.core.machine import Machine

_MESSAGES = "messages.jsonl"
_DATABASE = "data.sqlite3"


class KiroAdapter(Adapter):
    name = "kiro"
    description = "Kiro"
    _logs: Path | None = None

    def roots(self, machine: Machine) -> list[Path]:
        roots = locations.kiro(machine)
        self._logs = roots[0] / "cli"
        return roots

    def discover(self, root: Path) -> Iterator[Source]:
        if root.suffix == ".sqlite3":
            yield from database_sources(root)
            return
        for source in find_sources(root, lambda name: name.endswith(".jsonl") or name == _DATABASE):
            path = source.path
            if path.name == _DATABASE:
                yield from database_sources(path)
            elif path.name == _MESSAGES:
                yield source
            elif path.parent.name == "cli" or root in (path, path.parent):
                yield with_companion(source, path.with_suffix(".json"))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix == ".sqlite3":
            return read_database(source, cursor, self._logs)
        if source.path.name == _MESSAGES:
            return Messages.read(source, cursor, Reverts())
        return Log.read(source, cursor, LogRewinds())
