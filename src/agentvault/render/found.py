"""Search results and decisions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from agentvault.answers.matches import NO_ANSWER, NOTES, Match, Matches, NoteMatch, SessionMatch
from agentvault.answers.sizes import by_author
from agentvault.core.machine_labels import on_machine
from agentvault.core.untrusted import one_line
from agentvault.history.decision_log import OVERRULED
from agentvault.history.summary import by_teammate
from agentvault.notes.statuses import Meaning, meaning_of
from agentvault.render.style import Style, day, indented
from agentvault.search.analysis import terms
from agentvault.search.query import stop_words

if TYPE_CHECKING:
    from agentvault.operations.find.decisions import Decisions

_NEAR_IDENTICAL = 0.9
_WEAK_EXCERPT, _ONE_LINE = 100, 90  # Characters.
_MOST_FOLDED = 4
_ONLY_WEAK = "No strong match. The nearest:"


def _with_duplicates(found: Sequence[Match]) -> Iterator[tuple[Match, Match | None]]:
    """Each match, with an earlier one that says nearly the same, so that the words are paid for once."""
    seen: list[tuple[set[str], Match]] = []
    for match in found:
        words = set(terms(match.excerpt))
        alike = (other for known, other in seen if len(words & known) > _NEAR_IDENTICAL * len(words | known))
        yield match, next(alike, None)
        seen.append((words, match))


def opening(result: Matches, style: Style) -> list[str]:
    if not result.matches:
        return ["No matches."]
    if all(match.weak for match in result.matches):
        return [style.alert(NO_ANSWER)]
    return []


def _kind(match: Match) -> str:
    if not isinstance(match, NoteMatch):
        return match.source
    if match.source != NOTES:
        return f"{match.source} {match.type}"
    return f"{match.type}, {match.origin}" if match.origin else match.type


def status_mark(status: str | None, style: Style) -> list[str]:
    """For a note that does not hold any more, or not yet."""
    if status and meaning_of(status) in (Meaning.RETIRED, Meaning.PROPOSED):
        return [style.alert(f"status: {one_line(status, 60)}")]
    return []


def _rating(match: Match, style: Style) -> str:
    parts = [style.ref(match.ref), f"{match.score:.0%}"]
    if match.weak:
        parts.append(style.alert("weak"))
    if isinstance(match, NoteMatch):
        if match.superseded_by:
            parts.append(style.alert(f"superseded by {match.superseded_by}"))
        parts += [*status_mark(match.status, style), *style.stale(match.stale)]
    elif isinstance(match, SessionMatch):
        if match.abandoned:
            parts.append(style.alert("abandoned"))
        if match.overruled_by:
            parts.append(style.alert(f"has a decision overruled by {match.overruled_by}"))
    return " ".join(parts)


def family(match: SessionMatch, style: Style) -> list[str]:
    """The subagent that has the match, and the way to the other matches that are folded into this entry."""
    lines = []
    if match.subagent:
        lines.append(
            f"  {style.dim('Subagent')} {style.ref(match.subagent.ref)} {style.line(match.subagent.title)}"
        )
    if match.folded:
        refs = " ".join(map(style.ref, match.folded[:_MOST_FOLDED]))
        lines.append(f"  {style.dim(f'{len(match.folded)} more in it and its subagents:')} {refs}")
    return lines


def heading(match: Match, style: Style) -> str:
    branch = match.branch if isinstance(match, SessionMatch) else None
    machine = on_machine(match.machine) if isinstance(match, SessionMatch) else None
    when = f"{day(match.date)} ({match.age})" if match.date else None
    labels = style.labels(by_author(match), match.project, _kind(match), machine, branch, when)
    return f"{_rating(match, style)} {labels}"


def highlighted_terms(result: Matches) -> frozenset[str]:
    query_words = [word for word in result.query.split() if word.lower() not in stop_words()]
    return frozenset(terms(" ".join(query_words)))


def matches(result: Matches, style: Style) -> list[str]:
    lines = opening(result, style)
    has_strong = any(not match.weak for match in result.matches)
    highlighted = highlighted_terms(result)
    for number, (match, duplicate) in enumerate(_with_duplicates(result.matches)):
        if number > 0 and not style.for_agent:
            lines.append("")
        lines.append(heading(match, style))
        # Beside a strong match, a weak one is worth only a line.
        excerpt = one_line(match.excerpt, _WEAK_EXCERPT) if match.weak and has_strong else match.excerpt
        # A session's title is often its first prompt, which the excerpt may show anyway.
        if isinstance(match, NoteMatch) or not (style.for_agent or match.title.rstrip("…") in excerpt):
            lines.append(f"  {style.bold(match.title)}")
        if excerpt and duplicate:
            lines.append(f"  {style.dim(f'(same as {duplicate.ref})')}")
        elif excerpt:
            lines += indented(style.highlighted(excerpt, highlighted))
        if isinstance(match, SessionMatch):
            lines += family(match, style)
    if result.matches and not style.for_agent:
        lines += ["", style.dim(f"More: {style.read_hint(result.matches[0].ref)}")]
    return lines


def one_line_each(result: Matches, style: Style) -> list[str]:
    lines = opening(result, style)
    for match, duplicate in _with_duplicates(result.matches):
        if duplicate:
            text = f"(same as {duplicate.ref})"
        elif isinstance(match, NoteMatch):
            text = style.line(one_line(f"{match.title}. {match.excerpt}", _ONE_LINE))
        else:
            text = style.line(one_line(match.excerpt, _ONE_LINE))
        labels = [by_author(match), match.project, _kind(match), match.age]
        if isinstance(match, SessionMatch) and match.subagent:
            labels.append("subagent")
        if isinstance(match, SessionMatch) and match.folded:
            labels.append(f"{len(match.folded)} more with subagents")
        lines.append(f"{_rating(match, style)} {style.labels(*labels)}: {text}")
    return lines


def decisions(result: Decisions, style: Style) -> list[str]:
    lines = []
    if result.decisions and all(each.weak for each in result.decisions):
        lines.append(style.alert(_ONLY_WEAK))
    for each in result.decisions:
        client = each.source if each.session else None
        speaker = "subagent" if each.subagent else each.role
        if each.author and speaker == "user":
            speaker = "teammate"
        labels = style.labels(by_teammate(each.author), each.project, client, day(each.date), speaker)
        marks = [style.alert("weak")] if each.weak else []
        if each.superseded_by:
            verb = OVERRULED if each.status == OVERRULED else "superseded"
            marks.append(style.alert(f"{verb} by {each.superseded_by}"))
        else:
            marks += status_mark(each.status, style)
        lines.append(" ".join([style.ref(each.ref), *marks, labels]))
        if each.question:
            lead = "Refused" if each.kind == "refusal" else "The agent asked"
            lines.append(f"  {style.dim(f'{lead}: {each.question}')}")
        if each.proposal:
            lines.append(f"  {style.dim('The agent proposed:')} {style.line(each.proposal)}")
        lines += [f"  {line}" for line in (style.line(each.text), *style.stale(each.stale))]
    left_out = result.total - len(result.decisions)
    if left_out:
        option = "top_k" if style.for_agent else "--limit"
        lines.append(style.dim(f"{left_out:,} more: narrow the question or raise {option}."))
    return lines or ["No decisions found."]
