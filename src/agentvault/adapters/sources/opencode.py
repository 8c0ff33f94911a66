"""OpenCode: where it keeps history, and which reader suits each generation."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agentvault.adapters import locations, spoken
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.sources.opencode_commands import Commands
from agentvault.adapters.sources.opencode_database import read_database
from agentvault.adapters.sources.opencode_prompts import attributed_prompt
from agentvault.adapters.sources.opencode_spoken import SpokenParts
from agentvault.adapters.sources.opencode_storage import read_session_file, session_files
from agentvault.core.machine import Machine


class OpenCodeAdapter(Adapter):
    name = "opencode"
    description = "OpenCode"
    version = 2

    def __init__(self) -> None:
        self._settings: list[Path] = []  # Where the machine that `roots` was last given defines commands.

    def roots(self, machine: Machine) -> list[Path]:
        usual = machine.path("XDG_CONFIG_HOME", machine.home / ".config") / "opencode"
        self._settings = [usual, machine.path("OPENCODE_CONFIG_DIR", machine.home / ".opencode")]
        return locations.opencode(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.is_file():
            yield from session_files(root) if root.suffix == ".json" else database_sources(root)
            return
        yield from database_sources(*sorted(root.glob(locations.OPENCODE_DATABASES)))
        # Later versions do not always import this folder, so it is read even beside a database.
        inside = "session" in (root.absolute().name, root.absolute().parent.name)
        for folder in [root] if inside else [root / "storage" / "session", root / "session"]:
            yield from session_files(folder)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix == ".json":
            return read_session_file(source, cursor, Commands(self._settings))
        return read_database(source, cursor, Commands(self._settings))

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        commands = Commands(self._settings)
        attributed = [attributed_prompt(record, commands, session) for record in records]
        return session, spoken.with_parts(attributed, SpokenParts().of)
