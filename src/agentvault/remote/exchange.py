"""One exchange with a remote of either kind: its lock, and the record of how it went."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import NotFound, Unreachable, VaultError
from agentvault.core.locks import locked
from agentvault.core.passwords import without_passwords
from agentvault.core.remotes import REMOTES, Remote
from agentvault.remote.outcome import Outcome
from agentvault.remote.state import RemoteState, read_state, write_state
from agentvault.workspace.recovery import recovering

LOCK_WAIT_SECONDS = 30.0  # Longer than one of the daemon's turns.
_MOST_FAULTS = 20


@contextmanager
def holding(ctx: Context, remote: Remote, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Keep other exchanges with this remote out. The lock lies beside its state, which may be removed."""

    def tell() -> None:
        ctx.reporter.warn(f"Waiting for another exchange with {remote.address}.")

    with locked(ctx.data / REMOTES / f"{remote.id}.lock", wait, tell):
        yield


def exchange_with(
    ctx: Context, remote: Remote, deadline: float | None = None, *, wait: float = LOCK_WAIT_SECONDS
) -> RemoteState:
    """Exchange until nothing is left, or until `deadline` on the monotonic clock.

    What goes wrong is returned among the faults, and not raised, so that it stops no other remote.
    """
    try:
        with holding(ctx, remote, wait):
            if not remote.is_added(ctx.data):
                raise NotFound("It has just been removed.")
            state = _attempt(ctx, remote, deadline)
            write_state(ctx.data, remote, state)
            return state
    except (VaultError, OSError) as error:
        return replace(
            read_state(ctx.data, remote), sent=0, received=0, conflicts=[], faults=[_explain(error)]
        )


def _attempt(ctx: Context, remote: Remote, deadline: float | None) -> RemoteState:
    before = read_state(ctx.data, remote)
    outcome = Outcome()
    stopped_by = None
    try:
        recovering(ctx, lambda: _run(ctx, remote, outcome, deadline))
    except (VaultError, OSError) as error:
        stopped_by = error
        outcome.faults.insert(0, _explain(error))
    now = time.time()
    return RemoteState(
        last_attempt=now,
        last_exchange=before.last_exchange if stopped_by else now,
        sent=outcome.sent,
        received=outcome.received,
        backlog=outcome.backlog,
        faults=list(dict.fromkeys(map(without_passwords, outcome.faults)))[:_MOST_FAULTS],
        is_away=isinstance(stopped_by, Unreachable),
        failing_since=(before.failing_since or now) if outcome.faults else None,
        failures=before.failures + 1 if outcome.faults else 0,
        conflicts=outcome.conflicts,
    )


def _run(ctx: Context, remote: Remote, outcome: Outcome, deadline: float | None) -> None:
    outcome.backlog = 0  # An index that proves damaged makes this run twice.
    if remote.kind == "folder":
        from agentvault.remote.folder.exchange import exchange
    else:
        from agentvault.remote.team.exchange import exchange
    exchange(ctx, remote, outcome, deadline)


def _explain(error: VaultError | OSError) -> str:
    if isinstance(error, VaultError):
        return without_passwords(str(error))
    cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return f"{cause}. Check the path, its permissions and the free space."
