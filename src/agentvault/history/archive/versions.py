"""What to keep when a turn that is stored comes again with other content.

Stored text is never replaced by other text. A turn that has only grown, or gained details, takes the place
of the stored one. Any other text is added as a later version, which names the first in `revises`.
"""

import ntpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

from msgspec.structs import replace

from agentvault.adapters.records import Call, Message, Record, Result, SessionInfo
from agentvault.core.projects.places import Place
from agentvault.history.archive.frames import Header, digest

CUSTOM_MARKER = "[REDACTED:custom]"
_MARKERS = re.compile(r"((?:\[REDACTED:[a-z0-9-]+\])+)")
_CUT = re.compile(r"\n\[… \d+ characters left out …\]\n")
_LONGEST_PASSPHRASE = 80
_ENDS_COMPARED = 200


def turn_key(record: Record) -> str:
    """The key that all versions of a turn have in common."""
    return record.revises or record.key


def whole_of(record: Record) -> str:
    """The key of the record that a message was taken from, or ""."""
    return record.part_of if isinstance(record, Message) else ""


def keys_in(record: Record) -> list[str]:
    """Its own key, and those by which it refers to other records."""
    keys = [record.key, *filter(None, (record.revises, whole_of(record)))]
    return [*keys, record.call] if isinstance(record, Result) else keys


def as_first_version(record: Record) -> Record:
    return replace(record, key=record.revises, revises="") if record.revises else record


def texts_of(record: Record) -> tuple[str, ...]:
    if isinstance(record, Message):
        return record.text, record.question
    if not isinstance(record, Call):
        return (record.text,)
    edits = "\0".join(text for edit in record.edits for text in (edit.path, edit.old, edit.new))
    return record.command, "\0".join(record.files), edits.rstrip("\0"), record.arguments


def stands_for(redacted: str, text: str) -> bool:
    """Whether `redacted` is `text` with markers in the place of some parts."""
    first, *rest = _MARKERS.split(redacted)
    if not rest or not text.startswith(first):
        return redacted == text
    position = len(first)
    for number in range(0, len(rest), 2):
        marker, after = rest[number : number + 2]
        is_last = number + 2 == len(rest)
        found = text.rfind(after, position + 1) if is_last else text.find(after, position + 1)
        if found < 0 or not _could_hide(marker, text[position:found]):
            return False
        position = found + len(after)
    return position == len(text)


def hides_more(record: Record, other: Record) -> bool:
    """Whether it is the other version of a turn with more of its text hidden."""
    texts, others = texts_of(record), texts_of(other)
    return texts != others and all(map(stands_for, texts, others))


def _could_hide(marker: str, part: str) -> bool:
    if CUSTOM_MARKER in marker or "private" in marker:
        return True
    return " " not in part or ("password" in marker and len(part) <= _LONGEST_PASSPHRASE)


def _either_stands_for(old: str, new: str) -> bool:
    return stands_for(old, new) or stands_for(new, old)


def _differ_by_redaction(old: str, new: str) -> bool:
    if _either_stands_for(old, new):
        return True
    # Other rules may hide more in one line and less in another, or in the part that was left out.
    old_lines, new_lines = (_CUT.sub("\n", text).split("\n") for text in (old, new))
    if len(old_lines) == len(new_lines) and all(map(_either_stands_for, old_lines, new_lines)):
        return True
    # Long output is cut after it is redacted, so other markers move the cut.
    if not (_CUT.search(old) and _CUT.search(new)) or _MARKERS.findall(old) == _MARKERS.findall(new):
        return False
    old_start = _MARKERS.split(old)[0]
    new_start = _MARKERS.split(new)[0]
    size = min(_ENDS_COMPARED, len(old_start), len(new_start))
    return old_start[:size] == new_start[:size]


def custom_markers(record: Record) -> int:
    return sum(text.count(CUSTOM_MARKER) for text in texts_of(record))


def _in_place_of(old: Record, new: Record) -> Record:
    return replace(
        new, key=old.key, revises=old.revises, branch=new.branch or old.branch, cwd=new.cwd or old.cwd
    )


def _with_labels(old: Record, new: Record) -> Record:
    return replace(old, branch=old.branch or new.branch, cwd=old.cwd or new.cwd)


