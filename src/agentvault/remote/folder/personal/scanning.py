"""Finding what has changed in the vault since the last exchange, whichever program changed it."""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from agentvault.core.errors import InvalidInput
from agentvault.core.plural import plural
from agentvault.notes.note import revision_of
from agentvault.notes.vaults import Stamp
from agentvault.notes.writer import changing
from agentvault.remote.folder.personal import erasing
from agentvault.remote.folder.personal.replica import Replica
from agentvault.remote.folder.personal.vault_files import MAX_FILE_BYTES, as_note
from agentvault.remote.folder.personal.versions import KIND, NOTHING, File, follows, height, key_of

_TOO_LARGE = "too large"
_FEW = 5
_MANY = 20
_NEARLY_ALL = 0.8


def scan(replica: Replica) -> bool:
    """Give each changed file a new version. Returns whether the vault is there, and all of it was seen."""
    stamps = replica.files.stamps()
    if _is_away(replica, stamps):
        replica.outcome.faults.append(
            f"The personal vault {replica.vault.root} is missing or empty, so notes wait. None was deleted "
            "elsewhere. Mount or create it. To fill an empty one, remove this remote and add it again."
        )
        return False
    present = {each.file: each for each in replica.tracked.values() if each.is_present}
    changed = [path for path, stamp in stamps.items() if path not in present or present[path].stamp != stamp]
    changed = [path for path in changed if not _is_too_large(replica, path, stamps[path])]
    gone = [path for path in present if path not in stamps and replica.files.is_gone(path)]
    if not (changed or gone or erasing.new_erasures(replica)):
        return True
    progress = replica.ctx.reporter.progress("Reading notes", len(changed))
    with changing(replica.vault, "", replica.ctx), progress as advance:
        erasing.find_erased(replica)
        for number, path in enumerate(sorted(changed)):
            # What was found in a vault that has been put back must not pass for an edit next time.
            if replica.is_late and (replica.is_as_we_left_it or replica.has_moved):
                replica.outcome.backlog += len(changed) - number
                _settle_gone(replica, [] if replica.is_as_we_left_it else gone, len(present))
                return False
            try:
                _observe(replica, path, stamps)
            except (InvalidInput, OSError) as error:
                replica.fail(path, "sent", error)
            advance(1)
        _settle_gone(replica, gone, len(present))
        erasing.erase_relatives(replica)
    return True


def _is_too_large(replica: Replica, path: str, stamp: Stamp) -> bool:
    """The user is told once. It is no fault, since a vault may hold such a file for good."""
    if stamp[0] <= MAX_FILE_BYTES:
        return False
    if not replica.log.mark(_TOO_LARGE, key_of(path)):
        replica.log.set_mark(_TOO_LARGE, key_of(path), "told")
        limit = MAX_FILE_BYTES // 1_000_000
        replica.outcome.conflicts.append(f"{path} is larger than {limit} MB, so it stays on this machine.")
    return True


def _is_away(replica: Replica, stamps: Mapping[str, Stamp]) -> bool:
    """Nothing may be written where a disk is not mounted, since the disk would later hide it."""
    if replica.vault.private:
        return False
    if not replica.vault.root.is_dir():
        return True
    known = [each.file for each in replica.tracked.values() if each.is_present]
    if not known or replica.is_as_we_left_it or replica.has_moved:
        return False
    return not any(path in stamps for path in known)


def _observe(replica: Replica, path: str, stamps: Mapping[str, Stamp]) -> None:
    key = key_of(path)
    old = replica.get(key)
    if old.is_present and old.file != path and old.file in stamps:
        raise InvalidInput(f"macOS and Windows take it for {old.file}. Rename one of them.")
    if old.version.clock and not replica.is_as_we_left_it:
        _step_back(replica, key, path)
    replica.observe(key, path)


def _step_back(replica: Replica, key: str, path: str) -> None:
    """A file from a backup is an earlier version, and the later ones are fetched again."""
    old, data = replica.get(key), replica.files.read(path)
    if data is None or revision_of(data) == old.version.revision:
        return
    earlier = [
        outline.clock
        for _, outline in replica.outlines(key)
        if outline.revision == revision_of(data) and follows(old.version.clock, outline.clock)
    ]
    if earlier:
        version = replace(old.version, clock=max(earlier, key=height), revision=revision_of(data), path=path)
        replica.track(key, File(version, data), path, is_unsent=False)
        replica.log.untake(KIND, key)


def _settle_gone(replica: Replica, gone: Collection[str], known: int) -> None:
    """Tell deletions from a loss, which is made good from the folder."""
    keys = {path: key_of(path) for path in gone}
    gone = [
        path for path, key in keys.items() if replica.get(key).is_present and replica.get(key).file == path
    ]
    if not gone:
        return
    unsent = [each.version for each in replica.tracked.values() if each.is_unsent and each.is_present]
    moved = {version.revision for version in unsent if key_of(version.path) not in keys.values()}
    deliberate = replica.files.vacated_by_commands
    by_hand = {
        path
        for path in gone
        if path not in deliberate and replica.get(keys[path]).version.revision not in moved
    }
    is_loss = bool(by_hand) and _is_loss(replica, len(by_hand), known)
    for path in gone:
        key = keys[path]
        if is_loss and path in by_hand:
            replica.set(key, None)
            replica.log.untake(KIND, key)
            continue
        if path in by_hand:
            _keep_last_text(replica, key)
        replica.track(key, File(replica.deletion(replica.get(key).version)), path, is_unsent=True)
    if is_loss:
        replica.outcome.conflicts.append(
            f"{plural(len(by_hand), 'file')} vanished from {replica.vault.root} at once. That is taken "
            "for a loss, so they are fetched again. To delete them, use `agentvault delete`, or remove "
            "fewer at a time."
        )


def _is_loss(replica: Replica, count: int, known: int) -> bool:
    if not replica.is_as_we_left_it:
        return True
    return count == known > _FEW or (count >= _MANY and count >= known * _NEARLY_ALL)


def _keep_last_text(replica: Replica, key: str) -> None:
    """So that `restore` can bring back a note that another program has deleted."""
    revision = replica.get(key).version.revision
    held = next((held for held, outline in replica.outlines(key) if outline.revision == revision), None)
    last = replica.read(held) if held else None
    if last and as_note(replica.vault, last.version.path, last.data):
        replica.files.record(last, File(NOTHING))
