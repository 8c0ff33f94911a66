"""Finding the few sessions that may have made some lines, and gathering their edits and commits."""

import time
from collections import defaultdict
from dataclasses import dataclass, field

from tantivy import Occur, Query

from agentvault.core.projects.places import Place
from agentvault.history.borrowed import Borrowed
from agentvault.history.catalogue.edits import edited_paths_named
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.catalogue.timeline import starts_of
from agentvault.history.store import History
from agentvault.recall.why.changes import Change, ChangeReader
from agentvault.recall.why.commit_outputs import CommitOutput, commit_outputs
from agentvault.recall.why.paths import PathResolver, Relation
from agentvault.recall.why.target import CLOCK_SLACK, Commit, Line, Target
from agentvault.search.analysis import terms
from agentvault.search.keywords import any_of, schema

_MOST_SESSIONS = 80
_SECONDS = 5.0
_PHRASES = 120
_NEAR_PHRASES = 12  # Of neighbours, which stand in for a line that has too few words.
_PHRASE_TERMS = 12
_PHRASE_HITS = 500
_EDITED_FILE_SCORE = 0.25  # A line that only one session has scores 1, and so does printing the commit.


@dataclass
class Evidence:
    changes: list[Change] = field(default_factory=list)  # The oldest come first.
    outputs: dict[Commit, dict[int, CommitOutput]] = field(default_factory=dict)
    unread: int = 0  # How many candidate sessions there was no time for.

    def committer(self, commit: Commit | None) -> CommitOutput | None:
        outputs = self.outputs.get(commit, {}).values() if commit else ()
        return max(outputs, key=lambda each: each.by_hash, default=None)


def gather_evidence(catalogue: Catalogue, target: Target, borrowed: Borrowed | None = None) -> Evidence:
    resolver = PathResolver(catalogue, target.root)
    reader = ChangeReader(catalogue.history, target, resolver)
    evidence = Evidence(outputs=commit_outputs(catalogue, target, resolver))
    committers = {document for sessions in evidence.outputs.values() for document in sessions}
    candidates = _candidates(catalogue, target, resolver, reader, committers)
    evidence.unread = len(candidates)
    deadline = time.monotonic() + _SECONDS
    for document in candidates[:_MOST_SESSIONS]:
        if time.monotonic() >= deadline:
            break
        evidence.changes += reader.read(document)
        evidence.unread -= 1
    if borrowed:
        _add_borrowed(evidence, borrowed, target)
    evidence.changes.sort(key=lambda change: (change.time, change.position))
    reader.mark_kept_lines(evidence.changes)
    return evidence


def _add_borrowed(evidence: Evidence, borrowed: Borrowed, target: Target) -> None:
    """The server has chosen these sessions already."""
    resolver = PathResolver(borrowed, target.root)
    for commit, outputs in commit_outputs(borrowed, target, resolver).items():
        evidence.outputs.setdefault(commit, {}).update(outputs)
    reader = ChangeReader(borrowed.history, target, resolver)
    for document in borrowed.whole:
        evidence.changes += reader.read(document)


def _candidates(
    catalogue: Catalogue, target: Target, resolver: PathResolver, reader: ChangeReader, committers: set[int]
) -> list[int]:
    """The most promising come first. A session that began after the last commit cannot have made it."""
    history = catalogue.history
    ours = catalogue.documents_of([resolver.project])
    scores = _phrase_scores(history, target)
    edited = edited_paths_named(history.index, reader.file_names)
    commit_times = (
        line.commit.committed if line.commit else float("inf") for line in target.lines if line.asked
    )
    latest = max(commit_times, default=0) + CLOCK_SLACK

    def has_edited_target(document: int) -> bool:
        if document not in edited:
            return False
        header = history.header(document)
        files = (resolver.of_path(path, header) for path in edited[document])
        return any(file.relation >= Relation.SAME_NAME and reader.is_target_file(file) for file in files)

    def is_near(place: Place) -> bool:
        if resolver.of_session(place) >= Relation.SAME_NAME:
            return True
        # A session in a folder above the project may have written a file through the shell.
        return not place.remote and target.root.is_relative_to(place.root)

    ranked = []
    for start in starts_of(history.index, {*scores, *edited, *committers}):
        document = start.document
        score = scores.get(document, 0)
        if document in committers:
            score += 1
        elif start.time > latest:
            continue
        if has_edited_target(document):
            ranked.append((score + _EDITED_FILE_SCORE, start.time, document))
        elif document in committers or (score and (document in ours or is_near(start.place))):
            ranked.append((score, start.time, document))
    return [document for *_, document in sorted(ranked, reverse=True)]


def _phrases(target: Target) -> list[str]:
    """The longest lines of each commit and file, taken in turns so that none is left out."""
    asked_commits = {line.commit for line in target.lines if line.asked}
    groups: defaultdict[tuple[Commit | None, str], list[Line]] = defaultdict(list)
    for line in sorted(target.lines, key=lambda line: (not line.asked, -len(line.text.strip()))):
        if line.commit in asked_commits and not line.removed:
            groups[line.commit, line.path].append(line)
    ranked = []
    for lines in groups.values():
        ranked += [(rank, line.text) for rank, line in enumerate(lines) if line.asked or rank < _NEAR_PHRASES]
    return [text for _, text in sorted(ranked)[:_PHRASES]]


def _phrase_scores(history: History, target: Target) -> dict[int, float]:
    """The sessions whose edits or commands have some of the lines, scored by how rare those lines are."""
    snapshot = history.index.keywords.snapshot()
    scores: defaultdict[int, float] = defaultdict(float)
    for text in _phrases(target):
        words: list[str | tuple[int, str]] = [*terms(text)[:_PHRASE_TERMS]]
        if len(words) < 2:
            continue
        phrase = Query.phrase_query(schema(), "body", words)
        in_tool_calls = Query.boolean_query([(Occur.Must, phrase), (Occur.Must, any_of("curated", [0]))])
        hits = snapshot.count_by_document(in_tool_calls, _PHRASE_HITS)
        for document in hits:
            scores[document] += 1 / len(hits)
    return scores
