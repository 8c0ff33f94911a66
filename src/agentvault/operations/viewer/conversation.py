"""The viewer's `conversation` query."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.history.conversation import Said, Work, stretch
from agentvault.history.refs import Numbers, number_at, ref
from agentvault.operations.registry import operation
from agentvault.operations.shared.viewer_options import Number, Text
from agentvault.remote.team.teammates.reading import open_session
from agentvault.workspace.workspace import open_workspace


class Conversation(Struct, frozen=True, kw_only=True):
    ref: str
    items: list[Said | Work]
    start: int
    end: int
    total: int
    numbers: Numbers
    author: str  # Empty for the user's own session.

    def number(self, position: int) -> int:
        """The number that a link to a turn has."""
        return number_at(self.numbers, position)


@operation()
def conversation(ctx: Context, session: Text, start: Number, end: Number) -> Conversation:
    """What was said and done between two positions of a session."""
    with open_workspace(ctx) as workspace:
        catalogue, at = open_session(workspace.stored_sessions(), workspace.freshness, session)
        history, document = catalogue.history, at.document
        header = history.header(document)
        total = history.sessions.record_count(document)
        start, end = min(start, total), min(end, total)
        items = list(stretch(history, document, start, end))
        return Conversation(
            ref=ref(header.name),
            items=items,
            start=start,
            end=end,
            total=total,
            numbers=header.numbers,
            author=header.author,
        )
