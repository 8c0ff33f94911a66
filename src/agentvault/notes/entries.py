"""What the index keeps of a note, and the passages by which it is found."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, get_args

from msgspec import Struct

from agentvault.core.config import Category, Tier
from agentvault.core.context import Context
from agentvault.core.machine import Machine
from agentvault.core.obsidian import OUTPUT_FIELD, OUTPUT_VALUE
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.core.untrusted import one_line
from agentvault.notes.companions import step_of
from agentvault.notes.markdown.frontmatter import first_value, strings
from agentvault.notes.note import Note, Summary, stem
from agentvault.notes.properties import BOOKKEEPING
from agentvault.notes.resolver import anchor
from agentvault.notes.statuses import is_retired
from agentvault.notes.sync_conflicts import original_by_name
from agentvault.notes.types import NoteTypes
from agentvault.notes.visibility import SECRET, place_in, sensitivity_of
from agentvault.search.passages import HEADING, Part, Passage, split_text

GENERATED_INDEX = "<!-- agent-vault:generated-index -->"
IMPORTED_FROM, WRITTEN_BY = "imported_from", "written_by"
_COMMENT_LINE = re.compile(r"^<!--[^\n]*-->[ \t\r]*$", re.M)
# All that a step's companion has until somebody writes in it.
_COMPANION_OUTLINE = re.compile(r"^(?:#+ .*|- \w+: \[\[.*)$", re.M)
_STATUS_IN_TEXT = re.compile(r"^(?:#+ status\s*\n|[-* ]{0,4}status\**:[* ]*+)(.{1,80})", re.M | re.I)
_STATUS_CHARS = 2000


class Entry(Struct, frozen=True):
    summary: Summary
    category: Category
    tier: Tier
    time: float
    fields: dict[str, Any]
    anchors: list[str]  # Its headings and blocks.

    @property
    def status(self) -> str | None:
        return next(iter(strings(self.fields.get("status"))), None)

    @property
    def is_secret(self) -> bool:
        return sensitivity_of(self.fields) == SECRET


def entry_of(note: Note, types: NoteTypes, modified: float) -> Entry:
    summary = note.summary(types)
    note_type = types.get(summary.type)
    tier: Tier = next((tier for tier in get_args(Tier) if tier == note.field("tier").lower()), note_type.tier)
    # An event is as old as what happened. Anything else is as old as its last edit.
    dates = ("date", "created") if note_type.category == "event" else ("updated", "date", "created")
    anchors = [anchor(heading.text) for heading in note.markup.headings]
    anchors += [anchor(f"^{block}") for block in note.markup.blocks]
    fields = dict(note.fields)
    if note.is_secret:
        fields["sensitivity"] = SECRET
    if note_type.status_in_text and "status" not in fields:
        status = _status_in_text(note)
        if is_retired(status):
            fields["status"] = status
    return Entry(summary, note_type.category, tier, note.time(*dates) or modified, fields, anchors)


def _status_in_text(note: Note) -> str | None:
    """The status in a `Status:` line or a Status section, where decision records often have it."""
    line = _STATUS_IN_TEXT.search(note.body[:_STATUS_CHARS])
    return line[1].strip("* \r") if line else None


def is_model_written(fields: Mapping[str, Any]) -> bool:
    """Whether another tool's model wrote it by itself, so that nobody has chosen to keep it."""
    return fields.get(WRITTEN_BY) == "model"


def origin_of(fields: Mapping[str, Any]) -> str | None:
    tool = one_line(first_value(fields.get(IMPORTED_FROM)), 20)
    if not tool:
        return None
    return f"written by {tool}'s model" if is_model_written(fields) else f"from {tool}"


def text_naming_code(note: Note) -> str:
    """The parts of a note in which it may name code."""
    return "\n".join([note.title, *strings(note.fields.get("target_file")), note.body])


def is_hidden(note: Note) -> bool:
    """Whether results leave it out. An unreadable file or a conflicted copy is listed as an issue."""
    return not note.revision or is_unlisted(note) or bool(original_by_name(note.path))


def is_unlisted(note: Note) -> bool:
    """Whether it is secret, or is guidance, a template or a generated page rather than knowledge."""
    if note.is_secret:
        return True
    if note.vault.role == "project" and (note.path.startswith("07_Templates/") or note.path == "README.md"):
        return True
    if note.vault.role == "client":
        return not note.body.strip()
    is_map = note.path == "Home.md" and GENERATED_INDEX in note.text
    return is_map or note.path == "AGENTS.md" or note.fields.get(OUTPUT_FIELD) == OUTPUT_VALUE


def alternate_names(note: Note) -> list[str]:
    label = note.field(f"{note.field('note_type')}_id")
    return [name for name in (note.title, *note.aliases, label) if name]


def place_fields(place: Place, ctx: Context) -> dict[str, str]:
    """How a personal note records its project. A remote means the same on every machine."""
    machine = ctx.machine
    folder = machine.expand(place.root)
    if place.remote:
        repository = f"https://{place.remote}"
    elif folder.is_relative_to(machine.home):
        repository = f"~/{folder.relative_to(machine.home).as_posix()}"
    else:
        repository = place.root
    fields = {"project": identity_of(ctx).name_of(place), "repository": repository}
    if place.checkout:
        fields["checkout"] = place.checkout
    return fields


def place_of(note: Note, machine: Machine) -> Place:
    return place_in(note.fields, machine)


def _is_empty_companion(note: Note) -> bool:
    if note.fields or step_of(note.vault, note.path) is None:
        return False
    return not _COMPANION_OUTLINE.sub("", note.body).strip()


def _searched_properties(note: Note) -> str:
    if note.vault.role == "client":  # Those are only our labels.
        return ""
    lines = []
    for name, value in note.fields.items():
        if name not in BOOKKEEPING and (values := strings(value)):
            lines.append(f"{name}: {', '.join(values)}")
    return "\n".join(lines)


def _section_starts(note: Note) -> list[int]:
    """Offsets in the body. A heading with no text of its own stays with the section below it."""
    starts, previous_end = [], note.frontmatter.body_start
    for heading in note.markup.headings:
        if note.text[previous_end : heading.start].strip():
            starts.append(heading.start - note.frontmatter.body_start)
        previous_end = heading.end
    return starts


def passages(note: Note, entry: Entry) -> Iterator[Passage]:
    """The passages of the body, with a part for each section, and then those of the properties."""
    if entry.tier == "bulk" or _is_empty_companion(note):
        return
    is_curated = entry.tier == "curated"
    names: dict[str, str] = {}
    for name in (*alternate_names(note), stem(note.path).replace("-", " "), *entry.summary.tags):
        names.setdefault(name.casefold(), name)
    lead = Part(HEADING, 0, "", " · ".join(names.values())[:1000], lead=True)
    context = Part(HEADING, 0, "", entry.summary.title[:200])
    body = _COMMENT_LINE.sub(lambda comment: " " * len(comment[0]), note.body)
    starts = _section_starts(note)
    for offset, piece in split_text(body):
        if piece.strip() or not offset:
            end = offset + len(piece)
            cuts = [offset, *starts[bisect_right(starts, offset) : bisect_left(starts, end)], end]
            sections = (Part(0, first, "", body[first:last]) for first, last in pairwise(cuts))
            parts = (context if offset else lead, *sections)
            yield Passage(0, entry.time, is_curated, parts, embed_whole=is_curated)
    for _, piece in split_text(_searched_properties(note)):
        if piece:
            yield Passage(0, entry.time, False, (context, Part(0, 0, "", piece)))
