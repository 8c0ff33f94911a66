"""Teammates' sessions, held in memory for one call, so that the code for our own sessions can read them.

They are untrusted. No folder that they name is looked at on this machine, and nothing of them is written.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.records import Call, Record
from agentvault.core.dates import plausible
from agentvault.core.projects.places import Place, Project
from agentvault.core.untrusted import one_line
from agentvault.history.archive.frames import Frame, Header, SessionFile
from agentvault.history.catalogue.in_memory import FIRST_DOCUMENT, MemoryIndex
from agentvault.history.catalogue.indexer import index_session
from agentvault.history.catalogue.outline import Outline
from agentvault.history.catalogue.session_table import Totals
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.refs import team_name
from agentvault.history.store import COLLECTION, History

_LABEL = 200
_PATH = 1000
_MOST_BRANCHES = 100
_AGENT_WORKTREE = re.compile(r"/(?:\.claude/|\.)worktrees/[^/]+")


class _HeldFile(SessionFile):
    def __init__(self, header: Header, records: list[Record]) -> None:
        self.path = Path(header.name)
        self.frame = Frame(0, 1, header, records)

    def stamp(self) -> str:
        return ""

    def frames(self, start: int = 0) -> Iterator[Frame]:
        return iter(() if start else [self.frame])


@dataclass(frozen=True)
class _HeldHistory(History):
    held: dict[str, _HeldFile] = field(default_factory=dict)

    def file(self, name: str) -> SessionFile:
        return self.held[name]

    def records(self, document: int, first: int = 0) -> Iterator[tuple[int, Record]]:
        return enumerate(self.held[self.header(document).name].frame.records[first:], first)

    def shown(self, header: Header, records: Iterable[Record]) -> Iterator[Record]:
        return iter(records)  # They were redacted when they came.


def is_borrowed(document: int) -> bool:
    return document >= FIRST_DOCUMENT


class Borrowed(Catalogue):
    """A session is either whole, or only listed: then it has its labels, but no turns."""

    def __init__(self, own: History, *, with_keywords: bool = False) -> None:
        self.index = MemoryIndex(with_keywords=with_keywords)
        self._history = _HeldHistory(own.ctx, own.config, self.index)
        super().__init__(self._history)
        self.projects = {}
        self.whole: list[int] = []

    def add_project(self, place: Place, name: str) -> None:
        self.projects[place] = Project(name, frozenset([place]))

    def add(self, header: Header, records: Iterable[Record]) -> int:
        """The header is one that `borrowed_header` made."""
        shown = self._history.redactor.records(header, map(_bounded, records))
        document = self._register(header, list(shown))
        index_session(self._history, document)
        self.whole.append(document)
        return document

    def add_listed(self, header: Header, title: str, records: int, started: float, ended: float) -> int:
        document = self._register(replace(header, info=replace(header.info, title=title[:_PATH])), [])
        started, ended = (time if plausible(time) else 0 for time in (started, ended))
        self._history.sessions.put_totals(document, Totals(records, started, ended, Outline()), "")
        return document

    def _register(self, header: Header, records: list[Record]) -> int:
        redactor = self._history.redactor
        # The place is one of ours, and the key to the project's name.
        header = replace(redactor.header(header), place=header.place)
        document = self.index.add_document(COLLECTION)
        self._history.held[header.name] = _HeldFile(header, records)
        self._history.sessions.put_header(document, stored=header, shown=header, rules=redactor.rules)
        return document


def borrowed_header(header: Header, name: str, author: str, place: Place) -> Header:
    """`name` and `author` are the server's. IDs get the author too, so that no family has two authors.

    The teammate's own folder of the repository goes to `main_folder`.
    """
    info = header.info
    info = replace(
        info,
        id=team_name(info.id[:_LABEL], author),
        parent=team_name(info.parent[:_LABEL], author) if info.parent else "",
        created=info.created if plausible(info.created) else None,
        title=info.title[:_PATH],
        cwd=info.cwd[:_PATH],
        main_folder=header.place.root[:_PATH],
        branches=tuple(branch[:_LABEL] for branch in info.branches[-_MOST_BRANCHES:]),
    )
    return Header(
        format=header.format,
        source=one_line(header.source, 40),
        adapter=header.adapter,
        rules=header.rules,
        info=info,
        place=place,
        numbers=header.numbers,
        filed_as=name,
        author=author,
    )


def _bounded(record: Record) -> Record:
    """Replies cut texts to their budgets, but show labels and times as they are."""
    if record.time is not None and not plausible(record.time):
        record = replace(record, time=None)
    if len(record.branch) > _LABEL:
        record = replace(record, branch=record.branch[:_LABEL])
    if isinstance(record, Call):
        record = replace(
            record,
            tool=record.tool[:_LABEL],
            files=tuple(path[:_PATH] for path in record.files),
            edits=tuple(replace(edit, path=edit.path[:_PATH]) for edit in record.edits),
        )
    return record


def slashed(path: str) -> str:
    """A path with forward slashes, and without the worktree that an agent made inside its repository."""
    return _AGENT_WORKTREE.sub("", path.replace("\\", "/")).rstrip("/")


def path_in_repository(recorded: str, header: Header) -> str | None:
    """Where a path of a borrowed session lies in its checkout, or None if it lies outside."""
    path = slashed(recorded)
    if not re.match(r"[/~]|[A-Za-z]:/", path):
        return path
    for base in map(slashed, (header.info.main_folder, header.info.cwd)):
        if base and path[: len(base) + 1].casefold() == f"{base.casefold()}/":
            return path[len(base) + 1 :]
    return None
