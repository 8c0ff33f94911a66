"""What is needed to tell which sessions have changed, without reading any of them."""

from msgspec import Struct

from agentvault.core.projects.places import Place
from agentvault.search.index import Index


class Stamped(Struct, frozen=True):
    name: str
    stamp: str  # Of its file.
    place: Place
    is_listed: bool  # It has turns of its own, and does not only restate other sessions.
    started_by: str  # For a subagent, the name of its parent, if that is stored.


def stamped_sessions(index: Index) -> dict[str, Stamped]:
    """By name, the newest first."""
    query = """SELECT name, stamp, root, remote, checkout, records > 0 AND NOT is_observer, iif(is_subagent, (
        SELECT name FROM sessions WHERE id = child.parent AND source = child.source
    ), '') FROM sessions AS child ORDER BY ended DESC"""
    return {
        name: Stamped(name, stamp, Place(root, remote, checkout), bool(is_listed), parent or "")
        for name, stamp, root, remote, checkout, is_listed, parent in index.rows(query)
    }
