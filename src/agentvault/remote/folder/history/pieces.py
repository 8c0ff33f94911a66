"""A piece of a session, and the outline by which a machine knows what the folder holds without reading it."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.errors import InvalidInput
from agentvault.history.archive.frames import FORMAT, Header, digest, encode
from agentvault.history.archive.versions import as_first_version, turn_key
from agentvault.remote.folder.backlog import SESSION
from agentvault.remote.folder.log import Log
from agentvault.remote.folder.state import Held

_KEY_BYTES = 8
_ROW_BYTES = 12

# For each writer, the last of its exchanges that was known. This orders events without a clock.
Seen = dict[str, int]


class Piece(Struct, frozen=True, omit_defaults=True):
    header: Header  # It has a title only if that is news.
    records: list[Record]
    numbers: list[int]  # Of each record, in the sender's refs.
    before: dict[str, str] = {}  # For a record that was found between earlier ones, the key of the next.
    usage: list[Usage] = []


class Outline(Struct, frozen=True, kw_only=True, omit_defaults=True):
    writer: str
    step: int  # Of the exchange that sent it: higher than that of every piece which the writer had seen.
    part: int = 0
    seen: Seen = {}
    adapter: int
    parent: str = ""  # The name of a subagent's parent.
    ended: float = 0.0  # Only to bring the newest sessions in first.
    total: int = 0  # On the last part: how many records the sender had.
    hiding: list[str] = []  # The turns that may be redacted further here than in other pieces.
    redacted_until: float = 0.0  # Set if the user has just had the session redacted for good.
    # The rest follows from the piece.
    size: int = 0
    title: str = ""
    details: str = ""
    rows: bytes = b""
    abandoned: list[str] = []
    usage: bytes = b""  # A row for each model call.

    def each_row(self) -> list[bytes]:
        return _split(self.rows)

    def usage_rows(self) -> list[bytes]:
        return _split(self.usage)

    def turns(self) -> list[str]:
        return [turn_of(row) for row in self.each_row()]


@dataclass(frozen=True)
class HeldPiece:
    id: str
    session: str
    outline: Outline
    is_taken: bool


_decode_outline = msgspec.msgpack.Decoder(Outline).decode
_decode_piece = msgspec.json.Decoder(Piece).decode


def row_of(record: Record) -> bytes:
    """The key of its turn and a checksum of its content, which are the same on every machine."""
    content = as_first_version(record)
    if content.abandoned:
        content = replace(content, abandoned=False)
    return bytes.fromhex(content.key) + zlib.crc32(encode(content)).to_bytes(4)


def usage_row_of(usage: Usage) -> bytes:
    return bytes.fromhex(usage.key) + zlib.crc32(encode((usage.tokens, usage.cost))).to_bytes(4)


def _split(rows: bytes) -> list[bytes]:
    return [rows[start : start + _ROW_BYTES] for start in range(0, len(rows), _ROW_BYTES)]


def turn_of(row: bytes) -> str:
    return row[:_KEY_BYTES].hex()


def title_digest(header: Header) -> str:
    return digest("title", header.info.title) if header.info.title else ""


def details_digest(header: Header) -> str:
    """It leaves out what each archive works out for itself."""
    return digest("details", encode((replace(header.info, title="", kind="main"), header.place)).decode())


def in_order(items: Iterable[Held]) -> list[HeldPiece]:
    pieces = [HeldPiece(each.id, each.name, _decode_outline(each.outline), each.is_taken) for each in items]
    return sorted(
        pieces, key=lambda each: (each.outline.step, each.outline.writer, each.outline.part, each.id)
    )


def pieces_of(log: Log, session: str) -> list[HeldPiece]:
    return in_order(log.held(SESSION, session))


def flags_in(pieces: Iterable[HeldPiece]) -> set[str]:
    """The turns that are abandoned, according to the last piece that has each."""
    abandoned: set[str] = set()
    for piece in pieces:
        if abandoned:
            abandoned.difference_update(piece.outline.turns())
        abandoned.update(piece.outline.abandoned)
    return abandoned


def last_titled(pieces: Sequence[HeldPiece]) -> HeldPiece | None:
    return next((piece for piece in reversed(pieces) if piece.outline.title), None)


def seen_in(pieces: Iterable[HeldPiece]) -> Seen:
    seen: Seen = {}
    for piece in pieces:
        for writer, step in [*piece.outline.seen.items(), (piece.outline.writer, piece.outline.step)]:
            seen[writer] = max(step, seen.get(writer, 0))
    return seen


def read_piece(log: Log, held: HeldPiece) -> Piece | None:
    data = log.read(held.id)
    if data is None:
        return None
    try:
        piece = _decode_piece(data)
    except msgspec.ValidationError:
        piece = None
    if piece is None or piece.header.format > FORMAT:
        raise InvalidInput(f"{log.packs.folder} has sessions from a newer Agent Vault. Upgrade this one.")
    return piece


def put_piece(log: Log, session: str, piece: Piece, outline: Outline, *, is_taken: bool = True) -> str:
    data = encode(piece)
    outline = replace(
        outline,
        size=len(data),
        title=title_digest(piece.header),
        details=details_digest(piece.header),
        rows=b"".join(map(row_of, piece.records)),
        usage=b"".join(map(usage_row_of, piece.usage)),
        abandoned=[turn_key(record) for record in piece.records if record.abandoned],
    )
    return log.put(SESSION, session, data, msgspec.msgpack.encode(outline), is_taken=is_taken)


def change_piece(log: Log, held: HeldPiece, change: Callable[[Piece], Piece | None]) -> None:
    """Put a changed piece in the place of one, whoever sent it. None only removes it."""
    old = read_piece(log, held)
    if old is None:
        log.untake(SESSION, held.session)  # What waits is looked at again.
        return
    new = change(old)
    if new == old:
        return
    if new is not None:
        outline = held.outline
        if len(new.records) < len(old.records):
            outline = replace(outline, total=1)  # Nobody must wait for the records that are gone.
        put_piece(log, held.session, new, outline, is_taken=held.is_taken)
    log.drop([held.id])
