"""Redacting the pieces that were sent before a secret was known, or before the user confirmed a pattern."""

from collections.abc import Collection
from functools import partial

from msgspec.structs import replace

from agentvault.history.archive.headers import untitled
from agentvault.history.archive.redacted_copy import RedactedCopy
from agentvault.history.archive.versions import turn_key
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.history.pieces import (
    HeldPiece,
    Outline,
    Piece,
    change_piece,
    in_order,
    pieces_of,
    read_piece,
    turn_of,
)
from agentvault.remote.folder.log import Log


def hides(outline: Outline) -> bool:
    return bool(outline.hiding or outline.redacted_until)


def redacted_copy(piece: Piece, outline: Outline) -> RedactedCopy:
    hiding = set(outline.hiding)
    records = [record for record in piece.records if turn_key(record) in hiding]
    return RedactedCopy(piece.header, records, outline.redacted_until)


def hide_in_folder(log: Log, session: str, new: Collection[str]) -> None:
    """Compare each `new` piece with the others, since either may be the one that shows too much."""
    new = set(new)
    for id in [piece.id for piece in pieces_of(log, session) if hides(piece.outline)]:
        pieces = pieces_of(log, session)
        source = next((piece for piece in pieces if piece.id == id), None)
        if source is None:
            continue  # It was redacted further itself, so the piece that did that stands for it.
        others = [each for each in pieces if (id in new or each.id in new) and _may_show_more(each, source)]
        copies = _copies_in_forks(log, source) if id in new else []
        if (others or copies) and (piece := read_piece(log, source)):
            copy = redacted_copy(piece, source.outline)
            for other in copies:
                change_piece(log, other, partial(_with_hidden_records, copy))
            for other in others:
                # An earlier title may hold the same secret in other words.
                is_retitled = bool(source.outline.title) and other.outline.step < source.outline.step
                change_piece(log, other, partial(_hidden, copy, is_retitled))
            new |= {each.id for each in pieces_of(log, session)} - {each.id for each in pieces}


def _may_show_more(piece: HeldPiece, source: HeldPiece) -> bool:
    ours, theirs = piece.outline, source.outline
    if ours.title not in ("", theirs.title) or ours.details != theirs.details:
        return True
    return _has_other_version(ours, theirs)


def _has_other_version(outline: Outline, source: Outline) -> bool:
    hiding = set(source.hiding)
    rows = {row for row in outline.each_row() if turn_of(row) in hiding}
    return bool(rows) and not rows.issubset(source.each_row())


def _copies_in_forks(log: Log, source: HeldPiece) -> list[HeldPiece]:
    """A fork that was sent before its parent was read has the parent's turns in its own pieces."""
    if not source.outline.hiding:
        return []
    others = in_order(held for held in log.held(SESSION) if held.name != source.session)
    return [piece for piece in others if _has_other_version(piece.outline, source.outline)]


def _with_hidden_records(copy: RedactedCopy, piece: Piece) -> Piece:
    return replace(piece, records=list(map(copy.record, piece.records)))


def _hidden(copy: RedactedCopy, is_retitled: bool, piece: Piece) -> Piece:
    header = untitled(piece.header) if is_retitled else piece.header
    return replace(_with_hidden_records(copy, piece), header=copy.header(header))
