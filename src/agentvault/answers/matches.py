"""What a search returns."""

from typing import Literal

from msgspec import Struct

from agentvault.adapters.records import Speaker
from agentvault.history.summary import SessionLink
from agentvault.notes.library import Issue

NOTES = "notes"  # The source of every note.
NO_ANSWER = "No strong match: nothing stored answers this. The nearest:"
EXCERPT = 480  # Characters.


class MatchPassage(Struct, frozen=True, kw_only=True):
    """Whole sentences from one turn of a session, or from one section of a note."""

    ref: str
    speaker: Speaker | Literal["note"]
    text: str
    date: str | None
    kind: str | None = None  # For what is not plain talk, such as a plan, a command or an edit.
    question: str | None = None  # The agent's, if this is the answer to it.
    in_subagent: bool = False
    abandoned: bool = False
    outdated_by: str | None = None  # The ref of the later passage that changes what it says.


class Match(Struct, frozen=True, kw_only=True):
    ref: str
    title: str
    excerpt: str
    score: float  # From 0 to 1, on one scale for all queries.
    weak: bool  # Little of the query is in it, by word or by meaning.
    date: str | None
    age: str | None
    project: str | None
    source: str
    passages: list[MatchPassage] = []  # The best first. A match whose passages did not fit has none.
    author: str | None = None  # A teammate's role. None for what is the user's own.


class SessionMatch(Match, frozen=True, kw_only=True):
    session: str  # The client's own ID.
    branch: str | None
    speaker: Speaker  # Of the turn at `ref`.
    abandoned: bool = False  # That turn was taken back.
    subagent: SessionLink | None = None  # The one that has that turn, if the session itself does not.
    folded: list[str] = []  # The refs of further matches in the session and its subagents.
    overruled_by: str | None = None  # The turn that took back a decision in this passage.
    machine: str | None = None  # Another of the user's machines, if the session is from there.


class NoteMatch(Match, frozen=True, kw_only=True):
    path: str
    id: str | None
    type: str
    revision: str
    tags: list[str]
    sources: list[str]
    superseded_by: str | None
    status: str | None = None
    origin: str | None = None  # The tool that it was imported from, and whether a model wrote it.
    stale: list[str]  # How the code that it is about has changed since.


class Matches(Struct, frozen=True, kw_only=True):
    query: str
    matches: list[SessionMatch | NoteMatch]
    answered: bool = True  # If not, every match is weak.
    shown: int | None = None  # How many matches the text has room for, where it has a budget.
    total_matches: int  # Past a few hundred, an estimate.
    complete: bool  # False while something has not been read.
    by_meaning: bool
    issues: list[Issue]  # Notes that could not be read in full.
    notices: list[str]
