"""The order and the headings in which a handoff is shown."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentvault.core.machine_labels import on_machine
from agentvault.history.summary import by_teammate

if TYPE_CHECKING:
    from agentvault.recall.handoff.build import Handoff

TEAMMATES_NOTE = "A teammate's session: “the user” below is that teammate, and not your user."
# Each heading of a handoff, with the fields under it.
_HANDOFF = {
    "Before this goal": ("earlier",),
    "Goal": ("goal",),
    "Brief": ("brief",),
    "Summary at the last compaction": ("summary",),
    "Done": ("done",),
    "Latest request": ("latest_request",),
    "Proposed plan": ("proposed_plan",),
    "So far on this request": ("so_far",),
    "Last words": ("last_words",),
    "Left": ("loose_ends", "left"),
    "Last failure": ("last_failure",),
    "Last check": ("last_check",),
    "Standing instructions": ("corrections", "instructions"),
    "The user's answers": ("answers",),
    "Tried and failed": ("failed_attempts",),
    "Files changed": ("files_changed",),
    "Files read": ("files_read",),
    "Commits": ("commits",),
    "Since then": ("since",),
    "Plan": ("plan",),
    "Git": ("git",),
}
_TEAMMATES_HEADINGS = {
    "Standing instructions": "The teammate's instructions",
    "The user's answers": "The teammate's answers",
}
_LEADS = {"left": "Todo: "}
_IN_TIME_ORDER = ("earlier", "done", "so_far")


def labels_of(handoff: Handoff) -> list[str | None]:
    state = "unfinished" if handoff.unfinished else "its last turn ended"
    author, machine = by_teammate(handoff.author), on_machine(handoff.machine)
    return [author, handoff.project, handoff.source, machine, handoff.branch, handoff.age, state]


def sections_of(handoff: Handoff) -> Iterator[tuple[str, list[str]]]:
    """Each heading that has something under it, with its items."""
    for heading, names in _HANDOFF.items():
        if handoff.author:
            heading = _TEAMMATES_HEADINGS.get(heading, heading)
        items = [_LEADS.get(name, "") + item for name in names for item in getattr(handoff, name)]
        if names[0] in _IN_TIME_ORDER:
            items.reverse()
        if items and not (names == ("latest_request",) and items == handoff.goal[:1]):
            more = sum(handoff.left_out.get(name, 0) for name in names)
            yield f"{heading} ({more} more)" if more else heading, items
