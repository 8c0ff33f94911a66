"""A hook when there is no daemon to answer it."""

import os
import sys
from pathlib import Path

from agentvault.core.folders import data_folder
from agentvault.hooks.events import parse_event
from agentvault.ipc.address import daemon_allowed, detach


def answer_alone(client: str, text: str) -> dict[str, str]:
    event = parse_event(client, text)
    if event is None:
        return {"out": ""}
    if event.moment == "save":
        if not daemon_allowed(os.environ):  # Otherwise one is about to start, and reads what is new.
            detach([sys.executable, "-P", "-m", "agentvault", "sync"], {**os.environ, "AGENT_VAULT": ""})
        if event.is_compaction:
            from agentvault.hooks.compaction import record_compaction

            record_compaction(Path(data_folder()), event)
        return {"out": ""}
    from agentvault.core.machine import Machine

    if event.moment == "tool" and not (event.trigger.failure or event.trigger.edited_paths):
        from agentvault.recall.rules.folder import may_have_rules

        if not may_have_rules(Path(data_folder()), Machine.current()):
            return {"out": ""}
    from agentvault.core.context import Context

    machine = Machine.current()
    ctx = Context.of(machine, machine.expand(event.cwd).absolute(), Path(data_folder()))
    from agentvault.hooks.answer import answer  # After that, so that its time counts from `ctx.started`.

    return {"out": answer(ctx, event)}
