"""Which of Hermes's files are history, and how a session's JSON file is read."""

from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.json_document import document_batches, document_fields, document_rows
from agentvault.adapters.formats.sqlite import database_sources
from agentvault.adapters.formats.values import as_dict, as_text, as_time
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.hermes.database import has_session, read_database
from agentvault.adapters.sources.hermes.messages import Conversation
from agentvault.adapters.sources.hermes.speakers import is_automated, speaker_in
from agentvault.core.machine import Machine

_DATABASE = "state.db"


class HermesAdapter(Adapter):
    name = "hermes"
    description = "Hermes Agent"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.hermes(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.suffix == ".db":
            yield from database_sources(root)
            return
        yield from database_sources(root / _DATABASE)
        folder = root / "sessions" if (root / _DATABASE).exists() else root
        yield from find_sources(folder, lambda name: name.startswith("session_") and name.endswith(".json"))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix == ".db":
            return read_database(source, cursor)
        return _read_snapshot(source, cursor)


def _read_snapshot(source: Source, cursor: bytes | None) -> Iterator[Batch]:
    """It holds no more than the model's context, without times. So the database's copy is preferred."""
    path = source.path
    if has_session(path.parent.parent / _DATABASE, path.stem.removeprefix("session_")):
        yield Batch(cursor=b"", size=source.size)
        return
    fields = document_fields(path, "messages")
    platform = as_text(fields.get("platform"))
    session = SessionInfo(
        id=as_text(fields.get("session_id")) or path.stem.removeprefix("session_"),
        kind=session_kind(is_subagent=platform == "subagent", is_fork=False),
        created=as_time(fields.get("session_start")),
        cwd=as_text(as_dict(fields.get("model_config")).get("cwd")),
        scripted=is_automated(platform),
    )

    def items() -> Iterator[Item]:
        yield Mark.GAP  # What has left the context has not been taken back.
        yield from Conversation(session, speaker_in(platform, "")).items(document_rows(path, "messages"))

    yield from document_batches(session, items, cursor, source.size)
