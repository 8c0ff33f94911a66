"""The check that makes claims bind every write to a vault, whichever command or tool makes it."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound, VaultError
from agentvault.core.projects.identity import place_at
from agentvault.core.projects.places import Place
from agentvault.core.remotes import list_remotes
from agentvault.notes.companions import step_of
from agentvault.notes.draft import Draft
from agentvault.notes.library import Library
from agentvault.notes.note import Note
from agentvault.notes.statuses import Meaning, meaning_of
from agentvault.notes.team_vaults import team_place
from agentvault.plans.contract import BUG, SESSION, STEP, contract_at
from agentvault.plans.plan import Item
from agentvault.tasks import claims, lifecycle, own_sessions, todos
from agentvault.tasks.backend import Send, Sharing
from agentvault.tasks.entities import Entities
from agentvault.tasks.plan_work import plan_key
from agentvault.tasks.shared_work import is_work, shared_project
from agentvault.tasks.team import Team, connector_for, open_team

OpenLibrary = Callable[[Context], AbstractContextManager[Library]]
Edit = tuple[Note | None, Note | None]  # A note before and after.


def check_claims(open_library: OpenLibrary, ctx: Context, draft: Draft, send: Send | None = None) -> None:
    """Refuse a draft that edits work or a session that somebody else holds.

    Once all of it has passed, a status other than "in progress" ends the caller's own claim. For shared work
    the check, `send` and the end of the claim are one transaction on the server. Other edits need none.
    """
    edits = list(draft.edits())
    if not edits or not connector_for(ctx).may_have_claims():
        return
    if draft.vault.role == "project":
        ctx = replace(ctx, cwd=draft.vault.root.parent)
    by_place: dict[Place | None, list[Edit]] = defaultdict(list)
    has_team = bool(list_remotes(ctx.data, "team"))
    for edit in edits:
        by_place[_shared_place(ctx, edit) if has_team else None].append(edit)
    with ExitStack() as stack:
        teams = {
            place: stack.enter_context(open_team(ctx, place=place, offline=not place)) for place in by_place
        }
        for place, own in by_place.items():
            _guard_all(teams[place], own)
            _guard_missions(open_library, teams[place], [before for before, _ in own if before])
        for place in sorted(by_place, key=lambda place: place is None):  # The server may still refuse.
            team = teams[place]
            if place and team.backend.sharing:
                _settle_shared(team, team.backend.sharing, by_place[place], send)
            else:
                _follow_statuses(team, by_place[place], None)


def _shared_place(ctx: Context, edit: Edit) -> Place | None:
    """The project whose team has a say in an edit."""
    for note in filter(None, edit):
        item = _plan_item(note)
        if item.contract is SESSION if item else not is_work(ctx, note):
            continue
        place = place_at(ctx) if note.vault.role == "project" and not note.is_secret else team_place(note)
        if place and (found := shared_project(ctx, place)):
            return found[1].place
    return None


def _settle_shared(team: Team, sharing: Sharing, edits: list[Edit], send: Send | None) -> None:
    for _, after in edits:
        if after and lifecycle.sharing_of(team, after) and (key := _key(team, after)):
            sharing.carry(key)  # It may have been claimed while it was private.
    try:
        with sharing.fence():
            _guard_all(team, edits)
            if send:
                sharing.send(send)
            _follow_statuses(team, edits, sharing)
    except VaultError:
        if sharing.fault is None:
            raise
        for before, after in edits:
            if before and after and _needs_server(team, before, after):
                raise lifecycle.unconfirmed(sharing.fault, before.ref) from None


def _needs_server(team: Team, before: Note, after: Note) -> bool:
    """Whether an edit finishes or reopens shared work, or relies on a claim that may have lapsed."""
    if not (lifecycle.sharing_of(team, before) and lifecycle.sharing_of(team, after)):
        return False
    if lifecycle.finishes_or_reopens(before, after):
        return True
    # The status is written after the server has granted a claim, and must not fail then.
    was_active, is_active = (
        meaning_of(each.fields.get("status")) is Meaning.ACTIVE for each in (before, after)
    )
    if is_active and not (was_active and before.field("started_at") == after.field("started_at")):
        return False
    return claims.is_claimed(team, _key(team, before))


def _plan_item(note: Note) -> Item | None:
    """The step, bug or session that a note is, or the step whose companion it is."""
    if note.vault.role != "project":
        return None
    if contract := contract_at(note.path):
        return Item(note, contract) if contract in (STEP, BUG, SESSION) else None
    if step := step_of(note.vault, note.path):
        with suppress(InvalidInput, NotFound):
            return Item(Note.load_unchecked(note.vault, step), STEP)
    return None


def _key(team: Team, note: Note) -> str:
    item = _plan_item(note)
    return plan_key(team, item) if item else note.field("id")


def _guard_all(team: Team, edits: list[Edit]) -> None:
    for edit in edits:
        for note in filter(None, edit):
            item = _plan_item(note)
            if item and item.contract is SESSION:
                own_sessions.guard(team, item)
            elif key := _key(team, note):
                claims.guard(team, key, item.label if item else note.ref)


def _guard_missions(open_library: OpenLibrary, team: Team, notes: list[Note]) -> None:
    parts = {note.ref for note in notes if note.fields.get("subtask_of")}
    if not parts or not team.backend.claims.claimed_items():
        return
    with open_library(team.ctx) as library:
        entities = Entities(library, team, include_untrusted=True)
        for entity in entities.all:
            if entity.ref in parts:
                lifecycle.guard(team, todos.as_work(entities, entity))


def _follow_statuses(team: Team, edits: list[Edit], sharing: Sharing | None) -> None:
    for before, after in edits:
        if not (before and after):  # A todo that is deleted in order to be shared takes its claim along.
            continue
        item = _plan_item(before)
        if item and (item.contract is SESSION or item.path != before.path):
            continue
        if key := _key(team, before):
            lifecycle.follow_edit(team, key, before, after, sharing and lifecycle.sharing_of(team, after))
