"""The notes that are clearly relevant to a prompt or an error. They are found by keyword, to be quick."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files

from agentvault.history.extract.errors import diagnostics
from agentvault.knowledge.unasked import showable_notes, trusted_vaults
from agentvault.notes.entries import Entry
from agentvault.notes.library import Library
from agentvault.search.analysis import split_camel_case, terms
from agentvault.search.keywords import Snapshot
from agentvault.search.lexical import Lexical, idf
from agentvault.search.query import parse_query, stop_words
from agentvault.search.scope import Scope

_READ_CHARS = 1500
_SHORTLIST = 30
_FEWEST_SHARED = 2
_LEAST_SHARE = 0.5
_LEAST_OF_TITLE = 0.25
_LEAST_FOR_ERRORS = 0.6  # Errors share their commonest words, such as "connection refused".
_PATH = re.compile(r"(?<!\S)\S*(?:/\S*\.\w|\.\w+:\d)\S*")
_WORD = re.compile(r"[^\W_]+")
_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")


@dataclass(frozen=True)
class RelevantNote:
    document: int
    entry: Entry
    shared_terms: list[str]
    score: float


@cache
def _everyday() -> frozenset[str]:
    """Terms that turn up in any work on code. A young index cannot tell that they are common."""
    return frozenset(terms(files(__package__).joinpath("everyday_words.txt").read_text("utf-8")))


def topic_terms(text: str) -> set[str]:
    """The search terms that say what a text is about."""
    words = _WORD.findall(split_camel_case(_PATH.sub("", text)))
    found = terms(" ".join(word for word in words if word.lower() not in stop_words()))
    return {
        term for term in found if not term.isdigit() and (len(term) > 1 or not term.isascii())
    } - _everyday()


def sentence_topics(text: str) -> list[set[str]]:
    topics = map(topic_terms, _SENTENCE.split(text[:_READ_CHARS]))
    return [topic for topic in topics if len(topic) >= _FEWEST_SHARED]


def weight_of(snapshot: Snapshot, topic: Collection[str]) -> float:
    return sum(idf(max(1, snapshot.frequency(term)), snapshot.size + 10) for term in topic)


def best_documents(library: Library, text: str, scope: Scope) -> list[int]:
    query = parse_query(" ".join(dict.fromkeys(_WORD.findall(text[:_READ_CHARS]))), time.time())
    found = Lexical(library.index.keywords.snapshot(), query, scope).best_passages(curated=True)
    return sorted(found, key=lambda document: -found[document].score)


def relevant_notes(library: Library, text: str, *, errors: Collection[str] = ()) -> list[RelevantNote]:
    """The notes whose titles share rare terms with one sentence of the text, best first.

    With the keys of `errors`, the text is their lines, and a note may be of any project.
    """
    sentences = sentence_topics(text)
    if not sentences:
        return []
    vaults = trusted_vaults(library)
    if not vaults:
        return []
    shortlist = best_documents(library, text, Scope(vaults))[:_SHORTLIST]
    least_of_title = _LEAST_FOR_ERRORS if errors else _LEAST_OF_TITLE
    weight = partial(weight_of, library.index.keywords.snapshot())
    relevant = []
    for document, entry in showable_notes(library, shortlist, any_project=bool(errors)).items():
        errors_in_title = diagnostics(entry.summary.title, failed=False)
        if errors_in_title and errors_in_title.keys().isdisjoint(errors):
            continue  # The note is about another error.
        title = topic_terms(entry.summary.title)
        for sentence in sentences:
            shared = title & sentence
            if len(shared) < _FEWEST_SHARED:
                continue
            of_title = weight(shared) / weight(title)
            of_sentence = weight(shared) / weight(sentence)
            if max(of_title, of_sentence) >= _LEAST_SHARE and of_title >= least_of_title:
                relevant.append(RelevantNote(document, entry, sorted(shared), of_title + of_sentence))
    return sorted(relevant, key=lambda each: -each.score)
