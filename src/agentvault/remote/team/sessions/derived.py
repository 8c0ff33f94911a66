"""The rows that are derived from a session, which are written in the same transaction as its records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentvault.adapters.records import Record
from agentvault.history.archive.frames import Header
from agentvault.remote.team.search.rows import add_search_rows
from agentvault.remote.team.sessions.findings import send_findings
from agentvault.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


@dataclass(frozen=True)
class SentSession:
    """A session as the server has it now. It may lack turns of the local one, so positions can differ."""

    project: int
    author: str
    header: Header
    records: Sequence[Record]  # All of them. A record's index is its position on the server.
    since: int  # How many the server had before. With 0, the session's row is new and nothing refers to it.


def add_derived_rows(workspace: Workspace, connection: "Connection", sent: SentSession) -> None:
    """Derive rows from `sent` alone: the local index also knows the turns that must not leave."""
    add_search_rows(workspace.history, connection, sent.project, sent.header, sent.records)
    send_findings(workspace.history, connection, sent)
