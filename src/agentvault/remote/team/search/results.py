"""What a search has fetched from the servers. Using it needs no network.

A teammate's session gets a negative number, which stands where a local one has its document.
Anybody who may write to a project can write anything there, so each row is checked as it is decoded.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from msgspec.structs import replace

from agentvault.core.projects.places import Place
from agentvault.core.untrusted import one_line
from agentvault.history.catalogue.passages import SPEAKERS
from agentvault.history.refs import Numbers, ref, team_name
from agentvault.history.store import History
from agentvault.history.summary import Origin, SessionLink
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.store.search import SessionRow
from agentvault.remote.team.store.search_rows import Label
from agentvault.search.candidates import Candidate
from agentvault.search.passage_choice import ChosenPassage
from agentvault.search.passages import Passage
from agentvault.search.query import Words

_LAST_TIME = 32_503_680_000  # The year 3000.
_LABEL_CHARS, _OUTCOME_CHARS = 80, 280


@dataclass(frozen=True)
class TeamSession:
    name: str
    numbers: Numbers
    session: str
    author: str
    title: str
    outcome: str
    source: str
    kind: Literal["main", "fork", "subagent"]
    project: str
    place: Place | None  # Of the local project that it belongs to, if there is one.
    branches: list[tuple[int, str]]

    @property
    def link(self) -> SessionLink:
        return SessionLink(ref=ref(self.name), session=self.session, title=self.title)

    def origin(self, position: int | None = None) -> Origin:
        """With the branch of the turn at `position`, or else the last one that it was on."""
        if position is None:
            branches = [branch for _, branch in self.branches if branch]
        else:
            branches = [branch for start, branch in self.branches if start <= position]
        return Origin(
            name=self.name,
            numbers=self.numbers,
            session=self.session,
            title=self.title,
            source=self.source,
            project=self.project,
            branch=branches[-1] or None if branches else None,
            kind=self.kind,
            author=self.author,
        )


@dataclass(frozen=True)
class TeamPassage:
    passage: Passage
    scores: ChosenPassage
    coverage: float
    following: Passage | None  # The next of the conversation, if that was fetched.


@dataclass
class TeamResults:
    sessions: dict[int, TeamSession] = field(default_factory=dict)
    heads: dict[int, int] = field(default_factory=dict)  # The session under which each is listed.
    candidates: list[Candidate] = field(default_factory=list)
    passages: list[TeamPassage] = field(default_factory=list)
    total: int = 0  # How many sessions were seen to have a word of the query.
    size: int = 0  # In passages. This and `frequencies` count the local index too.
    frequencies: Counter[str] = field(default_factory=Counter)
    covered: set[frozenset[Words]] = field(default_factory=set)  # The units that each session has.

    def add_sessions(self, team: TeamScope, server: Server, rows: Mapping[int, SessionRow]) -> dict[int, int]:
        """Return the number of each by its ID on the server, but for those that are malformed."""
        history, numbers = team.catalogue.history, {}
        names = {each: team.name_of(server.projects[each]) for each in {row.project for row in rows.values()}}
        for row in rows.values():
            try:
                label = msgspec.json.decode(row.label, type=Label)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            numbers[row.id] = -1 - len(self.sessions)
            self.sessions[numbers[row.id]] = TeamSession(
                name=team_name(row.name, row.author),
                numbers=label.numbers,
                session=team_name(label.id[:200], row.author),
                author=row.author,
                title=one_line(_shown(history, row.title), _LABEL_CHARS) or "(untitled)",
                outcome=one_line(_shown(history, label.outcome), _OUTCOME_CHARS),
                source=one_line(row.source, _LABEL_CHARS),
                kind=row.kind,
                project=names[row.project],
                place=server.projects[row.project].place,
                branches=[(at, one_line(_shown(history, name), _LABEL_CHARS)) for at, name in label.branches],
            )
        self.heads |= {number: numbers.get(rows[each].head, number) for each, number in numbers.items()}
        return numbers

    def following(self, document: int, passage: Passage) -> Sequence[Passage]:
        own = (each for each in self.passages if each.scores.document == document and each.passage == passage)
        return [each.following for each in own if each.following]


def is_time(value: float) -> bool:
    return 0 <= value < _LAST_TIME


def _shown(history: History, text: str) -> str:
    """Its author's machine has applied the built-in rules, but not this user's patterns."""
    return history.redactor.text(text) if history.config.redaction.patterns else text


def decode_passage(history: History, body: bytes) -> Passage | None:
    try:
        passage = msgspec.msgpack.decode(body, type=Passage)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    for part in passage.parts:
        if part.label not in SPEAKERS or min(part.position, part.offset) < 0 or not is_time(part.time):
            return None
    if not (passage.parts and is_time(passage.time)):
        return None
    return replace(
        passage, parts=tuple(replace(each, text=_shown(history, each.text)) for each in passage.parts)
    )
