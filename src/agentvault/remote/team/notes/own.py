"""The notes of the personal vault, and which of them go to a project's team."""

import uuid
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

from agentvault.core.context import Caller, Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.history.refs import ref
from agentvault.notes.catalogue.entities import all_notes
from agentvault.notes.entries import Entry, entry_of, is_hidden
from agentvault.notes.library import Library
from agentvault.notes.markdown.frontmatter import strings
from agentvault.notes.note import Note
from agentvault.notes.quotes import QUOTE_LINE
from agentvault.notes.statuses import Meaning, meaning_of
from agentvault.notes.sync_conflicts import original_by_name
from agentvault.notes.team_vaults import is_marked_private, team_place_in
from agentvault.notes.types import RULE, built_in
from agentvault.postgres.projects import TeamProject
from agentvault.remote.team.holds import read_holds
from agentvault.workspace.workspace import Workspace, open_library


@dataclass(frozen=True, slots=True)
class OwnNote:
    id: str
    ref: str  # Its path.
    title: str = ""
    aliases: tuple[str, ...] = ()
    revision: str = ""
    is_todo: bool = False  # Or a mission.
    is_kept_back: bool = False  # It is secret or private.
    place: Place | None = None  # The project whose team may see it.


def as_user(ctx: Context) -> Context:
    """The exchange acts for the user, whoever has caused it."""
    return replace(ctx, vault=None, caller=Caller(), check_write=None, request=None, is_retry=False)


def own_notes(library: Library) -> list[OwnNote]:
    """Every note of the personal vault. One that names no project has only its ID and its ref."""
    vault = library.vaults[0]
    found = {}
    for path, id, hidden, entry in all_notes(library.index, library.numbers.get(vault)):
        found[path] = _own_note(library, entry, hidden=hidden) if entry else OwnNote(id or "", path)
    for note in library.unindexed().get(vault, []):
        found[note.path] = _own_note(library, entry_of(note, library.types, 0), hidden=is_hidden(note))
    # A conflicted copy never goes. If it is the version that was made private, the other stays too.
    return [note for path, note in found.items() if note.is_kept_back or not original_by_name(path)]


def _own_note(library: Library, entry: Entry, *, hidden: bool) -> OwnNote:
    summary = entry.summary
    # The todo commands give a note that has no ID the same one.
    id = summary.id or str(uuid.uuid5(uuid.NAMESPACE_URL, (library.vaults[0].root / summary.path).as_uri()))
    if entry.is_secret or is_marked_private(entry.fields, summary.tags):
        return OwnNote(id, summary.path, is_kept_back=True)
    if hidden or (summary.type == RULE and not _is_rule_for_the_team(library, entry)):
        return OwnNote(id, summary.path)
    return OwnNote(
        id,
        summary.path,
        summary.title,
        tuple(strings(entry.fields.get("aliases"))),
        summary.revision,
        is_todo=built_in(summary.type).is_work,
        place=team_place_in(entry.fields, library.ctx.machine),
    )


def _is_rule_for_the_team(library: Library, entry: Entry) -> bool:
    """It must be in effect. One that only sessions that are held back have taught would give them away."""
    if meaning_of(entry.status) not in (Meaning.ACTIVE, Meaning.ACCEPTED):
        return False
    held = set(map(ref, read_holds(library.ctx.data)))
    if not held:
        return True
    with suppress(InvalidInput, NotFound):
        text = Note.load_unchecked(library.vaults[0], entry.summary.path).text
        quotes = [(line["ref"].partition("#")[0], line["session"]) for line in QUOTE_LINE.finditer(text)]
        return not quotes or any(held.isdisjoint(sessions) for sessions in quotes)
    return False


def going(ctx: Context, notes: list[OwnNote], project: TeamProject) -> list[OwnNote]:
    """Those that go to a project's team."""
    if not project.shared:
        return []
    identity = identity_of(ctx)
    kept_back = {note.id for note in notes if note.is_kept_back}
    by_place = defaultdict(list)
    for note in notes:
        if note.place and note.id not in kept_back:
            by_place[note.place].append(note)
    return [note for place, found in by_place.items() if project.covers(identity, place) for note in found]


def notes_to_share(workspace: Workspace, project: TeamProject) -> list[OwnNote]:
    with open_library(as_user(workspace.ctx), for_todos=True) as library:
        notes = own_notes(library)
    return sorted(going(workspace.ctx, notes, project), key=lambda note: note.ref)
