"""`agentvault handoff` and the `vault_handoff` tool."""

from typing import Annotated

from agentvault.core.context import Context
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.arrivals import take_in_arrivals
from agentvault.operations.shared.options import make_filter
from agentvault.recall.handoff.build import Handoff, build_handoff
from agentvault.recall.handoff.team import session_to_continue
from agentvault.remote.team.teammates.reading import open_session
from agentvault.workspace.workspace import open_workspace


@operation(
    command="handoff",
    on_history=True,
    tool="vault_handoff",
    examples=("handoff", "handoff --source codex", "handoff --author ann", "handoff 3f2a9c1b0d"),
)
def handoff(
    ctx: Context,
    session: Annotated[
        str | None, Doc("A session's ref or ID; by default the latest here", plain=True)
    ] = None,
    *,
    source: Annotated[str | None, Doc("The latest of this client", ("-s",), "CLIENT", in_tools=False)] = None,
    author: Annotated[str | None, Doc("The latest of this teammate", metavar="NAME", plain=True)] = None,
    max_tokens: Annotated[int, Doc("The budget", metavar="N", bounds=(400, 100_000), in_tools=False)] = 1200,
) -> Handoff:
    """Take over an interrupted session of any agent: its goal, files, failure and what is left."""
    arriving = take_in_arrivals(ctx)
    with open_workspace(ctx) as workspace:
        workspace.freshness.notices += arriving
        own, freshness = workspace.sessions(), workspace.freshness
        if session:
            catalogue, at = open_session(own, freshness, session, "handoff")
            document = at.document
        else:
            client = make_filter(workspace.history, source=source).source
            catalogue, document = session_to_continue(own, freshness, client, author)
        return build_handoff(catalogue, document, max_tokens, freshness)
