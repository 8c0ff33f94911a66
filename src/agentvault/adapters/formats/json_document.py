"""A session in one JSON document, which its client writes again in full at every change."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from agentvault.adapters.adapter import Batch
from agentvault.adapters.batches import Item, session_batches
from agentvault.adapters.formats.json_stream import JsonStream
from agentvault.adapters.formats.values import decode_json
from agentvault.adapters.records import Record, SessionInfo
from agentvault.core.errors import InvalidInput

Json = dict[str, Any]

_BOM = b"\xef\xbb\xbf"
_anything = msgspec.json.Decoder()


def _walk(path: Path, name: str | None) -> Iterator[tuple[str | None, bytes]]:
    """Each member of the document after its name, and each item of its list after None."""
    with path.open("rb") as file:
        stream = JsonStream(file, len(_BOM) if file.read(len(_BOM)) == _BOM else 0)
        if not stream.peek():
            return  # The client has emptied it, and is about to write.
        if stream.peek() == "[":
            yield from ((None, stream.raw()) for _ in stream.items())
            return
        if name is None or stream.peek() != "{":
            raise ValueError("it does not begin as JSON in UTF-8 of the expected shape")
        has_list = False
        for member in stream.members():
            if member == name and stream.peek() == "[":
                has_list = True
                yield from ((None, stream.raw()) for _ in stream.items())
            else:
                yield member, stream.raw()
        if not has_list:
            raise ValueError(f"it has no list of {name}")


def document_fields(path: Path, name: str) -> Json:
    """The members other than the list, as far as they can be read. `document_rows` reports any damage."""
    fields = {}
    with suppress(ValueError):
        for member, raw in _walk(path, name):
            if member is not None:
                fields[member] = decode_json(_anything, raw)
    return fields


def document_rows(path: Path, name: str | None = None) -> Iterator[Json | str]:
    """The objects in the document's list of that name, or in the document if it is a list itself.

    A string is a problem. Damage before the first row raises `InvalidInput`.
    """
    number = 0
    try:
        for member, raw in _walk(path, name):
            if member is None:
                number += 1
                row = decode_json(_anything, raw)
                yield row if isinstance(row, dict) else f"item {number}: skipped, not a JSON object"
    except ValueError as error:
        if not number:
            raise InvalidInput(
                f"{path} is not a session in a known format ({error}); it is read again when it changes"
            ) from None
        yield f"after item {number}: skipped, {error}"


def document_batches(
    session: SessionInfo, items: Callable[[], Iterable[Item]], cursor: bytes | None, size: int
) -> Iterator[Batch]:
    """Stream a session without the records that the cursor shows to be unchanged.

    `items` is called twice, so that no more than a batch is held. Records that are gone are abandoned.
    """
    unchanged = _unchanged(items(), cursor) if cursor else 0
    seen, count = hashlib.blake2b(digest_size=16), 0
    for batch in session_batches(session, items(), b"", b"", size, deletes=True):
        fresh = batch.records[max(0, unchanged - count) :]
        for record in batch.records:
            seen.update(msgspec.msgpack.encode(record))
        count += len(batch.records)
        is_last = batch.unknown is not None
        if fresh or batch.problems or is_last:
            place = cursor if cursor and count < unchanged else f"{count}:{seen.hexdigest()}".encode()
            yield replace(batch, records=fresh, cursor=place)


def _unchanged(items: Iterable[Item], cursor: bytes) -> int:
    number = cursor.partition(b":")[0]
    count = int(number) if number.isdigit() and len(number) < 12 else 0
    seen = hashlib.blake2b(digest_size=16)
    for record in islice((item for item in items if isinstance(item, Record)), count):
        seen.update(msgspec.msgpack.encode(record))
    return count if cursor == f"{count}:{seen.hexdigest()}".encode() else 0
