"""What each moment is answered with."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agentvault.core.context import Caller, Context
from agentvault.core.errors import VaultError
from agentvault.core.untrusted import one_line, wrap
from agentvault.hooks.events import Event
from agentvault.mcp.tools import reply
from agentvault.operations.recalling import briefing
from agentvault.recall.told import BRIEFING, Told

_MOST_ERROR_CHARS = 300


def _briefing(ctx: Context, told: Told) -> str:
    try:
        text = reply(briefing, ctx, {})
    except VaultError as error:
        cause = one_line(str(error), _MOST_ERROR_CHARS)
        text = wrap(f"The memory could not be read. Tell the user: {cause} `agentvault doctor` says more.")
    told.add(BRIEFING)
    return text


def _compactions(event: Event) -> int:
    with suppress(OSError, ValueError):
        return event.client.compactions(Path(event.transcript)) if os.path.isfile(event.transcript) else 0
    return 0


def answer(ctx: Context, event: Event) -> str:
    """What to print. Saving is up to the caller, which can do it in the background."""
    ctx = replace(
        ctx,
        cwd=ctx.resolve(event.cwd),
        caller=Caller(event.session or "hook", role="worker"),
        is_hurried=True,
    )
    told = Told(ctx, event.client.name, event.session, event.subagent)
    if event.moment in ("start", "reset"):
        told.add(BRIEFING, holds=False) if event.is_resumed else told.start_again()
    elif event.moment != "save" and (count := _compactions(event)) and not told.has(f"compaction {count}"):
        told.start_again()
        told.add(f"compaction {count}")
    if event.moment == "start" or (event.moment == "prompt" and not told.has(BRIEFING)):
        return event.reply(_briefing(ctx, told))
    return ""
