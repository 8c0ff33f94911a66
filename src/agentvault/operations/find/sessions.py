"""`agentvault sessions`."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.history.catalogue.families import subagents_of
from agentvault.history.listing import entries
from agentvault.history.summary import Session, describe
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import (
    AllSessions,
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
        "sessions --parent 3f2a9c1b0d",
    ),
)
def sessions(
    ctx: Context,
    *,
    project: Project = None,
    source: Client = None,
    branch: Branch = None,
    file: File = None,
    machine: MachineName = None,
    since: Since = None,
    until: Until = None,
    parent: Annotated[str | None, Doc("Only the subagents of this session", metavar="REF")] = None,
    all: AllSessions = False,
    limit: Annotated[int, limit_of(100_000)] = 20,
) -> Sessions:
    """List sessions with a summary of each, newest first."""
    with open_workspace(ctx) as workspace:
        catalogue = workspace.sessions()
        wanted = make_filter(workspace.history, project, source, branch, file, since, until, machine=machine)
        freshness = workspace.freshness
        documents = [entry.document for entry in entries(catalogue, wanted, fold=not (parent or all))]
        if parent:
            subagents = set(subagents_of(workspace.index, catalogue.locate(parent).document))
            documents = [document for document in documents if document in subagents]
        listed = [describe(catalogue, document) for document in documents[:limit]]
        return Sessions(
            sessions=listed, total=len(documents), complete=freshness.complete, notices=freshness.notices
        )
