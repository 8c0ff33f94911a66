"""An exchange, with the step that needs a layer above `remote`."""

from agentvault.core.context import Context
from agentvault.core.remotes import Remote
from agentvault.remote.exchange import LOCK_WAIT_SECONDS, exchange_with
from agentvault.remote.state import RemoteState
from agentvault.workspace.workspace import open_workspace


def exchange(
    ctx: Context, remote: Remote, deadline: float | None = None, *, wait: float = LOCK_WAIT_SECONDS
) -> RemoteState:
    tidy = _forget_quotes if remote.kind == "folder" else None
    return exchange_with(ctx, remote, deadline, wait=wait, tidy=tidy)


def _forget_quotes(ctx: Context) -> bool:
    """One machine may have learned a rule from a session while another forgot that session."""
    from agentvault.recall.rules.forgetting import forget_quotes

    with open_workspace(ctx) as workspace:
        return forget_quotes(workspace)
