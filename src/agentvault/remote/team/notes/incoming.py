"""What arrives from the server. Plain SQL may have written it, so nothing in it is trusted."""

from collections.abc import Mapping
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.notes.entries import is_unlisted
from agentvault.notes.file_names import slug
from agentvault.notes.markdown.frontmatter import first_value, read_frontmatter
from agentvault.notes.note import Note, decode
from agentvault.notes.sync_conflicts import original_by_name
from agentvault.notes.team_vaults import AUTHOR, CHANGED_BY, FIXED, is_work
from agentvault.notes.types import DEFAULT, built_in
from agentvault.notes.vaults import Vault
from agentvault.notes.yaml.edit import render_frontmatter
from agentvault.remote.team.notes.outgoing import LOCAL
from agentvault.remote.team.store.notes import MAX_BYTES, Version, digest_of

_NAME = "The server's version"
_ANY_PATH = "note.md"


def checked(vault: Vault, version: Version) -> Note:
    """The version, with the ID and the kind that the server vouches for. Raises `InvalidInput`."""
    if version.size > MAX_BYTES:
        raise InvalidInput(f"{_NAME} is too large.")
    note = Note.of(vault, _ANY_PATH, decode(version.text.encode(), _NAME))
    if note.frontmatter.error or is_unlisted(note):
        raise InvalidInput(f"{_NAME} has invalid properties, or says that it is secret.")
    dropped = LOCAL | {"note_type"}
    if version.changed_by != version.author:
        dropped |= {"supersedes", "superseded_by"}
    fields = _without(note.fields, dropped) | {"id": version.id}
    if is_work(fields) != version.is_work:
        fields["type"] = "task" if version.is_work else DEFAULT
    return Note.of(vault, _ANY_PATH, render_frontmatter(fields) + note.body)


def editor_of(version: Version) -> str:
    """The teammate whose edit it has. The author's own version names one whose edit it took in unseen."""
    if version.changed_by != version.author:
        return version.changed_by
    return first_value(read_frontmatter(version.text).fields.get(CHANGED_BY))


def latest_todo(vault: Vault, version: Version, known: str) -> str:
    """The text to merge into a todo. The user's own keeps the fixed properties that `known` has."""
    text = checked(vault, version).text
    return with_fixed_fields(vault, text, known) if vault.role != "team" else text


def with_fixed_fields(vault: Vault, text: str, source: str) -> str:
    """A todo's text with the properties that no teammate may change as they are in `source`."""
    note, known = Note.of(vault, _ANY_PATH, text), Note.of(vault, _ANY_PATH, source).fields
    fixed = {key: value for key, value in known.items() if key.lower() in FIXED}
    kept = {
        key: each for key, each in note.fields.items() if key in fixed or key.strip().lower() not in FIXED
    }
    return render_frontmatter(kept | fixed) + note.body


def as_copy(vault: Vault, text: str, version: Version, local: Mapping[str, Any]) -> Note:
    """`local` has the properties that name the project on this machine, and mark the user's own."""
    note = Note.of(vault, _ANY_PATH, text)
    labels = {AUTHOR: version.author}
    if version.changed_by != version.author:
        labels[CHANGED_BY] = version.changed_by
    fields = labels | _without(note.fields, LOCAL) | dict(local)
    # No part of the path is taken as it came, so it cannot lead out of the vault or be hidden.
    folder = f"{slug(version.author)}/{slug(built_in(note.field('type') or DEFAULT).folder)}"
    path = f"{folder}/{slug(note.title)}.md"
    if original_by_name(path):
        path = f"{folder}/{digest_of(version.id)[:8]}.md"
    return Note.of(vault, path, render_frontmatter(fields) + note.body)


def _without(fields: Mapping[str, Any], names: frozenset[str]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key.strip().lower() not in names}
