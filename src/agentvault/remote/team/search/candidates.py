"""From the server's scores of passages to candidates that can be rescored with the local ones."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from agentvault.remote.team.search.query import ServerQuery
from agentvault.remote.team.store.search import ScoreRow
from agentvault.search.candidates import KEYWORD_SIGNALS, Candidate, CandidatePassage, Signal
from agentvault.search.lexical import document_scores
from agentvault.search.passage_choice import ChosenPassage, promise
from agentvault.search.passages import Passage
from agentvault.search.query import Words, spelled_in
from agentvault.search.weights import weighted_score

_CONTENDERS = 2  # Passages that may turn out to be a session's best for a signal, once their text is read.
_SPARE_SESSIONS = 2
_MOST_PER_ENTRY = 3  # Sessions, where subagents are folded.
_PROMISING, _WITH_FOLLOWING = 48, 8  # Passages.
_by_score = attrgetter("score")


@dataclass
class ScoredSession:
    document: int
    head: int
    size: int
    boost: float
    rows: list[ScoreRow]
    signals: dict[Signal, float] = field(default_factory=dict)
    contenders: dict[Signal, list[ScoreRow]] = field(default_factory=dict)
    counts: Counter[Words] = field(default_factory=Counter)  # How many of its passages have each unit.

    def score(self) -> float:
        return weighted_score(self.signals, self.boost)

    def keyword_score(self) -> float:
        by_keyword = (*KEYWORD_SIGNALS, "document")
        return weighted_score({name: self.signals.get(name, 0) for name in by_keyword}, self.boost)


def add_signals(sessions: Sequence[ScoredSession], query: ServerQuery) -> None:
    """These are rough, since no text has been read."""
    for session in sessions:
        _add_passage_signals(session, query)
        for bits, count in Counter(row.matched for row in session.rows).items():
            for unit in query.units_in(bits):
                session.counts[unit] += count
    counts = {
        unit: {each.document: each.counts[unit] for each in sessions if each.counts[unit]}
        for unit in query.weights
    }
    sizes = {each.document: each.size for each in sessions}
    scores = document_scores(query.weights, counts, sizes, query.counts.session_size)
    for session in sessions:
        session.signals["document"] = scores[session.document]


def _add_passage_signals(session: ScoredSession, query: ServerQuery) -> None:
    signals, contenders, period = session.signals, session.contenders, query.query.period
    matching = sorted((row for row in session.rows if row.matched and row.is_allowed), key=_by_score)[::-1]
    tiers: dict[Signal, bool] = {"curated": True, "semi": False}
    for signal, is_curated in tiers.items():
        if best := [row for row in matching if row.curated == is_curated and row.score][:_CONTENDERS]:
            signals[signal], contenders[signal] = best[0].score, best
    for literal, bit in query.literal_bits().items():
        if best := [row for row in matching if row.matched & bit][:_CONTENDERS]:
            signals["exact"] = min(1.0, signals.get("exact", 0) + query.shares[literal])
            contenders.setdefault("exact", []).extend(best)
    spaces: tuple[Signal, ...] = ("static", "transformer")
    for space in spaces:
        cosine = attrgetter(space)
        if nearest := max((row for row in session.rows if cosine(row) is not None), key=cosine, default=None):
            signals[space], contenders[space] = max(0.0, cosine(nearest)), [nearest]
    if period:
        signals["period"] = max((period.nearness(rows[0].time) for rows in contenders.values()), default=0)


def shortlist(sessions: Sequence[ScoredSession], size: int) -> list[ScoredSession]:
    """Enough for `size` entries. The best by keyword go along, for their vectors may not have come yet."""
    best: dict[int, ScoredSession] = {}
    heads: set[int] = set()
    for session in sorted(sessions, key=ScoredSession.score, reverse=True)[: size * _MOST_PER_ENTRY]:
        if len(heads) < size + _SPARE_SESSIONS:
            best[session.document] = session
            heads.add(session.head)
    best |= {each.document: each for each in heapq.nlargest(size // 3, sessions, ScoredSession.keyword_score)}
    return list(best.values())


def promising_rows(sessions: Sequence[ScoredSession], query: ServerQuery) -> dict[ScoreRow, ScoreRow | None]:
    """The passages to fetch. Each of the best has the one that follows it, which may reply or correct it."""
    scores = {}
    for session in sessions:
        own = session.score()
        for row in session.rows:
            if row.is_allowed or not query.query.phrases:
                cosines = [each for each in (row.static, row.transformer) if each is not None]
                rough = ChosenPassage(session.document, row.score, cosines, row.curated)
                scores[row] = promise(rough, query.coverage(row.matched), own)
    best = heapq.nlargest(_PROMISING, scores, scores.__getitem__)
    wanted: dict[ScoreRow, ScoreRow | None] = dict.fromkeys(best)
    rows_of = {session.rows[0].session: session.rows for session in sessions}
    for row in best[:_WITH_FOLLOWING]:
        later = (each for each in rows_of[row.session] if each.curated and each.position > row.position)
        wanted[row] = min(later, key=attrgetter("position", "time"), default=None)
    contenders = (row for session in sessions for rows in session.contenders.values() for row in rows)
    return dict.fromkeys(contenders) | wanted


def candidate_of(
    session: ScoredSession, query: ServerQuery, passages: Mapping[ScoreRow, Passage]
) -> Candidate:
    """Its keyword signals are worked out again from the text."""
    signals = {name: value for name, value in session.signals.items() if name not in session.contenders}
    best_for = defaultdict[ScoreRow, list[Signal]](list)
    for signal, contenders in session.contenders.items():
        rows = [row for row in contenders if row in passages]
        if signal == "exact":
            spelled = {
                row: {each for each in query.shares if spelled_in(each, passages[row].text)} for row in rows
            }
            share = min(1.0, sum(map(query.shares.__getitem__, set[str]().union(*spelled.values()))))
            values = {row: share for row in rows if spelled[row]}
        elif signal in KEYWORD_SIGNALS:
            values = {row: query.bm25(passages[row]) for row in rows}
        else:
            values = dict.fromkeys(rows, session.signals[signal])
        if values:
            best = max(values, key=values.__getitem__)
            signals[signal] = values[best]
            best_for[best].append(signal)
    found = (
        CandidatePassage(passages[row], tuple(names), query.coverage(row.matched))
        for row, names in best_for.items()
    )
    return Candidate(session.document, signals, tuple(found), session.boost)
