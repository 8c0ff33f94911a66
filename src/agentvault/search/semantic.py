"""A query's embeddings, and how close in meaning passages are to it."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agentvault.search.index import Index
from agentvault.search.model import Model, Vectors
from agentvault.search.query import ParsedQuery
from agentvault.search.scope import Scope
from agentvault.search.vector_scan import cosines_of
from agentvault.search.vectors import SCALE_BYTES, Space

_ABOVE_ANY_COSINE = 1.05  # Rounding can take one a little past 1.


@dataclass(frozen=True)
class NearPassages:
    """Both are by passage."""

    documents: dict[int, int]
    cosines: dict[int, list[float]]  # One for each of its rows.

    def best(self, count: int) -> list[int]:
        return heapq.nlargest(count, self.cosines, key=lambda passage: max(self.cosines[passage]))


class EmbeddedQuery:
    def __init__(self, model: Model, query: ParsedQuery) -> None:
        self._model, self._query = model, query
        self._vectors: dict[Space, Vectors] = {}

    def vector(self, space: Space) -> Vectors:
        """Made on first use, so that a keyword search can run in the meantime."""
        if space == "paragraph":
            space = "transformer"
        if space not in self._vectors:
            embed = self._model.embed_static if space == "static" else self._model.embed_transformer
            self._vectors[space] = embed([self._query.text])[0]
        return self._vectors[space]

    def static_cosines(self, texts: Sequence[str]) -> list[float]:
        """For texts that have no stored vector."""
        return [max(0.0, float(each)) for each in self._model.embed_static(texts) @ self.vector("static")]

    def row_cosines(self, long_rows: bytes) -> list[float]:
        """For paragraphs' vectors from elsewhere, which are laid out as in the long vector file."""
        query = self.vector("paragraph")
        size = SCALE_BYTES + len(query)
        if len(long_rows) % size:
            return []
        with np.errstate(all="ignore"):
            cosines = cosines_of(np.frombuffer(long_rows, np.uint8).reshape(-1, size), query)
        return [each if abs(each) < _ABOVE_ANY_COSINE else 0.0 for each in cosines.tolist()]

    def near_passages(self, index: Index, scope: Scope, space: Space) -> "NearPassages":
        """Compare the query with every stored vector of a few documents."""
        spans = np.array(index.vector_spans(space, scope), np.intp).reshape(-1, 4)
        ids, documents, firsts, counts = spans.T
        ends = np.cumsum(counts)
        rows = np.arange(counts.sum()) + np.repeat(firsts - ends + counts, counts)
        _, long = index.vectors[space].mapped(index.vector_rows(space), len(self.vector(space)))
        flat = cosines_of(long[rows], self.vector(space)).tolist() if len(rows) else []
        passages = ids.tolist()
        slices = map(slice, (ends - counts).tolist(), ends.tolist())
        return NearPassages(
            dict(zip(passages, documents.tolist(), strict=True)),
            dict(zip(passages, map(flat.__getitem__, slices), strict=True)),
        )
