"""An adapter that stands in for a built-in reader, and imports it only once there is something to read."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.records import Record, SessionInfo
from agentvault.core.machine import Machine


class Client(NamedTuple):
    name: str
    reader: str  # A module below `adapters/sources/` and its subclass of `Adapter`, with a colon between.
    roots: Callable[[Machine], list[Path]]  # From `locations.py`. The reader's `roots` returns the same.
    in_project: tuple[str, ...] = ()  # See `Adapter.in_project`.
    has_log: bool = False  # It keeps a log of prompts beside a root. See `Adapter.prompt_logs`.


class BuiltInAdapter(Adapter):
    def __init__(self, client: Client) -> None:
        self.name = client.name
        self.in_project = client.in_project
        self._client = client
        self._machine: Machine | None = None

    @cached_property
    def reader(self) -> Adapter:
        module, _, name = self._client.reader.partition(":")
        reader: Adapter = getattr(import_module(f"agentvault.adapters.sources.{module}"), name)()
        if self._machine:
            reader.roots(self._machine)  # A reader may note where its client's settings are.
        return reader

    @property
    def version(self) -> int:  # type: ignore[override]
        return self.reader.version

    def roots(self, machine: Machine) -> list[Path]:
        self._machine = machine
        return self.reader.roots(machine) if "reader" in vars(self) else self._client.roots(machine)

    def may_have_history(self, root: Path) -> bool:
        # A log of prompts can outlast the folder beside it.
        return _may_exist(root) or (self._client.has_log and _may_exist(root.parent))

    def discover(self, root: Path) -> Iterator[Source]:
        return self.reader.discover(root) if self.may_have_history(root) else iter(())

    def prompt_logs(self, root: Path) -> list[Path]:
        return self.reader.prompt_logs(root) if self.may_have_history(root) else []

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return self.reader.read(source, cursor)

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return self.reader.correct(session, records)


def _may_exist(path: Path) -> bool:
    try:
        os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True  # The reader meets the same error, which is how it comes to be reported.
    return True
