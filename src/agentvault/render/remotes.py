"""Remotes, and how the exchanges with them have gone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentvault.core.plural import plural

if TYPE_CHECKING:
    from agentvault.operations.remotes.remote_add import AddedRemote
    from agentvault.operations.remotes.remote_key import FolderKey
    from agentvault.operations.remotes.remote_list import RemoteList
    from agentvault.operations.remotes.remote_name import MachineName
    from agentvault.operations.shared.remotes import RemoteStatus
    from agentvault.render.style import Style


def _troubles(remote: RemoteStatus, style: Style) -> list[str]:
    lines = [f"  Fault: {fault}" for fault in remote.faults]
    lines += [f"  Conflict: {conflict}" for conflict in remote.conflicts]
    most = 2 if style.for_agent else 10
    if len(lines) > most:
        lines[most:] = [f"  {len(lines) - most:,} more."]
    return [style.alert(line) for line in lines]


def remote_status(remote: RemoteStatus, style: Style) -> list[str]:
    last = f"last exchange {remote.last_exchange}" if remote.last_exchange else "no exchange yet"
    waiting = f"{plural(remote.backlog, 'item')} waiting" if remote.backlog else "nothing waiting"
    return [style.line(f"Remote {remote.address}: {last}, {waiting}"), *_troubles(remote, style)]


def listing(result: RemoteList, style: Style) -> list[str]:
    lines = [line for remote in result.remotes for line in remote_status(remote, style)]
    return lines or ["No remote has been added. See `agentvault remote add --help`."]


def exchanged(remotes: Sequence[RemoteStatus], style: Style) -> list[str]:
    lines = []
    for remote in remotes:
        counts = f"sent {remote.sent:,}, received {remote.received:,}"
        if remote.backlog:
            counts += f", {remote.backlog:,} waiting"
        lines += [style.line(f"Remote {remote.address}: {counts}"), *_troubles(remote, style)]
    return lines


def passed_on(remotes: Sequence[RemoteStatus], style: Style) -> list[str]:
    """How far a removal has got."""
    lines = []
    for remote in remotes:
        if remote.faults or remote.backlog:
            waiting = f", with {plural(remote.backlog, 'item')} waiting" if remote.backlog else ""
            text = (
                f"{remote.address} is not in step yet{waiting}. The daemon or `agentvault sync` carries on."
            )
            lines += [style.alert(text), *_troubles(remote, style)]
        elif remote.kind == "folder":
            lines.append(
                style.line(f"{remote.address} is in step. Other machines follow when they next exchange.")
            )
        else:
            lines.append(style.line(f"{remote.address} is in step."))
    return lines


def added(result: AddedRemote, style: Style) -> list[str]:
    if result.kind == "team":
        return [
            style.line(f"Added {result.address}."),
            "Nothing of yours goes there until you run `agentvault remote share PROJECT`.",
        ]
    lines = [style.line(f"Added {result.address}.")]
    if result.key:
        lines += [
            "Its key is:",
            f"  {style.bold(result.key)}",
            "Keep it in a password manager. Nobody can read the folder without it.",
            "On each other machine, run `agentvault remote add` with that folder, and enter the key.",
        ]
    return [*lines, "The daemon now keeps this machine in step. `agentvault sync` does it at once."]


def key(result: FolderKey, style: Style) -> list[str]:
    return [style.line(result.key)]


def name(result: MachineName, style: Style) -> list[str]:
    return [style.line(result.name)]


def removed(result: RemoteStatus, style: Style) -> list[str]:
    return [style.line(f"Removed {result.address}. What it holds stays there.")]
