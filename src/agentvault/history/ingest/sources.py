"""Which history we may read, and where it is."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from agentvault.adapters.adapter import Adapter
from agentvault.core.config import ALL_SOURCES, Config, HistoryConfig, edit_config
from agentvault.core.context import Context
from agentvault.core.machine import Machine
from agentvault.history.archive.frames import digest
from agentvault.history.ingest.project_folders import ProjectFolders

Root = tuple[Adapter, Path]


def place_of(adapter: Adapter, path: Path) -> str:
    """Return the hash under which the catalogue lists a source, so that it need not store the path."""
    return digest(adapter.name, str(path))


def roots(ctx: Context, config: HistoryConfig, adapters: Iterable[Adapter]) -> list[Root]:
    found: list[Root] = []
    projects = ProjectFolders(ctx)
    for adapter in adapters:
        if adapter.name in config.exclude_sources:
            continue
        configured = map(ctx.machine.expand, config.paths.get(adapter.name, ()))
        folders = dict.fromkeys(
            [*adapter.roots(ctx.machine), *configured, *projects.find(adapter.in_project)]
        )
        found += [(adapter, folder) for folder in folders]
    return found


def follow(ctx: Context, adapters: Sequence[Adapter], *, everything: bool) -> None:
    """Record the user's consent to read these clients, and any folders that only a variable names."""
    without_variables = Machine(ctx.machine.home, platform=ctx.machine.platform)

    def changes(config: Config) -> dict[tuple[str, ...], object]:
        history = config.history
        found: dict[tuple[str, ...], object] = {}
        names = [ALL_SOURCES] if everything else [adapter.name for adapter in adapters]
        if ALL_SOURCES not in history.sources and not set(names) <= set(history.sources):
            found["history", "sources"] = names if everything else sorted({*history.sources, *names})
        for adapter in adapters:
            known = history.paths.get(adapter.name, ())
            usual = adapter.roots(without_variables)
            moved = [
                str(ctx.resolve(root))
                for root in adapter.roots(ctx.machine)
                if root not in usual and root.exists()
            ]
            if not set(moved) <= set(known):
                found["history", "paths", adapter.name] = list(dict.fromkeys([*known, *moved]))
        return found

    edit_config(ctx.config_path, changes)
