"""The folders of history that the user has allowed us to read."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from agentvault.adapters.adapter import Adapter, Source
from agentvault.adapters.registry import load_adapters
from agentvault.core.config import ALL_SOURCES
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, VaultError
from agentvault.history.catalogue.cursors import read_stamps
from agentvault.history.ingest.sources import Root, follow, place_of, roots
from agentvault.history.store import History


def followed_roots(history: History) -> list[Root]:
    config = history.config.history
    named = {*config.sources, *config.exclude_sources, *config.paths} - {ALL_SOURCES}
    adapters = load_adapters(history.ctx.reporter.warn) if config.sources or named else {}
    for name in named - adapters.keys():
        if name not in history.sessions.sources():
            raise InvalidInput(
                f"{history.ctx.config_path} names the client {name!r}. Use one of: {', '.join(adapters)}."
            )
    return roots(history.ctx, config, [each for each in adapters.values() if config.follows(each.name)])


def record_moved_folders(ctx: Context) -> None:
    config = ctx.config().history
    adapters = load_adapters(ctx.reporter.warn).values()
    if followed := [adapter for adapter in adapters if config.follows(adapter.name)]:
        follow(ctx, followed, everything=False)


def clients_with_history(history: History, *, only_unread: bool = False) -> list[str]:
    """A file that `ingest --path` has read is unread again once it changes."""
    adapters = load_adapters(history.ctx.reporter.warn).values()
    names = (
        adapter.name
        for adapter, root in roots(history.ctx, history.config.history, adapters)
        if any(not (only_unread and _is_read(history, adapter, each)) for each in _sources(adapter, root))
    )
    return list(dict.fromkeys(names))


def _sources(adapter: Adapter, root: Path) -> Iterator[Source]:
    with suppress(OSError, VaultError):
        yield from adapter.discover(root)


def _is_read(history: History, adapter: Adapter, source: Source) -> bool:
    place = place_of(adapter, source.path)
    return read_stamps(history, [place], adapter.version).get(place) == source.stamp
