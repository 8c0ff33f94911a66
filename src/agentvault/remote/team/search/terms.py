"""Our own terms as PostgreSQL's `tsvector` and `tsquery`, and the conditions that keep a search short."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, combinations

from agentvault.search.analysis import analyzer, indexable, symbols, terms
from agentvault.search.lexical import idf
from agentvault.search.passages import Passage
from agentvault.search.query import Words

_COMMON_SYMBOLS = frozenset(".,-_/\\:()'\"`’\0")  # Nearly every passage has them.
_LAST_POSITION = 16_383
_MOST_COMBINED = 6  # Terms.
_MOST_WALKED = 40_000  # Entries of the index that are tried against a condition.
_CORRELATION = 0.6  # Words on one subject come together more often than by chance.


def _quoted(term: str) -> str:
    return "'" + term.replace("\\", "\\\\").replace("'", "''") + "'"


def _symbol_terms(text: str) -> list[str]:
    return [_quoted(f"${symbol}") for symbol in symbols(text) if symbol not in _COMMON_SYMBOLS]


def as_tsvector(passage: Passage) -> tuple[str, int]:
    """The passage's terms with their positions, and how many words it has."""
    places = defaultdict[str, list[str]](list)
    count = 0
    for part in passage.parts:
        weight = "A" if part.lead else ""
        for term in analyzer().analyze(indexable(part.text)):
            count += 1
            places[term].append(f"{min(count, _LAST_POSITION)}{weight}")
    entries = [f"{_quoted(term)}:{','.join(positions)}" for term, positions in places.items()]
    return " ".join(entries + _symbol_terms(passage.text)), count


def side_by_side(words: Iterable[str]) -> str:
    return f"({' <-> '.join(map(_quoted, words))})"


def in_lead(term: str) -> str:
    return f"{_quoted(term)}:A"


def either(conditions: Iterable[str]) -> str:
    return f"({' | '.join(conditions)})"


def all_of(conditions: Iterable[str]) -> str:
    return f"({' & '.join(conditions)})"


def spelled_like(literal: str) -> str | None:
    """What a passage with this literal must match. Only its text can tell whether it has the literal."""
    words = terms(literal)
    conditions = _symbol_terms(literal)
    if words:
        conditions.append(side_by_side(words))
    return all_of(conditions) if conditions else None


def tiers(frequencies: Mapping[Words, int], total: int, budget: int) -> list[str]:
    """Conditions that about `budget` passages meet each, and that between them hold the best by BM25.

    The server cannot skip to the best passages, as Tantivy does, and must score all that match. So one of
    the rare terms is enough, while common ones count only in combinations.
    """
    known = sorted((unit for unit, count in frequencies.items() if count), key=frequencies.__getitem__)
    rare = sum(count <= budget for count in accumulate(map(frequencies.__getitem__, known)))
    conditions = [either(map(side_by_side, known[:rare]))] if rare else []
    if common := known[rare : rare + _MOST_COMBINED]:
        chosen = _combinations([frequencies[unit] for unit in common], total, budget)
        conditions.append(_factored(chosen, list(map(side_by_side, common))))
    return conditions


def _combinations(counts: Sequence[int], total: int, budget: int) -> list[tuple[int, ...]]:
    """The smallest sets of terms whose IDFs reach a threshold, which is as low as the budget allows."""
    leading = max(1, sum(count <= _MOST_WALKED for count in accumulate(counts)))
    idfs = [idf(count, total) for count in counts]
    weights = {
        numbers: sum(idfs[number] for number in numbers)
        for size in range(1, len(counts) + 1)
        for numbers in combinations(range(len(counts)), size)
        if numbers[0] < leading
    }

    def reaching(threshold: float) -> list[tuple[int, ...]]:
        return [each for each, weight in weights.items() if weight >= threshold > weights.get(each[:-1], 0)]

    def expected(numbers: tuple[int, ...]) -> float:
        passages = float(counts[numbers[0]])
        for number in numbers[1:]:
            passages *= (counts[number] / total) ** _CORRELATION
        return passages

    thresholds = sorted(weights.values())
    lowest = bisect_left(thresholds, True, key=lambda each: sum(map(expected, reaching(each))) <= budget)
    return reaching(thresholds[min(lowest, len(thresholds) - 1)])


def _factored(sets: Sequence[tuple[int, ...]], conditions: Sequence[str]) -> str:
    """`a & b | a & c` as `a & (b | c)`, which is quicker to try."""
    rests = defaultdict[int, list[tuple[int, ...]]](list)
    for numbers in sets:
        rests[numbers[0]].append(numbers[1:])
    return either(
        conditions[first] if () in rest else all_of([conditions[first], _factored(rest, conditions)])
        for first, rest in rests.items()
    )
