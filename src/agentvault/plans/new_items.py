"""New phases, steps, bugs and decisions, each with its links in both directions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agentvault.core.errors import Conflict, InvalidInput
from agentvault.notes.markdown.sections import append_to_section
from agentvault.notes.new_note import new_id
from agentvault.notes.resolver import wikilink
from agentvault.plans.blocks import change_block, set_labelled
from agentvault.plans.contract import (
    ARCHITECTURE,
    BUG,
    COMPANIONS,
    DECISION,
    OVERVIEW,
    PHASE,
    SESSION,
    STEP,
    Contract,
    label,
)
from agentvault.plans.derived import SNAPSHOT
from agentvault.plans.file_names import title_slug
from agentvault.plans.plan import Item, Plan, companion_path
from agentvault.plans.templates import from_template, prepend_lines, split_sections
from agentvault.plans.transaction import Change, today

UNPLACED = "- Step: none"  # Says of a bug that it was found outside any planned work.

# Where a note lists the bugs and the decisions that concern it: a property, and a block.
_BACK_LINKS: Mapping[tuple[str, str], tuple[str, str]] = {
    ("phase", "bug"): ("related_bugs", "phase-related-bugs"),
    ("phase", "decision"): ("related_decisions", "phase-related-decisions"),
    ("phase", "architecture"): ("related_architecture", "phase-related-architecture"),
    ("step", "bug"): ("related_bugs", ""),
    ("step", "decision"): ("related_decisions", ""),
    ("session", "bug"): ("related_bugs", "session-bugs-encountered"),
    ("session", "decision"): ("related_decisions", "session-decisions-made-or-updated"),
}


@dataclass(frozen=True)
class Content:
    title: str
    body: str = ""
    fields: Mapping[str, object] = field(default_factory=dict)
    related: Sequence[Item] = ()
    depends_on: Sequence[Item] | None = None


def write_item(
    change: Change,
    contract: Contract,
    path: str,
    name: str,
    heading: str,
    content: Content,
    sections: Mapping[str, str],
) -> Item:
    if taken := [item for item in change.plan.numbered(contract) if item.label == name]:
        owner = "a secret note" if taken[0].note.is_secret else taken[0].path
        raise Conflict(f"{name} is taken by {owner}. Leave the number out to get the next free one.")
    if change.draft.exists(path):
        raise Conflict(f"{path} exists already. Choose another title or number.")
    fields = {
        "title": content.title,
        contract.id_key: name,
        "created": today(),
        "updated": today(),
        "id": new_id(),
    }
    text = from_template(change.draft, contract, heading, {**fields, **content.fields}, sections)
    item = Item(change.draft.write(path, text), contract)
    change.plan.reload()
    return item


def refuse_retired(change: Change, name: str) -> None:
    if change.used_numbers().is_retired(name):
        raise Conflict(
            f"{name} belongs to a note that was deleted, or is on another branch. "
            "Leave the number out to get the next free one."
        )


def relate(change: Change, item: Item, other: Item) -> None:
    """Have `item` list `other` where its type keeps such links."""
    kind = other.contract.type
    if item.contract in (BUG, DECISION):
        change.add_link(item, "related_notes", other)
        line = f"- {kind.capitalize()}: {other.link}"

        def with_line(lines: list[str]) -> list[str]:
            return [each for each in lines if each not in (UNPLACED, line)] + [line]

        block = f"{item.contract.type}-related-notes"
        change.save(item, change_block(change.fresh(item).note.text, block, with_line))
    elif (item.contract.type, kind) in _BACK_LINKS:
        key, block = _BACK_LINKS[item.contract.type, kind]
        change.add_link(item, key, other)
        change.add_line(item, block, f"- {other.link}")
    elif other not in change.plan.linked(change.fresh(item).note) and item.contract is not ARCHITECTURE:
        heading = "Required Reading" if item.contract is STEP else "Related Notes"
        change.save(
            item, append_to_section(change.fresh(item).note.text, heading, f"- {other.link}", create_level=2)
        )


def _phase_folder(number: int, title: str) -> str:
    return f"02_Phases/Phase_{number:02}_{title_slug(title, '_')}"


def create_phase(change: Change, content: Content, number: int | None) -> Item:
    phases = change.plan.of(PHASE)
    if number is None:
        number = change.used_numbers().next(PHASE)
    earlier = [phase for phase in phases if phase.numbers < (number,)][-1:]
    needs = earlier if content.depends_on is None else content.depends_on
    sections = split_sections(content.body, PHASE.sections, "Objective", content.title)
    prepend_lines(sections, "Dependencies", [f"- Depends on {item.link}." for item in needs])
    content = Content(
        content.title,
        fields={**content.fields, "depends_on": [item.link for item in needs]},
        related=content.related,
    )
    folder = _phase_folder(number, content.title)
    phase = write_item(
        change,
        PHASE,
        f"{folder}/Phase.md",
        label(PHASE, number),
        f"Phase {number:02} {content.title}",
        content,
        sections,
    )
    change.draft.add_folder(f"{folder}/Steps")
    for other in content.related:
        relate(change, phase, other)
    return phase


def companion_text(name: str, content: str, step: Item, phase: Item | None) -> str:
    text = f"# {name}\n\n## Related Notes\n\n- Step: {step.link}\n"
    if phase:
        text += f"- Phase: {phase.link}\n"
    return append_to_section(text, name, content)


def companion_links(path: str) -> str:
    return "\n".join(f"- {wikilink(companion_path(path, name), name)}" for name in COMPANIONS)


def create_step(change: Change, content: Content, phase: Item, number: int | None) -> Item:
    if not phase.numbers:
        raise InvalidInput(f"{phase.path} has no valid phase_id. Give it one, such as PHASE-01.")
    if number is None:
        misplaced = [step.numbers[-1] + 1 for step in change.plan.steps(phase) if step.numbers]
        number = max([change.used_numbers().next(STEP, phase.numbers[0]), *misplaced])
    else:
        refuse_retired(change, label(STEP, phase.numbers[0], number))
    path = f"{phase.path.removesuffix('Phase.md')}Steps/Step_{number:02}_{title_slug(content.title)}.md"
    sections = split_sections(content.body, (*STEP.sections, *COMPANIONS), "Purpose", content.title)
    companions = {name: sections.pop(name, "") for name in COMPANIONS}
    reading = list(content.related)
    if not any(item.contract is ARCHITECTURE for item in reading):
        reading += _main_architecture(change.plan)
    prepend_lines(sections, "Required Reading", [f"- {item.link}" for item in (phase, *reading)])
    sections["Companion Notes"] = f"{companion_links(path)}\n\n{sections.get('Companion Notes', '')}".strip()
    fields = {
        **content.fields,
        "phase": phase.link,
        "depends_on": [item.link for item in content.depends_on or ()],
    }
    name = label(STEP, phase.numbers[0], number)
    heading = f"Step {number:02} - {content.title}"
    step = write_item(change, STEP, path, name, heading, Content(content.title, fields=fields), sections)
    snapshot = {"Status": step.status, "Current owner": "", "Last touched": today(), "Next action": ""}
    change.save(step, set_labelled(step.note.text, SNAPSHOT, snapshot))
    for companion, text in companions.items():
        change.draft.write(companion_path(path, companion), companion_text(companion, text, step, phase))
    return step


def _main_architecture(plan: Plan) -> list[Item]:
    """The overview, or else the first architecture note, if there is one."""
    return [plan.items[OVERVIEW]] if OVERVIEW in plan.items else plan.of(ARCHITECTURE)[:1]


def _with_steps_and_phases(plan: Plan, items: Sequence[Item]) -> list[Item]:
    """The items, the steps that their sessions work on, and the phases of all those steps, each once."""
    found = list(items)
    found += filter(None, [plan.focus(item) for item in items if item.contract is SESSION])
    found += filter(None, [plan.phase_of(item) for item in found if item.contract is STEP])
    return list({item.path: item for item in found}.values())


def create_record(change: Change, contract: Contract, content: Content, number: int | None) -> Item:
    """Create a bug or a decision, linked with the notes that it names and with their steps and phases."""
    plan = change.plan
    is_bug = contract is BUG
    related = _with_steps_and_phases(plan, content.related)
    if not related and not is_bug:
        related = _main_architecture(plan)
    if number is None:
        number = change.used_numbers().next(contract)
    else:
        refuse_retired(change, label(contract, number))
    name = label(contract, number)
    path = f"{'03_Bugs' if is_bug else '04_Decisions'}/{name}_{title_slug(content.title)}.md"
    status = content.fields.get("status") or contract.statuses[0]
    sections = split_sections(
        content.body, contract.sections, "Summary" if is_bug else "Decision", content.title
    )
    if not is_bug:
        sections = {"Status": f"- Current status: {status}."} | sections
    fields = {"reported_on" if is_bug else "decided_on": today(), **content.fields, "status": status}
    item = write_item(
        change,
        contract,
        path,
        name,
        f"{name} - {content.title}",
        Content(content.title, fields=fields),
        sections,
    )
    if is_bug:
        change.add_line(item, "bug-timeline", f"- {today()} - Reported.")
    else:
        change.add_line(item, "decision-change-log", f"- {today()} - Created as {status}.")
    for other in related:
        relate(change, item, other)
        with change.draft.following():
            relate(change, other, item)
    if is_bug and not any(other.contract in (PHASE, STEP, SESSION) for other in related):
        change.add_line(item, "bug-related-notes", UNPLACED)
    return item
