"""Choosing the few teammates' sessions that may have made some lines."""

from collections import Counter, defaultdict

from agentvault.history.borrowed import Borrowed
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.extract.code_lines import normalize
from agentvault.recall.why.attribution import is_trivial
from agentvault.recall.why.commit_outputs import asked_commits, subject_as_printed
from agentvault.recall.why.target import CLOCK_SLACK, Target
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.sessions.findings import file_key, line_key
from agentvault.remote.team.store import findings, sessions_read
from agentvault.remote.team.store.sessions_read import SessionKey
from agentvault.remote.team.teammates.borrowing import Borrower
from agentvault.workspace.freshness import Freshness

_MOST_SESSIONS = 40
_LATEST_EDITORS = 3  # They may have changed a part of a line, or wrapped it differently.
_NEIGHBOUR = 0.1  # A line that was asked about counts 1.


def teammates_sessions(own: Catalogue, freshness: Freshness, target: Target) -> tuple[Borrowed | None, int]:
    """Also return how many candidates were left on the server. Teammates' work arrives only by commits."""
    if not any(line.commit for line in target.lines if line.asked) and not target.commit:
        return None, 0
    scope = TeamScope(own, freshness, target.root)
    if not scope:
        return None, 0
    borrower = Borrower(scope)

    def fetch(server: Server) -> int:
        ranked = _candidates(server, target)
        keys = ranked[:_MOST_SESSIONS]
        borrower.take_whole(server, keys + sessions_read.ancestors(server.connection, keys))
        totals = borrower.catalogue.history.sessions.totals
        if starts := [totals(document).started for document in borrower.catalogue.whole]:
            borrower.take_statements(server, server.projects, min(starts))
        return len(ranked) - len(keys)

    return borrower.catalogue, sum(scope.ask(fetch))


def _candidates(server: Server, target: Target) -> list[SessionKey]:
    """The most promising come first: those that printed a commit, or have lines that few others have."""
    projects, commits = list(server.projects), asked_commits(target)
    blamed = {line.commit for line in target.lines if line.asked and line.commit} | commits
    weights: dict[int, float] = {}
    for line in sorted(target.lines, key=lambda line: line.asked):
        if line.commit in blamed and not is_trivial(line.text):
            weights[line_key(normalize(line.text))] = 1 if line.asked else _NEIGHBOUR
    paths = {*target.paths, *(line.path for line in target.lines)}
    until = max(commit.committed for commit in blamed) + CLOCK_SLACK
    names = set(map(file_key, paths))
    edits = findings.edits_of(server.connection, projects, server.authors, names, weights, until)

    editors = Counter(line for edit in edits for line in edit.lines)
    scores: defaultdict[SessionKey, float] = defaultdict(float)
    for edit in edits:
        for shared in edit.lines:
            scores[edit.session] += weights[shared] / editors[shared]
    others = [edit for edit in edits if edit.session not in scores]
    others.sort(key=lambda edit: edit.path not in paths)
    for edit in others[:_LATEST_EDITORS]:
        scores[edit.session] = 0
    texts = {text for commit in commits for text in (commit.hash[:7], subject_as_printed(commit)) if text}
    for key in findings.committers(
        server.connection, projects, server.authors, [*map(findings.hashed, texts)]
    ):
        scores[key] += 1
    return sorted(scores, key=lambda key: -scores[key])
