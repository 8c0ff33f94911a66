"""Setting up a team's server, and sharing with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentvault.render.remotes import exchanged, passed_on

if TYPE_CHECKING:
    from agentvault.operations.remotes.remote_hold import Holds
    from agentvault.operations.remotes.remote_setup import ServerSetUp
    from agentvault.operations.remotes.remote_share import Sharing
    from agentvault.operations.remotes.remote_unshare import Unshared
    from agentvault.operations.shared.team import Grants
    from agentvault.render.style import Style


def set_up(result: ServerSetUp, style: Style) -> list[str]:
    if not result.applied:
        return [style.line(f"{result.address} is up to date, with schema {result.schema}.")]
    return [
        style.line(f"{result.address} now has schema {result.schema}."),
        "Next, run `agentvault remote add URL`, and then `agentvault remote grant PROJECT ROLE`.",
    ]


def grants(result: Grants, style: Style) -> list[str]:
    repository = f" ({result.repository})" if result.repository else ""
    return [style.line(f"{result.project}{repository} is granted to {', '.join(result.roles) or 'no role'}.")]


def sharing(result: Sharing, style: Style) -> list[str]:
    lines = [] if result.asked else [style.line(line) for line in result.preview.lines()]
    if result.exchange is None:
        return [*lines, "Nothing was sent." if result.asked else "Nothing was sent. Confirm with --yes."]
    return [*lines, style.line(f"{result.preview.project} is shared."), *exchanged([result.exchange], style)]


def unshared(result: Unshared, style: Style) -> list[str]:
    if result.removed:
        return [
            style.line(f"{result.project} is no longer shared, and the server holds nothing of yours for it.")
        ]
    return [
        style.line(f"{result.project} is no longer shared. The next exchange removes it from the server."),
        *passed_on([result.exchange], style),
    ]


def holds(result: Holds, style: Style) -> list[str]:
    lines = [f"Held back: {', '.join(result.held)}" if result.held else "No session is held back."]
    return [*lines, *passed_on(result.exchanges, style)]
