"""Making `projects.json` for a data folder that has none, from the places that its files name.

This is a migration from format 1, so it reads those files as that format had them.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.checkouts.git_folders import observe
from agentvault.core.projects.checkouts.known_checkouts import (
    FILE,
    Checkouts,
    OldPlace,
    edit_checkouts,
    storable,
)
from agentvault.core.projects.checkouts.plain_folders import observe_folder, plain_folder_at
from agentvault.core.projects.places import Place, normalize_remote
from agentvault.core.projects.upgrade.old_places import adopt_old_places

_SESSIONS_KEPT = 5
_HEAD_BYTES = 4096
_REPOSITORY = re.compile(r"^repository: *[\"']?(.+?)[\"']?\r?$", re.M)


class _Info(Struct):
    created: float | None = None


class _Header(Struct):
    info: _Info
    place: Place = Place()


def needs_migration(ctx: Context) -> bool:
    if os.path.exists(ctx.data / FILE):
        return False
    return any(os.path.exists(ctx.data / name) for name in ("history", "notes", "state.db", "config.toml"))


def _in_sessions(data: Path) -> Iterator[OldPlace]:
    from agentvault.core.zstd import zstd

    for path in (data / "history" / "sessions").glob("*.jsonl.zst"):
        with suppress(OSError, EOFError, ValueError, zstd.ZstdError), zstd.open(path) as file:
            header, stored = msgspec.json.decode(file.readline(), type=_Header), path.stat().st_mtime
            began = min(header.info.created or stored, stored)
            yield OldPlace(Place(header.place.root, header.place.remote), began, began, stored, [path.name])


def _in_notes(ctx: Context) -> Iterator[OldPlace]:
    personal = ctx.config().notes.personal
    for path in (ctx.data / ctx.machine.expand(personal or "notes")).rglob("*.md"):
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            if found := _REPOSITORY.search(file.read(_HEAD_BYTES).partition("\n---")[0]):
                remote, stored = normalize_remote(found[1]), path.stat().st_mtime
                place = (
                    Place(remote=remote) if remote else Place(storable(ctx.machine.expand_recorded(found[1])))
                )
                yield OldPlace(place, stored, stored, stored)


def _old_places(ctx: Context, task_places: Sequence[Place]) -> list[OldPlace]:
    found: dict[Place, OldPlace] = {}
    for each in sorted([*_in_sessions(ctx.data), *_in_notes(ctx)], key=lambda each: each.first):
        old = found.setdefault(each.place, each)
        if old is not each:
            old.last, old.stored = each.last, min(old.stored, each.stored)
            old.sessions = [*old.sessions, *each.sessions][-_SESSIONS_KEPT:]
    # A row of `state.db` has no time. It ties a folder to the remote that notes name.
    for place in task_places:
        noted = found.get(Place(remote=place.remote)) if place.remote else None
        if noted:
            found.setdefault(place, OldPlace(place, noted.first, noted.last, noted.stored))
        else:
            found.setdefault(place, OldPlace(place, 0, 0, (ctx.data / "state.db").stat().st_mtime))
    for root in ctx.config().notes.trusted:
        found.setdefault(Place(root), OldPlace(Place(root), 0, 0, ctx.config_path.stat().st_mtime))
    return [old for place, old in found.items() if place.remote or os.path.isabs(place.root)]


def migrate(ctx: Context, task_places: Sequence[Place] = ()) -> None:
    """Record each folder as it is now, so that it is recognised when it later moves.

    `task_places` are the projects in `state.db`, which this layer cannot read. The workspace passes them.
    """

    def fill(stored: Checkouts) -> None:
        if (ctx.data / FILE).exists():  # Another process got here first.
            return
        stored.old_places = _old_places(ctx, task_places)
        roots = {old.place.root for old in stored.old_places if os.path.isabs(old.place.root)}
        observed = []
        for root in sorted(roots):
            if checkout := Checkout.at(Path(root)):
                observed.append((observe(stored.checkouts, checkout), checkout))
            elif folder := plain_folder_at(root, ctx.machine.home):
                observe_folder(stored.folders, folder)
        for known, checkout in observed:
            adopt_old_places(ctx.data, stored, known, checkout)

    edit_checkouts(ctx.data, fill)
