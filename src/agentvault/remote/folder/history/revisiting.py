"""Deciding which sessions to take in or to send once more, though no piece and no turn is new."""

from agentvault.history.archive.frames import digest
from agentvault.history.catalogue import ownership
from agentvault.history.store import History
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.history.pieces import pieces_of
from agentvault.remote.folder.log import Log

_LIMITS = ("history", "limits")


def _limits(history: History) -> set[str]:
    """A hash of each setting that keeps something out."""
    config = history.config
    settings = {
        "project": config.history.exclude_projects,
        "source": config.history.exclude_sources,
        "pattern": config.redaction.patterns,
    }
    return {digest(kind, entry) for kind, entries in settings.items() for entry in entries}


def _size(stamp: str) -> int:
    return int(stamp.partition(":")[0] or 0)


def revisit_sessions(history: History, log: Log) -> None:
    limits, before = _limits(history), set(log.mark(*_LIMITS).split())
    marks, stamps = log.marks(SESSION), history.sessions.stamps()
    unsure = log.lost(SESSION)
    if before - limits:
        log.untake(SESSION)
        unsure |= marks.keys()
    if before != limits:
        log.set_mark(*_LIMITS, " ".join(limits))
    for name, mark in marks.items():
        # A file that is gone, or was damaged or restored, gets back what the folder has.
        if name not in stamps or (_size(stamps[name]) < _size(mark) and _lacks_turns(history, log, name)):
            log.untake(SESSION, name)
            unsure.add(name)
    for name in unsure:
        log.set_mark(SESSION, name, "")
    log.state.clear_lost(SESSION)


def _lacks_turns(history: History, log: Log, name: str) -> bool:
    turns = {turn for piece in pieces_of(log, name) for turn in piece.outline.turns()}
    return bool(ownership.unknown_among(history, turns))
