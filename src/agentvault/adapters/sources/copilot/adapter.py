"""Finds the logs: `<id>/events.jsonl`, or in early versions `<id>.jsonl`."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.sources.copilot.events import LOG_NAME, Events
from agentvault.core.machine import Machine

_OTHER_FOLDERS = {"files", "checkpoints", "research", "rewind-snapshots", "rewind-file-snapshots"}


class CopilotAdapter(Adapter):
    name = "copilot"
    description = "GitHub Copilot CLI"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.copilot(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        for source in find_sources(root, lambda name: name.endswith(".jsonl"), _OTHER_FOLDERS):
            path = source.path
            if path.name == LOG_NAME or root in (path, path.parent) or path.parent.name == "session-state":
                yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return Events.read(source, cursor)
