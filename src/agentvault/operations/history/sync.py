"""`agentvault sync`."""

from msgspec.structs import asdict, replace

from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.remotes import readable_remotes
from agentvault.history.ingest.counts import IngestCounts
from agentvault.operations.registry import operation
from agentvault.operations.shared.exchanging import exchange
from agentvault.operations.shared.ingested import Ingested, chosen_adapters, ingested, read_followed
from agentvault.operations.shared.options import Client
from agentvault.operations.shared.remotes import RemoteStatus, describe
from agentvault.workspace.obsidian_consent import unconfirmed_advice, unconfirmed_vault, unconfirmed_warning
from agentvault.workspace.workspace import open_workspace


class Synced(Ingested, frozen=True, kw_only=True):
    remotes: list[RemoteStatus]
    ok: bool  # No remote had a fault.


@operation(command="sync", on_history=True, writes=True, examples=("sync",))
def sync(ctx: Context, *, source: Client = None) -> Synced:
    """Read what is new from the clients that `ingest` follows, then exchange with every remote.

    A remote that fails does not stop the others, but makes the exit status 1.
    If you have turned on daily learning, it also runs `learn`, at most once a day.
    """
    learns = _is_learning_due(ctx)
    remotes, damaged = readable_remotes(ctx.data)
    if learns or remotes:
        ctx.reporter.require_own_process()  # Either can take minutes, and needs the user's variables.
    adapters = chosen_adapters(ctx, source)
    with open_workspace(ctx) as workspace:
        if not any(workspace.config.history.follows(adapter.name) for adapter in adapters):
            ctx.reporter.warn(f"{source or 'History'} is not followed yet. Run `agentvault ingest` to start.")
        if vault := unconfirmed_vault(ctx, ctx.config()):
            ctx.reporter.warn(f"{unconfirmed_warning(vault)} {unconfirmed_advice(ctx, vault)}.")
        result = read_followed(workspace, adapters)
    for message in damaged:
        ctx.reporter.warn(message)
    exchanged = [describe(ctx, remote, exchange(ctx, remote), is_fresh=True) for remote in remotes]
    if any(each.received for each in exchanged):
        result = _with_present_totals(ctx, result)
    if learns:
        _learn(ctx)
    has_faults = bool(damaged) or any(each.faults for each in exchanged)
    return Synced(**asdict(result), remotes=exchanged, ok=not has_faults)


def _with_present_totals(ctx: Context, read: Ingested) -> Ingested:
    with open_workspace(ctx) as workspace:
        totals = ingested(workspace.history, IngestCounts())
    return replace(
        totals, sessions=read.sessions, turns=read.turns, sources=read.sources, problems=read.problems
    )


def _is_learning_due(ctx: Context) -> bool:
    if not ctx.config().learning.daily_tokens:
        return False
    from agentvault.recall.learning.daily import is_due

    return is_due(ctx)


def _learn(ctx: Context) -> None:
    """History has been read by now, so a failure here is only a warning."""
    from agentvault.recall.learning.daily import run_if_due

    try:
        run_if_due(ctx)
    except (VaultError, OSError) as error:
        ctx.reporter.warn(f"The daily `learn` failed. {error}")
