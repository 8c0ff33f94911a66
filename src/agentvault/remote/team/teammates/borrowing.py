"""Fetching the few teammates' sessions that one call needs, within a limit on their size."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.core.plural import plural
from agentvault.core.projects.places import Place
from agentvault.history.archive.frames import FORMAT, Header
from agentvault.history.borrowed import Borrowed, borrowed_header
from agentvault.history.catalogue.findings import Statement
from agentvault.history.decision_log import Surroundings
from agentvault.history.refs import team_name
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.sessions.findings import SharedStatement
from agentvault.remote.team.store import findings, sessions_read
from agentvault.remote.team.store.sessions_read import SessionKey, SessionRow

MOST_BYTES = 64_000_000
MOST_RECORDS = 200_000
MOST_STATEMENTS = 5000
_SECONDS = 10.0
_STATEMENT_CHARS = 1000
_LATEST = 4e9
_decode_record = msgspec.json.Decoder(Record).decode
_decode_header = msgspec.json.Decoder(Header).decode
_decode_statement = msgspec.json.Decoder(SharedStatement).decode
_MALFORMED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Borrower:
    """Take the whole sessions first: one that is listed stays without its turns."""

    def __init__(self, scope: TeamScope, *, with_keywords: bool = False) -> None:
        self.scope = scope
        self.catalogue = Borrowed(scope.catalogue.history, with_keywords=with_keywords)
        self.surroundings: dict[tuple[int, int], Surroundings] = {}  # By document and position.
        self._bytes, self._records = MOST_BYTES, MOST_RECORDS
        self._deadline = time.monotonic() + _SECONDS

    def document(self, key: SessionKey) -> int | None:
        return self.catalogue.history.document(team_name(key.name, key.author))

    def take_whole(self, server: Server, keys: Iterable[SessionKey]) -> None:
        """The most important come first. Those that do not fit, or are malformed, are reported."""
        missed = 0
        for key in dict.fromkeys(keys):
            if self.document(key) is None and not self._take(server, key):
                missed += 1
        self.catalogue.index.keywords.commit()
        if missed:
            self.scope.freshness.mark_incomplete(
                f"{plural(missed, 'session')} of teammates went unread: malformed, of a newer format, or "
                f"beyond the {MOST_BYTES // 10**6} MB and {_SECONDS:.0f} seconds that one call may take."
            )

    def _take(self, server: Server, key: SessionKey) -> bool:
        if time.monotonic() > self._deadline:
            return False
        found = sessions_read.whole_session(server.connection, key, self._bytes, self._records)
        if found is None:
            return True  # It has been withdrawn, or is a parent that was never shared.
        row, bodies = found
        if bodies is None:
            return False
        self._bytes -= sum(map(len, bodies))
        self._records -= len(bodies)
        try:
            records = [_decode_record(body) for body in bodies]
        except _MALFORMED:
            return False
        header = self._header(server, row)
        if header:
            self.catalogue.add(header, records)
        return header is not None

    def take_listed(self, server: Server, keys: Collection[SessionKey]) -> None:
        missing = {key for key in keys if self.document(key) is None}
        for row in sessions_read.rows_of(server.connection, missing):
            if self.document(row.key) is None and (header := self._header(server, row)):
                title = self.catalogue.history.redactor.text(row.title)
                self.catalogue.add_listed(header, title, row.records, row.started, row.ended)

    def _header(self, server: Server, row: SessionRow) -> Header | None:
        header = _decoded(row)
        if header is None:
            return None
        if row.parent and not header.info.parent:  # A fork that was known by the turns that it copied.
            for parent in sessions_read.rows_of(server.connection, [row.key._replace(name=row.parent)]):
                if found := _decoded(parent):
                    header = replace(header, info=replace(header.info, parent=found.info.id))
        project = server.projects[row.key.project]
        place = project.place or Place(remote=project.remote or f"team/{project.name}")
        if place not in self.catalogue.projects:
            self.catalogue.add_project(place, self.scope.name_of(project))
        return borrowed_header(header, row.key.name, row.key.author, place)

    def take_statements(
        self,
        server: Server,
        projects: Iterable[int],
        since: float = 0,
        until: float | None = None,
        terms: Iterable[str] = (),
    ) -> bool:
        """Add what all teammates decided or took back, and return whether that is all of it.

        A decision can be overruled after `until`, so later ones are left out only if there are too many.
        """
        projects, terms = list(projects), list(terms)
        rows = findings.statements(server.connection, projects, since, _LATEST, terms, MOST_STATEMENTS)
        is_all = len(rows) < MOST_STATEMENTS
        if until and not is_all:
            rows = findings.statements(server.connection, projects, since, until, terms, MOST_STATEMENTS)
        keys = {row.session for row in rows}
        self.take_listed(server, keys.union(sessions_read.ancestors(server.connection, keys)))
        documents, whole = {key: self.document(key) for key in keys}, set(self.catalogue.whole)
        statements = []
        for row in rows:
            document = documents[row.session]
            if document is not None and document not in whole:
                with suppress(*_MALFORMED):
                    said = _decode_statement(row.data or b"")
                    statements.append(self._statement(document, row.time, said))
                    self.surroundings[document, said.position] = Surroundings(said.prompt, row.around)
        self.catalogue.index.add_statements(statements)
        return is_all

    def _statement(self, document: int, time: float, said: SharedStatement) -> Statement:
        """The sender applied the built-in rules, so only the user's own patterns are looked for."""
        redact = self.catalogue.history.redactor.where_patterns_match
        texts = (said.text, said.question, said.proposal)
        text, question, proposal = (redact(each)[:_STATEMENT_CHARS] for each in texts)
        return Statement("", document, said.position, time, said.role, text, question, proposal, said.kind)


def _decoded(row: SessionRow) -> Header | None:
    with suppress(*_MALFORMED):
        header = _decode_header(row.header)
        if header.format <= FORMAT:
            return header
    return None
