"""Exchanging tombstones, and removing from the folder the records that they name, whoever sent them."""

import time
from collections.abc import Iterable, Iterator
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.core.projects.places import Place
from agentvault.history.archive import headers
from agentvault.history.archive.forgotten import Forgotten, Tombstone
from agentvault.history.archive.frames import encode
from agentvault.history.archive.usage import of_kept_turns
from agentvault.history.archive.versions import turn_key, whole_of
from agentvault.history.archive.writer import open_writer
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue.clues import places_seen_by
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.exclusions import drop_progress
from agentvault.history.store import History
from agentvault.remote.folder.backlog import SESSION, TOMBSTONE, tombstone_stamps
from agentvault.remote.folder.history import pieces
from agentvault.remote.folder.history.pieces import HeldPiece, Piece, Seen
from agentvault.remote.folder.log import Log
from agentvault.remote.outcome import Outcome
from agentvault.workspace.forgetting import after_forgetting
from agentvault.workspace.workspace import Workspace

_CLOCK_SLACK = 300.0  # Seconds.


class _Forgetter(Struct, frozen=True):
    """A tombstone's outline: who forgot the session, how far they had seen it, and when."""

    writer: str
    seen: Seen
    time: float = 0.0  # It is 0 from a machine that only passes the tombstone on.


def exchange_tombstones(workspace: Workspace, log: Log, outcome: Outcome) -> None:
    """It has no deadline, since no piece may be taken in or sent before this is done."""
    history = workspace.history
    stamps, marks = tombstone_stamps(history.folder), log.marks(TOMBSTONE)
    for name in marks.keys() - stamps.keys():  # Its file has been lost here.
        log.untake(TOMBSTONE, name)
        log.set_mark(TOMBSTONE, name, "")
    arrived = {held.id: _read(log, held.id) for held in log.waiting(TOMBSTONE)}
    readable = {id: tombstone for id, tombstone in arrived.items() if tombstone}
    outcome.backlog += len(arrived) - len(readable)
    changed = {name for name, _ in stamps.items() - marks.items()} | log.lost(TOMBSTONE)
    if not (stamps or readable):
        return
    if changed or readable:
        unseen = [each for news in readable.values() for each in _unseen_turns(history, log, news)]
        # It also waits for a `forget` that is under way. If it is killed, what was unseen is found again.
        _apply(workspace, [*unseen, *readable.values()], outcome)
        stamps = tombstone_stamps(history.folder)
        changed |= {name for name, _ in stamps.items() - marks.items()}
        outcome.sent += _send(history, log, changed)
    to_check = pieces.in_order(log.held(SESSION) if changed or readable else log.waiting(SESSION))
    if late := _late_tombstones(history, log, to_check):
        _apply(workspace, late, outcome)
        _send(history, log, {tombstone.session for tombstone in late})
    for piece in to_check:
        _remove_forgotten(history, log, piece)
    log.take(readable)
    for name in changed & stamps.keys():
        log.set_mark(TOMBSTONE, name, stamps[name])


def _read(log: Log, id: str) -> Tombstone | None:
    data = log.read(id)
    return None if data is None else msgspec.json.decode(data, type=Tombstone)


def _apply(workspace: Workspace, tombstones: Iterable[Tombstone], outcome: Outcome) -> None:
    history = workspace.history
    places: set[Place] = set()
    affected: set[int] = set()
    with open_writer(history) as writer:
        for tombstone in tombstones:
            documents = ownership.sessions_with(history, tombstone.keys)
            affected |= documents
            places |= {history.header(document).place for document in documents}
            places |= places_seen_by(history.index, documents)
            drop_progress(history, tombstone.session)
            writer.remover.apply_tombstone(tombstone)
    if affected:
        outcome.forgotten += len(affected)
        outcome.received += len(affected)
        after_forgetting(workspace, places)


def _send(history: History, log: Log, names: Iterable[str]) -> int:
    sent = 0
    for tombstone in filter(None, map(Forgotten(history.folder).get, sorted(names))):
        name = tombstone.session
        held = [each for each in (_read(log, item.id) for item in log.held(TOMBSTONE, name)) if each]
        keys = {key for each in held for key in each.keys}
        if held and keys >= set(tombstone.keys) and max(each.until for each in held) >= tombstone.until:
            continue
        forgotten = set(tombstone.keys)
        known = [
            piece
            for piece in pieces.pieces_of(log, name)
            if piece.is_taken and not forgotten.isdisjoint(piece.outline.turns())
        ]
        seen = {} if history.document(name) else pieces.seen_in(known)
        forgetter = _Forgetter(log.writer, seen, history.index.meta(f"forgot {name}") or 0.0)
        log.put(TOMBSTONE, name, encode(tombstone), msgspec.msgpack.encode(forgetter))
        sent += 1
    return sent


