"""Hiding in our copy of a session what another machine has removed from its own.

A merge alone keeps the text with fewer markers, since a pattern may be a mistake.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.history.archive.frames import Header
from agentvault.history.archive.redact_shown import with_texts
from agentvault.history.archive.versions import CUSTOM_MARKER, stands_for, texts_of, turn_key


class RedactedCopy:
    """What a user's pattern hides counts only if `redacted_until` says that the user has confirmed it."""

    def __init__(self, header: Header, records: Iterable[Record], redacted_until: float) -> None:
        self._header = header
        self._redacted_until = redacted_until
        self._turns: defaultdict[str, list[Record]] = defaultdict(list)
        for record in records:
            self._turns[turn_key(record)].append(record)

    def _hides(self, theirs: str, ours: str) -> bool:
        is_allowed = self._redacted_until or theirs.count(CUSTOM_MARKER) <= ours.count(CUSTOM_MARKER)
        return theirs == ours or (bool(is_allowed) and stands_for(theirs, ours))

    def _text(self, ours: str, candidates: Iterable[str]) -> str:
        return next((theirs for theirs in candidates if self._hides(theirs, ours)), ours)

    def record(self, ours: Record) -> Record:
        for theirs in self._turns.get(turn_key(ours), ()):
            if type(theirs) is type(ours) and all(map(self._hides, texts_of(theirs), texts_of(ours))):
                return replace(
                    theirs,
                    key=ours.key,
                    revises=ours.revises,
                    abandoned=ours.abandoned,
                    branch=self._text(ours.branch, [theirs.branch]),
                    cwd=self._text(ours.cwd, [theirs.cwd]),
                )
        return ours

    def header(self, ours: Header) -> Header:
        info, place = self._header.info, self._header.place
        details = [info.cwd, info.main_folder, info.remote, *info.branches]
        hidden = with_texts(ours.info, lambda text: self._text(text, _same_first(text, details)))
        return replace(
            ours,
            info=replace(hidden, title=self._text(ours.info.title, [info.title])),
            place=replace(
                ours.place,
                root=self._text(ours.place.root, [place.root]),
                remote=self._text(ours.place.remote, [place.remote]),
            ),
            redacted_until=max(ours.redacted_until, self._redacted_until),
        )


def _same_first(text: str, candidates: list[str]) -> list[str]:
    """A detail that is nothing but a marker would stand for any other."""
    return [text] if text in candidates else candidates