def _without_folders(call: Call) -> tuple[str, ...]:
    edits = tuple(replace(edit, path=ntpath.basename(edit.path)) for edit in call.edits)
    return texts_of(replace(call, files=tuple(map(ntpath.basename, call.files)), edits=edits))


def _has_only_moved(old: Record, new: Record) -> bool:
    """A history that is kept inside a project has its paths resolved again when the project moves."""
    return isinstance(old, Call) and isinstance(new, Call) and _without_folders(old) == _without_folders(new)


def _revise(versions: Sequence[Record], new: Record, header: Header, is_copy: bool) -> Record:
    """Return the record to keep: under the key of the version that it replaces, or under a new one."""
    pairs = [
        (old, list(zip(texts_of(old), texts_of(new), strict=True)))
        for old in reversed(versions)
        if type(old) is type(new)
    ]
    for old, texts in pairs:
        if all(before == after for before, after in texts):
            return _with_labels(old, new) if is_copy else _in_place_of(old, new)
    for old, texts in pairs:
        if all(_differ_by_redaction(before, after) for before, after in texts):
            was_confirmed = header.redacted_until > 0 and (old.time or 0) <= header.redacted_until
            if custom_markers(new) < custom_markers(old) and not was_confirmed:
                return _in_place_of(old, new)  # A pattern has been taken out again.
            return _with_labels(old, new)
        if all(before.startswith(after) for before, after in texts):
            return old
    for old, texts in pairs:
        if all(after.startswith(before) for before, after in texts):
            return _in_place_of(old, new)
        if _has_only_moved(old, new):
            return old
    taken = {old.key for old in versions}
    keys = (digest("version", f"{new.key} {number}") for number in count(1))
    return replace(new, key=next(key for key in keys if key not in taken), revises=new.key)


def merge(
    stored: Iterable[Record], given: Sequence[Record], header: Header, *, is_copy: bool
) -> tuple[dict[str, Record], list[Record]]:
    """Return the records that replace stored ones, by key, and those to append.

    With `is_copy`, they come from an export or a fork, which knows no better than we when a turn was made.
    """
    wanted = {record.key for record in given}
    turns: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for record in stored:
        if turn_key(record) in wanted:
            turns[turn_key(record)][record.key] = record
    stored_keys = {key for versions in turns.values() for key in versions}
    replaced: dict[str, Record] = {}
    appended: dict[str, Record] = {}
    for record in given:
        versions = turns[record.key]
        kept = _revise(list(versions.values()), record, header, is_copy) if versions else record
        # All versions of a turn are abandoned, or none is.
        abandoned = next(iter(versions.values()), record).abandoned if is_copy else record.abandoned
        for version in (versions | {kept.key: kept}).values():
            if version.abandoned != abandoned:
                version = replace(version, abandoned=abandoned)
            if version.key not in stored_keys:
                appended[version.key] = version
            elif version != versions[version.key]:
                replaced[version.key] = version
            versions[version.key] = version
    return replaced, list(appended.values())


def comparable_headers(old: Header, new: Header) -> tuple[Header, Header]:
    """Prepare two headers for merging: a detail that differs only by redaction is left in one."""
    if old.filed_as and not new.filed_as:
        return replace(new, adapter=old.adapter, rules=old.rules), new
    if "[REDACTED:" not in repr((old.info, old.place, new.info)):
        return old, new

    def least_redacted(stored: str, *offered: str) -> str:
        if old.redacted_until:
            return stored
        for text in offered:
            if text.count(CUSTOM_MARKER) < stored.count(CUSTOM_MARKER) and stands_for(stored, text):
                return text
        return stored

    def is_known(text: str, *stored: str) -> bool:
        return any(_differ_by_redaction(each, text) for each in stored)

    info: SessionInfo = replace(
        old.info,
        title=least_redacted(old.info.title, new.info.title),
        cwd=least_redacted(old.info.cwd, new.info.cwd),
        remote=least_redacted(old.info.remote, new.info.remote),
        branches=tuple(least_redacted(branch, *new.info.branches) for branch in old.info.branches),
    )
    new_info = replace(
        new.info,
        title="" if is_known(new.info.title, info.title) else new.info.title,
        branches=tuple(branch for branch in new.info.branches if not is_known(branch, *info.branches)),
    )
    is_relocated = (info.cwd, info.remote) != (old.info.cwd, old.info.remote)
    return replace(old, info=info, place=Place() if is_relocated else old.place), replace(new, info=new_info)
