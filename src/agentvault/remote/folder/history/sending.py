"""Putting into the folder what it lacks of the sessions that have changed here."""

import time
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.errors import InvalidInput
from agentvault.history.archive import headers
from agentvault.history.archive.forgotten import Forgotten
from agentvault.history.archive.frames import DamagedFile, Header, encode, session_name
from agentvault.history.archive.versions import CUSTOM_MARKER, texts_of, turn_key
from agentvault.history.catalogue import ownership
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.refs import number_at, ref
from agentvault.history.store import History
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.history import pieces
from agentvault.remote.folder.history.hiding import hide_in_folder
from agentvault.remote.folder.history.pieces import Outline, Piece
from agentvault.remote.folder.log import Log
from agentvault.remote.outcome import Outcome

_PIECE_BYTES = 1_000_000
_STEP = ("history", "step")


def note_step(log: Log, step: int) -> None:
    """Have our next pieces come after those of this step."""
    if step > int(log.mark(*_STEP) or 0):
        log.set_mark(*_STEP, str(step))


def send_sessions(history: History, log: Log, outcome: Outcome, deadline: float) -> bool:
    """Return whether there was time for all."""
    stamps = history.sessions.stamps()
    changed = [name for name, _ in stamps.items() - log.marks(SESSION).items()]
    if not changed:
        return True
    ended = {name: _ended(history, name) for name in changed}
    changed.sort(key=lambda name: (ended[name], name))  # The newest is sent first.
    exclusions = Exclusions(history, importing=True)
    step = int(log.mark(*_STEP) or 0) + 1
    note_step(log, step)
    log.flush()  # No kill may lead to one step being used twice.
    with history.ctx.reporter.progress("Sending history", len(changed)) as advance:
        while changed:
            name = changed.pop()
            try:
                document = history.document(name)
                if document and not exclusions.covers_session(history.header(document)):
                    sender = _Sender(history, log, history.header(document), step, ended[name])
                    outcome.sent += sender.send(
                        exclusions.kept_turns(document), exclusions.kept_usage(document)
                    )
                log.set_mark(SESSION, name, stamps[name])
            except FileNotFoundError:
                if history.file(name).path.exists():  # Otherwise it has just been forgotten.
                    raise
            except (DamagedFile, InvalidInput) as error:
                outcome.faults.append(f"Session {ref(name)} was not sent. {error}")
                outcome.backlog += 1
            advance(1)
            if time.monotonic() > deadline:
                break
    outcome.backlog += len(changed)
    return not changed


def _ended(history: History, name: str) -> float:
    document = history.document(name)
    return history.sessions.totals(document).ended if document else 0.0


def _has_marker(record: Record) -> bool:
    return any("[REDACTED:" in text for text in (*texts_of(record), record.branch, record.cwd))


