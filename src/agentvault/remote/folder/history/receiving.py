"""Merging the pieces that have arrived into the archive. They are read before its lock is taken."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce

from msgspec.structs import replace

from agentvault.history.archive import headers
from agentvault.history.archive.merge import merge_batch
from agentvault.history.archive.placing import Run
from agentvault.history.archive.writer import LOCK_SECONDS, ArchiveWriter, open_writer
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.ingest.logged_prompts import LoggedPrompts
from agentvault.history.store import History
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.history import pieces
from agentvault.remote.folder.history.hiding import hide_in_folder, hides, redacted_copy
from agentvault.remote.folder.history.pieces import HeldPiece, Outline, Piece
from agentvault.remote.folder.history.sending import note_step
from agentvault.remote.folder.log import Log
from agentvault.remote.outcome import Outcome

_BATCH_BYTES = 1_000_000
_READ_AHEAD_BYTES = 32_000_000


@dataclass
class _Batch:
    """Pieces of one session, from one machine and one version of its adapter, to be merged together."""

    session: str
    pieces: list[tuple[HeldPiece, Piece]] = field(default_factory=list)
    size: int = 0
    flags: dict[str, bool] = field(default_factory=dict)  # The turns whose `abandoned` changes.
    is_last: bool = False


def receive_sessions(history: History, log: Log, outcome: Outcome, deadline: float) -> None:
    waiting = {piece.session: piece.outline for piece in pieces.in_order(log.waiting(SESSION))}
    if not waiting:
        return
    note_step(log, max(outline.step for outline in waiting.values()))
    receiver = _Receiver(history, log)
    with history.ctx.reporter.progress("Receiving history", len(waiting)) as advance:
        receiver.run(_in_turn(history, waiting), advance, deadline)
    outcome.received += len(receiver.changed)
    outcome.backlog += len({held.name for held in log.waiting(SESSION)})


def _in_turn(history: History, waiting: dict[str, Outline]) -> list[str]:
    if history.config.history.exclude_projects:
        # A subagent comes before its parent, so that its report from an excluded folder is withheld.
        return sorted(waiting, key=lambda name: (not waiting[name].parent, waiting[name].ended))
    return sorted(waiting, key=lambda name: (waiting[name].ended, name), reverse=True)


def _is_whole_reading(reading: list[HeldPiece]) -> bool:
    totals = [piece.outline.total for piece in reading if piece.outline.total]
    return bool(totals) and len({row for piece in reading for row in piece.outline.each_row()}) >= min(totals)


def _runs(piece: Piece) -> Iterator[Run]:
    numbers: dict[str, int] = {}
    for record, number in zip(piece.records, piece.numbers, strict=True):
        numbers[record.key] = number
        if record.key in piece.before:
            yield Run(numbers, piece.before[record.key])
            numbers = {}
    yield Run(numbers)


class _Receiver:
    def __init__(self, history: History, log: Log) -> None:
        self._history = history
        self._log = log
        self._exclusions = Exclusions(history, importing=True)
        self.changed: set[str] = set()

    def run(self, sessions: list[str], advance: Callable[[int], None], deadline: float) -> None:
        upcoming = (batch for session in sessions for batch in self._batches(session))
        ready: deque[_Batch] = deque()
        is_read = False
        while ready or not is_read:
            size = sum(batch.size for batch in ready)
            while not is_read and size < _READ_AHEAD_BYTES:
                batch = next(upcoming, None)
                if batch is None:
                    is_read = True
                else:
                    ready.append(batch)
                    size += batch.size
            if ready and not self._merge_some(ready, advance, deadline, is_read):
                return

    def _merge_some(
        self, ready: deque[_Batch], advance: Callable[[int], None], deadline: float, is_read: bool
    ) -> bool:
        """Work for a few seconds under the lock, and return whether there is time for more."""
        history, log = self._history, self._log
        merged: list[_Batch] = []
        is_late = False
        with open_writer(history) as writer:
            end = time.monotonic() + LOCK_SECONDS
            while ready and not is_late and time.monotonic() < end:
                batch = ready.popleft()
                self._merge(writer, batch)
                merged.append(batch)
                if batch.is_last:
                    advance(1)
                    is_late = time.monotonic() > deadline
            is_done = is_late or (is_read and not ready)
            writer.postpones_links = not (is_done or history.config.history.exclude_projects)
            self.changed.difference_update(self._exclusions.withdraw_late(writer, ask_git=is_done))
        log.take(held.id for batch in merged for held, _ in batch.pieces)
        log.flush()
        return not is_late

    def _batches(self, session: str) -> Iterator[_Batch]:
        log = self._log
        hide_in_folder(log, session, [each.id for each in log.held(SESSION, session) if not each.is_taken])
        held = pieces.pieces_of(log, session)
        titled = pieces.last_titled(held)
        read: set[str] = set()
        batch = _Batch(session)
        for each, is_needed_whole in self._to_read(session, held):
            piece = pieces.read_piece(log, each)
            if piece is None:
                continue
            if each is not titled or each.is_taken:
                piece = replace(piece, header=headers.untitled(piece.header))
            if batch.pieces:
                last = batch.pieces[-1][1].header
                is_full = batch.size >= _BATCH_BYTES or last.machine != piece.header.machine
                if last.adapter != piece.header.adapter or (is_full and not is_needed_whole):
                    yield batch
                    batch = _Batch(session)
            batch.pieces.append((each, piece))
            batch.size += each.outline.size
            read.add(each.id)
        if batch.pieces:
            before = pieces.flags_in(each for each in held if each.is_taken)
            after = pieces.flags_in(each for each in held if each.is_taken or each.id in read)
            batch.flags = dict.fromkeys(before - after, False) | dict.fromkeys(after - before, True)
            batch.is_last = True
            yield batch

    def _to_read(self, session: str, held: list[HeldPiece]) -> Iterator[tuple[HeldPiece, bool]]:
        """Each comes with whether it is part of a newer adapter's reading, which is needed whole."""
        history = self._history
        document = history.document(session)
        adapters = sorted({piece.outline.adapter for piece in held if not piece.is_taken})
        for adapter in adapters:
            reading = [piece for piece in held if piece.outline.adapter == adapter]
            is_newer = adapter > (history.header(document).adapter if document else adapters[0])
            if is_newer and not _is_whole_reading(reading):
                continue
            for piece in reading:
                # Whether a turn is excluded depends on the turns before it.
                if is_newer or not piece.is_taken or history.config.history.exclude_projects:
                    yield piece, is_newer

    def _merge(self, writer: ArchiveWriter, batch: _Batch) -> None:
        history, log, name = self._history, self._log, batch.session
        stamp = history.file(name).stamp()
        for held, piece in batch.pieces:
            if hides(held.outline) and not held.is_taken:
                writer.redact_like(name, redacted_copy(piece, held.outline))
        header = reduce(headers.merged, [piece.header for _, piece in batch.pieces])
        records = [record for _, piece in batch.pieces for record in piece.records]
        logged = LoggedPrompts(history, writer)
        is_clean = all(piece.header.rules == writer.cleaner.rules for _, piece in batch.pieces)
        if not is_clean:
            records = writer.cleaner.records(records, is_stored=True)
        if any(record.logged for record in records):
            _, wanted = logged.missing(header, [record for record in records if record.logged])
            keys = {record.key for record in wanted}
            records = [record for record in records if not record.logged or record.key in keys]
        usage = [each for _, piece in batch.pieces for each in piece.usage]
        if result := merge_batch(history, writer, self._exclusions, header, records, usage):
            _, added = result
            writer.place(name, added, [run for _, piece in batch.pieces for run in _runs(piece)])
            logged.give_way_to(header, [record for record in added if not record.logged])
            writer.mark_abandoned(name, batch.flags)
        writer.index_changes()
        if (now := history.file(name).stamp()) != stamp:
            self.changed.add(name)
            if log.mark(SESSION, name) == stamp:  # Nothing was waiting to be sent, so nothing is now.
                log.set_mark(SESSION, name, now)
