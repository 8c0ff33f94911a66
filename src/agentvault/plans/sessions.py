"""Work sessions. A session's `context` is the truth about where it stands; its step only mirrors that."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from agentvault.core.projects.places import checkout_of
from agentvault.notes.statuses import is_finished
from agentvault.plans.contract import HANDOFF, SESSION, STEP
from agentvault.plans.file_names import title_slug
from agentvault.plans.new_items import Content, relate, write_item
from agentvault.plans.plan import Item, Plan
from agentvault.plans.statuses import set_status
from agentvault.plans.templates import prepend_lines, split_sections
from agentvault.plans.transaction import Change, today

_MIRRORED = {
    "context_id": "context.context_id",
    "context_status": "context.status",
    "context_summary": "context.current_focus.summary",
}


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_context(name: str, target: Item, status: str = "active") -> dict[str, object]:
    return {
        "context_id": name,
        "status": status,
        "updated_at": _now(),
        "current_focus": {"summary": f"Advance {target.link}.", "target": target.link},
        "resume_target": {"type": target.contract.type, "target": target.link, "section": HANDOFF},
        "last_action": {"type": "completed" if status == "completed" else "saved"},
    }


def free_session_time(plan: Plan, wanted: datetime) -> str:
    """An ID has whole seconds, so a session that starts in a taken one gets the next."""
    taken = {session.label for session in plan.numbered(SESSION)}
    while f"SESSION-{wanted:%Y-%m-%d-%H%M%S}" in taken:
        wanted += timedelta(seconds=1)
    return f"{wanted:%Y-%m-%d-%H%M%S}"


def log(change: Change, session: Item, text: str) -> None:
    change.add_entry(
        session, "session-execution-log", f"- {datetime.now(UTC):%H:%M} - {' '.join(text.split())}"
    )


def _join_step(change: Change, session: Item, step: Item) -> None:
    if session not in change.plan.linked(change.fresh(step).note):
        change.add_line(step, "step-session-history", f"- {today()} - {session.link}")
    change.add_link(step, "related_sessions", session)
    if step.state == "planned":
        set_status(change, step, "in-progress")
    if session.get("owner") and not step.get("owner"):
        change.save(step, None, {"owner": session.get("owner")})


def mirror(change: Change, session: Item) -> Item | None:
    """Copy a session's context to its step, and return that."""
    session = change.fresh(session)
    step = change.plan.focus(session)
    if not step or step.contract is not STEP or not session.get("context.status"):
        return None
    if step.path in change.held_steps:
        return None
    copied = {key: session.get(source) for key, source in _MIRRORED.items()}
    # `active_session_id` is a path, despite its name.
    return change.save(step, None, {"context_id": "", "active_session_id": session.path[:-3]} | copied)


def create_session(change: Change, content: Content, step: Item, agent: str) -> Item:
    now = datetime.now(UTC)
    time = free_session_time(change.plan, now)
    phase = change.plan.phase_of(step)
    name = f"SESSION-{time}"
    default_title = f"{agent} session for {step.title}" if agent else f"Session for {step.title}"
    title = content.title or default_title
    checkout = checkout_of(str(change.plan.vault.root.parent), change.ctx.machine.home)
    fields = {
        **content.fields,
        "date": time[:10],
        "owner": agent,
        "branch": checkout.branch() if checkout else "",
        "phase": phase.link if phase else "",
        "context": new_context(name, step),
    }
    sections = split_sections(content.body, SESSION.sections, "Planned Scope", title)
    prepend_lines(sections, "Objective", [f"- Advance {step.link}."])
    suffix = f"-{title_slug(agent)}" if agent else ""
    path = f"05_Sessions/{time}-{title_slug(step.title)}{suffix}.md"
    session = write_item(change, SESSION, path, name, title, Content(title, fields=fields), sections)
    log(change, session, "Started.")
    for other in content.related:
        relate(change, session, other)
    _join_step(change, session, step)
    mirror(change, session)
    return session


def set_context(change: Change, session: Item, values: Mapping[str, object]) -> Item:
    """Set `context.*` keys, with all that follows: the time, the session's status and the mirrors."""
    before = change.plan.focus(session)
    values = {"context.updated_at": _now(), **values}
    session = change.save(session, None, {tuple(key.split(".")): value for key, value in values.items()})
    is_over = session.get("context.status") == "completed"
    if "context.status" in values and is_over != is_finished(session.status):
        session = change.save(session, None, {"status": "completed" if is_over else "in-progress"})
    after = change.plan.focus(session)
    if after and (not before or after.path != before.path):
        _follow_focus(change, session, before, after)
    mirror(change, session)
    return change.fresh(session)


def _follow_focus(change: Change, session: Item, before: Item | None, after: Item) -> None:
    phase = change.plan.phase_of(after)
    change.save(session, None, {"phase": phase.link} if phase else {})
    if after.contract is STEP:
        _join_step(change, session, after)
    if before is None or before.path in change.held_steps:
        return
    # The step that is left must not look as if somebody were still on it.
    if before.get("active_session_id") == session.path[:-3]:
        change.save(before, None, {"context_status": "completed" if before.state == "finished" else "paused"})
