"""Grouping what came up in history by session: rules, repeats, corrections, decisions and errors."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from agentvault.core.errors import NotFound
from agentvault.history.archive.frames import digest
from agentvault.history.catalogue.findings import Finding, findings
from agentvault.history.catalogue.lineage import Lineage, lineages
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.decision_log import spoken_decisions
from agentvault.history.extract.decisions import has_reason
from agentvault.notes.library import Library
from agentvault.recall.review.learned import rules_with_findings
from agentvault.recall.review.repeats import find_repeats
from agentvault.recall.rules.rule import Rule
from agentvault.search.analysis import terms

Kind = Literal["rule", "repeat", "correction", "decision", "error", "teammate"]
_ExactKind = Literal["correction", "decision", "error"]  # These are grouped by their exact words.

# The kinds in the order in which they are gathered, with how often each must have come up.
_FEWEST_SESSIONS: dict[_ExactKind, int] = {"correction": 1, "decision": 1, "error": 3}
_SHORTEST_ID = 4


@dataclass(frozen=True)
class Group:
    kind: Kind
    key: str
    findings: list[Finding]  # One for each session, newest first.
    wording: str = ""  # Of a repeat or a rule.
    other_keys: Sequence[str] = ()  # More history could make any of these its key.
    rule: Rule | None = None

    @property
    def id(self) -> str:
        """It comes from the words, so it outlasts the index, and a repeat of what was dismissed stays so."""
        return self.rule.id if self.rule else digest(self.kind, self.key)[:10]

    def is_among(self, ids: Collection[str]) -> bool:
        return any(digest(self.kind, key)[:10] in ids for key in (self.key, *self.other_keys))


def waiting_groups(
    catalogue: Catalogue, library: Library, documents: set[int], settled: Collection[str]
) -> list[Group]:
    """Learned rules come first, then corrections that were repeated, other repeats, and the rest."""
    rules = [
        Group("rule", rule.id, quoted, rule.text, rule=rule)
        for rule, quoted in rules_with_findings(catalogue, library)
    ]
    waiting_rules = [
        each
        for each in rules
        if each.rule
        and each.rule.state == "waiting"
        and any(finding.document in documents for finding in each.findings)
    ]
    lineage = lineages(catalogue.history.index)
    exact = _exact_groups(catalogue, documents, lineage)
    corrections = [each for each in exact if each.kind == "correction"]
    repeated = [each for each in corrections if len(each.findings) > 1]
    # A repeat is left out if the user has had it, or will have it, in another form.
    known = [*repeated, *(each for each in corrections if each.id in settled)]
    repeats = _not_covered(_repeats(catalogue, documents, lineage), [*rules, *known])
    single = _not_covered([each for each in corrections if len(each.findings) == 1], [*rules, *repeats])
    others = [each for each in exact if each.kind != "correction"]
    rest = sorted([*single, *others], key=_rank)
    found = [*_not_covered(repeated, rules), *repeats, *rest]
    return waiting_rules + [each for each in found if not each.is_among(settled)]


def _rank(group: Group) -> tuple[int, bool]:
    """A bare "yes" or "do B" comes last, since the words that it took up seldom stand by themselves."""
    return -len(group.findings), group.findings[0].form in ("choice", "approval")


def _not_covered(groups: Sequence[Group], by: Sequence[Group]) -> list[Group]:
    """Without the groups of which at least half the findings are in the same words as the others'."""
    texts: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for group in by:
        for each in group.findings:
            texts[each.document, each.position].append(each.text)

    def is_covered(finding: Finding) -> bool:
        return any(_overlap(finding.text, text) for text in texts[finding.document, finding.position])

    return [each for each in groups if 2 * sum(map(is_covered, each.findings)) < len(each.findings)]


def _overlap(one: str, other: str) -> bool:
    """Whether two excerpts of a turn are mostly the same part of it."""
    ours, theirs = set(terms(one)), set(terms(other))
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def _repeats(catalogue: Catalogue, documents: set[int], lineage: dict[int, Lineage]) -> list[Group]:
    """They are found in all of history, so that a repeat has the same ID whichever project is asked for."""
    sessions = {document: each.family for document, each in lineage.items() if not each.is_subagent}
    groups = []
    for repeat in find_repeats(findings(catalogue.history.index, "prompt", sessions), sessions):
        said = [each for each in repeat.findings if each.document in documents]
        if len(said) > 1:
            groups.append(Group("repeat", repeat.phrases[0], said, repeat.wording, repeat.phrases[1:]))
    return groups


def _exact_groups(
    catalogue: Catalogue, documents: Collection[int], lineage: dict[int, Lineage]
) -> list[Group]:
    """What came up most often comes first, and then the newest."""
    index = catalogue.history.index
    overruled = {
        (each.document, each.position, each.text)
        for each in spoken_decisions(catalogue, documents)
        if each.overruled_by
    }

    def is_wanted(kind: Kind, finding: Finding) -> bool:
        if (finding.document, finding.position, finding.text) in overruled:
            return False
        if finding.form in ("answer", "choice"):  # The person chose it on purpose, so it needs no reason.
            return True
        if finding.form == "approach":
            return False
        return kind != "decision" or (not lineage[finding.document].is_subagent and has_reason(finding.text))

    groups = []
    used_turns: set[tuple[int, int]] = set()
    for kind, fewest in _FEWEST_SESSIONS.items():
        by_key: dict[str, dict[str, Finding]] = defaultdict(dict)
        for finding in findings(index, kind, documents):
            if is_wanted(kind, finding):
                by_key[finding.key].setdefault(lineage[finding.document].family, finding)
        for key, by_family in sorted(by_key.items(), key=lambda item: -len(item[1])):
            turns = {(each.document, each.position) for each in by_family.values()}
            # One failure prints several lines, and a correction can read as a decision too.
            if len(turns - used_turns) >= fewest:
                groups.append(Group(kind, key, list(by_family.values())))
                if kind != "decision":
                    used_turns |= turns
    return sorted(groups, key=lambda group: (-len(group.findings), -group.findings[0].time))


def whole_id(waiting: Collection[str], id: str) -> str:
    """The start of an ID is enough."""
    matching = [each for each in waiting if len(id) >= _SHORTEST_ID and each.startswith(id)]
    if len(matching) != 1:
        raise NotFound(f"No one candidate that is waiting has the ID {id!r}. `agentvault review` lists them.")
    return matching[0]
