"""Making a shared session searchable. Its passages come from the records that were sent, and no others."""

import hashlib
import time
from collections.abc import Collection, Sequence
from itertools import islice
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from agentvault.adapters.records import Call, Message, Record, Result
from agentvault.core.files import write_atomically
from agentvault.core.remotes import Remote
from agentvault.core.untrusted import one_line
from agentvault.history.archive.frames import Header
from agentvault.history.catalogue.families import heads_of
from agentvault.history.catalogue.outline import Outline
from agentvault.history.catalogue.passages import passages
from agentvault.history.catalogue.sessions import path_parts
from agentvault.history.extract.refusals import with_refusals_marked
from agentvault.history.ingest.branches import BranchTracker
from agentvault.history.store import COLLECTION, History
from agentvault.remote.team.search.terms import as_tsvector
from agentvault.remote.team.store import search_rows as store
from agentvault.remote.team.store.search_rows import Label, OwnSession, PassageRow, SessionRow, VectorRow
from agentvault.search.index import Index
from agentvault.search.passages import Passage
from agentvault.search.scope import Scope
from agentvault.search.vectors import SCALE_BYTES, SPACES

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_BATCH = 1000  # Passages.
_OUTCOME_CHARS = 280
_STATE = "vectors.json"


class _Embedded(Struct, frozen=True):
    """How far the local index was embedded when its vectors were last sent."""

    model: str = ""
    generation: bytes = b""
    rows: tuple[int, ...] = ()


def add_search_rows(
    history: History, connection: "Connection", project: int, header: Header, records: Sequence[Record]
) -> None:
    """Only the passages that the server lacks are sent."""
    records = list(with_refusals_marked(records))
    found = passages(enumerate(records), header.info.cwd, header.info.created or 0.0)
    by_digest = {_digest(passage): passage for passage in found}
    own = store.put_session(connection, _session_row(history, project, header, records, len(by_digest)))
    stored = store.passage_digests(connection, own)
    if stale := stored - by_digest.keys():
        store.remove_passages(connection, own, stale)
    new = (passage_row(passage) for digest, passage in by_digest.items() if digest not in stored)
    while rows := list(islice(new, _BATCH)):
        store.add_passages(connection, own, rows)
    _send_vectors(history, connection, own)


def send_late_vectors(
    history: History,
    connection: "Connection",
    remote: Remote,
    projects: Collection[int],
    deadline: float | None,
) -> int:
    """Send the vectors that were made after their sessions went. Return how many sessions are left to do."""
    index, path = history.index, remote.state_folder(history.ctx.data) / _STATE
    now = _Embedded(index.model_identity() or "", index.generation, tuple(map(index.vector_rows, SPACES)))
    before = msgspec.json.decode(path.read_bytes(), type=_Embedded) if path.exists() else _Embedded()
    if not now.model or now == before:
        return 0
    due = [
        own
        for own, pending in store.awaiting_vectors(connection, projects, now.model, before.model).items()
        if (document := history.document(own.name)) and pending != index.count_pending_in(document)
    ]
    for done, own in enumerate(due):
        if deadline is not None and time.monotonic() > deadline:
            return len(due) - done
        with connection.transaction():
            if store.lock_session(connection, own):
                _send_vectors(history, connection, own)
    write_atomically(path, msgspec.json.encode(now))
    return 0


def _digest(value: object) -> int:
    return int.from_bytes(hashlib.sha1(msgspec.msgpack.encode(value)).digest()[:8], signed=True)


def _text_digest(passage: Passage) -> int:
    """Where turns are left out, positions differ from the local ones, but the vectors are the same."""
    return _digest([(part.label, part.text) for part in passage.parts])


def passage_row(passage: Passage) -> PassageRow:
    terms, length = as_tsvector(passage)
    return PassageRow(
        digest=_digest(passage),
        text_digest=_text_digest(passage),
        time=float(passage.time),
        position=passage.position,
        length=length,
        curated=passage.curated,
        terms=terms,
        body=msgspec.msgpack.encode(passage),
    )


def _session_row(
    history: History, project: int, header: Header, records: Sequence[Record], size: int
) -> SessionRow:
    tracker, outline = BranchTracker(history, header, None, 0), Outline()
    files: set[str] = set()
    times: list[float] = []
    for position, record in enumerate(records):
        times.append(record.time or (times[-1] if times else header.info.created) or 0.0)
        tracker.take(record, times[-1])
        if not outline.branches or outline.branches[-1][1] != tracker.branch:
            outline.branches.append((position, tracker.branch))
        if record.abandoned:
            continue
        if isinstance(record, Call):
            files.update(map(path_parts, record.files))
            outline.add_call(record)
        elif isinstance(record, Result):
            outline.add_result(record)
        elif isinstance(record, Message):
            outline.add_message(record)
    outline.finish()
    branches = {*header.info.branches, *(branch for _, branch in outline.branches if branch)}
    outcome = one_line(outline.outcome or outline.last_reply, _OUTCOME_CHARS)
    label = Label(id=header.info.id, numbers=header.numbers, branches=outline.branches, outcome=outcome)
    return SessionRow(
        project=project,
        name=header.name,
        head=_head(history, header),
        observer=header.info.observer,
        source=header.source,
        branches=_storable(branches),
        files=_storable(files),
        started=min(filter(None, times), default=0.0),
        ended=max(times, default=0.0),
        size=size,
        label=msgspec.json.encode(label),
    )


def _storable(texts: Collection[str]) -> list[str]:
    return sorted(text for text in texts if "\0" not in text)


def _head(history: History, header: Header) -> str:
    document = history.document(header.name)
    if document is None:
        return header.name
    return history.header(heads_of(history.index, [document])[document]).name


def _send_vectors(history: History, connection: "Connection", own: OwnSession) -> None:
    index, document = history.index, history.document(own.name)
    if (model := index.model_identity()) and document:
        pending = index.count_pending_in(document)  # First, in case more are made meanwhile.
        lacking = store.lacking_vectors(connection, own, model)
        local = _local_vectors(index, document, {text for _, text, _ in lacking})
        new = {
            digest: row
            for digest, text, kinds in lacking
            if (row := local.get(text)) and 1 + bool(row.leads) + bool(row.paragraphs) > kinds
        }
        store.put_vectors(connection, own, model, new, pending)
    store.make_sketches(connection, own)


def _local_vectors(index: Index, document: int, text_digests: Collection[int]) -> dict[int, VectorRow]:
    scope = Scope([COLLECTION], [document])
    spans = {
        space: {passage: (first, count) for passage, _, first, count in index.vector_spans(space, scope)}
        for space in SPACES
    }
    if not (text_digests and spans["static"]):
        return {}
    found = {}
    for number, passage in index.keywords.snapshot().passages(list(spans["static"])).items():
        if (digest := _text_digest(passage)) in text_digests:
            static, leads, paragraphs = (
                index.vectors[space].long_rows(*spans[space].get(number, (0, 0))) for space in SPACES
            )
            found[digest] = VectorRow(_as_text(static[0]), list(map(_as_text, leads)), b"".join(paragraphs))
    return found


def _as_text(long_row: bytes) -> str:
    """A cosine does not depend on the scale, and half precision holds each signed byte exactly."""
    return msgspec.json.encode(memoryview(long_row)[SCALE_BYTES:].cast("b").tolist()).decode()
