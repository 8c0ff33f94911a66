"""Cline, in an editor or on the command line."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources, with_companion
from agentvault.adapters.sources.cline import sessions, tasks
from agentvault.core.machine import Machine


class ClineAdapter(Adapter):
    name = "cline"
    description = "Cline"

    def __init__(self) -> None:
        self._roots: list[Path] = []  # Where the original of a migrated task may be.

    def roots(self, machine: Machine) -> list[Path]:
        self._roots = locations.cline(machine)
        return self._roots

    def discover(self, root: Path) -> Iterator[Source]:
        for source in find_sources(root, _is_history, tasks.OTHER_FOLDERS):
            if source.path.name == tasks.MESSAGES:
                yield tasks.stamped(source)
            else:
                yield with_companion(source, sessions.manifest_beside(source.path))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.name == tasks.MESSAGES:
            return tasks.read_task(source, cursor, tasks.CLINE)
        return sessions.read_session(source, cursor, self._roots)


def _is_history(name: str) -> bool:
    return name == tasks.MESSAGES or name.endswith(sessions.SUFFIX)
