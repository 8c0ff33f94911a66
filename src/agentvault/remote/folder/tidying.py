"""Replacing packs: to remove dropped items, to join small ones, and to make up for lost ones.

A pack is deleted only after the one that takes its place is on disk.
"""

from bisect import bisect
from collections import defaultdict

from agentvault.core.open_files import remove_file
from agentvault.remote.folder.log import PACK_BYTES, Log
from agentvault.remote.folder.state import KnownPack

# A machine's packs are joined when it has this many of one size, so each byte is written about three times.
_MOST_OF_A_SIZE = 32
_SIZES = (16_000, 250_000, PACK_BYTES // 2)


def tidy(log: Log, *, has_sent_all: bool) -> None:
    """Once all was sent, the folder has again whatever this machine can supply of the lost packs."""
    if has_sent_all:
        for pack in list(log.known.values()):
            if pack.status == "lost":
                log.replace(pack, [])
        log.state.clear_lost()
    with_dropped = log.state.packs_with_dropped()
    replaced = {name for pack in log.known.values() if pack.status == "present" for name in pack.replaces}
    for name in sorted(with_dropped | _too_many(log), key=lambda name: log.known[name].number):
        pack = log.known[name]
        if name in replaced and pack.status == "present" and _is_all_elsewhere(log, pack):
            pack.status = "replaced"
            log.state.save_pack(pack)
        elif pack.status == "present" and (items := log.items_of(name)) is not None:
            log.replace(pack, [item for item in items.values() if log.state.status(item.id) != "dropped"])
    log.flush()
    _delete_replaced(log)


def _is_all_elsewhere(log: Log, pack: KnownPack) -> bool:
    """Another machine may have done the work, and only its deletion is late."""
    items = log.items_of(pack.name)
    others = {
        each.name for each in log.known.values() if each.status == "present" and pack.name in each.replaces
    }
    return items is not None and all(
        log.state.status(id) == "dropped" or others.intersection(log.state.packs_with(id)) for id in items
    )


def _too_many(log: Log) -> set[str]:
    by_size = defaultdict(list)
    for pack in log.known.values():
        if pack.writer == log.writer and pack.status == "present" and pack.size < _SIZES[-1]:
            by_size[bisect(_SIZES, pack.size)].append(pack.name)
    return {name for names in by_size.values() if len(names) >= _MOST_OF_A_SIZE for name in names}


def _delete_replaced(log: Log) -> None:
    replaced = {pack.name for pack in log.known.values() if pack.status == "replaced"}
    if not replaced:
        return
    for name, paths in log.packs.listing().packs.items():
        if name.text in replaced:
            for path in [*paths, log.packs.folder / f".{name.text}.icloud"]:
                if not path.is_dir():
                    remove_file(path, missing_ok=True)
    for text in replaced:
        log.state.remove_pack(text)
        del log.known[text]
    log.flush()
