"""Which of Goose's files are history, and which reader suits each."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.sources.goose.database import read_database
from agentvault.adapters.sources.goose.messages import GooseSession
from agentvault.core.machine import Machine


class GooseAdapter(Adapter):
    name = "goose"
    description = "Goose"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.goose(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.suffix == ".db":
            yield from database_sources(root)
            return
        yield from database_sources(root / "sessions.db")
        # The migration leaves out a file that is large or damaged, so these are read beside a database too.
        yield from find_sources(root, lambda name: name.endswith(".jsonl"))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix == ".db":
            return read_database(source, cursor)
        return GooseSession.read(source, cursor)
