"""The `vault_project_context` tool."""

from typing import Annotated

from msgspec import Struct

from agentvault.answers.filters import SearchFilter
from agentvault.answers.find import find_matches
from agentvault.answers.matches import Matches
from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.history.catalogue.families import folded
from agentvault.history.catalogue.sessions import Filter
from agentvault.history.summary import Session, describe
from agentvault.operations.registry import Doc, operation
from agentvault.workspace.workspace import open_workspace

_RECENT_SESSIONS = 6


class ProjectContext(Struct, frozen=True, kw_only=True):
    project: str
    total: int
    sessions: list[Session]
    found: Matches | None
    notices: list[str]


@operation(tool="vault_project_context")
def project_context(
    ctx: Context,
    project: Annotated[str | None, Doc("By default the current one")] = None,
    *,
    topic: Annotated[str | None, Doc("Search the project for this instead")] = None,
) -> ProjectContext:
    """A project's latest sessions, and where each ended."""
    with open_workspace(ctx) as workspace:
        knowledge = workspace.knowledge(with_client_files=bool(topic))
        notices = workspace.freshness.notices
        if not project:
            if not knowledge.current_project:
                raise NotFound(" ".join([f"No session is known for {ctx.cwd}. Name a project.", *notices]))
            project = knowledge.current_project.name
        documents = [] if ctx.vault else folded(workspace.index, knowledge.catalogue.select(Filter(project)))
        if topic:
            found = find_matches(workspace, knowledge, topic, SearchFilter(Filter(project)), 5)
            return ProjectContext(
                project=project, total=len(documents), sessions=[], found=found, notices=found.notices
            )
        recent = [describe(knowledge.catalogue, each) for each in documents[:_RECENT_SESSIONS]]
        return ProjectContext(
            project=project, total=len(documents), sessions=recent, found=None, notices=notices
        )
