"""Finding the clients' files that have changed since they were last read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentvault.adapters.adapter import Adapter, Source
from agentvault.core.listing_cache import FEWEST_FILES
from agentvault.core.projects.identity import identity_of
from agentvault.history.catalogue.cursors import read_everything_again, read_position, read_stamps
from agentvault.history.ingest.batches import Job, describe
from agentvault.history.ingest.sources import Root, place_of
from agentvault.history.store import History

_EXCLUSIONS = "exclusions"  # In the index's metadata: the exclusions under which the files were read.


@dataclass(frozen=True)
class UnlistedRoot:
    adapter: Adapter
    path: Path
    reason: str


@dataclass
class Pending:
    jobs: list[Job] = field(default_factory=list)
    unlisted: list[UnlistedRoot] = field(default_factory=list)  # The folders that could not be listed.


def _exclusions(history: History) -> str:
    """A merge, a split or a rename of projects can change what the entries exclude."""
    entries = sorted(history.config.history.exclude_projects)
    return repr(entries) + (identity_of(history.ctx).stamp if entries else "")


def _exclusions_changed(history: History) -> bool:
    return bool(history.index.meta(_EXCLUSIONS) != _exclusions(history))


def restart_if_exclusions_changed(history: History) -> None:
    """What was left out before may be wanted now. This needs the write lock."""
    if _exclusions_changed(history):
        read_everything_again(history)
        history.index.set_meta(_EXCLUSIONS, _exclusions(history))


def find_pending(history: History, roots: Sequence[Root], *, recent_only: bool) -> Pending:
    """With `recent_only`, a large folder that was listed before is checked only where changes are likely."""
    pending = Pending()
    changed: dict[str, tuple[Adapter, Source]] = {}
    exclusions = _exclusions(history)
    for adapter, root in roots:
        if not adapter.may_have_history(root):
            continue
        listed = _changed_sources(history, adapter, root, exclusions, recent_only)
        if isinstance(listed, UnlistedRoot):
            pending.unlisted.append(listed)
            continue
        for place, source in listed.items():
            changed[place] = adapter, source
    for place, (adapter, source) in changed.items():
        position = read_position(history, place, adapter.version)
        bytes_left = max(0, source.size - position.bytes_read)
        pending.jobs.append(Job(adapter, source, place, position.cursor, bytes_left))
    return pending


def _changed_sources(
    history: History, adapter: Adapter, root: Path, exclusions: str, recent_only: bool
) -> dict[str, Source] | UnlistedRoot:
    """Return the sources that have changed below a root, by place."""
    listings = history.ctx.listings
    began = time.time()
    basis = (history.index.generation, exclusions, history.redactor.rules, adapter.version)
    found: dict[str, Source] = {}
    try:
        recent = listings.recent_files(adapter.name, root, basis) if recent_only else None
        for path in [root] if recent is None else recent:
            for source in adapter.discover(path):
                found[place_of(adapter, source.path)] = source
    except Exception as error:  # A fault in one adapter must not stop the others.
        return UnlistedRoot(adapter, root, describe(error))

    stamps = {}
    if found and not _exclusions_changed(history):
        stamps = read_stamps(history, found, adapter.version)
    changed = {place: source for place, source in found.items() if stamps.get(place) != source.stamp}
    if recent is None:
        times = {}
        if len(changed) < FEWEST_FILES:
            for place, source in found.items():
                # What is still to be read counts as recent, so that the next check includes it.
                times[str(source.path)] = began if place in changed else source.modified
        listings.remember(adapter.name, root, basis, times, began)
    return changed
