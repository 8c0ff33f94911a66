"""The sessions and notes behind a line or a commit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentvault.core.machine_labels import on_machine
from agentvault.core.plural import plural
from agentvault.core.untrusted import one_line
from agentvault.history.summary import by_teammate
from agentvault.render.found import family, status_mark
from agentvault.render.style import Style, day

if TYPE_CHECKING:
    from agentvault.answers.matches import NoteMatch
    from agentvault.operations.recall.why import Maker, Why
    from agentvault.recall.why.explain import Revision, Unexplained

_NOTE = 140


def _commit(commit: Revision) -> str:
    if commit.or_earlier:
        return f"{commit.hash[:7]} ({day(commit.date)}) or an earlier commit"
    return f"{commit.hash[:7]} ({commit.author}, {day(commit.date)}) {commit.subject}"


def _maker(maker: Maker, result: Why, style: Style) -> list[str]:
    confidence = style.alert(maker.confidence) if maker.weak else style.bold(maker.confidence)
    when = f"{day(maker.date)} ({maker.age})" if maker.date else None
    lines = [
        f"{style.ref(maker.ref)} {confidence}: {style.line(maker.evidence)} "
        + style.labels(maker.source, by_teammate(maker.author), on_machine(maker.machine), maker.branch, when)
    ]
    if result.lines > 1 and maker.lines:
        lines.append(f"  {plural(maker.lines, 'line')}: {style.line(maker.where)}")
    is_the_target = maker.commits and maker.commits[0].hash.startswith(result.target)
    if maker not in result.earlier and not is_the_target:
        lines.append(_commits(maker, style))
    return lines + family(maker, style) + _quotes(maker, style)


def _commits(maker: Maker, style: Style) -> str:
    if not maker.commits:
        return "  Not committed."
    first, *others = maker.commits
    more = f" (and {len(others)} more)" if others else ""
    return f"  Commit: {style.line(_commit(first))}{more}"


def _quotes(maker: Maker, style: Style) -> list[str]:
    """A quote that another one contains is left out."""
    decisions = [each for each in maker.decisions if each.text not in maker.excerpt]
    said = maker.said
    if said and any(said.text in each.text for each in decisions):
        said = None
    asked, decided = ("Teammate asked", "Teammate decided") if maker.author else ("Asked", "Decided")
    quotes = [("Earlier", maker.lead_up), (asked, maker.request), ("Agent", said)]
    quotes += [
        (decided if each.speaker == "user" else "Agent decided", each)
        for each in decisions
        if not (said and each.text in said.text)
    ]
    session = maker.ref.partition("#")[0]
    lines = []
    for label, quote in quotes:
        if quote:
            elsewhere = "" if quote.ref.startswith(session) else f" {style.ref(quote.ref)}"
            lines.append(f"  {label}{elsewhere}: {style.line(quote.text)}")
    return lines


def _unexplained_commit(each: Unexplained, result: Why, style: Style) -> str:
    where = f"{style.line(each.where)}: " if result.lines > 1 else ""
    origin = style.line(_commit(each.commit)) if each.commit else "not committed"
    committer = f"; committed in {style.ref(each.committed_by)}" if each.committed_by else ""
    return f"  {where}{origin}{committer}"


def _unexplained(result: Why, style: Style) -> list[str]:
    if result.unexplained_lines < result.lines:
        which = f"{result.unexplained_lines:,} of the {result.lines:,} lines"
    else:
        which = "this line" if result.lines == 1 else "these lines"
    lines = [style.alert(f"No recorded session made {which}. Git says:")]
    lines += [_unexplained_commit(each, result, style) for each in result.unexplained]
    if left := result.unexplained_lines - sum(each.lines for each in result.unexplained):
        lines.append(style.dim(f"  and {plural(left, 'line')} from other commits"))
    return lines


def _note(note: NoteMatch, style: Style) -> list[str]:
    heading = [style.ref(note.ref), style.labels(note.type, note.age)]
    if note.superseded_by:
        heading.append(style.alert(f"superseded by {note.superseded_by}"))
    heading += [*status_mark(note.status, style), *style.stale(note.stale)]
    return [" ".join(heading), f"  {style.line(one_line(f'{note.title}. {note.excerpt}', _NOTE))}"]


def why(result: Why, style: Style) -> list[str]:
    gap = [] if style.for_agent else [""]
    lines = [style.bold(result.target) + (f"  {style.line(result.text)}" if result.text else "")]
    for maker in result.sessions:
        lines += gap + _maker(maker, result, style)
    if left := result.total_sessions - len(result.sessions):
        step = "ask about fewer lines" if style.for_agent else "raise --limit"
        lines += [*gap, style.dim(f"{plural(left, 'more session')}: {step}.")]
    if result.unexplained:
        lines += gap + _unexplained(result, style)
    elif not result.sessions:
        lines.append("It has no lines to trace, and no recorded session made it.")
    for maker in result.earlier:
        lines += [*gap, "Before that:", *_maker(maker, result, style)]
    if result.notes:
        lines += gap
    for note in result.notes:
        lines += _note(note, style)
    if left := result.total_notes - len(result.notes):
        lines.append(style.dim(f"{plural(left, 'more note')}."))
    if result.sessions and not style.for_agent:
        lines += ["", style.dim(f"More: {style.read_hint(result.sessions[0].ref)}")]
    return lines
