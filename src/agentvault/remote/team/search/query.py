"""A query as the server takes it, and BM25 on the scale of the local index."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache

from agentvault.remote.team.search import terms as search_terms
from agentvault.remote.team.store.search import Counts, Scoring
from agentvault.search.analysis import analyzer, indexable, terms
from agentvault.search.lexical import (
    LEAD_WEIGHT,
    ONLY_LEAD_WEIGHT,
    PAIR_GAP,
    PAIR_WEIGHT,
    literal_share,
    saturated,
    topic_weights,
    unit_weights,
)
from agentvault.search.passages import Passage
from agentvault.search.query import ParsedQuery, Words
from agentvault.search.term_matcher import TermMatcher
from agentvault.search.weights import WEIGHTS

_MOST_UNITS = 48  # With the literals, they must fit the bits of a bigint.
# The server keeps no statistics of prompts alone. These are about what the local index finds.
_LEAD_WORDS, _LEAD_EXTRA_IDF = 20, 1.5


class ServerQuery:
    def __init__(
        self, query: ParsedQuery, counts: Counts, frequencies: Mapping[str, int], size: int, leads_only: bool
    ) -> None:
        """`counts` are the server's, while `frequencies` and `size` take in the local index too."""
        self.query, self.counts = query, counts
        self._lead_weight = ONLY_LEAD_WEIGHT if leads_only else LEAD_WEIGHT
        self.weights = unit_weights(query.units, frequencies, size)
        self.total = sum(self.weights.values()) or 1.0
        self.frequencies = {unit: min(counts.terms.get(term, 0) for term in unit) for unit in query.units}
        known = sorted(filter(self.frequencies.__getitem__, query.units), key=self.frequencies.__getitem__)
        self.units = known[:_MOST_UNITS]
        self.literals = {each: found for each in query.literals if (found := search_terms.spelled_like(each))}
        self.shares = {each: literal_share(each, query, self.weights) for each in self.literals}

        required = [search_terms.side_by_side(terms(phrase)) for phrase in query.phrases]
        if leads_only and query.units and all(len(unit) == 1 for unit in query.units):
            required.append(search_terms.either(search_terms.in_lead(term) for (term,) in query.units))
        self.required = search_terms.all_of(required) if required else None

        matcher, numbers = TermMatcher(topic_weights(self.weights), {}), list(self.weights)
        self.coverage = cache(lambda bits: matcher.coverage(list(map(numbers.index, self.units_in(bits)))))

    def units_in(self, bits: int) -> list[Words]:
        return [unit for number, unit in enumerate(self.units) if bits >> number & 1]

    def literal_bits(self) -> dict[str, int]:
        return {literal: 1 << number for number, literal in enumerate(self.literals, len(self.units))}

    def scoring(self, *, with_literals: bool) -> Scoring:
        """Without `with_literals`, a literal gets its bit but adds nothing to the score."""
        factor = WEIGHTS["exact"] / WEIGHTS["curated"] if with_literals else 0.0
        return Scoring(
            units=[*map(search_terms.side_by_side, self.units), *self.literals.values()],
            words=[
                *(search_terms.side_by_side(unit[:1]) for unit in self.units),
                *(search_terms.side_by_side(terms(each)[:1] or ["#"]) for each in self.literals),
            ],
            weights=[
                *(self.weights[unit] / self.total for unit in self.units),
                *(factor * share for share in self.shares.values()),
            ],
            average_length=self.counts.words / self.counts.passages,
        )

    def bm25(self, passage: Passage) -> float:
        """With what the server leaves out: terms in the prompt, and terms that are close together."""
        words, lead = (analyzer().analyze(indexable(text)) for text in (passage.text, passage.lead))
        wanted = {term for unit in self.weights for term in unit}
        places = defaultdict[str, list[int]](list)
        for place, word in enumerate(words):
            if word in wanted:
                places[word].append(place)
        length, in_lead = len(words) * self.counts.passages / self.counts.words, Counter(lead)

        def near(first: str, second: str, gap: int) -> int:
            later = set(places[second])
            return sum(not later.isdisjoint(range(at + 1 - gap, at + 2 + gap)) for at in places[first])

        score = 0.0
        for unit, weight in self.weights.items():
            score += weight * saturated(
                len(places[unit[0]]) if len(unit) == 1 else near(unit[0], unit[1], 0), length
            )
            if len(unit) == 1:
                lead_score = saturated(in_lead[unit[0]], len(lead) / _LEAD_WORDS)
                score += self._lead_weight * (weight + _LEAD_EXTRA_IDF) * lead_score
        for first, second in self.query.pairs:
            weight = self.weights[first,] + self.weights[second,]
            score += PAIR_WEIGHT * weight * saturated(near(first, second, PAIR_GAP), length)
        return score / self.total
