"""The archive and the catalogue, opened together. Sessions are read here, with redaction applied."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.config import Config
from agentvault.core.context import Context
from agentvault.history.archive.frames import DamagedFile, Header, SessionFile
from agentvault.history.archive.redact_shown import ShownRedactor, has_old_rules
from agentvault.history.catalogue.session_table import SessionTable
from agentvault.history.ingest.clean import Cleaner
from agentvault.history.ingest.known_secrets import KnownSecrets
from agentvault.search.index import Index

OWNER = "history"  # The name under which history writes to the index.
COLLECTION = 0  # Of all sessions in the index. Each vault of notes has another.
_QUICK_FILES = 20
_QUICK_BYTES = 300_000  # Compressed.


@dataclass(frozen=True)
class History:
    """A session has a `name`, which is that of its file, and a `document`, which is its ID in the index."""

    ctx: Context
    config: Config
    index: Index

    @property
    def folder(self) -> Path:
        return self.ctx.data / "history"

    @cached_property
    def sessions(self) -> SessionTable:
        return SessionTable(self.index)

    @cached_property
    def redactor(self) -> ShownRedactor:
        return ShownRedactor(self.config.redaction.patterns)

    def file(self, name: str) -> SessionFile:
        return SessionFile(self.folder, name)

    def document(self, name: str) -> int | None:
        return self.sessions.document(name)

    def header(self, document: int) -> Header:
        """Return a session's header as it may be shown."""
        return self.sessions.header(document)

    def stored_header(self, document: int) -> Header:
        """Return a session's header as its file has it, without today's redaction rules."""
        return self.sessions.stored_header(document)

    def put_header(self, document: int, header: Header) -> None:
        shown = self.redactor.header(header)
        if has_old_rules(header) and self.file(header.name).path.exists():
            shown = replace(shown, info=self._secrets_in(header.name).info(shown.info))
        self.sessions.put_header(document, stored=header, shown=shown, rules=self.redactor.rules)

    def records(self, document: int, first: int = 0) -> Iterator[tuple[int, Record]]:
        """Yield a session's numbered records from a position on, without decompressing what lies before."""
        start = self.sessions.frame_at(document, first)
        header = self.header(document)
        file = self.file(header.name)
        total = self.sessions.record_count(document)
        position = start.position
        for frame in file.frames(start.offset):
            skipped = min(max(0, first - position), len(frame.records))
            yield from enumerate(self.shown(header, frame.records[skipped:]), position + skipped)
            position += len(frame.records)
        if position < total:
            raise DamagedFile(file.path)

    def usage(self, name: str) -> list[Usage]:
        """Return a session's model calls as they may be shown."""
        stored = self.file(name).usage()
        models = {model: self.redactor.text(model) for model in {each.model for each in stored}}
        return [replace(each, model=models[each.model]) for each in stored]

    def shown(self, header: Header, records: Iterable[Record]) -> Iterator[Record]:
        """Apply today's redaction rules to records from a session's file."""
        records = self.redactor.records(header, records)
        if has_old_rules(header):
            return map(self._secrets_in(header.name).record, records)
        return records

    def with_rules_checked(self, header: Header) -> Header:
        """Mark a header with today's built-in rules if they find nothing, so that reads can skip them."""
        built_in = ShownRedactor(())
        if not has_old_rules(header) or built_in.header(header) != header:
            return header
        if any(built_in.record(record) != record for record in self.file(header.name).records()):
            return header
        return replace(header, rules=built_in.rules)

    def indexed_under_other_rules(self) -> list[int]:
        return self.sessions.with_other_rules(self.redactor.rules)

    def has_changed_files(self) -> bool:
        """Whether a session's file was changed, removed or added since the index last saw it."""
        stamps = {name: self.file(name).stamp() for name in SessionFile.names(self.folder)}
        return stamps != self.sessions.stamps()

    def needs_long_rebuild(self) -> bool:
        """Whether more of the archive is still to be upgraded and indexed than an agent should wait for."""
        if not self.index.unfinished(OWNER):
            return False
        unindexed = set(SessionFile.names(self.folder)) - self.sessions.stamps().keys()
        return (
            len(unindexed) > _QUICK_FILES or sum(self.file(name).size() for name in unindexed) > _QUICK_BYTES
        )

    @cached_property
    def _known_secrets(self) -> dict[str, KnownSecrets]:
        return {}

    def _secrets_in(self, name: str) -> KnownSecrets:
        """Find the values that today's built-in rules catch in a session that was stored under older ones."""
        if name not in self._known_secrets:
            self._known_secrets[name] = Cleaner(()).secrets_in(self.file(name).records())
        return self._known_secrets[name]
