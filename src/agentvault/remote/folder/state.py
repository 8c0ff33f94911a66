"""What this machine knows of a folder's packs and items. Without it, they are all just read again."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

import apsw
import msgspec
from msgspec import Struct

from agentvault.core.errors import VaultError
from agentvault.core.files import open_private
from agentvault.core.open_files import remove_file
from agentvault.remote.folder.ranges import Ranges

_FILE = "folder.db"
_WAIT_MILLISECONDS = 5000

ItemStatus = Literal["waiting", "taken", "dropped"]


class KnownPack(Struct, kw_only=True):
    """A pack that was read or written here."""

    name: str
    writer: str
    number: int
    machine: str
    heads: dict[str, int]
    covers: Ranges
    replaces: list[str]
    file: str
    stamp: str
    size: int
    # `away` is missing or damaged, and `lost` is no longer waited for. `replaced` is still to be deleted.
    status: Literal["present", "away", "lost", "replaced"] = "present"
    away_since: float = 0.0


class Held(Struct, frozen=True):
    """An item that the folder holds."""

    id: str
    name: str
    outline: bytes
    is_taken: bool


class State:
    """Changes count once `commit` is called."""

    def __init__(self, db: apsw.Connection) -> None:
        self._db = db

    def _run(self, query: str, *values: Any) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def commit(self) -> None:
        self._run("COMMIT; BEGIN")

    def packs(self) -> dict[str, KnownPack]:
        decode = msgspec.msgpack.Decoder(KnownPack).decode
        return {name: decode(pack) for name, pack in self._run("SELECT name, pack FROM packs")}

    def save_pack(self, pack: KnownPack) -> None:
        self._run("INSERT OR REPLACE INTO packs VALUES (?, ?)", pack.name, msgspec.msgpack.encode(pack))

    def remove_pack(self, name: str) -> None:
        self.empty_pack(name)
        self._run("DELETE FROM packs WHERE name = ?", name)

    def place(self, pack: str, items: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO places VALUES (?, ?)", [(pack, item) for item in items])

    def empty_pack(self, name: str) -> None:
        """Forget the items that no other pack holds. Those that were not dropped here count as lost."""
        only_here = """SELECT item FROM places AS here WHERE pack = ?1
        AND NOT EXISTS (SELECT 1 FROM places WHERE item = here.item AND pack != ?1)"""
        self._run(
            f"""INSERT OR IGNORE INTO lost
            SELECT kind, name FROM items WHERE id IN ({only_here}) AND +status != 'dropped'""",
            name,
        )
        self._run(f"DELETE FROM items WHERE id IN ({only_here})", name)
        self._run("DELETE FROM places WHERE pack = ?", name)

    def packs_with(self, item: str) -> list[str]:
        return [pack for (pack,) in self._run("SELECT pack FROM places WHERE item = ?", item)]

    def packs_with_dropped(self) -> set[str]:
        query = "SELECT pack FROM items JOIN places ON item = id WHERE status = 'dropped'"
        return {pack for (pack,) in self._run(query)}

    def add_item(self, id: str, kind: str, name: str, outline: bytes, status: ItemStatus) -> None:
        self._run("INSERT OR IGNORE INTO items VALUES (?, ?, ?, ?, ?)", id, kind, name, outline, status)

    def remove_item(self, id: str) -> None:
        self._run("DELETE FROM items WHERE id = ?", id)

    def status(self, id: str) -> ItemStatus | None:
        rows = self._run("SELECT status FROM items WHERE id = ?", id)
        return rows[0][0] if rows else None

    def set_status(self, id: str, status: ItemStatus) -> None:
        self._run("UPDATE items SET status = ? WHERE id = ?", status, id)

    def _held(self, condition: str, *values: str) -> list[Held]:
        rows = self._run(f"SELECT id, name, outline, status FROM items WHERE {condition}", *values)
        return [Held(id, name, outline, status == "taken") for id, name, outline, status in rows]

    def held(self, kind: str, name: str | None) -> list[Held]:
        if name is None:
            return self._held("kind = ? AND status != 'dropped'", kind)
        return self._held("kind = ? AND name = ? AND status != 'dropped'", kind, name)

    def waiting(self, kind: str) -> list[Held]:
        return self._held("status = 'waiting' AND kind = ?", kind)

    def lost(self, kind: str) -> set[str]:
        return {name for (name,) in self._run("SELECT name FROM lost WHERE kind = ?", kind)}

    def clear_lost(self, kind: str | None = None) -> None:
        self._run("DELETE FROM lost WHERE kind = coalesce(?, kind)", kind)

    def mark(self, kind: str, name: str) -> str:
        rows = self._run("SELECT mark FROM marks WHERE kind = ? AND name = ?", kind, name)
        return rows[0][0] if rows else ""

    def marks(self, kind: str) -> dict[str, str]:
        return dict(self._run("SELECT name, mark FROM marks WHERE kind = ?", kind))

    def set_mark(self, kind: str, name: str, mark: str) -> None:
        if mark:
            self._run("INSERT OR REPLACE INTO marks VALUES (?, ?, ?)", kind, name, mark)
        else:
            self._run("DELETE FROM marks WHERE kind = ? AND name = ?", kind, name)


def remove_state(state_folder: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        remove_file(state_folder / f"{_FILE}{suffix}", missing_ok=True)


@contextmanager
def open_state(state_folder: Path) -> Iterator[State]:
    """The caller must hold the remote's lock."""
    path = state_folder / _FILE
    if not path.exists():
        remove_state(state_folder)
        open_private(path).close()
    is_ours = True  # An error may also come from the index, through the caller.
    try:
        with closing(apsw.Connection(str(path))) as db:
            db.set_busy_timeout(_WAIT_MILLISECONDS)
            db.execute("PRAGMA journal_mode = WAL; PRAGMA secure_delete = ON").fetchall()
            db.pragma("fullfsync", True)  # Without it, macOS does not empty the drive's cache.
            if not db.execute("PRAGMA user_version").fetchall()[0][0]:
                with db:
                    db.execute(files(__package__).joinpath("state.sql").read_text("utf-8"))
            db.execute("BEGIN")
            try:
                yield State(db)
            except apsw.Error:
                is_ours = db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]
                raise
    except (apsw.CorruptError, apsw.NotADBError):
        if not is_ours:
            raise
        remove_state(state_folder)
        raise VaultError(
            f"{path} was damaged. Nothing is lost: the next `agentvault sync` rebuilds it from the folder."
        ) from None


def read_marks(state_folder: Path, kind: str) -> dict[str, str]:
    """For a report, which takes no lock. There are none before the first exchange."""
    try:
        with closing(apsw.Connection(str(state_folder / _FILE), flags=apsw.SQLITE_OPEN_READWRITE)) as db:
            db.set_busy_timeout(_WAIT_MILLISECONDS)
            return State(db).marks(kind)
    except apsw.Error:
        return {}
