"""Which lines of a note were written on this machine, and in which of its changes.

It tells an edit from the rest of a note once the earlier text has been erased everywhere.
"""

import zlib

import msgspec

from agentvault.remote.folder.log import Log

_KIND = "lines"


def _changes(log: Log, key: str) -> dict[int, int]:
    return msgspec.json.decode(log.mark(_KIND, key) or "{}", type=dict[int, int])


def note_lines(log: Log, key: str, data: bytes, change: int) -> None:
    """Lines that are new belong to `change`, which is 0 unless they are known to have been written here."""
    known = _changes(log, key)
    changes = {line: known.get(line, change) for line in map(zlib.crc32, data.splitlines())}
    log.set_mark(_KIND, key, msgspec.json.encode(changes).decode())


def forget_lines(log: Log, key: str) -> None:
    log.set_mark(_KIND, key, "")


def lines_since(log: Log, key: str, data: bytes, change: int) -> bytes:
    changes = _changes(log, key)
    return b"".join(line + b"\n" for line in data.splitlines() if changes.get(zlib.crc32(line), 0) > change)
