"""Sessions: in a list, and turn by turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentvault.core.machine_labels import on_machine
from agentvault.core.plural import plural
from agentvault.core.untrusted import one_line
from agentvault.history.summary import by_teammate
from agentvault.render.found import matches
from agentvault.render.style import Style, day, indented

if TYPE_CHECKING:
    from agentvault.history.paging import Turn
    from agentvault.history.summary import Session
    from agentvault.operations.find.project_context import ProjectContext
    from agentvault.operations.find.read import SessionReading
    from agentvault.operations.find.sessions import Sessions

_TOOL_ROLES = ("call", "result")
_RANGE_ROLES = ("tools", "omitted")


def _brief(session: Session, style: Style) -> list[str]:
    kind: str | None = None if session.kind == "main" else session.kind
    days = " to ".join(dict.fromkeys(filter(None, (day(session.started), day(session.ended)))))
    if session.observer:
        kind = "observer"
    subagents = plural(session.subagents, "subagent") if session.subagents else None
    machine = on_machine(session.machine)
    labels = style.labels(
        by_teammate(session.author),
        session.project,
        session.source,
        machine,
        session.branch,
        days,
        kind,
        subagents,
    )
    lines = [f"{style.ref(session.ref)} {labels}", f"  {style.bold(session.title)}"]
    if session.beyond_title:
        lines.append(f"  {style.line(session.beyond_title)}")
    return lines


def listing(result: Sessions, style: Style) -> list[str]:
    lines = [line for session in result.sessions for line in _brief(session, style)]
    if any(session.subagents for session in result.sessions):
        lines.append(style.dim("Subagents: agentvault sessions --parent REF"))
    if left := result.total - len(result.sessions):
        lines.append(style.dim(f"{left:,} more: add a filter or raise --limit."))
    return lines or ["No sessions."]


def project_context(result: ProjectContext, style: Style) -> list[str]:
    lines = [f"{style.line(result.project)}: {plural(result.total, 'session')}"]
    for session in result.sessions:
        lines += _brief(session, style)
        if session.last_reply:
            lines.append(f"  Ended with: {style.line(one_line(session.last_reply, 140))}")
    if result.found:
        lines += matches(result.found, style)
    return lines


def _label(turn: Turn, person: str, style: Style) -> str:
    if turn.failed:
        label, emphasize = "failed", style.alert
    elif turn.refused:
        label, emphasize = "refused", style.alert
    elif turn.role in _TOOL_ROLES:
        label, emphasize = turn.tool or "output", style.dim
    else:
        label, emphasize = person if turn.role == "user" else turn.role, style.bold
    if turn.kind:
        label += f" ({turn.kind})"
    elif turn.role == "call" and turn.speaker == "user":
        label += f" (run by the {person})"
    if turn.abandoned:
        label += " (abandoned)"
    if turn.rewritten:
        label += " (an earlier turn, as rewritten)"
    return emphasize(label)


def _turn(turn: Turn, person: str, style: Style) -> list[str]:
    if turn.role in _RANGE_ROLES:
        label = f"{turn.role} (abandoned)" if turn.abandoned else turn.role
        return [f"{style.ref(turn.ref)} {style.dim(f'{label}: {turn.text}')}"]
    number = style.ref("#" + turn.ref.partition("#")[2])
    text = turn.text.strip("\n")
    if turn.shortened and turn.role not in _TOOL_ROLES:
        text += " …"
    first, newline, rest = style.text(text).partition("\n")
    lines = [f"{number} {_label(turn, person, style)}: {first}"]
    if turn.question:
        asked = "the agent's call" if turn.kind == "refusal" else "the agent's question"
        lines.insert(0, f"{number} {style.dim(asked)}: {style.line(turn.question)}")
    if newline:
        lines += indented(rest, " ")
    return lines


def reading(result: SessionReading, style: Style) -> list[str]:
    lines = _brief(result.session, style)
    if result.parent:
        lines.append(
            f"  {style.dim('Subagent of')} {style.ref(result.parent.ref)} {style.line(result.parent.title)}"
        )
    lines += [
        f"  {style.dim('Subagent')} {style.ref(each.ref)} {style.line(each.title)}"
        for each in result.subagents
    ]
    if result.previous:
        lines.append(style.dim(f"Earlier: {style.read_hint(result.previous)}"))
    person = "teammate" if result.session.author else "user"
    for turn in result.turns:
        if turn.role == "user" and not style.for_agent:
            lines.append("")
        lines += _turn(turn, person, style)
    if result.next_exchange:
        lines.append(style.dim(f"Next exchange: {style.read_hint(result.next_exchange)}"))
    lines.append(style.dim(f"More: {style.read_hint(result.next)}" if result.next else "End of session."))
    return lines
