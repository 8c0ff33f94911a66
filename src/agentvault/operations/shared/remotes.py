"""Naming a remote in a command, and describing one in a result."""

import os
import time
from typing import Annotated

from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.dates import iso
from agentvault.core.errors import InvalidInput, NotFound, VaultError
from agentvault.core.remotes import Kind, Remote, list_remotes, readable_remotes
from agentvault.operations.registry import Doc
from agentvault.operations.shared.exchanging import exchange
from agentvault.remote.state import RemoteState, read_state

_PASS_ON_SECONDS = 20.0
_FAULT_FOR_AGENTS = "The last exchange failed. Tell the user to run `agentvault doctor`."

RemoteName = Annotated[str | None, Doc("Its folder, URL or ID; not needed if there is only one")]


class RemoteStatus(Struct, frozen=True, kw_only=True):
    id: str
    kind: Kind
    address: str
    last_exchange: str | None
    last_attempt: str | None
    sent: int  # In the last attempt.
    received: int
    backlog: int
    faults: list[str]
    failing_since: str | None
    conflicts: list[str]  # Those of this exchange, or in a listing those of the past three days.


def describe(ctx: Context, remote: Remote, state: RemoteState, *, is_fresh: bool = False) -> RemoteStatus:
    """The backlog includes what has been added here since the last attempt, unless that has just ended."""
    faults, conflicts = state.faults, state.conflicts
    if ctx.caller.role != "person":  # Either may name a secret note.
        faults, conflicts = [_FAULT_FOR_AGENTS] if faults else [], []
    return RemoteStatus(
        id=remote.id,
        kind=remote.kind,
        address=remote.address,
        last_exchange=iso(state.last_exchange) if state.last_exchange else None,
        last_attempt=iso(state.last_attempt) if state.last_attempt else None,
        sent=state.sent,
        received=state.received,
        backlog=state.backlog if is_fresh and not faults else max(state.backlog, _waiting(ctx, remote)),
        faults=faults,
        failing_since=iso(state.failing_since) if state.failing_since else None,
        conflicts=conflicts,
    )


def _waiting(ctx: Context, remote: Remote) -> int:
    if remote.kind == "folder":
        from agentvault.remote.folder.backlog import waiting
    else:
        from agentvault.remote.team.backlog import waiting
    try:
        return waiting(ctx, remote)
    except (VaultError, OSError):
        return 0  # The exchange meets the same error, and records it as a fault.


def usable_remotes(ctx: Context) -> list[Remote]:
    remotes, damaged = readable_remotes(ctx.data)
    for message in damaged:
        ctx.reporter.warn(message)
    return remotes


def describe_all(ctx: Context) -> list[RemoteStatus]:
    statuses = []
    for remote in usable_remotes(ctx):
        state = read_state(ctx.data, remote)
        newest_first = list(reversed(state.recent_conflicts()))
        statuses.append(describe(ctx, remote, replace(state, conflicts=newest_first)))
    return statuses


def pass_on(ctx: Context) -> list[RemoteStatus]:
    """Exchange at once after something was removed, and say what each remote still lacks.

    Call it with no workspace open.
    """
    statuses = []
    for remote in usable_remotes(ctx):
        state = exchange(ctx, remote, time.monotonic() + _PASS_ON_SECONDS)
        statuses.append(describe(ctx, remote, state))
    return statuses


def named_remote(ctx: Context, name: str | None, kind: Kind | None = None) -> Remote:
    """The error does not repeat `name`, which may hold a password or be a key."""
    remotes = list_remotes(ctx.data, kind)
    if not remotes:
        what = {None: "remote", "folder": "folder", "team": "team's server"}[kind]
        raise NotFound(f"No {what} has been added. See `agentvault remote add --help`.")
    choices = ", ".join(remote.address for remote in remotes)
    if name is None:
        if len(remotes) > 1:
            raise InvalidInput(f"Say which remote: {choices}.")
        return remotes[0]
    for remote in remotes:
        if name in (remote.id, remote.address) or folder_address(ctx, name) == remote.address:
            return remote
    raise NotFound(f"That remote has not been added. Use one of: {choices}.")


def folder_address(ctx: Context, typed: str) -> str:
    """Links are not followed, since that would wait for a share that hangs."""
    return os.path.normpath(ctx.resolve(typed))
