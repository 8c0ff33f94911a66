"""Reading history on request, and reporting what came of it."""

from collections import Counter

from msgspec import Struct

from agentvault.adapters.adapter import Adapter
from agentvault.adapters.registry import load_adapters
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.history.archive.broad_patterns import warn_of_broad_patterns
from agentvault.history.catalogue.families import folded, folded_subagents, observers, unlisted
from agentvault.history.catalogue.problems import Problem
from agentvault.history.ingest.counts import IngestCounts
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.ingest.sources import Root
from agentvault.history.store import History
from agentvault.search.embedding import count_pending
from agentvault.search.model_files import find_model
from agentvault.workspace.followed import followed_roots
from agentvault.workspace.workspace import Workspace


class Ingested(Struct, frozen=True, kw_only=True):
    sessions: int  # New or grown, themselves or in a subagent.
    turns: int
    sources: dict[str, int]
    total_sessions: int  # As `sessions` lists them, so without the next two.
    subagents: int
    observers: int
    pending_vectors: int
    problems: list[Problem]


def ingested(history: History, counts: IngestCounts) -> Ingested:
    name = history.config.search.model
    index = history.index
    grown = folded(index, list(filter(None, map(history.document, counts.sessions))))
    return Ingested(
        sessions=len(grown),
        turns=counts.turns,
        sources=dict(Counter(history.sessions.sources_of(grown)).most_common()),
        total_sessions=history.sessions.count(without=unlisted(index)),
        subagents=len(folded_subagents(index)),
        observers=len(observers(index)),
        pending_vectors=count_pending(history.index, find_model(history.ctx, name)) if name else 0,
        problems=counts.problems,
    )


def _followed_roots_of(history: History, adapters: list[Adapter]) -> list[Root]:
    names = {adapter.name for adapter in adapters}
    return [(adapter, root) for adapter, root in followed_roots(history) if adapter.name in names]


def read_followed(workspace: Workspace, adapters: list[Adapter]) -> Ingested:
    history = workspace.history
    counts = workspace.ingest_all_at(lambda: _followed_roots_of(history, adapters))
    for problem in Exclusions(history).problems():
        history.ctx.reporter.warn(problem)
    warn_of_broad_patterns(history)
    return ingested(history, counts)


def chosen_adapters(ctx: Context, source: str | None) -> list[Adapter]:
    adapters = load_adapters(ctx.reporter.warn)
    if source and source not in adapters:
        raise NotFound(f"No client is called {source!r}. Use one of: {', '.join(adapters)}.")
    if source in ctx.config().history.exclude_sources:
        raise InvalidInput(
            f"{source} is excluded. `agentvault exclude --remove --source {source}` lets it in."
        )
    return [adapters[source]] if source else list(adapters.values())
