"""The notes that a new one would repeat."""

import re
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.notes.library import Address, Library
from agentvault.notes.new_note import RELATED
from agentvault.notes.supersession import is_current
from agentvault.search.analysis import terms
from agentvault.search.query import parse_query, stop_words
from agentvault.search.ranking import embed, rank
from agentvault.search.scope import Scope

if TYPE_CHECKING:
    from agentvault.search.model import Model

_CANDIDATES = 5
_COMPARED_CHARS = 2000
# The share of words that two notes have in common, or their cosine, from which they are similar.
_SIMILAR_OVERLAP = 0.5
_SIMILAR_COSINE = 0.75
# And from which they say the same, if the new one has enough words to tell.
_DUPLICATE_OVERLAP = 0.8
_DUPLICATE_COSINE = 0.92
_FEWEST_WORDS = 5
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|without|avoid|stop)\b|n['’]t\b", re.I)
_HEADING_AND_RELATED = re.compile(rf"\A\s*# [^\n]*\n|\n## {RELATED}\s*\n.*", re.S)


class Similar(Struct, frozen=True):
    ref: str
    title: str
    similarity: float
    duplicate: bool


def similar_notes(
    library: Library, model: "Model | None", title: str, body: str, excluded: Sequence[Address]
) -> list[Similar]:
    """The current notes that are much like a new one, most alike first."""
    text = f"{title}\n{body}"[:_COMPARED_CHARS]
    words = _words(text)
    if not words or not library.numbers:
        return []
    query = parse_query(" ".join(re.findall(r"[^\W_]+", text)) or title, time.time())
    scope = Scope(library.numbers.values(), excluded=library.duplicates().keys())
    hits = rank(library.index, embed(model, query), query, scope, _CANDIDATES, lambda _: {}).hits
    entries = library.entries([hit.document for hit in hits])
    found = []
    for hit in hits:
        address = library.address(hit.document)
        entry = entries[hit.document]
        if address in excluded or not is_current(library, hit.document, entry):
            continue
        try:
            note = address.load()
        except (NotFound, InvalidInput, OSError):
            continue
        other = f"{note.title}\n{_HEADING_AND_RELATED.sub('', note.body).strip()}"[:_COMPARED_CHARS]
        other_words = _words(other)
        overlap = len(words & other_words) / len(words | other_words)
        cosine = float(model.embed_transformer([text, other]).prod(axis=0).sum()) if model else 0.0
        if overlap < _SIMILAR_OVERLAP and cosine < _SIMILAR_COSINE:
            continue
        is_close = overlap >= _DUPLICATE_OVERLAP or cosine >= _DUPLICATE_COSINE
        is_duplicate = is_close and len(words) >= _FEWEST_WORDS and not _facts_differ(text, other)
        if address.vault.role == "team":  # A teammate's note never keeps the user from saving one.
            is_duplicate = False
        found.append(Similar(address.ref, entry.summary.title, round(max(overlap, cosine), 2), is_duplicate))
    return sorted(found, key=lambda each: -each.similarity)


def _words(text: str) -> set[str]:
    return set(terms(" ".join(word for word in text.split() if word.lower() not in stop_words())))


def count_negations(text: str) -> int:
    return len(_NEGATION.findall(text))


def _facts_differ(text: str, other: str) -> bool:
    """Texts can have nearly the same words and still differ in a number, such as a port, or in a denial."""
    differing = "".join(_words(text) ^ _words(other))
    return any(map(str.isdigit, differing)) or count_negations(text) != count_negations(other)
