"""Crediting a line to a change, and how a trivial line takes its credit from a neighbour."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from enum import IntEnum

from agentvault.history.extract.code_lines import normalize
from agentvault.recall.why.changes import Change
from agentvault.recall.why.commit_outputs import CommitOutput
from agentvault.recall.why.target import Line

_REACH = 8  # How far a trivial line looks for one that is not.
_WORD = re.compile(r"\w+")
_COMMON_WORDS = frozenset(
    _WORD.findall(
        "return nil null none true false err error if else elif end endif fi done do then try catch "
        "except finally pass break continue default case esac self this ok import const var let await "
        "async raise throw div span undefined void public private override e i 0 1"
    )
)


def is_trivial(text: str) -> bool:
    return _COMMON_WORDS.issuperset(_WORD.findall(text.lower()))


class Level(IntEnum):
    POSSIBLE = 0
    LIKELY = 1
    CERTAIN = 2


@dataclass(frozen=True)
class Attribution:
    """A change that may have made a line."""

    change: Change
    level: Level
    evidence: str
    fit: int = 0  # How many of the line's neighbours the edit has too.
    is_literal: bool = False  # It has the very line in the very file, so making the commit settles it.
    printed: CommitOutput | None = None


def at_most_likely(attribution: Attribution, evidence: str) -> Attribution:
    return replace(attribution, level=min(attribution.level, Level.LIKELY), evidence=evidence)


def from_neighbour(run: list[Line], at: int, direct: dict[Line, Attribution | None]) -> Attribution | None:
    """A trivial line goes with the nearest other line of its commit, if that line's change has it too."""
    text = normalize(run[at].text)
    nearest = [_nearest_traced(run, at, step, direct) for step in (-1, 1)]
    for other in sorted((each for each in nearest if each is not None), key=lambda each: abs(each - at)):
        attribution = direct[run[other]]
        if attribution is None:
            continue
        change = attribution.change
        if not text or text in change.shown or (attribution.level < Level.CERTAIN and text in change.joined):
            return at_most_likely(attribution, "made the lines beside it")
    return None


def _nearest_traced(run: list[Line], at: int, step: int, traced: Container[Line]) -> int | None:
    """In one direction, the next traced line of the same commit, unless another commit's line comes first."""
    for distance in range(1, _REACH + 1):
        other = at + step * distance
        if not 0 <= other < len(run):
            break
        if run[other].commit == run[at].commit:
            if run[other] in traced:
                return other
        elif not is_trivial(run[other].text):
            break
    return None
