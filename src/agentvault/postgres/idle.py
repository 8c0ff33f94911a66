"""Connections that are kept for a short while after use, since a new one costs several round trips."""

import atexit
import os
import threading
from collections.abc import Hashable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentvault.postgres.watched import WatchedConnection

_SECONDS = 20  # Each one takes up a process on the server.
_MOST = 3

_lock = threading.Lock()
_idle: "dict[WatchedConnection, tuple[int, Hashable, threading.Timer]]" = {}


def take(key: Hashable) -> "WatchedConnection | None":
    with _lock:
        for connection, (process, its_key, timer) in _idle.items():
            if (process, its_key) == (os.getpid(), key):
                timer.cancel()
                del _idle[connection]
                return connection
    return None


def keep(key: Hashable, connection: "WatchedConnection") -> None:
    timer = threading.Timer(_SECONDS, _close, [connection])
    timer.daemon = True
    with _lock:
        _idle[connection] = os.getpid(), key, timer
        surplus = list(_idle)[:-_MOST]
    timer.start()
    for each in surplus:
        _close(each)


def _close(connection: "WatchedConnection") -> None:
    with _lock:
        kept = _idle.pop(connection, None)
    if kept and kept[0] == os.getpid():  # After a fork, it is still the parent's.
        kept[2].cancel()
        connection.close()


@atexit.register
def close_all() -> None:
    for connection in list(_idle):
        _close(connection)
