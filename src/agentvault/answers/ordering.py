"""What bears on the order of results besides their text: project, tier, age, and whether a note holds."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from agentvault.answers.filters import CurrentDocuments
from agentvault.answers.folding import Folded
from agentvault.answers.relevance import RankedParagraph
from agentvault.answers.sessions import Sessions
from agentvault.core.dates import DAY
from agentvault.notes.library import Library
from agentvault.notes.statuses import is_retired
from agentvault.notes.supersession import successors_in
from agentvault.search.rescore import Hit

CURRENT_PROJECT_BOOST = 1.12
# Somebody chose to write a note down, and it says once what a conversation repeats.
_TIER_BOOST = {"curated": 1.5, "semi": 1.25, "bulk": 1.0}
_EVENT_HALF_LIFE = 30 * DAY
_EVENT_FLOOR = 0.4


def boosts(
    library: Library, current: CurrentDocuments, now: float, documents: Collection[int]
) -> dict[int, float]:
    """A factor for the score of notes, and of the current project's documents."""
    factors = dict.fromkeys(current(documents), CURRENT_PROJECT_BOOST)
    for note in library.ranking_facts(documents):
        factor = factors.get(note.document, 1) * _TIER_BOOST[note.tier]
        if note.category == "event":
            half_lives = max(0, now - note.time) / _EVENT_HALF_LIFE
            factor *= _EVENT_FLOOR + (1 - _EVENT_FLOOR) / (1 + half_lives)
        factors[note.document] = factor
    return factors


def current_first(library: Library, hits: list[Hit]) -> list[Hit]:
    return _retired_last(library, _with_successors(library, hits))


def _with_successors(library: Library, hits: list[Hit]) -> list[Hit]:
    """What has superseded a note takes its place, and the note itself comes after it."""
    successors, by_document = successors_in(library), {hit.document: hit for hit in hits}
    current: dict[int, Hit] = {}
    for hit in hits:
        document = successors.get(hit.document, hit.document)
        if document in current:
            continue
        if own := by_document.get(document):
            current[document] = Hit(document, hit.score, hit.strong or own.strong, own.passage)
        elif passage := library.index.first_passage(document):
            current[document] = Hit(document, hit.score, hit.strong, passage)
    superseded = [hit for hit in hits if hit.document in successors]
    newer = {successors[hit.document] for hit in superseded}
    ceiling = min((current[document].score for document in newer & current.keys()), default=1)
    return _merged(list(current.values()), superseded, ceiling)


def _retired_last(library: Library, hits: list[Hit]) -> list[Hit]:
    """A note whose status says that it no longer holds comes after the strong notes that do."""
    entries = library.entries([hit.document for hit in hits])
    retired = {document for document, entry in entries.items() if is_retired(entry.status)}
    if not retired:
        return hits
    holding = entries.keys() - retired - successors_in(library).keys()
    ceiling = min((hit.score for hit in hits if hit.strong and hit.document in holding), default=1)
    kept = [hit for hit in hits if hit.document not in retired]
    return _merged(kept, [hit for hit in hits if hit.document in retired], ceiling)


def _merged(kept: list[Hit], demoted: list[Hit], ceiling: float) -> list[Hit]:
    lowered = [replace(hit, score=min(hit.score / 2, ceiling)) for hit in demoted]
    return sorted([*kept, *lowered], key=lambda hit: -round(hit.score, 4))


def entries_latest_first(
    sessions: Sessions, entries: Folded, ranked: Sequence[RankedParagraph], folds_subagents: bool, limit: int
) -> Folded:
    """A session or note with a change moves to just before the one that it changes, or is added there.

    So does one that restates the other's best paragraph.
    """
    best = {each.found.document: each for each in reversed(ranked)}
    pairs = [(each.changed_by, each.found) for each in ranked if each.changed_by]
    pairs += [(each.restated_by, each.found) for each in best.values() if each.restated_by]
    pairs = [(later, earlier) for later, earlier in pairs if later.document != earlier.document]
    if not pairs:
        return entries
    hits = list(entries.hits)
    others = {hit.document: list(entries.others.get(hit.document, [])) for hit in hits}
    documents = {each.document for pair in pairs for each in pair} | others.keys()
    heads = sessions.heads(documents) if folds_subagents else {each: each for each in documents}
    settled: set[tuple[int, int]] = set()
    # Of a chain, only the oldest is sure to be listed already.
    for later, earlier in sorted(pairs, key=lambda pair: pair[1].time):
        places = {heads[hit.document]: number for number, hit in enumerate(hits)}
        new, old = heads[later.document], heads[earlier.document]
        if old not in places:
            continue
        outdated = hits[places[old]]
        hit = Hit(later.document, outdated.score, outdated.strong, later.passage)
        if new not in places:
            hits.insert(places[old], hit)
            others[hit.document] = []
        else:
            entry = hits[places[new]]
            if all(each.document != later.document for each in (entry, *others[entry.document])):
                others[entry.document].append(hit)
            if places[new] > places[old] and (old, new) not in settled:
                del hits[places[new]]
                hits.insert(places[old], replace(entry, score=hit.score, strong=entry.strong or hit.strong))
        settled.add((new, old))
    return Folded(hits[:limit], others)
