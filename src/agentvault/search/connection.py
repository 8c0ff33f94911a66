"""Connecting to the index's SQLite catalogue, also on a full or read-only disk."""

from pathlib import Path
from typing import TYPE_CHECKING

import apsw

if TYPE_CHECKING:
    pass

UNWRITABLE = (apsw.FullError, apsw.IOError, apsw.ReadOnlyError)


def connect(folder: Path) -> apsw.Connection:
    database = apsw.Connection(str(folder / "catalogue.db"), flags=apsw.SQLITE_OPEN_READWRITE)
    database.set_busy_timeout(30_000)
    database.pragma("temp_store", "memory")  # SQLite would put its scratch copies outside our folder.
    database.pragma("cache_size", -32_000)  # In KB, and only as needed.
    database.pragma("checkpoint_fullfsync", True)  # Otherwise a power cut can tear it on macOS.
    return database


def write_error(folder: Path, error: Exception) -> OSError:
    return OSError(f"The index in {folder} could not be written: {error}")


def connect_at_least_to_read(folder: Path) -> apsw.Connection:
    """A reader needs a shared-memory file, which a full or read-only disk refuses."""
    try:
        database = connect(folder)
        database.pragma("schema_version")
    except (apsw.CantOpenError, *UNWRITABLE):
        log = folder / "catalogue.db-wal"
        if log.exists() and log.stat().st_size:
            raise
        address = f"{(folder / 'catalogue.db').absolute().as_uri()}?immutable=1"
        database = apsw.Connection(address, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
        database.pragma("temp_store", "memory")
    return database
