"""What becomes of two versions of a file, neither of which was made from the other.

The result does not depend on which of them is ours, so all machines reach the same one.
"""

import posixpath
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from agentvault.core.errors import InvalidInput
from agentvault.core.projects.places import Place
from agentvault.notes.file_names import folded, slug
from agentvault.notes.note import Note, revision_of
from agentvault.notes.statuses import Meaning, meaning_of
from agentvault.notes.team_vaults import is_shared_from_birth, is_work
from agentvault.notes.types import RULE
from agentvault.notes.vaults import Vault
from agentvault.notes.yaml.edit import REMOVE, set_fields
from agentvault.remote.folder.personal.rules import merge_rule, status_rank, without_forgotten, without_quotes
from agentvault.remote.folder.personal.vault_files import as_note
from agentvault.remote.folder.personal.versions import File, key_of
from agentvault.remote.merging import DATES, Settle, merge_note

_OF_ITS_MAKING = ("id", "project", "repository", "checkout")
_STEM_BYTES = 160  # With a copy's mark, the name stays below 255 bytes.


@dataclass(frozen=True)
class Result:
    kept: File
    beside: File | None = None  # The other version, under a name of its own.
    report: str = ""


def with_text(file: File, text: str) -> File:
    data = text.encode()
    return File(replace(file.version, revision=revision_of(data)), data)


def is_rule(note: Note | None) -> bool:
    return note is not None and note.field("type") == RULE


class Reconciler:
    def __init__(
        self, vault: Vault, place_of: Callable[[Note], Place], is_same: Callable[[Place, Place], bool]
    ) -> None:
        self._vault, self._place_of, self._is_same = vault, place_of, is_same

    def _note(self, file: File | None) -> Note | None:
        return as_note(self._vault, file.version.path, file.data) if file else None

    def cleaned(self, file: File, base: File | None, clean: File) -> File:
        """A rule without the quotes that `clean` has lost to a `forget`."""
        note, old, other = self._note(file), self._note(base), self._note(clean)
        if note is None or other is None:
            return file
        return with_text(file, without_forgotten(note.text, old.text if old else None, other.text))

    def reconcile(self, base: File | None, ours: File, theirs: File) -> Result:
        first, second = sorted([ours, theirs], key=_order)
        if first.version.revision == second.version.revision:
            return Result(first)
        if base and base.version.revision in (first.version.revision, second.version.revision):
            return Result(second if base.version.revision == first.version.revision else first)
        if second.version.revision is None:
            report = f"{first.version.path} was edited on one machine and deleted or moved on another."
            return Result(first, report=f"{report} It stays." if base else "")
        one, other = self._note(first), self._note(second)
        if one is None or other is None:
            return _both(first, second)
        old = self._note(base)
        if one.field("id") and other.field("id") and one.field("id") != other.field("id"):
            merged = self._as_one(one, other)
            return Result(with_text(first, merged)) if merged else _namesakes(first, second)
        with suppress(InvalidInput):
            merged = _merge(old.text, one, other) if old else self._as_one(one, other)
            if merged is not None and as_note(self._vault, one.path, merged.encode()):
                return Result(with_text(first, merged))
        return _clash(first, one, second, other)

    def _as_one(self, one: Note, other: Note) -> str | None:
        """One note for two that were made apart, if they say the same of the same project."""
        bodies = [folded(without_quotes(note.body)).split() for note in (one, other)]
        if not is_rule(one):
            bodies = [note.body.split() for note in (one, other)]
        places = self._place_of(one), self._place_of(other)
        if bodies[0] != bodies[1] or not (places[0] == places[1] or self._is_same(*places)):
            return None
        if one.field("wording_hash") != other.field("wording_hash"):  # Two vetoes whose words are forgotten.
            return None
        with suppress(InvalidInput):
            text = set_fields(other.text, {name: one.fields.get(name, REMOVE) for name in _OF_ITS_MAKING})
            body = without_quotes(other.body) if is_rule(one) else other.body
            return _merge(body, one, Note.of(self._vault, other.path, text))
        return None


def _order(file: File) -> tuple[bool, str, str, str]:
    """By ID first, so that of two namesakes the same one keeps the name however they are edited."""
    version = file.version
    return version.revision is None, version.note_id, version.revision or "", version.path


def _merge(base: str, one: Note, other: Note) -> str | None:
    if is_rule(one) and is_rule(other):
        return merge_rule(base, one.text, other.text)
    return merge_note(base, one.text, other.text, {**DATES, **_work_status(one, other)})


def _work_status(one: Note, other: Note) -> dict[str, Settle]:
    """A todo that was finished on one machine and only started on the other is finished."""
    meanings = {meaning_of(note.fields.get("status")) for note in (one, other)}
    if is_work(one.fields) and Meaning.DONE in meanings and Meaning.RETIRED not in meanings:
        return {
            "status": lambda *both: max(both, key=lambda each: (meaning_of(each) == Meaning.DONE, str(each)))
        }
    return {}


def _clash(first: File, one: Note, second: File, other: Note) -> Result:
    """A secret or private version, or a veto, keeps the name. The copy of a secret note is secret too."""

    def rank(note: Note) -> tuple[bool, bool, object]:
        status = note.fields.get("status") if is_rule(note) else None
        return note.is_secret, not is_shared_from_birth(note.fields), status_rank(status)

    if rank(other) > rank(one):
        first, one, second, other = second, other, first, one
    if one.is_secret and not other.is_secret:
        try:
            second = with_text(second, set_fields(other.text, {"sensitivity": "secret"}))
        except InvalidInput:  # Its properties cannot be read, so they become part of its body.
            second = with_text(second, f"---\nsensitivity: secret\n---\n{other.text}")
    return _both(first, second)


def _renamed(file: File, mark: str) -> File:
    folder, name = posixpath.split(file.version.path)
    stem, suffix = posixpath.splitext(name)
    stem = stem.encode()[:_STEM_BYTES].decode(errors="ignore")
    path = posixpath.join(folder, f"{stem}{mark}{suffix}")
    return File(replace(file.version, path=path, copy_of=key_of(file.version.path)), file.data)


def _both(first: File, second: File) -> Result:
    """The copy is named as sync tools name theirs, so `doctor` reports it and no agent is told it."""
    version = second.version
    copy = _renamed(second, f" (conflicted copy {slug(version.machine[:16])} {(version.revision or '')[:6]})")
    report = (
        f"{first.version.path} was changed on two machines. The version from {version.machine} is kept as "
        f"{copy.version.path}. Merge the two and delete that."
    )
    return Result(first, copy, report)


def _namesakes(first: File, second: File) -> Result:
    moved = _renamed(second, f"-{second.version.note_id[:6]}")
    report = (
        f"Two machines each made a note {first.version.path}. The one from {second.version.machine} is now "
        f"{moved.version.path}."
    )
    return Result(first, moved, report)
