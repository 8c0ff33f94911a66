"""Taking in what has arrived in a folder just before it is needed, in case no daemon has been running."""

import threading
import time
from collections.abc import Sequence

from agentvault.core.context import Context
from agentvault.core.remotes import Remote, list_remotes
from agentvault.operations.shared.exchanging import exchange
from agentvault.remote.state import read_state

_WAIT_SECONDS = 1.5
_HOOK_SECONDS = 2.0  # A hook has three in all, and must still make its briefing.
_PROBE_SHARE = 0.2
_WORK_SHARE = 0.6  # An exchange finishes the step that it has begun, so it is told to end earlier.
_NO_ANSWER = "A shared folder did not answer in time, so another machine's latest sessions may be missing."
_STILL_ARRIVING = "Sessions of another machine are still being read, so the latest may be missing."


def take_in_arrivals(ctx: Context, seconds: float | None = None) -> list[str]:
    """Spend up to `seconds` on the folders that hold new files, with a notice if that is not enough."""
    folders = list_remotes(ctx.data, "folder")
    if ctx.vault or not folders:
        return []
    from agentvault.remote.arrivals import folder_stamp

    seconds = seconds or _WAIT_SECONDS
    started = time.monotonic()
    if ctx.is_hook:
        seconds = min(seconds, max(ctx.started + _HOOK_SECONDS - started, 0))
    changed, notices = [], []
    for remote in folders:
        stamp = folder_stamp(remote, seconds * _PROBE_SHARE / len(folders))
        if stamp is None:
            notices = [_NO_ANSWER]
        elif stamp != read_state(ctx.data, remote).seen:
            changed.append(remote)
    if not changed:
        return notices
    # The caller may be an agent, but an exchange is the person's, and carries secret notes too.
    own = Context(ctx.machine, ctx.data, ctx.data, shortcuts=ctx.shortcuts)
    is_whole = threading.Event()
    deadline = started + seconds * _WORK_SHARE
    # If the process ends first, that is like any other kill, and the next exchange carries on.
    worker = threading.Thread(target=_exchange, args=(own, changed, deadline, is_whole), daemon=True)
    worker.start()
    worker.join(started + seconds - time.monotonic())
    return notices if is_whole.is_set() else [_STILL_ARRIVING]


def _exchange(ctx: Context, remotes: Sequence[Remote], deadline: float, is_whole: threading.Event) -> None:
    wait = max(deadline - time.monotonic(), 0)
    states = [exchange(ctx, remote, deadline, wait=wait) for remote in remotes]
    if not any(state.was_cut_short for state in states):
        is_whole.set()
