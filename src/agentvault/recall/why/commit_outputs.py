"""The sessions whose commands printed that they had made the target's commits."""

import re
from collections import defaultdict
from dataclasses import dataclass

from agentvault.history.catalogue.edits import printed_commits
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.recall.why.paths import PathResolver, Relation
from agentvault.recall.why.target import CLOCK_SLACK, Commit, Target

_SHORTEST_SUBJECT = 12  # A shorter one could belong to many commits.
_PULL_REQUEST = re.compile(r" \(#\d+\)$")


@dataclass(frozen=True)
class CommitOutput:
    """A session's output shows that it made a commit."""

    document: int
    position: int
    by_hash: bool  # Or else by its subject, as after a rebase.


def asked_commits(target: Target) -> set[Commit]:
    commits = {line.commit for line in target.lines if line.commit and line.asked}
    commits = {commit for commit in commits if commit.hash not in target.shallow}
    return commits | {target.commit} if target.commit else commits


def subject_as_printed(commit: Commit) -> str:
    """It is empty if it is too short to tell the commit from others."""
    return _PULL_REQUEST.sub("", commit.subject) if len(commit.subject) >= _SHORTEST_SUBJECT else ""


def commit_outputs(
    catalogue: Catalogue, target: Target, resolver: PathResolver
) -> dict[Commit, dict[int, CommitOutput]]:
    """By commit, and then by each session that printed it or is a subagent of one that did."""
    by_hash, by_subject = defaultdict(list), defaultdict(list)
    for commit in asked_commits(target):
        by_hash[commit.hash[:7]].append(commit)
        if subject := subject_as_printed(commit):
            by_subject[subject].append(commit)
    found: defaultdict[Commit, dict[int, CommitOutput]] = defaultdict(dict)
    for printed in printed_commits(catalogue.history.index):
        short = printed.short_hash
        exact = [commit for commit in by_hash.get(short[:7], ()) if commit.hash.startswith(short)]
        for commit in exact or by_subject.get(printed.subject, []):
            is_foreign = resolver.of_session(printed.place) == Relation.FOREIGN
            is_too_late = printed.session_started > commit.committed + CLOCK_SLACK
            if not exact and (is_foreign or is_too_late):
                continue
            for member in catalogue.with_subagents([printed.document]):
                if exact or member not in found[commit]:
                    found[commit][member] = CommitOutput(printed.document, printed.position, bool(exact))
    return dict(found)
