"""Entities and work as callers are shown them."""

from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from agentvault.notes.statuses import STARTABLE, Meaning, is_same_status
from agentvault.notes.team_vaults import CHANGED_BY
from agentvault.notes.vaults import current_plan_vault
from agentvault.plans.plan import Item, Plan
from agentvault.plans.progress import open_bugs, open_steps
from agentvault.tasks import body, plan_work, todos
from agentvault.tasks.body import Step
from agentvault.tasks.entities import Entities
from agentvault.tasks.entity import Entity
from agentvault.tasks.entity_edits import OWN
from agentvault.tasks.lifecycle import Work
from agentvault.tasks.records import Claim, iso_time
from agentvault.tasks.team import Team


class Relation(Struct, frozen=True):
    type: str
    from_id: str
    to_id: str


class Record(Struct, frozen=True, kw_only=True):
    id: str
    ref: str | None
    namespace: str
    type: str
    label: str
    sensitivity: int
    created: str
    updated: str
    session_origin: str
    meta: dict[str, Any]
    relations: list[Relation]
    steps: list[Step]
    stale: list[str] = []


class Todo(Struct, frozen=True, kw_only=True):
    id: str  # A plan's step or bug goes by its label.
    ref: str
    type: str
    label: str
    status: str
    ready: bool  # It waits for nothing, and nobody is on it.
    holder: str | None
    held_until: str | None
    blockers: list[str]
    priority: str | None = None
    deadline: str | None = None
    blob_plus: str = ""
    steps: list[Step] = []
    stated_status: str | None = None  # What its note says, if that is more specific, such as `on-hold`.
    author: str | None = None  # The teammate who added it.
    changed_by: str | None = None  # A teammate who has edited it.


def column_of(todo: Todo) -> Literal["ready", "in_progress", "blocked"]:
    """The one list in which unfinished work is shown, both on the board and in a plan."""
    if todo.ready:
        return "ready"
    is_waiting_to_start = todo.status == "open" and todo.blockers and not todo.holder
    if todo.status == "blocked" or is_waiting_to_start:
        return "blocked"
    return "in_progress"


class ClaimSnapshot:
    """The claims at one moment, so that a long list of work needs only one query."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.live = team.backend.claims.live()

    @cached_property
    def _ever_claimed(self) -> set[str]:
        return self.team.backend.claims.claimed_items()

    def covering(self, work: Work) -> Claim | None:
        """The live claim on the work, or else on a mission that it is part of."""
        return next((self.live[key] for key in (work.key, *work.missions) if key in self.live), None)

    def is_ready(self, work: Work) -> bool:
        # Work that is in progress but was never claimed is not free: somebody set that status by hand.
        was_abandoned = work.meaning is Meaning.ACTIVE and work.key in self._ever_claimed
        if work.blockers or not (work.meaning in STARTABLE or was_abandoned):
            return False
        claim = self.covering(work)
        # Whoever holds a mission is expected to take its todos.
        return claim is None or (claim.item != work.key and claim.holder.name == self.team.me.name)


def _progress_fields(held: ClaimSnapshot, work: Work, stated: str) -> dict[str, Any]:
    """The fields of a `Todo` that follow from the lifecycle. `stated` is the status in its note."""
    is_done = work.status == "done"
    claim = None if is_done else held.covering(work)
    is_plain = work.meaning in (*STARTABLE, Meaning.ACTIVE, Meaning.DONE) or is_same_status(
        stated, work.status
    )
    return {
        "status": work.status,
        "stated_status": stated if stated and not is_plain else None,
        "blockers": [] if is_done else work.blockers,
        "ready": held.is_ready(work),
        "holder": claim.holder.name if claim else None,
        "held_until": iso_time(claim.expires) if claim else None,
    }


def todo(entities: Entities, held: ClaimSnapshot, entity: Entity, *, with_text: bool = True) -> Todo:
    text = entities.text(entity) if with_text else ""
    return Todo(
        id=entity.id,
        ref=entity.ref or "",
        type=entity.type,
        label="(secret)" if entity.is_secret else entity.label,
        priority=entity.get("priority") or None,
        deadline=entity.get("deadline") or None,
        blob_plus=body.blobs(text).get("blob_plus", "") if text else "",
        steps=body.steps(text),
        author=entity.author,
        changed_by=entity.get(CHANGED_BY) or None,
        **_progress_fields(held, todos.as_work(entities, entity), entity.get("status")),
    )


def plan_todo(plan: Plan, held: ClaimSnapshot, item: Item) -> Todo:
    return Todo(
        id=item.label,
        ref=item.note.ref,
        type=item.contract.type,
        label=item.title,
        **_progress_fields(held, plan_work.as_work(held.team, plan, item), item.status),
    )


def unfinished(entities: Entities, held: ClaimSnapshot, namespace: str | None) -> list[Todo]:
    """The unfinished todos and missions and then, unless a namespace is given, the plan's bugs and steps."""
    found = [todo(entities, held, each) for each in entities.work(namespace) if each.is_pending]
    vault = current_plan_vault(entities.team.ctx)
    if vault and not namespace:
        plan = Plan(vault)
        found += [plan_todo(plan, held, item) for item in (*open_bugs(plan), *open_steps(plan))]
    return found


def record(entities: Entities, held: ClaimSnapshot, entity: Entity) -> Record:
    text = entities.text(entity)
    meta = {key: value for key, value in entity.fields.items() if key not in OWN and value != []}
    edges = [edge for edge in entities.relations.edges if entity.id in (edge.source, edge.target)]
    if entity.is_ticked_off:
        meta["status"] = "done"
    if claim := held.live.get(entity.id):
        meta["assigned_session"] = claim.holder.name
    if missions := [each.id for each in entities.missions(entity) if each.id in held.live]:
        meta["locked_by"] = missions[0]
    return Record(
        id=entity.id,
        ref=entity.ref,
        namespace=entity.get("namespace"),
        type=entity.type,
        label=entity.label,
        sensitivity=entity.sensitivity,
        created=entity.get("created"),
        updated=entity.get("updated"),
        session_origin=entity.get("session"),
        meta=meta | body.blobs(text),
        relations=[Relation(edge.type, edge.source, edge.target) for edge in dict.fromkeys(edges)],
        steps=body.steps(text),
    )
