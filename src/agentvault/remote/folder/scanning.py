"""Comparing the folder with what is known of it: which packs are new, damaged or missing."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from agentvault.core.dates import DAY
from agentvault.core.errors import InvalidInput, Unreachable
from agentvault.core.plural import plural
from agentvault.remote.folder import ranges
from agentvault.remote.folder.log import Log
from agentvault.remote.folder.packs import FORMAT, Listing, PackName, Unreadable, stamp_of
from agentvault.remote.folder.state import KnownPack

# Another machine's pack usually goes because its replacement is on the way. A wrong clock only shifts
# the moment at which this machine sends what that pack held.
_PATIENCE = DAY
_MOST_NAMED = 3


@dataclass
class Scan:
    unread: int = 0  # Packs for which there was no time.
    unreadable: dict[PackName, str] = field(default_factory=dict)  # Each with what is wrong.
    foreign: list[str] = field(default_factory=list)


def scan(log: Log, deadline: float, *, repairing: bool = False) -> Scan:
    """With `repairing`, nothing that is missing is waited for, even if that is everything."""
    listing = _listing(log, repairing)
    found = Scan(foreign=listing.foreign)
    if _has_twin(log, listing):
        log.change_writer()
    present: set[str] = set()
    has_read = False
    for name, paths in listing.packs.items():
        known = log.known.get(name.text)
        if known and _is_unchanged(known, paths):
            present.add(name.text)
        elif has_read and time.monotonic() > deadline:
            found.unread += 1
        elif problem := _read(log, name, paths):
            found.unreadable[name] = problem
        else:
            present.add(name.text)
            has_read = True
    for name, path in listing.partial.items():
        if name.writer == log.writer:
            path.unlink(missing_ok=True)
    if not found.unread:
        if log.heads().get(log.writer, 0) > _last_covered(log):
            log.change_writer()  # Others have seen later packs of ours, so this is an older copy of us.
        _note_absent(log, present, repairing)
    log.flush()
    return found


def _listing(log: Log, repairing: bool) -> Listing:
    folder = log.packs.folder
    try:
        listing = log.packs.listing()
    except OSError as error:
        raise Unreachable(f"{folder} cannot be read ({error.strerror}). Is it mounted?") from None
    if any(name.format > FORMAT for name in listing.packs):
        raise InvalidInput(f"{folder} has files from a newer Agent Vault. Upgrade this one.")
    if listing.packs or repairing:
        return listing
    if listing.foreign:
        raise InvalidInput(
            f"The files in {folder} were written with another key than this machine has. "
            "Give that key with `agentvault remote add DIR --key KEY`."
        )
    raise Unreachable(
        f"{folder} has none of its files. Is it mounted? Nothing was removed here. If it was emptied, "
        "`agentvault remote add DIR --key KEY` fills it again, and `agentvault remote key` shows the key."
    )


def _last_covered(log: Log) -> int:
    runs = (pack.covers.get(log.writer, ()) for pack in log.known.values())
    return max((last for some in runs for _, last in some), default=0)


def _has_twin(log: Log, listing: Listing) -> bool:
    """Whether a pack has our identity, though we never wrote it: we are a copy, or were copied."""
    last = _last_covered(log)
    numbers = {pack.number for pack in log.known.values() if pack.writer == log.writer}
    return any(
        name.number > last or name.number in numbers
        for name in listing.packs
        if name.writer == log.writer and name.text not in log.known and not log.was_about_to_write(name)
    )


def _is_unchanged(pack: KnownPack, paths: list[Path]) -> bool:
    if pack.status == "replaced":
        return True
    return pack.status == "present" and any(
        path.name == pack.file and stamp_of(path) == pack.stamp for path in paths
    )


def _read(log: Log, name: PackName, paths: list[Path]) -> str:
    """Read the first copy that is whole. If there is none, return what is wrong."""
    problems = []
    for path in paths:
        stamp = stamp_of(path)
        try:
            log.register(name, log.packs.read(name.text, path), path, stamp)
        except Unreadable as error:
            problems.append(str(error))
        else:
            return ""
    return problems[0] if problems else "has not been downloaded"


def _note_absent(log: Log, present: set[str], repairing: bool) -> None:
    absent = [pack for pack in log.known.values() if pack.name not in present and pack.status != "replaced"]
    if not absent:
        return
    covered = ranges.union(log.known[name].covers for name in present)
    now = time.time()
    for pack in absent:
        if ranges.includes(covered, pack.writer, pack.number):
            log.state.remove_pack(pack.name)
            del log.known[pack.name]
            continue
        pack.away_since = pack.away_since or now
        if repairing or pack.writer == log.writer or abs(now - pack.away_since) > _PATIENCE:
            pack.status = "lost"
            log.state.empty_pack(pack.name)
        elif pack.status == "present":
            pack.status = "away"
        log.state.save_pack(pack)


def missing_packs(log: Log, found: Scan) -> ranges.Ranges:
    """Those that must exist, but that neither are in the folder whole nor have been replaced."""
    heads = log.heads()
    for name in found.unreadable:
        heads[name.writer] = max(name.number, heads.get(name.writer, 0))
    return ranges.gaps(
        ranges.union(pack.covers for pack in log.known.values() if pack.status != "away"), heads
    )


def problems(log: Log, found: Scan) -> tuple[list[str], int]:
    """The faults to report, and the number of files that are waited for."""
    folder = log.packs.folder
    machines = {
        pack.writer: pack.machine for pack in sorted(log.known.values(), key=lambda each: each.number)
    }
    missing = missing_packs(log, found)
    faults = []
    unreadable = [name for name in found.unreadable if ranges.includes(missing, name.writer, name.number)]
    for name in unreadable[:_MOST_NAMED]:
        machine = machines.get(name.writer, "another machine")
        faults.append(
            f"{folder / name.text} {found.unreadable[name]}, so it was not used. It may still be arriving. "
            f"If it stays like this, delete it, and {machine} writes it again."
        )
    if len(unreadable) > _MOST_NAMED:
        faults.append(f"{plural(len(unreadable) - _MOST_NAMED, 'more file')} in {folder} cannot be used yet.")
    total = 0
    for writer, runs in missing.items():
        count = sum(last - first + 1 for first, last in runs)
        total += count
        count -= len([name for name in unreadable if name.writer == writer])
        if count > 0:
            machine = machines.get(writer, "another machine")
            faults.append(
                f"{folder} is missing {plural(count, 'file')} from {machine}, "
                "which may still be on the way. That machine writes a lost file again when it next syncs. "
                "If it is gone for good, `agentvault remote add DIR --key KEY` stops the waiting."
            )
    if found.foreign:
        faults.append(
            f"{folder} has {plural(len(found.foreign), 'file')} that this key does not fit, such as "
            f"{found.foreign[0]!r}. If two machines each made a key, give one the other's with "
            "`agentvault remote add DIR --key KEY`. Otherwise they were renamed, and can be deleted."
        )
    return faults, total
