"""Moving work along: claiming it, ticking its steps, and finishing it."""

import re
from collections.abc import Sequence

from agentvault.core.errors import Conflict, InvalidInput, NotFound
from agentvault.notes.writer import timestamp
from agentvault.notes.yaml_edit import REMOVE
from agentvault.plans.contract import BUG, STEP
from agentvault.plans.plan import Item
from agentvault.plans.progress import holds_up
from agentvault.plans.sessions import set_context
from agentvault.plans.statuses import set_status
from agentvault.plans.writing import Change
from agentvault.tasks import body, claims
from agentvault.tasks.agents import Visit
from agentvault.tasks.body import Step
from agentvault.tasks.entities import WORK, Entity
from agentvault.tasks.meta import SHORT_ID
from agentvault.tasks.writing import Edit

PLAN_LABEL = re.compile(r"(?i)(?:step|bug)-\d[\d-]*")
_PLAN_WORDS = {"open": "planned", "in_progress": "in-progress", "blocked": "blocked", "done": "completed"}


def _require_work(entity: Entity) -> None:
    if entity.type not in WORK:
        raise InvalidInput(f"{entity.name} is not a todo or a mission, so it has no progress. Check the ID.")


def _waiting(name: str, blockers: Sequence[str]) -> Conflict:
    return Conflict(f"{name} waits for {', '.join(blockers[:10])}. Finish that first.", blockers=blockers)


def _finished(name: str) -> Conflict:
    return Conflict(f"{name} is done. Take other work, or reopen it first.")


def transition(
    edit: Edit, entity: Entity, status: str, lease: float | None = None, force: bool = False
) -> None:
    """Starting is claiming, and any other status lets go. `force` ends another's claim."""
    _require_work(entity)
    visit, note = edit.visit, edit.note(entity)
    if status == "in_progress":
        claims.refuse_if_held(visit, entity.id, entity.name)
        if entity.id not in claims.holders(visit.state):
            for mission in edit.entities.missions(entity):
                claims.refuse_if_held(visit, mission.id, f"{mission.name}, of which it is part,")
        if entity.status == "done":
            raise _finished(entity.name)
    elif not force:
        edit.guard(entity)
    blockers = edit.entities.blockers(entity, subtasks=status == "done")
    if blockers and status in ("in_progress", "done") and not status == entity.status == "done":
        raise _waiting(entity.name, [each.id[:SHORT_ID] for each in blockers])
    fields: dict[str, object] = {}
    if status != entity.status:
        fields = {"status": status, "completed_at": timestamp() if status == "done" else REMOVE}
    if status == "in_progress" and not note.field("started_at"):
        fields["started_at"] = timestamp()
    edit.save(entity, None, fields)
    if status == "in_progress":
        claims.take(visit, entity.id, entity.name, lease)
    else:
        claims.revoke(visit, entity.id)


def add_steps(edit: Edit, entity: Entity, steps: Sequence[str]) -> list[str]:
    """Returns those left out because a step has their key."""
    _require_work(entity)
    edit.guard(entity)
    text, new, skipped = edit.note(entity).text, [], []
    keys = {body.step_key(each.step) for each in body.steps(text)}
    for step in filter(None, map(str.strip, steps)):
        if body.step_key(step) in keys:
            skipped.append(step)
        else:
            keys.add(body.step_key(step))
            new.append(Step(step))
    edit.save(entity, body.with_steps(text, new))
    return skipped


def finish_step(edit: Edit, entity: Entity, step: str) -> None:
    """The last required step finishes the todo, unless a subtask is still open."""
    _require_work(entity)
    edit.guard(entity)
    if blockers := edit.entities.blockers(entity):
        raise _waiting(entity.name, [each.id[:SHORT_ID] for each in blockers])
    text = body.ticked(edit.note(entity).text, step)
    if text is None:
        raise NotFound(f"{entity.name} has no step {step!r}. Read it for its steps, or add this one.")
    edit.save(entity, text)
    is_last = all(each.done or not each.required for each in body.steps(text))
    if is_last and not edit.entities.blockers(entity, subtasks=True):
        transition(edit, entity, "done")


def plan_key(visit: Visit, item: Item) -> str:
    """An ID outlasts renumbering. A note from before there were IDs has only its label."""
    return f"{item.note.field('id') or item.label}@{visit.me.project}"


def transition_in_plan(
    change: Change, visit: Visit, reference: str, status: str, lease: float | None, force: bool
) -> Item:
    item = change.plan.find(reference, STEP, BUG)
    key = plan_key(visit, item)
    if status == "in_progress":
        claims.refuse_if_held(visit, key, item.label)
        if item.state == "finished":
            raise _finished(item.label)
    elif not force:
        claims.guard(visit, key, item.label)
    earlier = change.plan.item(item.get("active_session_id"))
    if status == "in_progress" and earlier and earlier.state == "blocked":  # Taking it up is trying again.
        set_context(change, earlier, {"context.status": "paused", "context.last_action.type": "paused"})
        change.plan.reload()
        item = change.fresh(item)
    if status in ("in_progress", "done") and (blockers := holds_up(change.plan, item)):
        raise _waiting(item.label, blockers)
    if (status, item.state) not in (("in_progress", "active"), ("done", "finished"), ("open", "planned")):
        set_status(
            change, item, "resolved" if (item.contract, status) == (BUG, "done") else _PLAN_WORDS[status]
        )
    if status == "in_progress":
        claims.take(visit, key, item.label, lease)
    else:
        claims.revoke(visit, key)
    return change.fresh(item)
