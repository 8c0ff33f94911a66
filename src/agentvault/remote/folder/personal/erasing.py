"""Carrying erasures: notes that were deleted for good, and rules that `forget` took quotes from.

An erasure becomes part of a file's version. A version that was made without knowing of it may still hold
the erased text, so it leaves the folder, and no machine takes it in.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.open_files import remove_file
from agentvault.core.set_aside import SET_ASIDE
from agentvault.notes.erasures import ANY_PATH, Erasure, add_erasures, read_erasures
from agentvault.notes.note import revision_of
from agentvault.remote.folder.personal.reconciling import is_rule
from agentvault.remote.folder.personal.replica import Replica
from agentvault.remote.folder.personal.tracked import Tracked
from agentvault.remote.folder.personal.vault_files import as_note
from agentvault.remote.folder.personal.versions import Erased, File, Version, joined, short_hash
from agentvault.remote.folder.personal.written_lines import lines_since

_SEEN = "erasure"
_SHARED, _OWN = "shared", "own"
_EMPTY = revision_of(b"")


def condemning(erased: Sequence[Erased], version: Version) -> list[Erased]:
    """The erasures that reach a version. Another note that only has the same name is not reached."""

    def reaches(each: Erased) -> bool:
        if each.erasure.had_revision(version.path, version.revision):
            return True
        is_another = each.note_id and version.note_id and each.note_id != version.note_id
        return not is_another and not each.clock.keys().isdisjoint(version.clock)

    unknown = [each for each in erased if each.erasure.id not in version.erasures]
    return list(filter(reaches, unknown)) if version.revision else []


def new_erasures(replica: Replica) -> list[Erasure]:
    seen = replica.log.marks(_SEEN)
    return [erasure for erasure in read_erasures(replica.vault) if erasure.id not in seen]


def find_erased(replica: Replica) -> None:
    """Give each file that has been erased here a version that says so."""
    for erasure in new_erasures(replica):
        named = {
            key: each for key, each in replica.tracked.items() if each.file and erasure.had_path(each.file)
        }
        if any(_is_ahead_of_file(replica, each.file, erasure) for each in named.values()):
            continue
        replica.log.set_mark(_SEEN, erasure.id, _SHARED)
        ids = {each.version.note_id for each in named.values()} - {""}
        for key, tracked in list(replica.tracked.items()):
            if key in named and tracked.is_rule and _is_excluded_rule(replica, key):
                # An exclusion is this machine's own, so the others keep the rule.
                replica.log.set_mark(_SEEN, erasure.id, _OWN)
                if replica.files.is_gone(tracked.file):
                    replica.set(key, None)
            elif key in named:
                _erased_at_its_path(replica, key, tracked, erasure)
            elif _was_moved_by_hand(replica, tracked, erasure, ids):
                _erase(replica, key, erasure, for_good=True)
                _erase_revisions(replica, tracked.file)


def _is_excluded_rule(replica: Replica, key: str) -> bool:
    tracked = replica.get(key)
    if replica.is_excluded(tracked.place):
        return True
    return replica.files.is_gone(tracked.file) and replica.withheld.leaves_nothing_of(key)


def _is_ahead_of_file(replica: Replica, path: str, erasure: Erasure) -> bool:
    """Another program that carries this vault may bring an erasure before the change to the note."""
    data = replica.files.read(path)
    if data is None or not erasure.had_revision(path, revision_of(data)):
        return False
    return replica.files.place(path).stat().st_mtime < erasure.time


def _was_moved_by_hand(replica: Replica, tracked: Tracked, erasure: Erasure, ids: set[str]) -> bool:
    """Whether it is the erased note under an earlier name."""
    last = tracked.version.revision or tracked.last_revision
    is_same = tracked.version.note_id in ids or (last != _EMPTY and erasure.had_revision(ANY_PATH, last))
    return is_same and bool(tracked.file) and replica.files.is_gone(tracked.file)


def _erased_at_its_path(replica: Replica, key: str, tracked: Tracked, erasure: Erasure) -> None:
    path, version = tracked.file, tracked.version
    data = replica.files.read(path)
    if data is None:
        _erase(replica, key, erasure, for_good=True)
        return
    note = as_note(replica.vault, path, data)
    if note and is_rule(note) and version.note_id in ("", short_hash(note.field("id"))):
        _erase(replica, key, erasure, for_good=False)
    elif not tracked.is_present or erasure.had_revision(path, version.revision):
        _erase(replica, key, erasure, for_good=True)
    elif any(erasure.had_revision(path, outline.revision) for _, outline in replica.outlines(key)):
        _erase(replica, key, erasure, for_good=False)


def _erase(replica: Replica, key: str, erasure: Erasure, *, for_good: bool) -> None:
    old = replica.get(key)
    if for_good:
        version = replica.deletion(old.version)
        tracked = Tracked()
    else:
        version = replace(old.version, clock=replica.next_clock(old.version.clock), is_merge=False)
        tracked = replace(old, stamp=None)
    version = replace(
        version, erased=[*version.erased, Erased(erasure, version.clock, version.note_id, for_good)]
    )
    replica.set(key, replace(tracked, version=version, is_unsent=True))


def erase_late(replica: Replica, key: str, theirs: Version) -> None:
    """Apply an erasure that was made here before this machine joined the folder to a version that arrives."""
    old = replica.get(key)
    if theirs.revision in (None, old.version.revision):
        return
    for erasure in replica.erasures:
        is_known = erasure.id in theirs.erasures or erasure.id in old.version.erasures
        if is_known or not erasure.had_revision(theirs.path, theirs.revision):
            continue
        if replica.log.mark(_SEEN, erasure.id) != _OWN:
            clock = replica.next_clock(old.version.clock)
            erased = Erased(erasure, joined(clock, theirs.clock), theirs.note_id, for_good=not old.is_rule)
            version = replace(old.version, clock=clock, is_merge=False, erased=[*old.version.erased, erased])
            replica.set(key, replace(old, version=version, is_unsent=True))
            return


def apply_arrived(replica: Replica, path: str, erased: Sequence[Erased]) -> None:
    """Record other machines' erasures, so that no import undoes them, and erase the revisions at `path`."""
    if path:
        _erase_revisions(replica, path)
    known = {erasure.id for erasure in read_erasures(replica.vault)}
    add_erasures(replica.vault, [each.erasure for each in erased if each.erasure.id not in known])
    for each in erased:
        replica.log.set_mark(_SEEN, each.erasure.id, _SHARED)


