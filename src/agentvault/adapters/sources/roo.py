"""Roo Code, whose tasks have the format of Cline's older ones."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.sources.cline import tasks
from agentvault.core.machine import Machine


class RooAdapter(Adapter):
    name = "roo"
    description = "Roo Code"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.roo(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        return tasks.task_files(root)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return tasks.read_task(source, cursor, tasks.ROO)
