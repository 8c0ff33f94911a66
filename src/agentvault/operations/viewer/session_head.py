"""The viewer's `session_head` query."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.history.catalogue.families import subagents_of
from agentvault.history.refs import Numbers
from agentvault.history.summary import Origin, Session, describe, origin
from agentvault.operations.registry import operation
from agentvault.operations.shared.viewer_options import Text
from agentvault.remote.team.teammates.reading import open_session
from agentvault.workspace.workspace import open_workspace


class SessionHead(Struct, frozen=True):
    session: Session
    subagents: list[Origin]
    numbers: Numbers


@operation()
def session_head(ctx: Context, session: Text) -> SessionHead:
    """What a session's page shows above its turns."""
    with open_workspace(ctx) as workspace:
        catalogue, at = open_session(workspace.sessions(), workspace.freshness, session)
        document = at.document
        subagents = subagents_of(catalogue.history.index, document)
        return SessionHead(
            describe(catalogue, document),
            [origin(catalogue, each) for each in subagents],
            catalogue.history.header(document).numbers,
        )
