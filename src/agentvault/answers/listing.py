"""What a search without a query returns: the sessions that pass its filters, newest first."""

import math
import re
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import structs

from agentvault.answers.filters import SearchFilter
from agentvault.answers.matches import NOTES, Matches, SessionMatch
from agentvault.answers.sizes import by_author, frame_size, shown_title
from agentvault.core.dates import age, iso
from agentvault.core.errors import InvalidInput
from agentvault.core.machine_labels import on_machine
from agentvault.core.tokens import Size, shortened
from agentvault.core.untrusted import one_line
from agentvault.history.catalogue.sessions import Catalogue, Filter
from agentvault.history.listing import Entry, entries
from agentvault.history.refs import ref, turn_ref
from agentvault.history.summary import origin, outcome_of, summary_of_part
from agentvault.remote.team.scope import ME, TeamScope
from agentvault.search.analysis import terms
from agentvault.search.query import asking_words, parse_query
from agentvault.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentvault.remote.team.search.listing import TeamEntry

_OUTCOME_CHARS = 280
_LABEL = Size(62, 30)  # An entry's ref and times.
_LAST_LINE = Size(70, 28)
# Besides a time, "what did I work on yesterday?" has only such words.
_ACTIVITY = "work do done doing happen going get got session up everything anything list show all we"
_FIRST_PERSON = re.compile(r"\b(?:I|my)\b", re.I)


class ListedSession(SessionMatch, frozen=True, kw_only=True):
    """`excerpt` is the outcome. `started` and `date` are its first and last turns in the period."""

    started: str | None


class SessionList(Matches, frozen=True, kw_only=True):
    next_until: str | None  # The `until` that lists those that were left out.


def is_no_query(query: str | None, wanted: SearchFilter) -> bool:
    """Models that think a query is needed send a star with their filters."""
    text = (query or "").strip()
    return not text or (text == "*" and (wanted.filter != Filter() or bool(wanted.author)))


def period_asked_about(text: str, wanted: SearchFilter, now: float) -> SearchFilter | None:
    """The filter for a query that names a time and no subject, as "what did I do yesterday?" does."""
    query, conditions = parse_query(text, now), wanted.filter
    if query.period is None or query.phrases or conditions.since or conditions.until or _is_for_notes(wanted):
        return None
    general = {*terms(f"{_ACTIVITY} {query.period.words}"), *chain(*asking_words())}
    if not general.issuperset(chain(*query.units)):
        return None
    conditions = replace(conditions, since=query.period.start, until=query.period.end - 0.001)
    author = wanted.author or (ME if _FIRST_PERSON.search(text) else None)
    return replace(wanted, filter=conditions, author=author)


def _is_for_notes(wanted: SearchFilter) -> bool:
    return bool(wanted.type or wanted.tag or wanted.filter.source == NOTES)


def list_sessions(
    workspace: Workspace,
    catalogue: Catalogue,
    wanted: SearchFilter,
    limit: int,
    max_tokens: int | None,
    now: float,
) -> SessionList:
    if catalogue.history.ctx.vault or _is_for_notes(wanted):
        raise InvalidInput("The query is empty. Give some words to look for in notes.")
    if wanted.filter == Filter() and not wanted.author:
        raise InvalidInput(
            "The query is empty. Give some words to look for, or list sessions with since, until, "
            "project, branch or file. `agentvault search --help` has examples."
        )
    found, total = _newest(workspace, catalogue, wanted, limit)
    listed: list[ListedSession] = []
    size = frame_size([*workspace.freshness.notices]) + _LAST_LINE
    for entry in found[:limit]:
        match = _described(catalogue, entry, now)
        labels = (shown_title(match), match.project, match.source, match.branch, on_machine(match.machine))
        if match.author:  # It is in the ref too.
            size += Size.of(f"@{match.author} | {by_author(match)}")
        size += _LABEL + Size.of(" | ".join(filter(None, labels)))
        if max_tokens and (size + Size.of(match.excerpt)).tokens > max_tokens:
            if not listed:
                listed.append(
                    structs.replace(match, excerpt=shortened(match.excerpt, max_tokens - size.tokens))
                )
            break
        size += Size.of(match.excerpt)
        listed.append(match)
    return SessionList(
        query="",
        matches=list(listed),
        total_matches=total,
        complete=workspace.freshness.complete,
        by_meaning=False,
        issues=[],
        notices=list(workspace.freshness.notices),
        next_until=_next_until(found, len(listed)),
    )


def _newest(
    workspace: Workspace, catalogue: Catalogue, wanted: SearchFilter, limit: int
) -> "tuple[list[Entry | TeamEntry], int]":
    """More than `limit` if so many pass, and how many do."""
    team = TeamScope(catalogue, workspace.freshness, wanted.filter.project, wanted.author)
    theirs: list[TeamEntry] = []
    total = 0
    if team and wanted.admits_teammates:
        from agentvault.remote.team.search.listing import newest_of_team

        theirs, total = newest_of_team(team, wanted.filter, wanted.all_sessions, limit + 1)
    own = []
    if team.includes_me and not team.is_only_on_server:
        own = entries(catalogue, wanted.filter, fold=not wanted.all_sessions)
    found: list[Entry | TeamEntry] = [*own, *theirs]
    return sorted(found, key=lambda entry: -entry.ended), len(own) + total


def _next_until(found: "list[Entry | TeamEntry]", shown: int) -> str | None:
    """There is none if it would only give the same sessions again."""
    if shown == len(found) or not found[shown].ended:
        return None
    until = math.ceil(found[shown].ended)
    return iso(until) if until < found[0].ended else None


def _described(catalogue: Catalogue, entry: "Entry | TeamEntry", now: float) -> ListedSession:
    if isinstance(entry, Entry):
        label, first = origin(catalogue, entry.document, entry.last), entry.first
        if entry.outline:
            outcome = summary_of_part(entry.outline, label.title)
        else:
            outcome = outcome_of(catalogue, entry.document)
    else:
        label, first, outcome = entry.session.origin(), None, entry.session.outcome
    return ListedSession(
        ref=turn_ref(label, first, 0) if first else ref(label.name),
        title=label.title,
        excerpt=one_line(outcome, _OUTCOME_CHARS),
        score=1.0,
        weak=False,
        started=iso(entry.started) if entry.started else None,
        date=iso(entry.ended) if entry.ended else None,
        age=age(entry.ended, now) if entry.ended else None,
        project=label.project,
        source=label.source,
        session=label.session,
        branch=label.branch,
        speaker="agent",
        author=label.author,
        machine=label.machine,
    )
