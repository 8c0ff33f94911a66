"""The decisions that sessions stated, by time or by what they are about, and whether each is current."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache

from msgspec import Struct

from agentvault.adapters.records import Speaker
from agentvault.core.dates import iso
from agentvault.core.projects.identity import identity_of
from agentvault.core.untrusted import one_line
from agentvault.history.catalogue import findings
from agentvault.history.catalogue.findings import Statement
from agentvault.history.catalogue.sessions import Catalogue, Filter
from agentvault.history.extract.decisions import has_reason
from agentvault.history.extract.settled import DecisionKind
from agentvault.history.overruling import contradicts, mark_overruled, word_starts
from agentvault.history.summary import SessionLink, entry_of, origin
from agentvault.search.analysis import analyzer, indexable, terms
from agentvault.search.passages import Passage
from agentvault.search.query import parse_query

OVERRULED = "overruled"

_SHORTEST_STEM = 4
_NEXT_WITH_WORD = 40
_SHORT_REPLY = 80
_SHORT_PROMPT = 200  # A longer one has several subjects.
# A question about decisions has these words whatever its subject.
_ASKING = "decide decided decision choose chose chosen choice pick picked use using go went agree agreed"


class Decision(Struct, frozen=True, kw_only=True):
    ref: str
    text: str
    role: str  # Who said it, or "note".
    date: str | None
    project: str | None
    source: str
    session: str | None
    speaker: Speaker | None = None  # None for a note.
    kind: DecisionKind | None = None  # How it was decided. None for a note.
    question: str | None = None  # What the agent asked, or what the person refused.
    proposal: str | None = None  # The agent's words for the option, proposal or plan that the person took up.
    subagent: SessionLink | None = None  # The one that said it for the session.
    stale: list[str] = []
    status: str | None = None  # A note's own, or "overruled".
    superseded_by: str | None = None  # The note or the turn that took its place.
    weak: bool = False  # It has little to do with the question.
    author: str | None = None  # A teammate's role. None for the user's own.


@dataclass(frozen=True)
class Rated:
    """A decision with what orders it in a list."""

    score: float
    time: float
    position: int
    decision: Decision


@dataclass(frozen=True)
class Surroundings:
    """What is said around a decision, as search terms between spaces."""

    prompt: str  # The one that it follows, unless that is long.
    passages: list[str]

    @classmethod
    def of(cls, passages: list[Passage], position: int) -> "Surroundings":
        prompt = _prompt_before(passages, position)
        texts = [_as_terms(text) for text in _texts_at(passages, position)]
        return cls(_as_terms(prompt) if len(prompt) <= _SHORT_PROMPT else "", texts)


def with_question(decision: Statement) -> str:
    """A reply means little without what it answers, so that follows it as the agent's."""
    if decision.question:
        lead = "refusing" if decision.kind == "refusal" else "the agent asked"
        return f"{decision.text} ({lead}: {decision.question})"
    if not decision.proposal or decision.kind == "stated":
        return decision.text
    # Lines are cut at their ends, and the agent's words say what was decided.
    return f"{one_line(decision.text, _SHORT_REPLY)} (the agent proposed: {decision.proposal})"


def is_minor(decision: Statement) -> bool:
    """Whether it is one of the many small steps of a task. Somebody who gives a reason means it to last."""
    return decision.kind in ("approach", "directive", "approval", "refusal") and not (
        decision.role == "user" and has_reason(decision.text)
    )


def _statements(catalogue: Catalogue, documents: Collection[int], since: float) -> list[Statement]:
    """The decisions of these sessions, oldest first, marked by what the same sessions said later."""
    statements = findings.statements(catalogue.history.index, documents, since)
    mark_overruled(statements)
    return [each for each in statements if each.role]


def decisions_within(catalogue: Catalogue, document: int) -> list[Statement]:
    """A session's decisions as they stood at its end."""
    return _statements(catalogue, [document], 0)


def spoken_decisions(catalogue: Catalogue, documents: Collection[int], since: float = 0) -> list[Statement]:
    """The decisions of these sessions, oldest first. Any session of their projects may have overruled one."""
    wanted = set(documents)
    unread = findings.sessions_with_decisions(catalogue.history.index, wanted, since)
    found = []
    while unread:
        document = unread.pop()
        sessions = catalogue.documents_beside(document) | {document}
        unread -= sessions
        found += [each for each in _statements(catalogue, sessions, since) if each.document in wanted]
    return sorted(found, key=lambda each: (each.time, each.position))


def overruled_at(catalogue: Catalogue, turns: Collection[tuple[int, int]]) -> list[Statement]:
    """The decisions in these turns, each a document and a position, that no longer hold.

    Every search asks this, so of other sessions it reads only the next few statements that could matter.
    """
    index = catalogue.history.index
    overruled = []
    for document, position in turns:
        since = findings.decision_time(index, document, position)
        if since is None:
            continue
        said = findings.statements(index, [document], since)
        mark_overruled(said)
        wanted = [each for each in said if each.position == position and each.role]
        elsewhere = _later_elsewhere(catalogue, document, since, wanted)
        for each in wanted:
            contradictions = (later.ref for later in elsewhere if contradicts(later, each))
            each.overruled_by = each.overruled_by or next(contradictions, "")
        overruled += [each for each in wanted if each.overruled_by]
    return overruled


def _later_elsewhere(
    catalogue: Catalogue, document: int, since: float, decisions: list[Statement]
) -> list[Statement]:
    """The statements in the project's other sessions that might contradict these decisions."""
    starts = {start for each in decisions for start in word_starts(each)}
    if not starts:
        return []
    others = catalogue.documents_beside(document) - {document}
    return findings.first_statements_with(catalogue.history.index, others, since, starts, _NEXT_WITH_WORD)


