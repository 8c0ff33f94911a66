"""Putting our versions into the log, and taking out those that must go or are no longer needed."""

from msgspec.structs import replace

from agentvault.core.errors import InvalidInput
from agentvault.notes.note import revision_of
from agentvault.remote.folder.personal.replica import Replica
from agentvault.remote.folder.personal.versions import (
    KIND,
    File,
    encode,
    encode_file,
    follows,
    height,
    includes,
)

_EARLIER_VERSIONS = 50  # Of a note. They are what merges start from.


def resend_lost(replica: Replica) -> None:
    for key in replica.log.lost(KIND) & replica.tracked.keys():
        tracked = replica.get(key)
        if not any(includes(outline.clock, tracked.version.clock) for _, outline in replica.outlines(key)):
            replica.set(key, replace(tracked, is_unsent=True))


def send(replica: Replica) -> None:
    for key, tracked in list(replica.tracked.items()):
        if not tracked.is_unsent or (tracked.is_present and replica.is_excluded(tracked.place)):
            continue
        try:
            if replica.is_late or not _put(replica, key):
                replica.outcome.backlog += 1
        except (InvalidInput, PermissionError) as error:
            replica.fail(tracked.file, "sent", error)


def _put(replica: Replica, key: str) -> bool:
    """False if the file has changed again, which the next exchange will see."""
    tracked = replica.get(key)
    version = tracked.version
    data = replica.files.read(tracked.file) if tracked.is_present else b""
    if data is None or (tracked.is_present and revision_of(data) != version.revision):
        return False
    if tracked.is_rule and tracked.is_present:
        whole = replica.withheld.put_back(key, File(version, data))
        version, data = whole.version, whole.data
    if not any(outline == version.outline for _, outline in replica.outlines(key)):
        replica.log.put(KIND, key, encode_file(File(version, data)), encode(version.outline))
        replica.outcome.sent += 1
    replica.set(key, replace(tracked, is_unsent=False))
    tidy(replica, key)
    return True


def tidy(replica: Replica, key: str) -> None:
    tracked = replica.get(key)
    version = tracked.version
    taken = [(held, outline) for held, outline in replica.outlines(key) if held.is_taken]
    unwanted = {held.id for held, outline in taken if not version.erasures.issubset(outline.erasures)}
    newest_first = sorted(taken, key=lambda pair: -height(pair[1].clock))
    earlier = [held.id for held, outline in newest_first if follows(version.clock, outline.clock)]
    if not tracked.file.lower().endswith(".md"):
        unwanted.update(earlier)
    elif len(earlier) > 2 * _EARLIER_VERSIONS:  # Many at once, since that rewrites files of the folder.
        unwanted.update(earlier[_EARLIER_VERSIONS:])
    if unwanted:
        replica.log.drop(unwanted)
