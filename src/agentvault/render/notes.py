"""Single notes: their text, and what was done to them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from agentvault.core.plural import plural
from agentvault.core.untrusted import one_line
from agentvault.notes.properties import property_name
from agentvault.notes.revisions import SHORT
from agentvault.render.found import status_mark
from agentvault.render.remotes import passed_on
from agentvault.render.style import Style, indented
from agentvault.render.vaults import issues

if TYPE_CHECKING:
    from agentvault.notes.note import Summary
    from agentvault.operations.find.context import NoteContext
    from agentvault.operations.find.read import NoteReading
    from agentvault.operations.notes.delete import Deleted
    from agentvault.operations.notes.link import Linked
    from agentvault.operations.notes.move import Moved
    from agentvault.operations.notes.organize import Organized
    from agentvault.operations.notes.revisions import Versions
    from agentvault.operations.plans.share import Shared
    from agentvault.operations.shared.new_notes import Captured

_SHOWN_ELSEWHERE = frozenset({"id", "title", "type"})
_MOST_REFS = 20
_MOST_PROPERTY_CHARS = 1500


def _label(note: Summary, style: Style, *more: str | None) -> str:
    return f"{style.ref(note.ref)} {style.labels(note.type, f'revision {note.revision[:SHORT]}', *more)}"


def _superseded(successor: str | None, style: Style) -> list[str]:
    return [style.alert(f"Superseded by {successor}")] if successor else []


def _refs(title: str, refs: list[str], style: Style) -> list[str]:
    if not refs:
        return []
    shown = refs[:_MOST_REFS]
    if len(refs) > _MOST_REFS:
        shown.append(f"and {len(refs) - _MOST_REFS} more")
    return [f"{style.dim(title + ':')} {style.line(', '.join(shown))}"]


def reading(result: NoteReading, style: Style) -> list[str]:
    lines = [_label(result, style), style.bold(result.title), *_superseded(result.superseded_by, style)]
    lines += style.stale(result.stale)
    properties = {
        key: value
        for key, value in result.metadata.items()
        if property_name(key) not in _SHOWN_ELSEWHERE and value not in (None, "", [])
    }
    if properties:
        lines.append(style.dim(one_line(msgspec.json.encode(properties).decode(), _MOST_PROPERTY_CHARS)))
    if result.error:
        lines.append(style.alert(result.error))
    lines += _refs("Linked from", result.backlinks, style)
    if result.section:
        lines.append(style.alert(f"This is only a section. The whole note: {style.read_hint(result.ref)}"))
    if result.next:
        lines.append(style.alert(f"This is only a part of the body. More: {style.read_hint(result.next)}"))
    # The body comes last and unindented, because it may be edited and sent back.
    return [*lines, style.dim("---"), style.text(result.body.strip("\r\n"))]


def context(result: NoteContext, style: Style) -> list[str]:
    lines: list[str] = []
    for note in result.documents:
        if lines and not style.for_agent:
            lines.append("")
        distance = f"{plural(note.distance, 'link')} away" if note.distance else "match"
        lines.append(_label(note, style, distance, "cut short" if note.truncated else None))
        lines += _superseded(note.superseded_by, style)
        lines += status_mark(note.status, style)
        lines += style.stale(note.stale)
        body = note.body if note.body.startswith("# ") else f"# {note.title}\n{note.body}"
        lines += indented(style.text(body), " ")
    if result.left_out:
        lines.append(style.dim(f"{plural(result.left_out, 'more linked note')} did not fit."))
    return lines or ["No notes match."]


def saved(result: Summary, style: Style) -> list[str]:
    return [f"Saved {_label(result, style)}"]


def captured(result: Captured, style: Style) -> list[str]:
    similar = [
        f"{style.dim('Similar:')} {style.ref(each.ref)} {style.line(each.title)}" for each in result.similar
    ]
    return [f"{'Updated' if result.updated else 'Saved'} {_label(result, style)}", *similar]


def linked(result: Linked, style: Style) -> list[str]:
    return [f"{'Already linked from' if result.already_linked else 'Saved'} {_label(result, style)}"]


def moved(result: Moved, style: Style) -> list[str]:
    return [
        f"Moved to {_label(result, style)}",
        *_refs("Links rewritten in", result.relinked, style),
        *issues(result.issues, style),
    ]


def shared(result: Shared, style: Style) -> list[str]:
    lines = [f"Shared as {_label(result, style)}", *_refs("No longer links to", result.unlinked, style)]
    return lines + _refs("Still linked from", result.dangling, style)


def organized(result: Organized, style: Style) -> list[str]:
    if not result.change_needed:
        return [style.line(f"{result.source} is in its place.")]
    if result.applied:
        verdict = "Moved"
    elif result.blocked:
        verdict = "Another note blocks moving"
    else:
        verdict = "Applying this would move"
    return [
        style.line(f"{verdict} {result.source} to {result.destination}."),
        *_refs("Linked from", result.incoming_links, style),
        *issues(result.issues, style),
    ]


def deleted(result: Deleted, style: Style) -> list[str]:
    if result.erased:
        line = f"Erased {style.ref(result.ref)} and its revisions."
    else:
        line = f"Deleted {style.ref(result.ref)}. `restore` brings it back."
    return [line, *_refs("Still linked from", result.dangling, style), *passed_on(result.remotes, style)]


def versions(result: Versions, style: Style) -> list[str]:
    lines = [f"{style.bold(result.current[:SHORT])} current"] if result.current else []
    lines += [
        f"{each.revision[:SHORT]} {style.ref(each.ref)} "
        + style.dim(f"until the {each.action} of {each.replaced}")
        for each in result.revisions
    ]
    left = result.total - len(result.revisions)
    if left:
        lines.append(style.dim(f"{left:,} more."))
    if not result.total:
        lines.append("No earlier revisions.")
    return lines
