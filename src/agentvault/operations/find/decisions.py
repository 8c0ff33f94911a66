"""`agentvault decisions` and the `vault_decisions` tool."""

from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from agentvault.answers.decisions import find_decisions
from agentvault.answers.filters import SearchFilter, unreadable_notices
from agentvault.answers.matches import NOTES
from agentvault.core.context import Context
from agentvault.history.decision_log import Decision
from agentvault.knowledge.staleness import Staleness
from agentvault.notes.lookup import find_note
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import (
    Author,
    Project,
    Since,
    Source,
    Until,
    limit_of,
    make_filter,
)
from agentvault.remote.team.scope import TeamScope
from agentvault.workspace.workspace import open_workspace


class Decisions(Struct, frozen=True, kw_only=True):
    decisions: list[Decision]
    total: int
    complete: bool
    notices: list[str]


@operation(
    command="decisions",
    tool="vault_decisions",
    examples=("decisions --project my-saas-app", "decisions database", "decisions --author ann"),
)
def decisions(
    ctx: Context,
    query: Annotated[str | None, Doc("Only decisions about this", plain=True, words=True)] = None,
    *,
    project: Project = None,
    source: Source = None,
    author: Author = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, limit_of(100_000)] = 10,
) -> Decisions:
    """List decisions: those saved as notes, then those stated in past sessions, each with a ref."""
    with open_workspace(ctx) as workspace:
        knowledge = workspace.knowledge()
        wanted = make_filter(workspace.history, project, source, since=since, until=until)
        team = TeamScope(knowledge.catalogue, workspace.freshness, project, author)
        found = find_decisions(workspace, knowledge, wanted, query, team)
        staleness, shown = Staleness(knowledge.library), []
        for decision in found[:limit]:
            if decision.source == NOTES:
                decision = replace(decision, stale=staleness.of(find_note(knowledge.library, decision.ref)))
            shown.append(decision)
        unreadable = []
        if not team.is_only_on_server:
            unreadable = unreadable_notices(knowledge, SearchFilter(wanted, type="decision"))
        return Decisions(
            decisions=shown,
            total=len(found),
            complete=workspace.freshness.complete and not unreadable,
            notices=[*workspace.freshness.notices, *unreadable],
        )
