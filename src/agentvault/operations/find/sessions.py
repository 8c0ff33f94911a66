"""`agentvault sessions`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.history.catalogue.families import subagents_of
from agentvault.history.catalogue.sessions import Catalogue, Filter
from agentvault.history.listing import entries
from agentvault.history.summary import Session, describe
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import (
    AllSessions,
    Author,
    Branch,
    Client,
    File,
    MachineName,
    Project,
    Since,
    Until,
    limit_of,
    make_filter,
)
from agentvault.remote.team.scope import TeamScope
from agentvault.remote.team.teammates.reading import (
    Listed,
    in_their_checkout,
    open_session,
    teammates_sessions,
)
from agentvault.workspace.freshness import Freshness
from agentvault.workspace.workspace import open_workspace


class Sessions(Struct, frozen=True, kw_only=True):
    sessions: list[Session]
    total: int
    complete: bool
    notices: list[str]


@operation(
    command="sessions",
    on_history=True,
    examples=(
        "sessions --since 7d",
        "sessions --project . --file src/auth.py",
        "sessions --author ann",
        "sessions --parent 3f2a9c1b0d",
    ),
)
def sessions(
    ctx: Context,
    *,
    project: Project = None,
    source: Client = None,
    author: Author = None,
    branch: Branch = None,
    file: File = None,
    machine: MachineName = None,
    since: Since = None,
    until: Until = None,
    parent: Annotated[str | None, Doc("Only the subagents of this session", metavar="REF")] = None,
    all: AllSessions = False,
    limit: Annotated[int, limit_of(100_000)] = 20,
) -> Sessions:
    """List sessions with a summary of each, newest first. They are your own, unless you name an author."""
    with open_workspace(ctx) as workspace:
        catalogue = workspace.sessions()
        wanted = make_filter(workspace.history, project, source, branch, file, since, until, machine=machine)
        freshness = workspace.freshness
        if parent:
            found = _subagents(catalogue, freshness, wanted, parent)
        else:
            found = _listed(catalogue, freshness, wanted, author, limit, fold=not all)
        listed = [describe(found.catalogue, document) for document in found.documents[:limit]]
        return Sessions(
            sessions=listed, total=found.total, complete=freshness.complete, notices=freshness.notices
        )


def _listed(
    own: Catalogue, freshness: Freshness, wanted: Filter, author: str | None, limit: int, *, fold: bool
) -> Listed:
    if author and author.strip() and (team := TeamScope(own, freshness, wanted.project, author)):
        theirs = teammates_sessions(team, wanted, limit, fold=fold)
        if not team.includes_me:
            return theirs
    documents = [entry.document for entry in entries(own, wanted, fold=fold)]
    return Listed(own, documents, len(documents))


def _subagents(own: Catalogue, freshness: Freshness, wanted: Filter, parent: str) -> Listed:
    catalogue, at = open_session(own, freshness, parent, "subagents")
    if catalogue is not own:
        wanted = in_their_checkout(own.history.ctx, wanted)
    subagents = set(subagents_of(catalogue.history.index, at.document))
    documents = [
        each.document for each in entries(catalogue, wanted, fold=False) if each.document in subagents
    ]
    return Listed(catalogue, documents, len(documents))
