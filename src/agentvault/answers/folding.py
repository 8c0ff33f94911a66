"""One entry for a session and its subagents."""

from collections import defaultdict
from dataclasses import dataclass, field

from agentvault.answers.sessions import Sessions
from agentvault.search.rescore import Hit


@dataclass(frozen=True)
class Folded:
    hits: list[Hit]
    others: dict[int, list[Hit]] = field(default_factory=dict)  # By the document of the hit that is shown.

    @property
    def families(self) -> list[list[Hit]]:
        return [[hit, *self.others.get(hit.document, [])] for hit in self.hits]


def fold(sessions: Sessions, hits: list[Hit]) -> Folded:
    """The best hit of each family stands for it."""
    heads = sessions.heads([hit.document for hit in hits])
    families = defaultdict(list)
    for hit in hits:
        families[heads[hit.document]].append(hit)
    folded = Folded([])
    for best, *others in families.values():
        folded.hits.append(best)
        folded.others[best.document] = others
    return folded
