"""`agentvault why` and the `vault_why` tool."""

import dataclasses
import time
from typing import Annotated, Literal

from msgspec import Struct

from agentvault.answers.describe import Describer
from agentvault.answers.matches import NoteMatch, SessionMatch
from agentvault.core.context import Context
from agentvault.core.dates import age, iso
from agentvault.history.ingest.branches import branch_of_edit
from agentvault.history.refs import turn_ref
from agentvault.history.summary import entry_of, origin
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import limit_of
from agentvault.recall.why.attribution import Level
from agentvault.recall.why.background import Quote
from agentvault.recall.why.explain import Contribution, Explainer, Revision, Unexplained
from agentvault.recall.why.look_up import look_up
from agentvault.workspace.workspace import open_workspace

Confidence = Literal["possible", "likely", "certain"]

_CONFIDENCES: dict[Level, Confidence] = {
    Level.POSSIBLE: "possible",
    Level.LIKELY: "likely",
    Level.CERTAIN: "certain",
}
_SCORES = {Level.POSSIBLE: 0.4, Level.LIKELY: 0.75, Level.CERTAIN: 1.0}


class Maker(SessionMatch, frozen=True, kw_only=True):
    """A session that made some of the lines. `ref` is its edit, and `excerpt` the request behind that."""

    confidence: Confidence
    evidence: str
    lines: int
    where: str
    commits: list[Revision]  # None of them if the lines are not committed.
    request: Quote | None
    lead_up: Quote | None  # The prompt before it, if it only carries on from that.
    said: Quote | None
    decisions: list[Quote]


class Why(Struct, frozen=True, kw_only=True):
    target: str
    text: str | None  # The line, if one was asked about, or the commit's subject.
    lines: int
    sessions: list[Maker]
    total_sessions: int
    unexplained: list[Unexplained]
    unexplained_lines: int
    earlier: list[Maker]  # These made something close to an unexplained line.
    notes: list[NoteMatch]
    total_notes: int
    complete: bool
    notices: list[str]


@operation(
    command="why",
    tool="vault_why",
    examples=("why src/auth.py:42", "why src/auth.py:40-60", "why src/auth.py", "why HEAD~2"),
)
def why(
    ctx: Context,
    target: Annotated[str, Doc("PATH, PATH:LINE, PATH:FROM-TO or a commit")],
    *,
    limit: Annotated[int, dataclasses.replace(limit_of(100), in_tools=False)] = 3,
) -> Why:
    """Find the sessions, request and decisions behind a line, file or commit."""
    lines = look_up(ctx, target)
    with open_workspace(ctx) as workspace:
        explainer = Explainer(workspace, lines)
        found = explainer.explain(limit)
        describer = Describer(explainer.knowledge, time.time())
        return Why(
            target=found.target,
            text=found.text,
            lines=found.lines,
            sessions=[_maker(explainer, each) for each in found.contributions],
            total_sessions=found.total_sessions,
            unexplained=found.unexplained,
            unexplained_lines=found.unexplained_lines,
            earlier=[_maker(explainer, each) for each in found.earlier],
            notes=[describer.note(document) for document in found.notes[:limit]],
            total_notes=len(found.notes),
            complete=found.complete,
            notices=found.notices,
        )


def _maker(explainer: Explainer, part: Contribution) -> Maker:
    catalogue = explainer.catalogue_of(part.document)
    label = origin(catalogue, part.document, part.position)
    entry, subagent = entry_of(catalogue, part.document)
    background = part.background
    return Maker(
        ref=turn_ref(label, part.position),
        title=entry.title,
        excerpt=background.request.text if background.request else entry.title,
        score=_SCORES[part.level],
        weak=part.level < Level.LIKELY,
        date=iso(part.time) if part.time else None,
        age=age(part.time, time.time()) if part.time else None,
        project=label.project,
        source=label.source,
        author=label.author,
        machine=label.machine,
        session=entry.session,
        branch=branch_of_edit(catalogue.history, part.document, part.position, label.branch),
        speaker=part.speaker,
        subagent=subagent,
        folded=part.folded,
        confidence=_CONFIDENCES[part.level],
        evidence=part.evidence,
        lines=part.lines,
        where=part.where,
        commits=part.commits,
        request=background.request,
        lead_up=background.lead_up,
        said=background.said,
        decisions=background.decisions,
    )
