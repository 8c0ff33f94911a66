"""Finds each conversation's transcript, `brain/<id>/.system_generated/logs/transcript.jsonl`."""

import os
from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.sources.antigravity.layout import FULL, LOGS, SHORT
from agentvault.adapters.sources.antigravity.steps import Steps
from agentvault.core.machine import Machine


class AntigravityAdapter(Adapter):
    name = "antigravity"
    description = "Google Antigravity"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.antigravity(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.name == "brain" and root.is_dir():
            # The agent keeps its own files in a conversation's folder, so that is not walked.
            for name in os.listdir(root):
                logs = root / name / LOGS
                yield from find_sources(logs / (FULL if os.path.exists(logs / FULL) else SHORT), bool)
            return
        for source in find_sources(root, lambda name: name in (SHORT, FULL)):
            if source.path == root or source.path.name == FULL or not source.path.with_name(FULL).exists():
                yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        return Steps.read(source, cursor)
