"""One exchange with a remote of either kind: its lock, and the record of how it went."""

import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import Busy, NotFound, Unreachable, VaultError
from agentvault.core.locks import locked
from agentvault.core.passwords import without_passwords
from agentvault.core.remotes import REMOTES, Remote
from agentvault.remote.outcome import Outcome
from agentvault.remote.state import RemoteState, read_state, write_state
from agentvault.workspace.recovery import recovering

LOCK_WAIT_SECONDS = 30.0  # Longer than one of the daemon's turns.
PROBE_SECONDS = 15.0  # A disk or a share may have to wake up.
_MOST_FAULTS = 20
_UNFINISHED = "unfinished"  # In the remote's state folder, from the start of an exchange to its end.

Tidy = Callable[[Context], bool]  # Runs when something has come in, and says whether it changed anything.


@contextmanager
def holding(ctx: Context, remote: Remote, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Keep other exchanges with this remote out. The lock lies beside its state, which may be removed."""

    def tell() -> None:
        ctx.reporter.warn(f"Waiting for another exchange with {remote.address}.")

    with locked(ctx.data / REMOTES / f"{remote.id}.lock", wait, tell):
        yield


def exchange_with(
    ctx: Context,
    remote: Remote,
    deadline: float | None = None,
    *,
    wait: float = LOCK_WAIT_SECONDS,
    tidy: Tidy | None = None,
) -> RemoteState:
    """Exchange until nothing is left, or until `deadline` on the monotonic clock.

    What goes wrong is returned among the faults, and not raised, so that it stops no other remote.
    """
    try:
        with holding(ctx, remote, wait):
            if not remote.is_added(ctx.data):
                raise NotFound("It has just been removed.")
            state = _attempt(ctx, remote, deadline, tidy)
            write_state(ctx.data, remote, state)
            return state
    except (VaultError, OSError) as error:
        last = read_state(ctx.data, remote)
        is_busy = isinstance(error, Busy)
        return replace(
            last, sent=0, received=0, conflicts=[], faults=[_explain(error)], was_cut_short=is_busy
        )


def _attempt(ctx: Context, remote: Remote, deadline: float | None, tidy: Tidy | None) -> RemoteState:
    before = read_state(ctx.data, remote)
    outcome = Outcome()
    stamp = stopped_by = None
    try:
        stamp = _look_at(remote) if remote.kind == "folder" else None
        recovering(ctx, lambda: _run(ctx, remote, outcome, deadline, tidy))
    except Exception as error:
        stopped_by = error
        outcome.faults.insert(0, _explain(error))
    now = time.time()
    is_late = deadline is not None and time.monotonic() >= deadline
    was_cut_short = is_late and outcome.backlog > 0 and not stopped_by
    return RemoteState(
        last_attempt=now,
        last_exchange=before.last_exchange if stopped_by else now,
        sent=outcome.sent,
        received=outcome.received,
        backlog=outcome.backlog,
        faults=list(dict.fromkeys(map(without_passwords, outcome.faults)))[:_MOST_FAULTS],
        conflicts=outcome.conflicts,
        conflict_times=before.recent_conflicts() | dict.fromkeys(outcome.conflicts, now),
        is_away=isinstance(stopped_by, Unreachable),
        failing_since=(before.failing_since or now) if outcome.faults else None,
        was_cut_short=was_cut_short,
        seen=None if was_cut_short or isinstance(stopped_by, Busy) else stamp,
    )


def _look_at(remote: Remote) -> str:
    from agentvault.remote.arrivals import folder_stamp

    stamp = folder_stamp(remote, PROBE_SECONDS)
    if stamp is None:
        raise Unreachable(f"{remote.address} does not answer. Check the share that it is on.")
    return stamp


def _run(ctx: Context, remote: Remote, outcome: Outcome, deadline: float | None, tidy: Tidy | None) -> None:
    outcome.backlog = 0  # An index that proves damaged makes this run twice.
    if remote.kind == "folder":
        from agentvault.remote.folder.exchange import exchange
    else:
        from agentvault.remote.team.exchange import exchange
    marker = remote.state_folder(ctx.data) / _UNFINISHED
    was_interrupted = marker.exists()
    marker.touch(0o600)
    exchange(ctx, remote, outcome, deadline)
    if tidy and (outcome.received or outcome.forgotten or was_interrupted) and tidy(ctx):
        outcome.backlog = 0
        exchange(ctx, remote, outcome, deadline)
    marker.unlink()


def _explain(error: Exception) -> str:
    if isinstance(error, VaultError):
        return without_passwords(str(error))
    if isinstance(error, OSError):
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        return f"{cause}. Check the path, its permissions and the free space."
    # Its own text is left out, since that may quote anything.
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"An unexpected {type(error).__name__} ({places}) stopped the exchange. Please report it."
