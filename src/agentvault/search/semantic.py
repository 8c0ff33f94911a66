"""Evidence by meaning for each document."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from agentvault.search.analysis import terms
from agentvault.search.index import Index
from agentvault.search.lexical import Found
from agentvault.search.model import Model
from agentvault.search.passages import Passage
from agentvault.search.query import ParsedQuery, Words
from agentvault.search.scanning import Scan
from agentvault.search.scope import Scope


class Semantic:
    def __init__(self, index: Index, model: Model, query: ParsedQuery, scope: Scope) -> None:
        self._model, self._topic = model, query.topic or query.text
        self._quick = model.quick(model.tokens([query.text]))[0]
        vectors = {"quick": self._quick, "deep": model.deep([query.text])[0]}
        self._scans = {
            space: Scan(index.vectors[space], index.meta(f"{space}_rows") or 0, vector, scope)
            for space, vector in vectors.items()
        }

    def nearest(self, count: int) -> set[int]:
        """So many documents from each space."""
        return {document for scan in self._scans.values() for document in scan.top(count)}

    def among(self, documents: Collection[int]) -> dict[str, dict[int, Found]]:
        return {space: scan.among(documents) for space, scan in self._scans.items()}

    def cosine(self, passages: Sequence[Passage]) -> float:
        """The best quick cosine among passages that have no stored vector."""
        vectors = self._model.quick(self._model.tokens([passage.text for passage in passages]))
        return max(0.0, float((vectors @ self._quick).max()))

    def echoes(self, passages: Mapping[int, Passage], weights: Mapping[Words, float]) -> dict[int, float]:
        """How closely each passage echoes the query's words, one by one.

        An echo finds "physician" for "doctor" in a passage whose vector is about many other things too.
        """
        words = self._topic.split()
        pieces = self._model.tokens(words)
        rarities = [sum(weights.get((term,), 0) for term in terms(word)) or 1 for word in words]
        shares = np.concatenate(
            [np.full(len(ids), each / len(ids)) for each, ids in zip(rarities, pieces, strict=True)]
        )
        tokens = self._model.tokens([passage.text for passage in passages.values()])
        echoes = self._model.echoes(np.concatenate(pieces), tokens) @ shares / shares.sum()
        return dict(zip(passages, echoes.tolist(), strict=True))