def _forgetters(log: Log, session: str) -> list[_Forgetter]:
    return [msgspec.msgpack.decode(held.outline, type=_Forgetter) for held in log.held(TOMBSTONE, session)]


def _tombstone_of(session: str, adapter: int, records: list[Record]) -> Tombstone:
    keys = sorted({key for record in records for key in (record.key, turn_key(record))})
    until = max(record.time or 0 for record in records)
    return Tombstone(session=session, keys=keys, adapter=adapter, until=until)


def _unseen_turns(history: History, log: Log, tombstone: Tombstone) -> Iterator[Tombstone]:
    """For the turns that were added here before another machine forgot their session without them.

    Only clocks can tell these from the turns that were added afterwards, so a time in our future is not used.
    """
    document = history.document(tombstone.session)
    times = (each.time for each in _forgetters(log, tombstone.session))
    end = max((each for each in times if each <= time.time() + _CLOCK_SLACK), default=0.0)
    known = Forgotten(history.folder).get(tombstone.session)
    if not (document and end) or (known and set(known.keys) >= set(tombstone.keys)):
        return
    for each in Catalogue(history).with_subagents({document}):
        header = history.header(each)
        theirs = [held for held in pieces.pieces_of(log, header.name) if held.outline.writer != log.writer]
        covered = {*tombstone.keys, *(turn for held in theirs for turn in held.outline.turns())}
        ours = (record for record in history.file(header.name).records() if turn_key(record) not in covered)
        if earlier := [record for record in ours if (record.time or 0) <= end]:
            yield _tombstone_of(header.name, header.adapter, earlier)


def _was_overtaken(log: Log, piece: HeldPiece) -> bool:
    """Whether it was sent no later than a piece that was forgotten, of its session or of its parent.

    Only its sender and the forgetter judge that. Others may lack the session that owns turns which it copied.
    """
    outline = piece.outline
    for name in filter(None, (piece.session, outline.parent)):
        for forgetter in _forgetters(log, name):
            is_ours = log.writer in (forgetter.writer, outline.writer)
            if is_ours and outline.step <= forgetter.seen.get(outline.writer, 0):
                return True
    return False


def _late_tombstones(history: History, log: Log, to_check: Iterable[HeldPiece]) -> list[Tombstone]:
    """The user meant the whole session, also the earlier turns whose files had not arrived yet."""
    tombstones = []
    for held in to_check:
        if _was_overtaken(log, held) and (piece := pieces.read_piece(log, held)):
            owners, own = ownership.owners(history, piece.records), history.document(held.session)
            records = [record for record in piece.records if owners.get(turn_key(record), own) == own]
            if records:
                tombstones.append(_tombstone_of(held.session, held.outline.adapter, records))
    return tombstones


def _remove_forgotten(history: History, log: Log, held: HeldPiece) -> None:
    outline, turns = held.outline, set(held.outline.turns())
    forgotten = ownership.forgotten_among(history, turns)
    tombstone = Forgotten(history.folder).get(held.session)
    has_forgotten_usage = ownership.forgotten_among(history, map(pieces.turn_of, outline.usage_rows()))
    if tombstone and forgotten == turns:
        log.drop([held.id])
    elif (
        forgotten
        or has_forgotten_usage
        or (tombstone and (outline.title or outline.adapter != tombstone.adapter))
    ):
        pieces.change_piece(log, held, partial(_without_forgotten, history, tombstone))


def _without_forgotten(history: History, tombstone: Tombstone | None, piece: Piece) -> Piece | None:
    records = tombstone.later_records(piece.header.adapter, piece.records) if tombstone else piece.records
    keys = {key for record in records for key in (turn_key(record), whole_of(record)) if key}
    forgotten = ownership.forgotten_among(history, keys)
    kept = [each for each in records if turn_key(each) not in forgotten and whole_of(each) not in forgotten]
    if tombstone and not kept:
        return None
    numbers = {record.key: number for record, number in zip(piece.records, piece.numbers, strict=True)}
    header = headers.untitled(piece.header)
    header = headers.with_only_branches(header, headers.branches_of(kept, header.info))
    usage = of_kept_turns(piece.usage, piece.records, kept)
    if tombstone:
        usage = tombstone.later_usage(usage)
    forgotten = ownership.forgotten_among(history, [each.key for each in usage])
    usage = [each for each in usage if each.key not in forgotten]
    return replace(
        piece, header=header, records=kept, numbers=[numbers[record.key] for record in kept], usage=usage
    )
