"""Which notes a team may see, and what may be done to the copies of teammates' notes.

The copies are in a vault of their own for each server, whose role is `team`. Only the exchange makes or
removes a file there, and it sets each one's `author`.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from agentvault.core.projects.places import Place
from agentvault.notes.markdown.frontmatter import first_value, strings, tag_names
from agentvault.notes.note import Note
from agentvault.notes.types import built_in
from agentvault.notes.visibility import place_in

PRIVATE = "private"
AUTHOR = "author"
CHANGED_BY = "changed_by"
# They say what a note is, whose it is and what it replaces, so a teammate's edit of a todo leaves them alone.
FIXED = frozenset(
    [
        *("id", "type", "note_type", "project", "repository", "checkout", AUTHOR, CHANGED_BY),
        *("supersedes", "superseded_by", "aliases", "identity", "tier", "generator", "reviewed"),
        "imported_id",
    ]
)
_UNSET = ("", "false", "no", "0")


def is_marked_private(fields: Mapping[str, Any], tags: Iterable[str] = ()) -> bool:
    """Whether it has `private: true`, `visibility: private` or the tag `private`, however that is written."""
    for key, value in fields.items():
        name = str(key).strip().lower()
        if name == PRIVATE and first_value(value).lower() not in _UNSET:
            return True
        if name == "visibility" and PRIVATE in map(str.lower, strings(value)):
            return True
        if isinstance(value, dict) and is_marked_private(value):  # One space too many puts it there.
            return True
    return any(tag.lower().partition("/")[0] == PRIVATE for tag in (*tags, *tag_names(fields.get("tags"))))


def is_kept_back(note: Note) -> bool:
    return note.is_secret or is_marked_private(note.fields, note.tags)


def team_place_in(fields: Mapping[str, Any], machine: Machine) -> Place | None:
    """The project of a note that is not secret, unless it is marked private.

    A project's name alone is not enough, because another project may have the same name.
    """
    if "project" not in fields or not first_value(fields.get("repository")) or is_marked_private(fields):
        return None
    return place_in(fields, machine)


def team_place(note: Note) -> Place | None:
    """The project whose team may see a note of the personal vault, or has sent a copy."""
    ctx = note.vault.reader.ctx
    if ctx is None or note.vault.role not in ("personal", "team") or is_kept_back(note):
        return None
    return team_place_in(note.fields, ctx.machine)


def is_work(fields: Mapping[str, Any]) -> bool:
    return built_in(first_value(fields.get("type"))).is_work


def check_edit_of_copy(before: Note | None, after: Note | None) -> None:
    """A teammate's todo or mission can be edited. Nothing else in a team's vault can be changed."""
    if before is None:
        raise InvalidInput("Only teammates' notes are kept there. Save yours in the personal vault.")
    whose = f"{before.ref} belongs to {before.field(AUTHOR)}"
    if not is_work(before.fields):
        raise InvalidInput(f"{whose}, so only they can change it. Capture a note of your own.")
    if after is None or after.path != before.path:
        raise InvalidInput(f"{whose}, so only they can move or delete it. Set its status to `cancelled`.")
    if is_kept_back(after):
        raise InvalidInput(f"{whose}, so only they can make it private or secret.")
    if changed := sorted(name for name in FIXED if before.fields.get(name) != after.fields.get(name)):
        raise InvalidInput(f"{whose}, so only they can change its `{changed[0]}`.")
