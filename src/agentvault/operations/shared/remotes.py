"""Naming a remote in a command, and describing one in a result."""

import os
from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.dates import iso
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.remotes import Kind, Remote, list_remotes
from agentvault.operations.registry import Doc
from agentvault.remote.state import RemoteState, read_state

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
    conflicts: list[str]  # New in the last attempt. `doctor` lists the copies that are still there.


def describe(remote: Remote, state: RemoteState) -> RemoteStatus:
    return RemoteStatus(
        id=remote.id,
        kind=remote.kind,
        address=remote.address,
        last_exchange=iso(state.last_exchange) if state.last_exchange else None,
        last_attempt=iso(state.last_attempt) if state.last_attempt else None,
        sent=state.sent,
        received=state.received,
        backlog=state.backlog,
        faults=state.faults,
        failing_since=iso(state.failing_since) if state.failing_since else None,
        conflicts=state.conflicts,
    )


def describe_all(ctx: Context) -> list[RemoteStatus]:
    return [describe(remote, read_state(ctx.data, remote)) for remote in list_remotes(ctx.data)]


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
