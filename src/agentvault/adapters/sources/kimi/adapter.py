"""Which of Kimi's files are history, and which reader suits each."""

import re
from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.sources.kimi.older import OlderWire
from agentvault.adapters.sources.kimi.rewinds import KimiRewinds
from agentvault.adapters.sources.kimi.wire import Wire
from agentvault.core.machine import Machine

_WIRE, _CONTEXT = "wire.jsonl", "context.jsonl"
_EARLIEST = re.compile(r"[0-9a-f-]{36}\.jsonl")  # A context, from before each session had a folder.
_OTHER_FOLDERS = {"blobs", "file-history", "logs", "notify", "tasks", "uploads", ".index-dirty"}


def _is_history(name: str) -> bool:
    return name in (_WIRE, _CONTEXT) or bool(_EARLIEST.fullmatch(name))


def _is_current(path: Path) -> bool:
    """For a wire that was copied out of its folder. The older client's first line has no time."""
    with path.open("rb") as file:
        opening = file.readline(200)
    return b'"protocol_version"' in opening and b'"created_at"' in opening


class KimiAdapter(Adapter):
    name = "kimi"
    description = "Kimi Code and Kimi CLI"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.kimi(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        sources = list(find_sources(root, _is_history, _OTHER_FOLDERS))
        wired = {source.path.parent for source in sources if source.path.name == _WIRE}
        # A context has no times and is cut at each compaction, so it is read only for want of a wire.
        return (each for each in sources if each.path.name != _CONTEXT or each.path.parent not in wired)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.parent.parent.name == "agents" or _is_current(source.path):
            return Wire.read(source, cursor, KimiRewinds())
        return OlderWire.read(source, cursor)
