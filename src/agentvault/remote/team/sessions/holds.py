"""The sessions that the user holds back from every team. A server tells their other machines."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agentvault.core.errors import InvalidInput
from agentvault.core.files import write_atomically
from agentvault.core.locks import locked
from agentvault.core.remotes import REMOTES
from agentvault.history.archive.forgotten import Hash
from agentvault.history.store import History
from agentvault.remote.team.ledger import Ledger
from agentvault.remote.team.store import withheld

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_FILE = "held.json"


def _read(data: Path) -> dict[str, str]:
    """For each session, the ID of its hold. A released one has none, so that a lost file releases nothing."""
    path = data / REMOTES / _FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=dict[Hash, str])
    except FileNotFoundError:
        return {}
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InvalidInput(f"{path} is damaged. Delete it, and hold back your sessions again.") from None


def read_holds(data: Path) -> set[str]:
    return {name for name, id in _read(data).items() if id}


@contextmanager
def _editing(data: Path) -> Iterator[dict[str, str]]:
    path = data / REMOTES / _FILE
    with locked(path.with_suffix(".lock"), wait=30):
        holds = _read(data)
        yield holds
        write_atomically(path, msgspec.json.encode(holds))


def set_held(data: Path, name: str, is_held: bool) -> None:
    with _editing(data) as holds:
        holds[name] = uuid.uuid4().hex if is_held else ""


def exchange_holds(history: History, connection: "Connection", ledger: Ledger) -> set[str]:
    """Pass on each side's changes since the last exchange, and return the held sessions."""
    data = history.ctx.data
    here, there = _read(data), withheld.holds(connection)
    for name in ledger.holds:
        if here.get(name) == "":
            withheld.release(connection, name)
            there[name] = False
    news = {name: uuid.uuid4().hex for name, is_held in there.items() if is_held and not here.get(name)}
    for name, (id, _) in ledger.holds.items():
        if there.get(name) is False and here.get(name) == id:
            news[name] = ""
    if news:
        with _editing(data) as holds:
            holds.update({name: id for name, id in news.items() if holds.get(name) == here.get(name)})
    held = {name: id for name, id in (here | news).items() if id}
    ledger.holds = {name: told for name, told in ledger.holds.items() if name in held and there.get(name)}
    for name, id in held.items():
        stamp = history.sessions.stamp(name)
        if ledger.holds.get(name) != (id, stamp):
            records = history.file(name).records() if stamp else ()
            withheld.hold(connection, name, [record.key for record in records])
            ledger.holds[name] = id, stamp
    return set(held)