def _erase_revisions(replica: Replica, path: str) -> None:
    replica.has_erased = True
    if replica.files.revisions.of(path):
        replica.files.revisions.erase(path)


def erase_relatives(replica: Replica) -> None:
    """With a note go the copies that were kept beside it, and what is kept of it under earlier names."""
    erased = [
        each for tracked in replica.tracked.values() for each in tracked.version.erased if each.for_good
    ]
    by_id = {each.note_id: each for each in erased if each.note_id}
    for key, tracked in list(replica.tracked.items()) if erased else ():
        version = tracked.version
        candidates = replica.get(version.copy_of).version.erased if version.copy_of else []
        last = replace(version, revision=version.revision or tracked.last_revision)
        reaching = [each for each in condemning(candidates, last) if each.for_good]
        if not tracked.is_present and version.note_id in by_id:
            reaching.append(by_id[version.note_id])
        if not (tracked.file and reaching) or reaching[0].erasure.id in version.erasures:
            continue
        if tracked.is_present and not replica.files.is_gone(tracked.file):
            ours = replica.observe(key, tracked.file)
            if not ours.version.is_merge:
                rescue_edit(replica, key, ours, reaching[0])
            remove_file(replica.files.place(tracked.file))
        _erase(replica, key, reaching[0].erasure, for_good=True)
        _erase_revisions(replica, tracked.file)


def rescue_edit(replica: Replica, key: str, ours: File, erased: Erased) -> None:
    """Set aside what was written here into a note that another machine had already deleted for good."""
    if replica.get(key).is_rule or erased.erasure.had_revision(ours.version.path, ours.version.revision):
        return
    added = lines_since(replica.log, key, ours.data, erased.clock.get(replica.name, 0))
    if added.strip():
        copy = replica.ctx.data / SET_ASIDE / f"{revision_of(added)[:12]}-edit.md"
        make_private_folder(copy.parent)
        write_atomically(copy, added)
        replica.outcome.conflicts.append(
            "A note that was edited here has been deleted for good on another machine. "
            f"The edit is in {copy}. Take what you need, and delete that file."
        )
