"""Putting an answer of `why` together: who made which lines, and which lines no recorded edit made."""

import dataclasses
import posixpath
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec import Struct

from agentvault.adapters.records import Speaker, speaker_of
from agentvault.core.dates import iso
from agentvault.core.plural import plural
from agentvault.core.untrusted import one_line
from agentvault.history.borrowed import Borrowed, is_borrowed
from agentvault.history.catalogue.families import heads_of
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.clean import Cleaner
from agentvault.history.refs import turn_ref
from agentvault.recall.why.attribution import Attribution, Level, is_trivial
from agentvault.recall.why.background import Background, background_of
from agentvault.recall.why.commit_outputs import CommitOutput
from agentvault.recall.why.evidence import Evidence, gather_evidence
from agentvault.recall.why.notes import related_notes
from agentvault.recall.why.target import Commit, Line, Target, valid_unicode
from agentvault.recall.why.team import teammates_sessions
from agentvault.recall.why.tracer import Tracer
from agentvault.workspace.workspace import Workspace

_MOST_SPANS = 6
_MOST_FILES = 3
_MOST_COMMITS = 6


class Revision(Struct, frozen=True, kw_only=True):
    hash: str
    author: str
    date: str  # The author's.
    subject: str
    or_earlier: bool = False  # A shallow clone's history ends here, so the lines may be older.


class Unexplained(Struct, frozen=True, kw_only=True):
    """Lines of one commit, or of none yet, that no recorded edit made."""

    lines: int
    where: str
    commit: Revision | None
    committed_by: str | None  # A ref, if a session ran the commit.


@dataclass(frozen=True)
class Contribution:
    """A session's part in the lines. `position` and `time` are those of its main edit."""

    document: int
    position: int
    time: float
    level: Level
    evidence: str
    lines: int
    where: str
    commits: list[Revision]
    background: Background
    speaker: Speaker
    folded: list[str]  # An edit of each other session of its family that made some of the lines.


@dataclass(frozen=True, kw_only=True)
class Explanation:
    target: str
    text: str | None
    lines: int
    contributions: list[Contribution]
    total_sessions: int
    unexplained: list[Unexplained]
    unexplained_lines: int
    earlier: list[Contribution]
    notes: list[int]
    complete: bool
    notices: list[str]


