"""The notes that the user has put into a project's vault, in any of its checkouts on this machine.

A vault's log is not in git, so it tells the user's own notes from those that were pulled.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.core.projects.places import Place
from agentvault.notes.catalogue.entities import identified_notes
from agentvault.notes.entries import Entry, entry_of, is_hidden
from agentvault.notes.library import Library, plan_vault
from agentvault.notes.markdown.frontmatter import first_value
from agentvault.notes.revisions import History, Revisions
from agentvault.notes.sync_conflicts import original_by_name
from agentvault.notes.team_deletions import deleted_among
from agentvault.notes.vaults import STATE_OR_PROJECT, Vault, project_vault
from agentvault.plans.contract import BUG, PHASE, SESSION, STEP, contract_at
from agentvault.postgres.projects import TeamProject
from agentvault.remote.team.notes.own import OwnNote, OwnNotes, own_note
from agentvault.remote.team.notes.records import ProjectRecords
from agentvault.workspace.workspace import open_library

_SHARING_ACTIONS = ("capture", "share", "todo", "upsert")
_OUTDATED = -1.0  # The time of a file that git has put back to before the user's last change.
_ONLY_BY_GIT = (PHASE, STEP, BUG, SESSION)


def repository_notes(
    ctx: Context,
    own: OwnNotes,
    project: TeamProject,
    records: ProjectRecords,
    remote_folder: Path,
    sent: Collection[str] = (),
) -> list[OwnNote]:
    """The latest file of each. `sent` has the IDs that the server knows as the user's."""
    if not project.shared:
        return []
    found: list[OwnNote] = []
    for vault, place in _vaults(ctx, own, project, records):
        with open_library(replace(ctx, cwd=vault.root.parent), for_todos=True) as library:
            found += _notes_in(library, place, records, {*sent, *records.own})
    personal = {note.id for note in own.personal if note.is_shared}
    left_out = personal | deleted_among(remote_folder, (note.id for note in found))

    def precedence(note: OwnNote) -> tuple[bool, float, bool]:
        known = records.own.get(note.id)
        return note.is_kept_back, note.time, known is not None and known.root == note.root

    return list({note.id: note for note in sorted(found, key=precedence) if note.id not in left_out}.values())


def _vaults(
    ctx: Context, own: OwnNotes, project: TeamProject, records: ProjectRecords
) -> Iterator[tuple[Vault, Place]]:
    roots = {*own.vault_roots, *(each.root for each in records.own.values())}
    folders = {Path(root).parent for root in roots if Path(root).name == STATE_OR_PROJECT}
    folders.update(Path(place.root) for place in (project.place, *project.agreed) if place)
    vaults = {project_vault(folder) for folder in folders if folder.is_absolute() and folder.is_dir()}
    for vault in sorted(filter(None, vaults), key=lambda vault: vault.root):
        place = place_at(ctx, vault.root.parent)
        if project.covers(identity_of(ctx), place):
            yield vault, place


def _notes_in(library: Library, place: Place, records: ProjectRecords, sent: set[str]) -> Iterator[OwnNote]:
    vault = plan_vault(library)
    root = str(vault.root)
    entries = {
        each.entry.summary.path: (each.entry, each.is_hidden)
        for each in identified_notes(library.index, library.numbers.get(vault))
    }
    for note in library.unindexed().get(vault, []):
        entries[note.path] = entry_of(note, library.types, 0), is_hidden(note)
    revisions = Revisions(vault)
    histories = dict(revisions.histories())
    ids = {each.path: id for id, each in records.own.items() if each.root == root}
    for path, (entry, hidden) in entries.items():
        id, history = entry.summary.id, histories.get(path, [])
        if entry.is_secret:  # Its properties may be unreadable, ID and all.
            if id := id or ids.get(path):
                yield OwnNote(id, path, root=root, is_kept_back=True)
        elif not id or original_by_name(path) or contract_at(path) in _ONLY_BY_GIT:
            continue
        elif id in sent or _was_shared_here(revisions, history, id):
            own = own_note(library, vault, entry, hidden=hidden)
            yield replace(own, root=root, place=place, time=_last_change(entry, history))


def _was_shared_here(revisions: Revisions, history: History, id: str) -> bool:
    """On another branch, the same path may be a teammate's note."""
    if not history or history[-1][1].after is None:
        return False
    for change, step in history:
        if step.before is None and step.after and change.action in _SHARING_ACTIONS:
            with suppress(NotFound):
                if id.encode() in revisions.get(step.after):
                    return True
    return False


def _last_change(entry: Entry, history: History) -> float:
    """A date alone misleads: a decision's is only a day, and a restored revision has an old one."""
    logged = [step.after for _, step in history]
    if entry.summary.revision in logged and entry.summary.revision != logged[-1]:
        return _OUTDATED
    dates = [first_value(entry.fields.get("updated"))]
    if history and history[-1][1].after == entry.summary.revision:
        dates.append(history[-1][0].time)
    latest = 0.0
    for date in dates:
        with suppress(ValueError, OverflowError, OSError):
            latest = max(latest, datetime.fromisoformat(date).timestamp())
    return latest
