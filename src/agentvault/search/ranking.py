"""One ranking from keywords and meaning.

Every signal is on an absolute scale, so a score is their weighted sum. Cheap signals choose a shortlist,
whose passages are then read and compared with the query word by word.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from agentvault.search.index import AMONG, Index, as_json
from agentvault.search.lexical import Found, Lexical
from agentvault.search.passages import Passage
from agentvault.search.query import ParsedQuery, Words
from agentvault.search.scope import Scope
from agentvault.search.timephrases import Period

if TYPE_CHECKING:
    from agentvault.search.model import Model
    from agentvault.search.semantic import Semantic

# One set for all data: see docs/benchmarks.md.
WEIGHTS = {
    "curated": 2.0,  # BM25 of the best curated passage.
    "semi": 2.0,  # BM25 of the best other passage.
    "whole": 1.7,  # BM25 of the whole document.
    "exact": 8.0,  # The share of the query that is a literal found as typed.
    "period": 3.4,  # Nearness to the time that the query names.
    "quick": 3.0,
    "deep": 4.6,
    "echo": 4.2,
}
_SCALE = 16.0  # About what a very good match adds up to.
_KEYWORD_SIGNALS = ("exact", "curated", "semi")
_APPEAL = {"exact": 4.0, "deep": 0.5, "curated": 0.1}  # How much a signal speaks for showing its passage.
_BY_KEYWORD, _BY_MEANING = 120, 50  # Documents that are looked at more closely.
_SHORTLIST = 20
# A match is strong if one of these is reached.
_STRONG_COVERAGE = 0.6
_STRONG_DEEP = 0.5
_STRONG_ECHO = 0.8
# With no word in common, less than this is no match at all.
_FAINTEST = 0.2

Lift = Callable[[Collection[int]], Mapping[int, float]]
_Evidence = dict[str, dict[int, Found]]  # By signal, then by document.


@dataclass(frozen=True)
class Hit:
    document: int
    score: float
    strong: bool
    passage: Passage


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    total: int
    weights: Mapping[Words, float]  # Of the query's terms, for choosing excerpts.


@dataclass
class _Candidate:
    document: int
    lift: float
    signals: dict[str, float] = field(default_factory=dict)
    passages: dict[str, int] = field(default_factory=dict)

    def note(self, signal: str, found: Found | None) -> None:
        if found:
            self.signals[signal], self.passages[signal] = found.score, found.passage

    def score(self, signals: Collection[str] = WEIGHTS) -> float:
        values = self.signals
        total = sum([WEIGHTS[signal] * value for signal, value in values.items() if signal in signals])
        # Commands and edits mostly repeat the talk about them, so the lesser of the two counts for less.
        lesser = "curated" if values.get("curated", 0) <= values.get("semi", 0) else "semi"
        return self.lift * (total - 0.4 * WEIGHTS[lesser] * values.get(lesser, 0)) / _SCALE


def rank(
    index: Index, model: "Model | None", query: ParsedQuery, scope: Scope, limit: int, lift: Lift
) -> Ranking:
    """The best documents, each with its best passage. `lift` gives documents' scores a factor."""
    snapshot = index.keywords.snapshot()
    lexical, semantic, nearest = Lexical(snapshot, query, scope), None, set[int]()
    # Tantivy, ONNX Runtime and NumKong let go of Python's lock, so keywords and meaning can run side by side.
    with ThreadPoolExecutor(1) as aside:
        evidence = aside.submit(_by_keyword, lexical)
        if model and query.units:
            from agentvault.search.semantic import Semantic

            semantic = Semantic(index, model, query, scope)
            nearest = nearest if query.phrases else semantic.nearest(_BY_MEANING)
        # A time in the query may lift what its words alone rank low.
        lifts = _promising(evidence.result(), nearest, lift, None if query.period else _BY_KEYWORD)
        # This also drops what the keyword index has learned since the scope was set.
        known = f"SELECT id, size FROM documents WHERE id IN {AMONG} AND collection IN {AMONG}"
        sizes = dict(index.rows(known, as_json(lifts), as_json(scope.collections)))
        if not sizes:
            return Ranking([], 0, lexical.weights)
        average = index.value("SELECT avg(size) FROM documents") or 1
        whole = aside.submit(lexical.whole_documents, sizes, average)
        signals = evidence.result() | (semantic.among(sizes) if semantic else {})
    candidates = [_Candidate(each, lifts[each], {"whole": whole.result()[each]}) for each in sorted(sizes)]
    for signal, found in signals.items():
        for candidate in candidates:
            candidate.note(signal, found.get(candidate.document))
    if query.period:
        _note_nearness(index, query.period, candidates)
    shortlist = _shortlist(candidates, max(_SHORTLIST, 2 * limit))
    passages = snapshot.passages(sorted({number for each in shortlist for number in each.passages.values()}))
    hits = list(_judge(shortlist, passages, query, lexical, semantic)) if passages else []
    hits.sort(key=lambda hit: (-round(hit.score, 4), -hit.passage.time))
    return Ranking(hits[:limit], max(len(hits[:limit]), lexical.count()), lexical.weights)


