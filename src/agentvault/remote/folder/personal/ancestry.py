"""Finding what two concurrent versions were made from, and where a note has been moved since."""

from msgspec.structs import replace

from agentvault.remote.folder.personal.reconciling import Reconciler
from agentvault.remote.folder.personal.replica import Replica
from agentvault.remote.folder.personal.versions import (
    File,
    height,
    includes,
)


class NotYet(Exception):
    """The version that a merge starts from cannot be read now."""


def common_base(replica: Replica, key: str, ours: File, theirs: File) -> File | None:
    """The latest version that both were made from.

    Clocks do not show that a text came by another way, such as Dropbox, an import or an exchange that
    was killed, but its hash does.
    """
    common, only_theirs = [], []
    passed = set()  # The revisions that ours was made from, as far as the clocks go.
    for held, outline in sorted(replica.outlines(key), key=lambda pair: (-height(pair[1].clock), pair[0].id)):
        in_ours = includes(ours.version.clock, outline.clock)
        in_theirs = includes(theirs.version.clock, outline.clock)
        if in_ours:
            passed.add(outline.revision)
        if in_ours and in_theirs:
            if ours.version.clock != theirs.version.clock or outline.clock != ours.version.clock:
                common.append(held)
        elif in_ours and outline.revision and outline.revision == theirs.version.revision:
            return theirs
        elif in_theirs and outline.revision and outline.revision == ours.version.revision:
            return ours
        elif in_theirs:
            only_theirs.append((held, outline.revision))
    once_here = replica.files.revisions_of(replica.get(key).file) - passed
    bases = [held for held, revision in only_theirs if revision in once_here] + common
    if not bases:
        return None
    base = replica.read(bases[0])
    if base is None:
        raise NotYet
    return base if base.version.revision else None


def follow_move(replica: Replica, key: str, reconciler: Reconciler, base: File, edit: File) -> bool:
    """If the note was moved rather than deleted, merge the edit into it where it is now."""
    for other, tracked in replica.tracked.items():
        version = tracked.version
        if other == key or not tracked.is_present or version.copy_of:
            continue
        if version.revision == base.version.revision or (
            version.note_id and version.note_id == base.version.note_id
        ):
            moved = replica.observe(other, tracked.file)
            result = reconciler.reconcile(base, moved, edit)
            if result.beside:
                return False
            here = replace(moved.version, path=tracked.file)
            merged = replace(here, revision=result.kept.version.revision, modified=edit.version.modified)
            replica.files.replace(File(here, moved.data), File(merged, result.kept.data))
            replica.observe(other, tracked.file)
            return True
    return False
