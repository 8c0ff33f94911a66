"""One exchange with a folder."""

import math
import time

from agentvault.core.context import Context
from agentvault.core.remotes import Remote
from agentvault.history.store import OWNER
from agentvault.remote.folder.history.forgetting import exchange_tombstones
from agentvault.remote.folder.history.receiving import receive_sessions
from agentvault.remote.folder.history.revisiting import revisit_sessions
from agentvault.remote.folder.history.sending import send_sessions
from agentvault.remote.folder.log import open_log
from agentvault.remote.folder.personal import exchange as personal
from agentvault.remote.folder.scanning import problems, scan
from agentvault.remote.folder.tidying import tidy
from agentvault.remote.outcome import Outcome
from agentvault.workspace.workspace import open_workspace


def exchange(ctx: Context, remote: Remote, outcome: Outcome, deadline: float | None) -> None:
    end = math.inf if deadline is None else deadline
    with open_log(ctx.data, remote) as log:
        found = scan(log, end)
        if found.unread:
            outcome.backlog += found.unread
            return
        with open_workspace(ctx) as workspace:
            history = workspace.history
            if history.index.unfinished(OWNER):
                workspace.index_archive(None if deadline is None else max(0.1, deadline - time.monotonic()))
                if deadline is not None and history.index.unfinished(OWNER):
                    outcome.backlog += 1
                    return
            exchange_tombstones(workspace, log, outcome)
            personal.exchange(workspace, log, outcome, deadline)
            revisit_sessions(history, log)
            receive_sessions(history, log, outcome, end)
            has_sent_all = send_sessions(history, log, outcome, end)
        tidy(log, has_sent_all=has_sent_all and time.monotonic() < end)
        faults, awaited = problems(log, found)
        outcome.faults += faults
        outcome.backlog += awaited