def _by_keyword(lexical: Lexical) -> _Evidence:
    return {
        "exact": lexical.exact_passages(),
        "curated": lexical.best_passages(curated=True),
        "semi": lexical.best_passages(curated=False),
    }


def _promising(evidence: _Evidence, nearest: set[int], lift: Lift, most: int | None) -> dict[int, float]:
    """The documents that are worth a closer look, with their lifts."""
    promise = defaultdict[int, float](float)
    for signal, found in evidence.items():
        for document, each in found.items():
            promise[document] += WEIGHTS[signal] * each.score
    lifts = lift(promise.keys() | nearest)
    best = sorted(promise, key=lambda document: -promise[document] * lifts.get(document, 1.0))[:most]
    return {document: lifts.get(document, 1.0) for document in nearest.union(best)}


def _note_nearness(index: Index, period: Period, candidates: list[_Candidate]) -> None:
    ids = as_json({passage for candidate in candidates for passage in candidate.passages.values()})
    times = dict(index.rows(f"SELECT id, time FROM passages WHERE id IN {AMONG}", ids))
    for candidate in candidates:
        nearness = (period.nearness(times.get(each, 0)) for each in candidate.passages.values())
        candidate.signals["period"] = max(nearness, default=0)


def _shortlist(candidates: list[_Candidate], size: int) -> list[_Candidate]:
    best = sorted(candidates, key=lambda each: -each.score())[:size]
    # The best by keyword alone go along, for their vectors may not have been made yet.
    by_keyword = sorted(candidates, key=lambda each: -each.score((*_KEYWORD_SIGNALS, "whole")))[: size // 4]
    return list({each.document: each for each in best + by_keyword}.values())


def _judge(
    shortlist: list[_Candidate],
    passages: dict[int, Passage],
    query: ParsedQuery,
    lexical: Lexical,
    semantic: "Semantic | None",
) -> Iterator[Hit]:
    coverage = lexical.coverage(passages)
    echo = semantic.echoes(passages, lexical.weights) if semantic else dict.fromkeys(passages, 0.0)
    for candidate in shortlist:
        signals = candidate.signals
        own = {signal: number for signal, number in candidate.passages.items() if number in passages}
        by_keyword = [own[signal] for signal in _KEYWORD_SIGNALS if signal in own]
        if not by_keyword and max((signals[signal] for signal in own), default=0) < _FAINTEST:
            continue
        signals["echo"] = max(echo[number] for number in own.values())
        strong = (
            max(signals.get("exact", 0), *(coverage[number] for number in own.values())) >= _STRONG_COVERAGE
            or signals.get("deep", 0) >= _STRONG_DEEP
            or signals["echo"] >= _STRONG_ECHO
        )
        if semantic:
            if "quick" not in signals:
                signals["quick"] = semantic.cosine([passages[number] for number in own.values()])
            signals.setdefault("deep", signals["quick"])
        # Show the passage with most of the query in it, and talk rather than the work that repeats it.
        appeal = {
            number: coverage[number] + echo[number] + 0.15 * passages[number].curated
            for number in (by_keyword if query.phrases else own.values())
        }
        for signal, share in _APPEAL.items():
            if own.get(signal) in appeal:
                appeal[own[signal]] += share * signals[signal]
        shown = passages[max(appeal, key=appeal.__getitem__)]
        yield Hit(candidate.document, math.tanh(candidate.score()), strong, shown)
