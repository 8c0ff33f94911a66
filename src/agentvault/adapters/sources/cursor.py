"""Cursor, both the IDE and the CLI: where they keep chats, and which copy of a chat to believe."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters import locations, spoken
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import Item, file_batches
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.sqlite import Database, database_sources
from agentvault.adapters.records import Message, Record, SessionInfo
from agentvault.adapters.sources.cursor_chat import given_title
from agentvault.adapters.sources.cursor_ide import Composers, read_state
from agentvault.adapters.sources.cursor_prompts import attributed_prompt
from agentvault.adapters.sources.cursor_spoken import SpokenParts
from agentvault.adapters.sources.cursor_store import read_store
from agentvault.adapters.sources.cursor_transcript import TRANSCRIPTS, read_transcript
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

_STATE, _STORE = "state.vscdb", "store.db"
_NOT_HISTORY = {"extensions", "worktrees", "node_modules", "History", "agent-tools", "terminals", "mcps"}


class CursorAdapter(Adapter):
    name = "cursor"
    description = "Cursor IDE and CLI"
    version = 3

    def __init__(self) -> None:
        self._roots: list[Path] = []  # The latest answer of `roots`: where a transcript's fuller copy may be.

    def roots(self, machine: Machine) -> list[Path]:
        self._roots = locations.cursor(machine)
        return list(self._roots)

    def discover(self, root: Path) -> Iterator[Source]:
        # These two also hold what extensions and tools have stored, which is too much to walk.
        if root.name == "workspaceStorage":
            yield from database_sources(*root.glob(f"*/{_STATE}"))
            return
        for folder in root.glob(f"*/{TRANSCRIPTS}") if root.name == "projects" else [root]:
            sources = list(find_sources(folder, _may_be_history, _NOT_HISTORY))
            converted = {source.path.stem for source in sources if source.path.suffix.lower() == ".jsonl"}
            for source in sources:
                path = source.path
                if path.suffix.lower() not in (".jsonl", ".txt"):
                    yield from database_sources(path)
                elif (
                    path.suffix.lower() == ".jsonl"
                    or path == root
                    or (TRANSCRIPTS in path.absolute().parts and path.stem not in converted)
                ):
                    yield source

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        if source.path.suffix.lower() in (".jsonl", ".txt"):
            session, items = self._most_complete(source.path)
            if session.created is None and cursor is None:
                session = replace(session, created=source.modified)
            yield from file_batches(session, items, cursor, source.size)
        elif source.path.suffix.lower() == ".db":
            session, items = read_store(source.path)
            yield from file_batches(session, items, cursor, source.size, deletes=True)
        else:
            yield from read_state(source, cursor)

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        attributed = [attributed_prompt(record) for record in records]
        return replace(session, title=given_title(session.title)), spoken.with_parts(
            attributed, SpokenParts().of
        )

    def _most_complete(self, transcript: Path) -> tuple[SessionInfo, list[Item]]:
        """A transcript has no results and few times, so it must not replace what a database has given.

        It therefore gives the database's records itself, plus the exchanges which that lacks.
        """
        session, items = read_transcript(transcript)
        for stored, records in self._copies(transcript, session):
            prompts = _prompts(records)
            if not prompts:
                continue
            merged: list[Item] = [record for record in records if not isinstance(record, str)]
            merged += _missing(items, prompts)
            if session.parent:
                stored = replace(stored, kind=session.kind, parent=session.parent)
            return replace(stored, cwd=stored.cwd or session.cwd), merged
        return session, items

    def _copies(self, transcript: Path, session: SessionInfo) -> Iterator[tuple[SessionInfo, list[Item]]]:
        cwd = session.cwd if Path(session.cwd).is_absolute() else ""
        beside = [
            path.with_name("chats") for path in transcript.absolute().parents if path.name == "projects"
        ]
        for place in dict.fromkeys((*beside, *self._roots)):
            # A database that cannot be read is a source too, and is reported as such.
            with suppress(OSError, InvalidInput):
                if place.name == "chats":
                    for store in place.glob(f"*/{glob.escape(session.id)}/{_STORE}"):
                        yield read_store(store, cwd)
                elif place.name == _STATE:
                    with Database(place) as database:
                        stored, items = Composers(database).read(session.id, cwd)
                        records = list(items)
                    if stored:
                        yield stored, records


def _may_be_history(name: str) -> bool:
    return name in (_STATE, _STORE) or name.endswith((".jsonl", ".txt"))


def _prompt_key(item: Item) -> str:
    """The key of an item that begins an exchange, or nothing."""
    return item.key if isinstance(item, Message) and item.role in ("user", "client") and not item.kind else ""


def _prompts(items: Sequence[Item]) -> set[str]:
    return set(filter(None, map(_prompt_key, items)))


def _missing(transcript: Sequence[Item], stored: set[str]) -> Iterator[Item]:
    """A transcript's problems, and the exchanges that a database with these prompts lacks.

    If they come last, the database is behind, and if they come first, it was compacted.
    Any others were taken back.
    """
    is_longer = len(stored) < len(_prompts(transcript))
    shared = [number for number, item in enumerate(transcript) if _prompt_key(item) in stored]
    is_missing = False
    for number, item in enumerate(transcript):
        if key := _prompt_key(item):
            is_missing = is_longer and key not in stored
        if isinstance(item, str):
            yield item
        elif is_missing and isinstance(item, Record):
            yield replace(item, abandoned=bool(shared) and shared[0] < number < shared[-1])
