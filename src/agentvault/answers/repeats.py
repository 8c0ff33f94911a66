"""A client's file that matches only because it repeats a note, as `AGENTS.md` repeats a promoted rule."""

from agentvault.notes.library import Library
from agentvault.search.analysis import terms
from agentvault.search.query import ParsedQuery
from agentvault.search.rescore import Hit


def without_repeats(library: Library, query: ParsedQuery, hits: list[Hit]) -> list[Hit]:
    files = set(library.state().client_documents.values()).intersection(hit.document for hit in hits)
    if not files:
        return hits
    notes = library.entries([hit.document for hit in hits if hit.document not in files])
    titles = [terms(entry.summary.title) for entry in notes.values()]
    asked = {term for unit in query.units for term in unit}

    def only_repeats(hit: Hit) -> bool:
        lines = (line for line in hit.passage.text.splitlines() if not line.startswith("#"))
        fitting = [words for words in map(terms, lines) if not asked.isdisjoint(words)]
        return bool(fitting) and all(words in titles for words in fitting)

    return [hit for hit in hits if not (hit.document in files and only_repeats(hit))]
