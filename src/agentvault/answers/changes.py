"""The latest state: finds the later turns and notes that change a found paragraph, and puts them first."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from msgspec import Struct, structs

from agentvault.adapters.records import Speaker
from agentvault.answers.claims import change_terms
from agentvault.answers.contradictions import Earlier, Link, changes
from agentvault.answers.relevance import RankedParagraph
from agentvault.answers.sessions import Sessions
from agentvault.answers.skimming import (
    LATER_LABELS,
    bearing_on,
    claims_in,
    lines_of,
    may_hold_change,
    worth_reading,
)
from agentvault.answers.subjects import titles_of
from agentvault.answers.words import Terms, content, terms_of
from agentvault.core.projects.places import Project
from agentvault.history.catalogue.passages import SPEAKERS
from agentvault.knowledge.view import Knowledge
from agentvault.search.analysis import analyzer, indexable
from agentvault.search.lexical import Lexical
from agentvault.search.paragraph_search import FoundParagraph
from agentvault.search.paragraphs import Paragraph, paragraphs_of
from agentvault.search.passages import Passage
from agentvault.search.query import ParsedQuery
from agentvault.search.scope import Scope

_CHARS_PER_TOKEN = 3  # Of paragraphs, for each token of a reply: a little more than can be shown.
_MOST_CHECKED, _MOST_COMPARED = 40, 80  # Paragraphs.
_LOOKED_AFTER = 2  # Paragraphs for which further text is fetched.
_FOLLOWING, _LOOKED_UP = 1, 3  # Passages.
_SUBJECT_TERMS = 8
_LONGEST_CHAIN = 6
_SHORT_TERMS = 30  # A longer paragraph that shares only a word or two is about something else.
_NEARLY_SAME = 0.6  # Of the terms of each of two paragraphs.
_NEAR = 8  # Records.
_EARLIER_LABELS = (*LATER_LABELS, "plan", "summary")
_SETTLES = frozenset(("settl", "decid"))
_LOOKUP_CUES = ("chang", "switch", "renam", "revert", "instead", "longer", "actual", "amend")


def _is_after(later: FoundParagraph, earlier: FoundParagraph) -> bool:
    if later.document == earlier.document:
        return later.paragraph.part.position > earlier.paragraph.part.position
    return later.time > earlier.time > 0


@dataclass(frozen=True)
class _Owner:
    project: Project | None
    is_note: bool
    is_current: bool


class _Candidate(Struct, frozen=True, gc=False):
    """A paragraph that may change another, with what each comparison asks of it."""

    found: FoundParagraph
    time: float
    by_user: bool  # Or in a note.
    fewest_shared: int  # Terms.
    has_change_terms: bool

    @classmethod
    def of(cls, found: FoundParagraph) -> "_Candidate":
        fewest = 1 if len(found.terms) <= _SHORT_TERMS else 3
        has_change_terms = not found.terms.isdisjoint(change_terms())
        return cls(found, found.time, _label(found) != "assistant", fewest, has_change_terms)


class ChangeFinder:
    def __init__(
        self,
        knowledge: Knowledge,
        query: ParsedQuery,
        scope: Scope,
        speaker: Speaker | None,
        sessions: Sessions | None = None,
    ) -> None:
        self._sessions = sessions or Sessions(knowledge.library.index)
        self._knowledge, self._query, self._scope, self._speaker = knowledge, query, scope, speaker
        self._asked = content(frozenset(term for unit in query.units for term in unit))
        self._owners: dict[int, _Owner] = {}
        self._as_earlier: dict[object, Earlier] = {}

    def latest_first(self, ranked: Sequence[RankedParagraph], max_tokens: int) -> list[RankedParagraph]:
        """Each paragraph that may be shown gets what changed it in `changed_by`, and ranks below that."""
        checked = {each.found.place: each.found for each in _worth_checking(ranked, max_tokens)}
        stating = [(found, earlier) for found in checked.values() if (earlier := self._earlier(found)).claims]
        pool = []
        if stating:
            compared = [each.found for each in ranked[:_MOST_COMPARED]]
            pool = self._pool([*self._further(stating[:_LOOKED_AFTER], compared), *compared])
        ordered: dict[object, RankedParagraph] = {}
        for each in ranked:
            if each.found.place not in ordered:
                for link in reversed(self._chain(each, pool) if each.found.place in checked else [each]):
                    ordered.setdefault(link.found.place, link)
        current = [each for each in checked.values() if not ordered[each.place].changed_by]
        for first, later in self._restatements(current):
            old, new = ordered[first.place], ordered[later.place]
            ordered[first.place] = replace(old, restated_by=later)
            ordered[later.place] = replace(new, score=max(new.score, math.nextafter(old.score, math.inf)))
        return sorted(ordered.values(), key=lambda each: -each.score)

    def _restatements(self, shown: list[FoundParagraph]) -> Iterator[tuple[FoundParagraph, FoundParagraph]]:
        """Oldest first, each paragraph with the next that says nearly the same about what was asked."""
        if self._query.period:  # The question says which time it wants.
            return
        by_time = [(each.found, content(each.found.terms)) for each in self._pool(shown)]
        for number, (earlier, old) in enumerate(by_time, 1):
            asked = old & self._asked
            for later, new in by_time[number:]:
                if not asked or not asked <= new or len(old & new) < _NEARLY_SAME * max(len(old), len(new)):
                    continue
                if later.exact < earlier.exact:
                    continue
                is_echo = later.document == earlier.document and _label(later) != _label(earlier)
                if not is_echo and _is_after(later, earlier) and self._may_change(later, earlier):
                    yield earlier, later
                    break

    def _chain(self, first: RankedParagraph, pool: list[_Candidate]) -> list[RankedParagraph]:
        """The paragraph, what changed it, what changed that, and so on. Each is as relevant as the first."""
        chain = [first]
        while len(chain) < _LONGEST_CHAIN and (later := self._change_of(chain[-1].found, pool)):
            found = _moved(first.found, later.document, later.passage, later.paragraph, later.terms)
            chain[-1] = replace(chain[-1], changed_by=found)
            chain.append(RankedParagraph(found, math.nextafter(chain[-1].score, math.inf)))
            if (earlier := self._earlier(found)).claims:
                known = [each.found for each in pool]
                pool = self._pool([*known, *self._further([(found, earlier)], known)])
        return chain

    def _pool(self, paragraphs: list[FoundParagraph]) -> list[_Candidate]:
        """Those that may change another, oldest first."""
        unique = {each.place: each for each in paragraphs if self._can_change(each)}
        return sorted((_Candidate.of(unique[place]) for place in sorted(unique)), key=lambda each: each.time)

    def _earlier(self, found: FoundParagraph) -> Earlier:
        if found.place not in self._as_earlier:
            sentences = []
            if _label(found) in _EARLIER_LABELS and found.passage.curated:
                sentences = bearing_on(self._asked, lines_of(found))
            paragraph, claims = found.paragraph, claims_in(sentences, found)
            self._as_earlier[found.place] = Earlier(
                paragraph.text, content(found.terms), claims, self._asked, paragraph.context
            )
        return self._as_earlier[found.place]

    def _can_change(self, found: FoundParagraph) -> bool:
        label = found.paragraph.part.label
        if label not in LATER_LABELS or not found.passage.curated:
            return False
        if self._speaker and SPEAKERS.get(label) != self._speaker:
            return False
        return self._scope.until is None or found.time <= self._scope.until

    def _change_of(self, found: FoundParagraph, pool: list[_Candidate]) -> FoundParagraph | None:
        """The latest paragraph that changes this one. Reading a sentence is dear, so most are never read."""
        earlier = self._earlier(found)
        if not earlier.claims:
            return None
        subject = frozenset[str]().union(*(claim.terms for claim in earlier.claims))
        valued = [each.subject for claim in earlier.claims for each in claim.settings if each.value]
        matters = [each.terms for claim in earlier.claims for each in claim.stances]
        matters += [each.subject for claim in earlier.claims for each in claim.settings if each.is_exclusive]
        pool = pool[bisect_left(pool, found.time, key=lambda each: each.time) :]
        prompt = _next_prompt(found, pool)
        for candidate in reversed(pool):
            later, by_user = candidate.found, candidate.by_user
            same_session = later.document == found.document
            is_next = same_session and later.paragraph.part.position == prompt
            shared = subject & later.terms
            if not is_next and len(shared) < candidate.fewest_shared and shared != subject:
                continue
            with_values = bool(valued) and any(2 * len(each & shared) >= len(each) > 0 for each in valued)
            is_free = by_user or any(map(later.terms.issuperset, matters))
            if not (is_free or with_values or candidate.has_change_terms) or not _is_after(later, found):
                continue
            sentences = worth_reading(
                later, shared, is_next=is_next, is_free=is_free, with_values=with_values
            )
            if sentences and self._may_change(later, found):
                link, text = Link(same_session, is_next, by_user), later.paragraph.searched_text
                if any(changes(claim, text, earlier, link) for claim in claims_in(sentences, later)):
                    return later
        return None

    def _may_change(self, later: FoundParagraph, earlier: FoundParagraph) -> bool:
        """A note that names no project speaks for all of them, and so no one project changes it."""
        if later.document == earlier.document:
            return _fits(later, earlier) and _fits(earlier, later)
        new, old = self._owner(later.document), self._owner(earlier.document)
        if not (new.is_current and _fits(later, earlier) and _fits(earlier, later)):
            return False
        if new.is_note and old.is_note:
            author_of = self._knowledge.library.author_of
            if author_of(later.document) not in (None, author_of(earlier.document)):
                return False  # A teammate's note outdates no note but their own.
        if new.project is not None:
            return new.project == old.project
        if not new.is_note:
            return old.is_note and old.project is None
        said = earlier.terms | terms_of(
            " ".join(line for line in lines_of(later) if not line.startswith("#"))
        )
        return all(title <= said for title in titles_of(later))

    def _owner(self, document: int) -> _Owner:
        if document not in self._owners:
            knowledge = self._knowledge
            library, projects = knowledge.library, knowledge.catalogue.projects
            if theirs := self._sessions.of_teammate(document):
                local = (each for each in projects.values() if each.name == theirs.project)
                project: Project | None = next(local, Project(theirs.project, frozenset()))
                self._owners[document] = _Owner(project, False, True)
            elif entry := library.entries([document]).get(document):
                in_repository = library.address(document).vault.role == "project"
                project = (
                    knowledge.current_project if in_repository else projects.get(library.place_of(document))
                )
                self._owners[document] = _Owner(project, True, knowledge.is_current(document, entry))
            else:
                project = projects.get(knowledge.catalogue.history.header(document).place)
                self._owners[document] = _Owner(project, False, True)
        return self._owners[document]

    def _further(
        self, best: list[tuple[FoundParagraph, Earlier]], known: list[FoundParagraph]
    ) -> Iterator[FoundParagraph]:
        """What comes right after these paragraphs, and later text on their subject. It may lack the query."""
        index = self._knowledge.library.index
        snapshot = index.keywords.snapshot()
        counts = Counter(term for _, earlier in best for claim in earlier.claims for term in claim.terms)
        subject = sorted(counts, key=lambda term: (term not in self._asked, -counts[term], term))
        units = tuple((term,) for term in (*subject[:_SUBJECT_TERMS], *_LOOKUP_CUES))
        query = ParsedQuery("", "", tuple(dict.fromkeys(units)), (), (), (), None)
        since = max(min(found.passage.time for found, _ in best) + 1, self._scope.since or 0)
        scope = replace(self._scope, since=since, leads_only=False)
        scores = Lexical(snapshot, query, scope).passages(curated=True, limit=_LOOKED_UP)
        documents = {passage: score.document for passage, score in scores.items()}
        for found, _ in best:
            following = index.curated_passages_after(found.document, found.passage.position, _FOLLOWING)
            documents |= dict.fromkeys(following, found.document)
        wanted, seen = frozenset(subject[:_SUBJECT_TERMS]), {each.paragraph for each in known}
        passages = [
            (documents[each], passage) for each, passage in snapshot.passages(sorted(documents)).items()
        ]
        for found, _ in best:
            if self._sessions.of_teammate(found.document):
                passages += [
                    (found.document, each) for each in self._sessions.following(found.document, found.passage)
                ]
        for document, passage in passages:
            for paragraph in paragraphs_of(passage):
                if paragraph in seen or not may_hold_change(paragraph, wanted):
                    continue
                terms = frozenset(analyzer().analyze(indexable(paragraph.searched_text)))
                yield _moved(best[0][0], document, passage, paragraph, terms)


def _label(found: FoundParagraph) -> str:
    return found.paragraph.part.label


def _fits(found: FoundParagraph, other: FoundParagraph) -> bool:
    """A note's title is part of the subject of all that it says, so the other text must name that too."""
    return all(title & other.terms for title in titles_of(found))


