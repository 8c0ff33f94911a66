"""The repairs of `plan validate --fix`, which need no judgement."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.notes.edits import save
from agentvault.notes.file_names import slug
from agentvault.notes.library import Library
from agentvault.notes.markdown.markup import retarget
from agentvault.notes.new_note import new_id
from agentvault.notes.note import Note, stem
from agentvault.notes.vaults import Vault
from agentvault.plans.contract import ARCHITECTURE, OVERVIEW, PHASE, SESSION, STEP, TEMPLATES, contract_at
from agentvault.plans.file_names import title_slug
from agentvault.plans.merge_repair import resolve_conflicts
from agentvault.plans.migration import is_legacy
from agentvault.plans.new_items import relate
from agentvault.plans.plan import Item, Plan
from agentvault.plans.renumber import renumber_one
from agentvault.plans.sessions import new_context
from agentvault.plans.templates import default_fields, with_required_sections
from agentvault.plans.transaction import Change, changing_plan, today

_LABEL_AFTER = re.compile(r"\\?\|([A-Z]+-[\d-]*\d)\s*([^\]\n]*)")


def repair_vault(library: Library, vault: Vault) -> Iterator[str]:
    """Make all repairs and describe each. Each kind is a transaction, and needs the one before it."""
    with changing_plan(library.ctx, vault, "repair", ()) as change:
        yield from _repair_merges(change)
    library.refresh()
    for _ in change.plan.paths:  # No note needs more than one new number.
        with changing_plan(library.ctx, vault, "renumbering", ()) as change:
            item = _first_misnumbered(change.plan)
            if item is None:
                break
            yield f"{item.path}: renumbered from {item.label} to {renumber_one(library, change, item)}"
    with changing_plan(library.ctx, vault, "repair") as change:
        yield from _repair_notes(change)


def _oldest_first(item: Item) -> tuple[str, bool, str]:
    """A copy is as old as its original. But its name is longer, or does not fit the title any more."""
    name = item.path.removesuffix("/Phase.md").removesuffix(".md")
    fits = slug(name.rpartition("/")[2]).endswith((title_slug(item.title), slug(item.title)))
    return item.get("created"), not fits, name


def _first_misnumbered(plan: Plan) -> Item | None:
    """A step with another phase's number or, of notes that share an ID, one that is not the oldest.

    Phases come first, as their steps go along.
    """
    by_label = defaultdict(list)
    for item in sorted(plan.items.values(), key=_oldest_first):
        if item.numbers or (item.contract is SESSION and item.label):
            by_label[item.label].append(item)
    duplicates = [items[1] for items in by_label.values() if len(items) > 1]
    return min(
        [*plan.misplaced_steps(), *duplicates], key=lambda item: item.contract is not PHASE, default=None
    )


def _repair_merges(change: Change) -> Iterator[str]:
    for path in change.plan.paths:
        with suppress(InvalidInput, NotFound):
            before = change.draft.read(path).text
            text = resolve_conflicts(before)
            if text != before:
                change.draft.write(path, text)
                yield f"{path}: joined both sides of a merge"


def _repair_notes(change: Change) -> Iterator[str]:
    plan = change.plan
    endings = defaultdict(list)
    for path in plan.paths:
        endings[_ending(path[:-3])].append(path)
    order = {path: _oldest_first(item) for path, item in plan.items.items()}
    seen_ids: set[str] = set()
    for path in sorted(plan.paths, key=lambda path: order.get(path, ("", False, path[:-3]))):
        with suppress(InvalidInput, NotFound):
            yield from _repair_note(change, change.draft.read(path), seen_ids, endings)


def _repair_note(
    change: Change, note: Note, seen_ids: set[str], endings: Mapping[str, list[str]]
) -> Iterator[str]:
    path = note.path
    if note.field("id") in seen_ids:
        note = save(change.draft, note, None, {"id": new_id()})
        yield f"{path}: replaced an `id` that another note has"
    if note.field("id"):
        seen_ids.add(note.field("id"))
    if not path.startswith(TEMPLATES):
        text = _with_dead_links_fixed(change.plan, note, endings)
        if text != note.text:
            note = change.draft.write(path, text)
            yield f"{path}: mended dead links"
    contract = contract_at(path)
    if contract and note.fields and note.field("note_type") in ("", contract.type):
        _repair_contract(change, Item(note, contract))
        if change.draft.read(path).text != note.text:
            yield f"{path}: added missing properties, headings or links"


def _ending(target: str) -> str:
    return "/".join(target.split("/")[-2:])


def _intended_path(
    plan: Plan, target: str, label: re.Match[str] | None, endings: Mapping[str, list[str]]
) -> str | None:
    """The one note that a dead link fits. The ID in its label is not enough, because IDs are reused."""
    found = endings.get(_ending(target), [])
    if len(found) == 1:
        return found[0]
    by_name = plan.resolver.resolve(stem(target))
    if by_name.path in plan.items and not by_name.ambiguous and stem(target) != "Phase":
        return by_name.path
    if label is None:
        return None
    item = plan.item(f"{label[1]} {label[2]}".strip()) or plan.item(label[2])
    return item.path if item and item.label.partition("-")[0] == label[1].partition("-")[0] else None


def _with_dead_links_fixed(plan: Plan, note: Note, endings: Mapping[str, list[str]]) -> str:
    text = note.text
    for link in sorted(note.markup.links, key=lambda link: -link.start):
        is_path = link.wiki and "/" in link.target and "<" not in link.target
        if is_path and not plan.resolver.resolve(link.target, note.path).path:
            label = _LABEL_AFTER.match(text, link.end)
            if found := _intended_path(plan, link.target, label, endings):
                if label and found in plan.items and plan.items[found].label:
                    text = text[: label.start(1)] + plan.items[found].label + text[label.end(1) :]
                text = retarget(text, [(link, found[:-3])])
    return text


def _repair_contract(change: Change, item: Item) -> None:
    plan, contract = change.plan, item.contract
    dates = dict.fromkeys(("created", "updated"), today())
    fields = default_fields(contract) | dates | {"title": item.title}
    fields.pop(contract.id_key, None)
    fields.pop("context", None)
    phase = plan.phase_of(item) if contract is STEP else None
    focus = plan.focus(item) if contract is SESSION else None
    if focus:
        fields["context"] = new_context(
            item.label, focus, "completed" if item.state == "finished" else "paused"
        )
    missing = {key: value for key, value in fields.items() if key not in item.note.fields}
    if phase and not item.get("phase"):
        missing["phase"] = phase.link
    text = item.note.text if is_legacy(item.note) else with_required_sections(item.note.text, contract)
    item = change.save(item, text, missing)
    needs_overview = item.path in plan.items and contract is STEP and OVERVIEW in plan.items
    if needs_overview and not any(other.contract is ARCHITECTURE for other in plan.linked(item.note)):
        relate(change, item, plan.items[OVERVIEW])
