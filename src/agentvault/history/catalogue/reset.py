"""Making a session's file due to be indexed from its start."""

from agentvault.history.catalogue.clues import drop_clues
from agentvault.history.catalogue.facts import drop_facts
from agentvault.history.catalogue.spans import drop_spans
from agentvault.history.store import History


def reset_session(history: History, document: int) -> None:
    """Drop what was derived from a session's turns. Its passages stay, so that they keep their vectors."""
    drop_facts(history, document)
    drop_clues(history.index, document)
    drop_spans(history.index, document)
    history.sessions.reset(document)