def _next_prompt(found: FoundParagraph, pool: list[_Candidate]) -> int | None:
    """Its position, if it is so near that "it" or "that" can point back to the paragraph."""
    position = found.paragraph.part.position
    parts = (
        each.found.paragraph.part for each in pool if each.by_user and each.found.document == found.document
    )
    near = (part.position for part in parts if part.label == "user" and 0 < part.position - position <= _NEAR)
    return min(near, default=None)


def _moved(
    found: FoundParagraph, document: int, passage: Passage, paragraph: Paragraph, terms: Terms
) -> FoundParagraph:
    """Another paragraph with the signals of this one."""
    return structs.replace(found, document=document, passage=passage, paragraph=paragraph, terms=terms)


def _worth_checking(ranked: Sequence[RankedParagraph], max_tokens: int) -> Iterator[RankedParagraph]:
    """What the best session settled, however it ranks, since all of that session leads up to it. Then those
    that may be shown.
    """
    best = (each for each in ranked if each.found.document == ranked[0].found.document)
    yield from islice((each for each in best if each.found.terms & _SETTLES), 1)
    left = max_tokens * _CHARS_PER_TOKEN
    for each in ranked[:_MOST_CHECKED]:
        if left > 0:
            yield each
        left -= len(each.found.paragraph.text)
