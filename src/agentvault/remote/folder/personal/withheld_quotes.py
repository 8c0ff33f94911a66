"""A rule's quotes from sessions that this machine excludes. They stay out of its vault, and in the folder."""

from functools import cache, cached_property

from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.refs import ref
from agentvault.history.store import History
from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.notes.quotes import QUOTE_LINE
from agentvault.notes.statuses import Meaning, meaning_of
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.history.pieces import pieces_of, read_piece
from agentvault.remote.folder.log import Log
from agentvault.remote.folder.personal.reconciling import with_text
from agentvault.remote.folder.personal.rules import only_quotes, quotes_of, with_more_quotes
from agentvault.remote.folder.personal.versions import KIND, File, decode_file, decode_outline, follows


class WithheldQuotes:
    def __init__(self, history: History, log: Log) -> None:
        self._history, self._log = history, log
        settings = history.config.history
        self._has_entries = bool(settings.exclude_projects or settings.exclude_sources)
        self._exclusions = Exclusions(history, importing=True)
        self._is_excluded = cache(self._is_excluded_session)

    @cached_property
    def _sessions(self) -> dict[str, str]:
        return {ref(held.name): held.name for held in self._log.held(SESSION)}

    def _is_excluded_session(self, reference: str) -> bool:
        name = self._sessions.get(reference)
        if name is None:
            return False
        if document := self._history.document(name):
            return self._exclusions.touches(document)
        readable = (read_piece(self._log, held) for held in pieces_of(self._log, name))
        piece = next(filter(None, readable), None)
        return piece is not None and self._exclusions.covers_session(piece.header)

    def _excluded(self, text: str) -> set[str]:
        lines = QUOTE_LINE.finditer(text) if self._has_entries else ()
        return {line[0].strip() for line in lines if self._is_excluded(line["ref"].partition("#")[0])}

    def _newest_texts(self, key: str) -> list[str]:
        """Of the versions in the folder that have been taken in."""
        taken = [held for held in self._log.held(KIND, key) if held.is_taken and self._has_entries]
        clocks = {held.id: decode_outline(held.outline).clock for held in taken}
        newest = [id for id in clocks if not any(follows(other, clocks[id]) for other in clocks.values())]
        items = filter(None, map(self._log.read, newest))
        return [decode_file(item).data.decode(errors="replace") for item in items]

    def may_have_grown(self) -> bool:
        return self._has_entries and bool(self._log.waiting(SESSION))

    def leaves_nothing_of(self, key: str) -> bool:
        texts = self._newest_texts(key)
        return bool(texts) and all(quotes_of(text) == self._excluded(text) != set() for text in texts)

    def taken_out(self, rule: File) -> File | None:
        """None if it rests on such quotes alone, and the user has given no verdict on it."""
        text = rule.data.decode()
        excluded = self._excluded(text)
        if not excluded:
            return rule
        kept = quotes_of(text) - excluded
        status = meaning_of(read_frontmatter(text).fields.get("status"))
        if not kept and status not in (Meaning.ACCEPTED, Meaning.RETIRED):
            return None
        return with_text(rule, only_quotes(text, kept))

    def put_back(self, key: str, rule: File) -> File:
        text = rule.data.decode()
        missing = {quote for old in self._newest_texts(key) for quote in self._excluded(old)} - quotes_of(
            text
        )
        return with_text(rule, with_more_quotes(text, missing)) if missing else rule
