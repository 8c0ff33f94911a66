"""The rows by which teammates find a session: its files, commits, decisions, and errors with their fixes."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from agentvault.adapters.records import Call
from agentvault.core.projects.places import Place
from agentvault.history import known_errors
from agentvault.history.archive.frames import Header
from agentvault.history.borrowed import Borrowed, borrowed_header, path_in_repository, slashed
from agentvault.history.catalogue import findings
from agentvault.history.catalogue.edits import printed_commits
from agentvault.history.decision_log import Surroundings
from agentvault.history.extract.code_lines import normalized_lines
from agentvault.history.extract.settled import DecisionKind
from agentvault.history.extract.shell_writes import heredocs, rewrites_files
from agentvault.history.refs import Count, number_at
from agentvault.history.store import History
from agentvault.remote.team.store.findings import (
    MOST_AROUND,
    MOST_DATA,
    MOST_LINES,
    Row,
    hashed,
    put_findings,
)
from agentvault.remote.team.store.sessions_read import SessionKey
from agentvault.remote.team.teammates.error_digest import FixedError

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection
    from agentvault.remote.team.sessions.derived import SentSession

_FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]\w{0,7}(?![\w(])")
_MOST_NAMED = 20  # Files in one script.


class SharedStatement(Struct, frozen=True, array_like=True):
    position: Count
    role: Literal["user", "assistant", ""]
    kind: DecisionKind | Literal[""]
    text: str
    question: str
    proposal: str
    prompt: str  # The terms of the prompt that it follows, if that is short.


def file_key(path: str) -> int:
    return hashed(posixpath.basename(path))


def line_key(normalized: str) -> int:
    return hashed(normalized, 4)


def send_findings(history: History, connection: "Connection", sent: "SentSession") -> None:
    """The session is indexed as a teammate would see it, since our own index knows more turns."""
    catalogue = Borrowed(history)
    header = borrowed_header(sent.header, sent.header.name, sent.author, Place())
    document = catalogue.add(header, sent.records)
    rows = [
        *_files(catalogue, document, header),
        *_commits(catalogue),
        *_statements(catalogue, document),
        *_errors(catalogue, document, header),
    ]
    fitting = (row for row in rows if len(row.data or b"") <= MOST_DATA)
    put_findings(connection, SessionKey(sent.project, sent.author, sent.header.name), fitting)


def _files(catalogue: Borrowed, document: int, header: Header) -> Iterator[Row]:
    """A file's time is that of its first edit."""
    read: set[str] = set()
    changed: defaultdict[str, set[str]] = defaultdict(set)
    times: dict[str, float] = {}
    now = started = catalogue.history.sessions.totals(document).started
    for _, call in catalogue.history.records(document):
        now = call.time or now
        if not isinstance(call, Call) or call.abandoned:
            continue
        read.update(_relative(path, header) for path in call.files)
        edits = [(edit.path, edit.old, edit.new) for edit in call.edits]
        edits += [(each.path, "", each.text) for each in heredocs(call.command, header.info.cwd)]
        if not edits and rewrites_files(call.command):
            edits = [(name, "", "") for name in _FILE_NAME.findall(call.command)[:_MOST_NAMED]]
        for recorded, old, new in edits:
            path = _relative(recorded, header)
            changed[path].update(set(normalized_lines(old)) ^ set(normalized_lines(new)))
            times.setdefault(path, now)
    for path in read - changed.keys():
        yield Row("file", file_key(path), started, path)
    for path, lines in changed.items():
        yield Row("file", file_key(path), times[path], path, sorted(map(line_key, lines))[:MOST_LINES])


def _relative(recorded: str, header: Header) -> str:
    """Of a path outside the checkout, which may be in another worktree, only the name is of use."""
    path = path_in_repository(recorded, header) or posixpath.basename(slashed(recorded))
    return path.replace("\0", "")[-1000:]


def _commits(catalogue: Borrowed) -> Iterator[Row]:
    for commit in printed_commits(catalogue.index):
        for text in (commit.short_hash[:7], commit.subject):  # A rebase changes the hash.
            yield Row("commit", hashed(text), commit.session_started)


def _statements(catalogue: Borrowed, document: int) -> Iterator[Row]:
    curated = [each for each in catalogue.index.passages[document] if each.curated]
    for each in findings.statements(catalogue.index, [document], 0):
        start = max((passage.position for passage in curated if passage.position <= each.position), default=0)
        around = Surroundings.of([passage for passage in curated if passage.position == start], each.position)
        shared = SharedStatement(
            each.position,
            each.role,  # type: ignore[arg-type]  # The catalogue has no other roles.
            each.kind,
            each.text,
            each.question,
            each.proposal,
            around.prompt,
        )
        passages = []
        room = MOST_AROUND
        for passage in around.passages if each.role else ():
            room -= len(passage) + 3
            if room > 0:
                passages.append(passage)
        yield Row("statement", 0, each.time, data=msgspec.json.encode(shared), around=passages)


def _errors(catalogue: Borrowed, document: int, header: Header) -> Iterator[Row]:
    """Only those that went away, since nothing can be said of the others."""
    lines = {
        each.key: each.text for each in reversed(findings.findings(catalogue.index, "error", [document]))
    }
    for key, line in lines.items():
        for found in known_errors.precedents(catalogue.history, {key: line}):
            steps = known_errors.steps(found.fix) if found.fix.is_proven else []
            number = number_at(header.numbers, found.fix.position)
            fixed = FixedError(key, found.error, number, header.source, steps)
            yield Row("error", 0, found.time, data=msgspec.json.encode(fixed))
