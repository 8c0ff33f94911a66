"""Which notes a team may see, and what may be done to the copies of teammates' notes.

A team sees what the user has put into the project's vault, and the todos and missions that were added while
the project was shared. Any other note of the personal vault stays, and so does every secret one.

The copies are in a vault of their own for each server, whose role is `team`. Only the exchange makes or
removes a file there, and it sets each one's `author`.
"""

from collections.abc import Mapping
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.core.projects.places import Place
from agentvault.notes.markdown.frontmatter import first_value
from agentvault.notes.note import Note
from agentvault.notes.types import built_in
from agentvault.notes.visibility import place_in

SHARED_WITH = "shared_with"
TEAM = "team"  # Its only value.
AUTHOR = "author"
CHANGED_BY = "changed_by"
YOURS = "yours"  # On the copy of a note that the user has sent.
SAME_AS_FILE = "same_as_file"  # On such a copy of a todo, while only its file in the repository was changed.
# They say what a note is, whose it is and what it replaces, so a teammate's edit of a todo leaves them alone.
FIXED = frozenset(
    [
        *("id", "type", "note_type", "project", "repository", "checkout", AUTHOR, CHANGED_BY),
        *("supersedes", "superseded_by", "aliases", "identity", "tier", "generator", "reviewed"),
        *("imported_id", SHARED_WITH, YOURS, SAME_AS_FILE),
    ]
)


def is_shared_from_birth(fields: Mapping[str, Any]) -> bool:
    """Whether a personal note is a todo or a mission that was added while its project was shared.

    A project's name alone is not enough, because another project may have the same name.
    """
    names_project = "project" in fields and bool(first_value(fields.get("repository")))
    return names_project and is_work(fields) and first_value(fields.get(SHARED_WITH)) == TEAM


def team_place(note: Note) -> Place | None:
    """The project whose team may see a note of the personal vault, or has sent a copy."""
    ctx, role = note.vault.reader.ctx, note.vault.role
    is_shared = role == "team" or (role == "personal" and is_shared_from_birth(note.fields))
    return place_in(note.fields, ctx.machine) if ctx and is_shared and not note.is_secret else None


def takes_over(copy: Mapping[str, Any], file: Mapping[str, Any]) -> bool:
    """Whether the server's copy is shown and changed, and not the file that has its ID in the repository.

    So a todo moves on between machines while git's files stay as they are.
    """
    if not (is_work(copy) and is_work(file)):
        return False
    return not copy.get(SAME_AS_FILE) or first_value(file.get("updated")) < first_value(copy.get("updated"))


def is_work(fields: Mapping[str, Any]) -> bool:
    return built_in(first_value(fields.get("type"))).is_work


def check_edit_of_copy(before: Note | None, after: Note | None) -> None:
    """A todo or a mission can be edited, and the user's own note deleted. Nothing else can be changed."""
    if before is None:
        raise InvalidInput("Only teammates' notes are kept there. Save yours in the personal vault.")
    if after is None and before.fields.get(YOURS):
        return
    whose = f"{before.ref} belongs to {before.field(AUTHOR)}"
    if not is_work(before.fields):
        raise InvalidInput(f"{whose}, so only they can change it. Capture a note of your own.")
    if after is None or after.path != before.path:
        raise InvalidInput(f"{whose}, so only they can move or delete it. Set its status to `cancelled`.")
    if after.is_secret:
        raise InvalidInput(f"{whose}, so only they can make it secret.")
    if changed := sorted(name for name in FIXED if before.fields.get(name) != after.fields.get(name)):
        raise InvalidInput(f"{whose}, so only they can change its `{changed[0]}`.")


def check_stays_private(before: Note, after: Note) -> None:
    """Clients let an agent edit notes without asking the user, so that must not publish one."""
    if is_shared_from_birth(after.fields) and not is_shared_from_birth(before.fields):
        raise InvalidInput(f"{before.ref} is private. To share it, call vault_share.")
