"""Runs both steps of a search on the local index. How much each signal counts is in `weights`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentvault.search.index import Index
from agentvault.search.lexical import Lexical, Statistics
from agentvault.search.query import ParsedQuery, Words
from agentvault.search.rescore import Hit, rescore
from agentvault.search.retrieve import Boosts, retrieve
from agentvault.search.scope import Scope
from agentvault.search.term_matcher import TermMatcher

if TYPE_CHECKING:
    from agentvault.search.model import Model
    from agentvault.search.semantic import EmbeddedQuery


@dataclass(frozen=True)
class Ranking:
    hits: list[Hit]
    total: int
    term_weights: Mapping[Words, float]  # For choosing excerpts.
    statistics: Statistics
    lexical: Lexical
    embedded: "EmbeddedQuery | None"
    matcher: TermMatcher


def embed(model: "Model | None", query: ParsedQuery) -> "EmbeddedQuery | None":
    if not (model and query.units):
        return None
    from agentvault.search.semantic import EmbeddedQuery  # NumPy is slow to import.

    return EmbeddedQuery(model, query)


def rank(
    index: Index,
    embedded: "EmbeddedQuery | None",
    query: ParsedQuery,
    scope: Scope,
    limit: int,
    boosts: Boosts,
) -> Ranking:
    """The best documents, each with its best passage. There are at least `limit`, if so many match."""
    lexical = Lexical(index.keywords.snapshot(), query, scope)
    retrieved = retrieve(index, lexical, query, embedded, scope, limit, boosts)
    hits = rescore(retrieved.candidates, query, embedded)
    total, weights = max(len(hits), retrieved.total), retrieved.term_weights
    return Ranking(hits, total, weights, retrieved.statistics, lexical, embedded, lexical.matcher())
