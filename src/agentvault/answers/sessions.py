"""What a search needs to know of a session, whether it is the user's own or a teammate's."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentvault.history.catalogue.families import heads_of
from agentvault.search.index import Index
from agentvault.search.passages import Passage

if TYPE_CHECKING:
    from agentvault.remote.team.search.results import TeamResults, TeamSession


@dataclass(frozen=True)
class Sessions:
    index: Index
    team: "TeamResults | None" = None

    def of_teammate(self, document: int) -> "TeamSession | None":
        return self.team.sessions.get(document) if self.team else None

    def heads(self, documents: Collection[int]) -> dict[int, int]:
        """The session under which each is listed."""
        theirs = self.team.heads if self.team else {}
        return {each: theirs.get(each, head) for each, head in heads_of(self.index, documents).items()}

    def following(self, document: int, passage: Passage) -> Sequence[Passage]:
        """The passage with which the conversation goes on after this one's exchange, if it is at hand."""
        if self.team and document in self.team.sessions:
            return self.team.following(document, passage)
        ids = self.index.curated_passages_after(document, passage.position, 1)
        return list(self.index.keywords.snapshot().passages(ids).values())
