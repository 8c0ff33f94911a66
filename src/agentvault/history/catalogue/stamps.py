"""What is needed to tell which sessions have changed, without reading any of them."""

from msgspec import Struct

from agentvault.core.projects.places import Place
from agentvault.history.archive.frames import session_name
from agentvault.search.index import Index


class Stamped(Struct, frozen=True):
    name: str
    stamp: str  # Of its file.
    place: Place
    is_listed: bool  # It has turns of its own, and does not only restate other sessions.
    started_by: str  # For a subagent, the name of its parent.


def stamped_sessions(index: Index, only: str = "") -> dict[str, Stamped]:
    """By name, the newest first. `only` is the name of the one that is wanted."""
    query = f"""SELECT name, stamp, root, remote, checkout, records > 0 AND NOT is_observer,
        source, iif(is_subagent, parent, '')
    FROM sessions WHERE name {"=" if only else ">"} ? ORDER BY ended DESC"""
    sessions = {}
    for name, stamp, root, remote, checkout, is_listed, source, parent in index.rows(query, only):
        started_by = session_name(source, parent) if parent else ""
        sessions[name] = Stamped(name, stamp, Place(root, remote, checkout), bool(is_listed), started_by)
    return sessions