def _once_each(decisions: Iterable[Statement]) -> list[Statement]:
    """Newest first. One that its author repeated counts where it was first said and has held since."""
    repeats = defaultdict(list)
    for each in decisions:
        author = each.ref.partition("#")[0].partition("@")[2]
        repeats[author, each.question, each.text, each.proposal].append(each)
    chosen = [next((each for each in said if not each.overruled_by), said[-1]) for said in repeats.values()]
    return sorted(chosen, key=lambda each: (-each.time, -each.position))


def own_decisions(catalogue: Catalogue, wanted: Filter, topic: str | None) -> list[Rated]:
    index = catalogue.history.index
    snapshot = cache(index.keywords.snapshot)

    def surroundings(each: Statement) -> Surroundings:
        ids = findings.passages_around(index, each.document, each.position)
        return Surroundings.of(list(snapshot().passages(ids).values()), each.position)

    return rated_decisions(catalogue, catalogue.select(wanted), wanted, topic, surroundings)


def in_order(rated: Iterable[Rated]) -> list[Decision]:
    """Newest first or, with a topic, best first."""
    return [
        each.decision for each in sorted(rated, key=lambda each: (-each.score, -each.time, -each.position))
    ]


def rated_decisions(
    catalogue: Catalogue,
    documents: Collection[int],
    period: Filter,
    topic: str | None,
    surroundings: Callable[[Statement], Surroundings],
    overruled_also_by: Catalogue | None = None,
) -> list[Rated]:
    said = spoken_decisions(catalogue, documents, period.since or 0)
    if overruled_also_by:
        _mark_overruled_by(overruled_also_by, catalogue, said)
    said = _once_each(each for each in said if each.time <= (period.until or float("inf")))
    rated = _about(said, topic or "", surroundings)
    labels = {document: origin(catalogue, document) for document in {each.document for each, *_ in rated}}
    entries = {document: entry_of(catalogue, document) for document in labels}

    def described(each: Statement, is_weak: bool) -> Decision:
        return Decision(
            ref=each.ref,
            text=each.text,
            role=each.role,
            speaker=each.speaker,
            kind=each.kind or None,
            question=each.question or None,
            proposal=each.proposal or None,
            subagent=entries[each.document][1],
            date=iso(each.time) if each.time else None,
            project=labels[each.document].project,
            source=labels[each.document].source,
            session=entries[each.document][0].session,
            status=OVERRULED if each.overruled_by else None,
            superseded_by=each.overruled_by or None,
            weak=is_weak,
            author=labels[each.document].author,
        )

    return [Rated(score, each.time, each.position, described(each, weak)) for each, score, weak in rated]


def _mark_overruled_by(own: Catalogue, borrowed: Catalogue, said: list[Statement]) -> None:
    """The user's word overrules a teammate's. A teammate's never changes the status of the user's."""
    identity = identity_of(own.history.ctx)
    for place, project in borrowed.projects.items():
        documents = borrowed.documents_of([project])
        theirs = [each for each in said if each.document in documents]
        same = {each for known, each in own.projects.items() if identity.same(known, place)}
        if theirs and same:
            later = findings.statements(own.history.index, own.documents_of(same), theirs[0].time)
            if later:
                mark_overruled(sorted([*theirs, *later], key=lambda each: (each.time, each.position)))


def _as_terms(text: str) -> str:
    return f" {' '.join(analyzer().analyze(indexable(text)))} "


def topic_terms(topic: str) -> list[str]:
    """The strings to look for in `Surroundings`."""
    if not topic.strip():
        return []
    units, asking = parse_query(topic, time.time()).units, set(terms(_ASKING))
    units = tuple(unit for unit in units if not asking.issuperset(unit)) or units
    # "auth" should find "authentication".
    return [f" {' '.join(unit)}{' ' if len(unit[-1]) < _SHORTEST_STEM else ''}" for unit in units]


def _about(
    decisions: list[Statement], topic: str, surroundings: Callable[[Statement], Surroundings]
) -> list[tuple[Statement, float, bool]]:
    """Those that share words with the topic, each with its score and whether the match is weak.

    A strong match has most of the topic in its own words or in the prompt that it answers, as "use Postgres"
    has after "which database?".
    """
    if not topic.strip():
        return [(each, 0, False) for each in decisions]
    wanted = topic_terms(topic)

    def share(words: str) -> float:
        return sum(unit in words for unit in wanted) / (len(wanted) or 1)

    scored = []
    for each in decisions:
        around = surroundings(each)
        said = _as_terms(f"{each.question}\n{each.text}\n{each.proposal}")
        is_strong = share(said + around.prompt[1:]) > 0.5
        best_passage = max(map(share, around.passages), default=0)
        score = 2 * share(said)
        if best_passage > 0.5:
            score += best_passage
        if score or is_strong:
            scored.append((each, score, not is_strong))
    return scored


def _texts_at(passages: list[Passage], position: int) -> list[str]:
    return [each.text for each in passages if any(part.position == position for part in each.parts)]


def _prompt_before(passages: list[Passage], position: int) -> str:
    """The start of the last prompt up to a position."""
    parts = [part for passage in passages for part in passage.parts]
    prompts = [part for part in parts if part.lead and part.position <= position]
    if not prompts:
        return ""
    return min(prompts, key=lambda part: (-part.position, part.offset)).text
