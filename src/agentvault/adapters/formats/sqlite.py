"""Reads another program's SQLite database, which that program may be writing at the same moment."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from agentvault.adapters.adapter import Source
from agentvault.adapters.formats.values import decode_json
from agentvault.core.errors import InvalidInput

_BUSY_MILLISECONDS = 2000
_PAGE_ROWS = 32
_object = msgspec.json.Decoder(dict[str, Any])


def database_sources(*paths: Path) -> Iterator[Source]:
    """Those of the databases that exist. A commit may touch only the `-wal` file, so stamps cover it."""
    for path in paths:
        try:
            files = [path.stat()]
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            yield Source(path, "unreadable")  # Reading it raises the same error, which is reported.
            continue
        with suppress(OSError):
            if (log := os.stat(f"{os.path.realpath(path)}-wal")).st_size:
                files.append(log)
        stamp = " ".join(f"{file.st_size}:{file.st_mtime_ns}" for file in files)
        yield Source(path, stamp, sum(file.st_size for file in files), max(file.st_mtime for file in files))


def json_object(value: bytes | None) -> dict[str, Any] | None:
    """The object in a column that was selected `AS BLOB`, which spares SQLite invalid UTF-8."""
    try:
        return decode_json(_object, value or b"")
    except ValueError:
        return None


class Database:
    """Every query is fetched whole, so that no lock is held while the caller works or pauses."""

    def __init__(self, path: Path) -> None:
        import apsw

        self.path = path.resolve()
        self._opened = self.path.stat()
        self.inode = self._opened.st_ino
        self._at_rest = self._is_at_rest()
        with self._translated():
            self._connection = apsw.Connection(
                self.path.as_uri() + ("?immutable=1" if self._at_rest else "?mode=ro"),
                flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI,
            )
            self._connection.set_busy_timeout(_BUSY_MILLISECONDS)

    def __enter__(self) -> "Database":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def rows(self, query: str, *values: str | float) -> list[Any]:
        with self._translated():
            try:
                return self._connection.execute(query, values).fetchall()
            finally:
                if self._at_rest and self.path.stat().st_mtime_ns != self._opened.st_mtime_ns:
                    raise OSError(errno.EAGAIN, "It changed while being read; try again", str(self.path))

    def value(self, query: str, *values: str | float) -> Any:
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def tables(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def _is_at_rest(self) -> bool:
        """Whether it is a WAL database that nobody has open, whose main file therefore holds everything.

        Even a read-only connection would leave `-wal` and `-shm` files beside it, or fail in a folder
        that cannot be written. An immutable one does neither but takes no locks, so `rows` checks.
        """
        if os.path.exists(f"{self.path}-wal"):
            return False
        with self.path.open("rb") as file:
            return file.read(20)[18:] == b"\x02\x02"

    @contextmanager
    def _translated(self) -> Iterator[None]:
        import apsw

        try:
            yield
        except (apsw.BusyError, apsw.LockedError) as error:
            raise OSError(errno.EBUSY, "Another program has it locked; try again", str(self.path)) from error
        except (apsw.CantOpenError, apsw.IOError, apsw.PermissionsError, apsw.ReadOnlyError) as error:
            raise OSError(errno.EIO, str(error), str(self.path)) from error
        except apsw.SQLError as error:
            raise InvalidInput(
                f"{self.path} has an unknown layout ({error}); a newer Agent Vault may read it"
            ) from error
        except (apsw.Error, UnicodeDecodeError) as error:
            raise InvalidInput(
                f"{self.path} is damaged or is not a SQLite database; restore it from a backup"
            ) from error


class Table:
    """Some columns of a table that differs between versions. What this version lacks is left out.

    Text is decoded here, so that invalid UTF-8 spoils only its own characters. `binary` columns stay bytes.
    """

    def __init__(self, database: Database, name: str, columns: str, binary: str = "") -> None:
        present = {column for (column,) in database.rows("SELECT name FROM pragma_table_info(?)", name)}
        self._database, self._name, self._binary = database, name, binary.split()
        self._columns = [column for column in f"{columns} {binary}".split() if column in present]
        self._selected = ", ".join(
            f"iif(typeof({column}) = 'text', CAST({column} AS BLOB), {column})" for column in self._columns
        )

    def rows(self, column: str, value: str, order: str = "rowid") -> Iterator[dict[str, Any]]:
        """Those in which the column has this value, a few at a time."""
        if not self._columns:
            return
        numbers = self._database.rows(
            f"SELECT rowid FROM {self._name} WHERE {column} = ? ORDER BY {order}", value
        )
        for start in range(0, len(numbers), _PAGE_ROWS):
            page = [number for (number,) in numbers[start : start + _PAGE_ROWS]]
            marks = ", ".join("?" * len(page))
            query = f"SELECT {self._selected} FROM {self._name} WHERE rowid IN ({marks}) ORDER BY {order}"
            for row in self._database.rows(query, *page):
                yield {name: self._decoded(name, cell) for name, cell in zip(self._columns, row, strict=True)}

    def first(self, column: str, value: str) -> dict[str, Any]:
        return next(self.rows(column, value), {})

    def _decoded(self, column: str, cell: object) -> object:
        if isinstance(cell, bytes) and column not in self._binary:
            return cell.decode("utf-8", "replace")
        return cell
