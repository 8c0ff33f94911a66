"""Keeping the remotes in step. Each has a thread of its own, so one that hangs holds up nothing else."""

import math
import sys
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.passwords import without_passwords
from agentvault.core.remotes import Remote, list_remotes
from agentvault.operations.shared.exchanging import exchange
from agentvault.remote.arrivals import folder_stamp
from agentvault.remote.exchange import PROBE_SECONDS
from agentvault.remote.local_changes import edits_stamp, history_stamp
from agentvault.remote.state import RemoteState

_TICK_SECONDS = 2.0
_MOST_LOOKING_SHARE = 0.02  # Of the time. A large vault or a slow share is looked at less often.
_TURN_SECONDS = 10.0  # Then a command that waits for the remote's lock gets it.
_PAUSE_SECONDS = 0.1
_HISTORY_SECONDS = 30.0  # A session grows every few seconds, and each exchange leaves files or rows.
_HURRY_SECONDS = 10.0  # Long enough for a turn that has just ended to be read.
_PERIOD_SECONDS = {"folder": 300.0, "team": 60.0}
_FIRST_RETRY_SECONDS = 5.0
_LONGEST_RETRY_SECONDS = 300.0
_HUNG_SECONDS = 120.0  # A turn that lasts longer does not keep the daemon from stopping.


@dataclass(frozen=True)
class Stamps:
    history: Hashable = None
    edits: Hashable = None
    folder: str | None = None


class Schedule:
    """When the next exchange with one remote is due."""

    def __init__(self, period: float) -> None:
        self._period = period
        self._seen = Stamps()
        self._last = -math.inf
        self._last_growth = -math.inf  # When new history last went.
        self._wait = 0.0
        self._retry = _FIRST_RETRY_SECONDS
        self._is_away = False

    def is_due(self, now: float, stamps: Stamps, *, hurry: bool = False) -> bool:
        waited = now - self._last
        if not 0 <= waited < self._wait or stamps.folder != self._seen.folder:
            return True
        if self._is_away:
            return False
        has_grown = stamps.history != self._seen.history
        may_send = hurry or now - self._last_growth >= _HISTORY_SECONDS
        return stamps.edits != self._seen.edits or (has_grown and may_send)

    def record(self, now: float, stamps: Stamps, state: RemoteState) -> None:
        """`stamps` are from before the exchange, so that what changed during it is not missed."""
        if self._seen.history not in (None, stamps.history):
            self._last_growth = now
        self._seen, self._last, self._is_away = stamps, now, state.is_away
        if state.was_cut_short:
            self._wait = 0.0
        elif state.faults or state.backlog:
            self._wait = self._retry
            self._retry = min(self._retry * 2, _LONGEST_RETRY_SECONDS)
        else:
            self._wait = self._period
            self._retry = _FIRST_RETRY_SECONDS


class Exchanges:
    """`after_receiving` is called when something has come in, which may need vectors."""

    def __init__(self, ctx: Context, after_receiving: Callable[[], None]) -> None:
        self._ctx = ctx
        self._after_receiving = after_receiving
        self._threads: dict[Remote, threading.Thread] = {}
        self._began: dict[Remote, float] = {}  # Of those that are in the middle of an exchange.
        self._hurry_until = 0.0

    @property
    def is_busy(self) -> bool:
        return any(time.monotonic() - began < _HUNG_SECONDS for began in list(self._began.values()))

    def follow_remotes(self) -> None:
        """Start a thread for each remote that has none. It ends when its remote is removed."""
        for remote in list_remotes(self._ctx.data):
            if remote not in self._threads or not self._threads[remote].is_alive():
                self._threads[remote] = threading.Thread(target=self._follow, args=[remote], daemon=True)
                self._threads[remote].start()

    def hurry(self) -> None:
        """An agent has finished its turn, and the laptop may be closed at any moment."""
        self._hurry_until = time.monotonic() + _HURRY_SECONDS

    def _follow(self, remote: Remote) -> None:
        schedule = Schedule(_PERIOD_SECONDS[remote.kind])
        while remote.is_added(self._ctx.data):
            try:
                pause = self._tick(remote, schedule)
            except (VaultError, OSError):  # Such as a broken setting, which every command reports.
                pause = _FIRST_RETRY_SECONDS
            except Exception:
                sys.stderr.write(without_passwords(traceback.format_exc()))
                pause = _LONGEST_RETRY_SECONDS
            self._began.pop(remote, None)
            time.sleep(pause)

    def _tick(self, remote: Remote, schedule: Schedule) -> float:
        """Exchange if that is due, and return how long to pause."""
        started = time.monotonic()
        folder = folder_stamp(remote, PROBE_SECONDS) if remote.kind == "folder" else None
        stamps = Stamps(history_stamp(self._ctx), edits_stamp(self._ctx), folder)
        looked = time.monotonic() - started
        # The wall clock also runs while a laptop sleeps, so an exchange is due when it wakes.
        if schedule.is_due(time.time(), stamps, hurry=started < self._hurry_until):
            self._began[remote] = time.monotonic()
            state = exchange(self._ctx, remote, time.monotonic() + _TURN_SECONDS)
            schedule.record(time.time(), stamps, state)
            if state.received:
                self._after_receiving()
            if state.was_cut_short:
                return _PAUSE_SECONDS
        return min(max(_TICK_SECONDS, looked / _MOST_LOOKING_SHARE), PROBE_SECONDS)
