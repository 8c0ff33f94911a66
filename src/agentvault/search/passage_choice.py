"""Which passages of the best documents are worth reading. It looks only at scores that the index has."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentvault.search.index import Index
from agentvault.search.lexical import Lexical
from agentvault.search.query import ParsedQuery
from agentvault.search.rescore import Hit
from agentvault.search.scope import Scope

if TYPE_CHECKING:
    from agentvault.search.semantic import EmbeddedQuery

_CURATED_BY_KEYWORD, _OTHERS_BY_KEYWORD, _BY_VECTOR = 60, 6, 30  # Passages.
_READ = 18  # Beside the best one of each document.
# A rough form of the weights in `answers/relevance.py`.
_COVERAGE, _BM25, _COSINE, _DOCUMENT = 5.0, 0.5, 8.0, 8.0
_NO_VECTOR_COSINE = 0.3
_NOT_CURATED = -1.5


@dataclass
class ChosenPassage:
    document: int
    bm25: float = 0.0
    cosines: Sequence[float] = ()  # Of its paragraphs, if they have been embedded.
    is_curated: bool = True


def choose_passages(
    index: Index,
    lexical: Lexical,
    query: ParsedQuery,
    embedded: "EmbeddedQuery | None",
    scope: Scope,
    hits: Sequence[Hit],
) -> dict[int, ChosenPassage]:
    """By passage ID. `lexical` and `scope` are narrowed to the documents of the hits."""
    own = {hit.passage_id: hit for hit in hits if hit.passage_id}
    pool = {each: ChosenPassage(hit.document, is_curated=hit.passage.curated) for each, hit in own.items()}
    for is_curated, limit in ((True, _CURATED_BY_KEYWORD), (False, _OTHERS_BY_KEYWORD)):
        for passage, found in lexical.passages(curated=is_curated, limit=limit).items():
            pool[passage] = ChosenPassage(found.document, found.score, is_curated=is_curated)
    if embedded:
        paragraphs = embedded.near_passages(index, scope, "paragraph")
        near = embedded.near_passages(index, scope, "transformer") if scope.leads_only else paragraphs
        for passage in () if query.phrases else near.best(_BY_VECTOR):
            pool.setdefault(passage, ChosenPassage(near.documents[passage]))
        for passage, each in pool.items():
            each.cosines = paragraphs.cosines.get(passage, ())
    if not pool:
        return {}

    chosen = most_promising(pool, lexical.coverage(pool), hits)
    if query.literals or query.period or scope.leads_only:  # Only the first step knew which passage has them.
        chosen += own
    return {passage: pool[passage] for passage in chosen}


def promise(passage: ChosenPassage, coverage: float, document_score: float) -> float:
    score = _COVERAGE * coverage + _BM25 * passage.bm25 + _DOCUMENT * document_score
    score += _COSINE * max(passage.cosines, default=_NO_VECTOR_COSINE)
    return score if passage.is_curated else score + _NOT_CURATED


def most_promising(
    pool: Mapping[int, ChosenPassage], coverage: Mapping[int, float], hits: Sequence[Hit]
) -> list[int]:
    documents = {hit.document: hit.score for hit in hits}
    scores = {each: promise(own, coverage[each], documents[own.document]) for each, own in pool.items()}
    ordered = sorted(pool, key=scores.__getitem__, reverse=True)
    best_of_each = {pool[passage].document: passage for passage in reversed(ordered)}
    return [*ordered[:_READ], *best_of_each.values()]