class Explainer:
    def __init__(self, workspace: Workspace, target: Target) -> None:
        self._workspace = workspace
        self.knowledge = workspace.knowledge()
        self._catalogue = self.knowledge.catalogue
        self._borrowed: Borrowed | None = None
        self._redact = Cleaner(workspace.config.redaction.patterns).text
        # The archive has no secrets, so a line with one matches only once it has lost it too.
        runs = [
            [dataclasses.replace(line, text=self._redact(line.text)) for line in run] for run in target.runs
        ]
        self._target = dataclasses.replace(target, runs=runs)

    def explain(self, limit: int) -> Explanation:
        """At most `limit` sessions and unexplained commits are described."""
        target, freshness = self._target, self._workspace.freshness
        notices = list(target.notices)
        if self._workspace.ctx.vault:
            notices.append("A vault is named, so sessions were not searched.")
            evidence = Evidence()
        else:
            self._borrowed, unfetched = teammates_sessions(self._catalogue, freshness, target)
            evidence = gather_evidence(self._catalogue, target, self._borrowed)
            evidence.unread += unfetched
        tracer = Tracer(target, evidence)
        attributions = tracer.attributions()
        sessions = self._by_session(attributions)
        contributions = [self._of_edits(each) for each in sessions[:limit]]
        committer = evidence.committer(target.commit)
        if committer and not contributions:
            contributions = [self._of_commit_alone(committer)]
        unmade = _unattributed_by_commit(attributions)
        unmade_lines = [line for lines in unmade.values() for line in lines]
        earlier = []
        if not sessions:
            earlier = [self._of_edits(each) for each in self._by_session(tracer.similar(unmade_lines))[:1]]
        is_partial = bool(evidence.unread and unmade)
        if is_partial:
            advice = " Ask about fewer lines." if len(attributions) > 1 else ""
            notices.append(f"{plural(evidence.unread, 'less likely session')} went unread.{advice}")
        largest = sorted(unmade, key=lambda commit: -len(unmade[commit]))[:limit]
        return Explanation(
            target=valid_unicode(target.name),
            text=self._text(list(attributions)),
            lines=len(attributions),
            contributions=contributions,
            total_sessions=max(len(sessions), len(contributions)),
            unexplained=[self._unexplained(evidence, commit, unmade[commit]) for commit in largest],
            unexplained_lines=len(unmade_lines),
            earlier=earlier,
            notes=self._notes(attributions, contributions + earlier),
            complete=freshness.complete and not (target.notices or is_partial),
            notices=[*freshness.notices, *notices],
        )

    def catalogue_of(self, document: int) -> Catalogue:
        return self._borrowed if self._borrowed and is_borrowed(document) else self._catalogue

    def _by_session(self, attributions: Mapping[Line, Attribution | None]) -> list[dict[Line, Attribution]]:
        documents = {each.change.document for each in attributions.values() if each}
        heads = heads_of(self._workspace.index, documents)
        if self._borrowed:
            heads |= heads_of(self._borrowed.index, set(filter(is_borrowed, documents)))
        return _by_session(heads, attributions)

    def _text(self, lines: list[Line]) -> str | None:
        """The commit's subject, or the line if only one was asked about."""
        if self._target.commit:
            text = self._target.commit.subject
        elif len(lines) == 1:
            text = lines[0].text
        else:
            return None
        return one_line(self._redact(text), 160) or None

    def _notes(self, attributions: Mapping[Line, Attribution | None], shown: list[Contribution]) -> list[int]:
        sessions = {each.change.document for each in attributions.values() if each}
        for contribution in shown:
            sessions.update([contribution.document, *contribution.background.parents])
        commits = {line.commit for line in attributions} | {self._target.commit}
        hashes = {commit.hash for commit in commits if commit} - self._target.shallow
        headers = [self.catalogue_of(document).history.header(document) for document in sessions]
        return related_notes(self.knowledge, self._target, headers, hashes)

    def _revision(self, commit: Commit) -> Revision:
        return Revision(
            hash=commit.hash,
            author=one_line(commit.author, 60),
            date=iso(min(commit.authored, 4e9)),
            subject=one_line(self._redact(commit.subject), 120),
            or_earlier=commit.hash in self._target.shallow,
        )

    def _unexplained(self, evidence: Evidence, commit: Commit | None, lines: list[Line]) -> Unexplained:
        committed_by = None
        if output := evidence.committer(commit):
            header = self.catalogue_of(output.document).history.header(output.document)
            committed_by = turn_ref(header, output.position)
        return Unexplained(
            lines=len(lines),
            where=_where(lines, self._target),
            commit=self._revision(commit) if commit else None,
            committed_by=committed_by,
        )

    def _of_edits(self, own: dict[Line, Attribution]) -> Contribution:
        """The session's surest line stands for it. Among equals, that is one from its largest edit."""
        sizes = Counter(each.change for line, each in own.items() if not is_trivial(line.text))
        surest = max(own, key=lambda line: (own[line].level, sizes[own[line].change]))
        best = own[surest]
        change = best.change
        evidence = f"{best.evidence}; {_how_committed(best.printed)}" if best.printed else best.evidence
        commits = Counter(line.commit for line in own).most_common(_MOST_COMMITS)
        file_name = posixpath.basename(surest.path)
        others = {each.change.document: each.change.position for each in own.values()}
        del others[change.document]
        catalogue = self.catalogue_of(change.document)
        history = catalogue.history
        _, edit = next(history.records(change.document, change.position))
        return Contribution(
            change.document,
            change.position,
            change.time,
            level=best.level,
            evidence=valid_unicode(evidence),
            lines=len(own),
            where=_where(list(own), self._target),
            commits=[self._revision(commit) for commit, _ in commits if commit],
            background=background_of(catalogue, change.document, change.position, file_name),
            speaker=speaker_of(edit),
            folded=[turn_ref(history.header(document), position) for document, position in others.items()],
        )

    def _of_commit_alone(self, output: CommitOutput) -> Contribution:
        catalogue = self.catalogue_of(output.document)
        records = catalogue.history.records(output.document, output.position)
        commit = self._target.commit
        return Contribution(
            output.document,
            output.position,
            time=next((record.time for _, record in records), None) or 0,
            level=Level.LIKELY if output.by_hash else Level.POSSIBLE,
            evidence=f"{_how_committed(output)}, but no recorded edit fits",
            lines=0,
            where="",
            commits=[self._revision(commit)] if commit else [],
            background=background_of(catalogue, output.document, output.position, ""),
            speaker="agent",
            folded=[],
        )


def _how_committed(output: CommitOutput) -> str:
    return "made the commit" if output.by_hash else "made a commit with its subject"


def _by_session(
    heads: Mapping[int, int], attributions: Mapping[Line, Attribution | None]
) -> list[dict[Line, Attribution]]:
    """Sessions that made the most lines come first, and those that are only guesses come last.

    A subagent's lines count for the session that began it.
    """
    groups: defaultdict[int, dict[Line, Attribution]] = defaultdict(dict)
    for line, attribution in attributions.items():
        if attribution:
            groups[heads[attribution.change.document]][line] = attribution

    def order(own: dict[Line, Attribution]) -> tuple[bool, int]:
        return all(each.level < Level.LIKELY for each in own.values()), -len(own)

    return sorted(groups.values(), key=order)


def _unattributed_by_commit(
    attributions: Mapping[Line, Attribution | None],
) -> dict[Commit | None, list[Line]]:
    groups = defaultdict(list)
    for line, attribution in attributions.items():
        if attribution is None:
            groups[line.commit].append(line)
    return groups


def _where(lines: list[Line], target: Target) -> str:
    """The files of a commit's lines, or the numbers of a file's lines."""
    if target.commit:
        parts = [path for path, _ in Counter(line.path for line in lines).most_common()]
        most = _MOST_FILES
    else:
        parts = _spans(lines, target)
        most = _MOST_SPANS
    more = f" and {len(parts) - most} more" if len(parts) > most else ""
    return valid_unicode(", ".join(parts[:most]) + more)


def _spans(lines: list[Line], target: Target) -> list[str]:
    """Blank lines are not counted, and do not break a span either."""
    blank = {line.number for line in target.lines if not line.text}
    spans: list[list[int]] = []
    for number in sorted(line.number for line in lines):
        if spans and blank.issuperset(range(spans[-1][1] + 1, number)):
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [f"{first}-{last}" if last > first else str(first) for first, last in spans]