class _Sender:
    """Sends one session, as it is shown here."""

    def __init__(self, history: History, log: Log, header: Header, step: int, ended: float) -> None:
        self._history = history
        self._log = log
        self._header = header
        # What the others would take out of a forgotten session's pieces is not sent, or it would be forever.
        self._tombstone = Forgotten(history.folder).get(header.name)
        self._held = pieces.pieces_of(log, header.name)
        self._taken = [piece for piece in self._held if piece.is_taken]
        # A newer adapter's reading is sent whole, since the others need all of it to correct theirs.
        self._current = [piece.outline for piece in self._held if piece.outline.adapter >= header.adapter]
        confirmations = {0.0, *(piece.outline.redacted_until for piece in self._held)}
        is_subagent = header.info.kind == "subagent" and header.info.parent
        self._outline = Outline(
            writer=log.writer,
            step=step,
            seen=pieces.seen_in(self._taken),
            adapter=header.adapter,
            parent=session_name(header.source, header.info.parent) if is_subagent else "",
            ended=ended,
            redacted_until=0.0 if header.redacted_until in confirmations else header.redacted_until,
        )
        self._turns = {turn for piece in self._held for turn in piece.outline.turns()}
        self._rows: set[bytes] = set()  # Ours.

    def send(self, records: Iterable[tuple[int, Record]], usage: list[Usage]) -> bool:
        """Return whether the folder lacked anything."""
        log, header = self._log, self._header_to_send()
        sent: list[str] = []
        is_hiding = bool(self._outline.redacted_until)
        has_news = not self._tombstone and (is_hiding or header.info.title or self._has_new_details())
        for part, (piece, is_last) in enumerate(self._pieces(header, records)):
            if is_last:
                piece = replace(piece, usage=self._not_held(usage))
            if piece.records or piece.usage or sent or has_news:
                hiding = [turn_key(each) for each in piece.records if self._may_hide(each)]
                is_hiding = is_hiding or bool(hiding)
                total = len(self._rows) if is_last else 0
                outline = replace(self._outline, part=part, hiding=hiding, total=total)
                # It is taken only below, so that after a kill the older pieces are still redacted.
                sent.append(pieces.put_piece(log, header.name, piece, outline, is_taken=not is_hiding))
        if sent and self._held:
            hide_in_folder(log, header.name, sent)
        log.take(sent)
        if self._has_lost_title():
            for held in pieces.pieces_of(log, header.name):
                if held.outline.title:
                    pieces.change_piece(
                        log, held, lambda old: replace(old, header=headers.untitled(old.header))
                    )
        return bool(sent)

    def _not_held(self, usage: list[Usage]) -> list[Usage]:
        held = {row for piece in self._held for row in piece.outline.usage_rows()}
        return [each for each in usage if pieces.usage_row_of(each) not in held]

    def _header_to_send(self) -> Header:
        header, titled = self._header, pieces.last_titled(self._taken)
        if self._tombstone:
            header = headers.untitled(header)
        elif titled and not self._outline.redacted_until:
            # Repeating a title would undo another machine's change of it.
            is_known = titled.outline.title == pieces.title_digest(header)
            if is_known or CUSTOM_MARKER in header.info.title:
                header = headers.untitled(header)
        machine = header.machine or self._log.machine
        return replace(header, machine=machine, rules=self._history.redactor.rules, numbers=())

    def _has_new_details(self) -> bool:
        return pieces.details_digest(self._header) not in {outline.details for outline in self._current}

    def _has_lost_title(self) -> bool:
        """A fork's title goes with the forgotten turns that it was made from."""
        header, history = self._header, self._history
        if header.info.title or not pieces.last_titled(self._held):
            return False
        parent = Forgotten(history.folder).path(session_name(header.source, header.info.parent))
        return ownership.is_forgotten(history, header.forked_at) or (
            header.info.kind == "fork" and parent.exists()
        )

    def _may_hide(self, record: Record) -> bool:
        return bool(self._outline.redacted_until or turn_key(record) in self._turns) and _has_marker(record)

    def _pieces(self, header: Header, records: Iterable[tuple[int, Record]]) -> Iterator[tuple[Piece, bool]]:
        """Each comes with whether it is the last. That one may have no records."""
        held_rows = {row for outline in self._current for row in outline.each_row()}
        taken_turns = {turn for piece in self._taken for turn in piece.outline.turns()}
        abandoned = pieces.flags_in(self._taken)
        piece, size, unfollowed = Piece(header, [], [], {}), 0, ""
        for position, record in records:
            if self._tombstone and not self._tombstone.later_records(header.adapter, [record]):
                continue
            row, turn = pieces.row_of(record), turn_key(record)
            self._rows.add(row)
            if unfollowed and turn in self._turns:
                piece.before[unfollowed] = record.key
            unfollowed = ""
            has_other_flag = turn in taken_turns and record.abandoned != (turn in abandoned)
            is_confirmed = self._outline.redacted_until and _has_marker(record)
            if row in held_rows and not (has_other_flag or is_confirmed):
                continue
            if size >= _PIECE_BYTES:
                yield piece, False
                piece, size = Piece(header, [], [], {}), 0
            piece.records.append(record)
            piece.numbers.append(number_at(self._header.numbers, position))
            size += len(encode(record))
            if turn not in self._turns:
                unfollowed = record.key
        yield piece, True
