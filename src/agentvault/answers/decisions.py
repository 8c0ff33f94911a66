"""The decisions of notes and of sessions as one list, with those that hold first."""

import math

from msgspec.structs import replace

from agentvault.answers.filters import SearchFilter, select_notes
from agentvault.answers.find import find_matches
from agentvault.answers.matches import NOTES
from agentvault.answers.team_decisions import teammates_decisions
from agentvault.core.dates import iso
from agentvault.history.catalogue.sessions import Filter
from agentvault.history.decision_log import Decision, in_order, own_decisions
from agentvault.knowledge.view import Knowledge
from agentvault.notes.entries import Entry
from agentvault.notes.statuses import is_retired
from agentvault.remote.team.scope import TeamScope
from agentvault.workspace.workspace import Workspace

_MOST_NOTES = 100


def find_decisions(
    workspace: Workspace, knowledge: Knowledge, wanted: Filter, query: str | None, team: TeamScope
) -> list[Decision]:
    spoken = teammates_decisions(team, wanted, query) if team else []
    found = []
    if not team.is_only_on_server:
        found = [
            each for each in _from_notes(workspace, knowledge, wanted, query) if team.admits(each.author)
        ]
        if team.includes_me and not workspace.ctx.vault:
            spoken = own_decisions(knowledge.catalogue, wanted, query) + spoken
    found += _with_status_of_notes(knowledge, in_order(spoken))
    return sorted(found, key=lambda each: (each.weak, bool(each.superseded_by) or is_retired(each.status)))


def _from_note(knowledge: Knowledge, document: int, entry: Entry) -> Decision:
    return Decision(
        ref=entry.summary.ref,
        text=entry.summary.title,
        role="note",
        date=iso(entry.time),
        project=knowledge.project_of(document),
        source=NOTES,
        session=None,
        author=knowledge.library.author_of(document),
        status=entry.status,
        superseded_by=knowledge.superseded_by(document),
    )


def _from_notes(
    workspace: Workspace, knowledge: Knowledge, conditions: Filter, query: str | None
) -> list[Decision]:
    wanted = SearchFilter(conditions, type="decision")
    entries = knowledge.library.entries(select_notes(knowledge, wanted))
    documents = sorted(entries, key=lambda document: -entries[document].time)
    if entries and query and query.strip():
        by_ref = {entry.summary.ref: document for document, entry in entries.items()}
        matches = find_matches(workspace, knowledge, query, wanted, _MOST_NOTES).matches
        documents = [by_ref[match.ref] for match in matches if not match.weak and match.ref in by_ref]
    since, until = conditions.since or 0, conditions.until or math.inf
    return [
        _from_note(knowledge, each, entries[each])
        for each in documents
        if since <= entries[each].time <= until
    ]


def _with_status_of_notes(knowledge: Knowledge, spoken: list[Decision]) -> list[Decision]:
    """A spoken decision that was made a note no longer holds once that note does not."""
    retired_notes: dict[str, Decision] = {}  # By the refs that they cite.
    for document, entry in knowledge.library.entries(knowledge.select(type="decision")).items():
        if not knowledge.is_current(document, entry):
            retired_notes |= dict.fromkeys(entry.summary.sources, _from_note(knowledge, document, entry))
    decisions = []
    for decision in spoken:
        if note := retired_notes.get(decision.ref):
            decision = replace(decision, status=note.status, superseded_by=note.superseded_by)
        decisions.append(decision)
    return decisions
