"""Which of OpenClaw's files are history, and which reader suits each."""

import re
from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.sources.openclaw.database import read_database
from agentvault.adapters.sources.openclaw.rewinds import OpenClawRewinds
from agentvault.adapters.sources.openclaw.session import CHECKPOINT, OpenClawSession
from agentvault.core.machine import Machine

_DATABASE = "openclaw-agent.sqlite"
# A transcript is renamed when its session is reset or pruned. Other logs are named `ID.KIND.jsonl`.
_TRANSCRIPT = re.compile(
    r"(?!.*\.(?:trajectory|acp-stream)\.jsonl).+\.jsonl(?:\.(?:reset|deleted)\.\d{4}-[\w.-]+)?"
)
# An agent's own folder also holds the homes of the other clients that it runs.
_OTHER_FOLDERS = {"agent", "cold", "qmd", "workspace", "session-sqlite-import-archive", "skills-prompts"}


class OpenClawAdapter(Adapter):
    name = "openclaw"
    description = "OpenClaw"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.openclaw(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.suffix == ".sqlite":
            yield from database_sources(root)
            return
        agents = root / "agents" if (root / "agents").is_dir() else root
        for pattern in (f"*/agent/{_DATABASE}", f"agent/{_DATABASE}", _DATABASE):
            yield from database_sources(*sorted(agents.glob(pattern)))
        for source in find_sources(agents, lambda name: bool(_TRANSCRIPT.fullmatch(name)), _OTHER_FOLDERS):
            # A checkpoint is a copy from before a compaction, and adds nothing while the original is there.
            original, is_checkpoint, _ = source.path.name.partition(CHECKPOINT)
            if source.path == root or not (
                is_checkpoint and (source.path.parent / f"{original}.jsonl").exists()
            ):
                yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix == ".sqlite":
            return read_database(source, cursor)
        return OpenClawSession.read(source, cursor, OpenClawRewinds())
