"""Checking how the exchanges with each remote have gone. No remote is contacted."""

from collections.abc import Iterator

from agentvault.core.checks import Check
from agentvault.core.context import Context
from agentvault.core.plural import plural
from agentvault.core.remotes import readable_remotes
from agentvault.operations.shared.remotes import describe
from agentvault.remote.state import read_state

_TRY_AGAIN = "`agentvault sync` tries again"


def check_remotes(ctx: Context) -> Iterator[Check]:
    remotes, damaged = readable_remotes(ctx.data)
    for message in damaged:
        yield Check("remote", "fault", message)
    for remote in remotes:
        state = read_state(ctx.data, remote)
        status = describe(ctx, remote, state)
        last = f"last exchange {status.last_exchange}" if status.last_exchange else "no exchange yet"
        summary = f"{remote.address}: {last}, {plural(status.backlog, 'item')} waiting."
        if not status.faults:
            yield Check("remote", "ok", summary)
        elif state.is_away and not state.has_lasting_fault:  # A laptop is often offline.
            yield Check("remote", "warning", f"{summary} {status.faults[0]}", _TRY_AGAIN)
        else:
            yield Check("remote", "fault", f"{summary} {' '.join(status.faults)}", _TRY_AGAIN)
