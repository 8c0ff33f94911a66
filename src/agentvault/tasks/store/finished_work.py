"""The `finished_work` table, through which worktrees learn what was finished in another."""

from contextlib import suppress
from pathlib import Path

from agentvault.notes.markdown.frontmatter import read_frontmatter
from agentvault.notes.properties import by_property_name
from agentvault.notes.statuses import is_finished
from agentvault.tasks.store.database import State


def mark_finished(state: State, item: str, file: Path) -> None:
    state.run("INSERT OR REPLACE INTO finished_work VALUES (?, ?)", item, str(file))


def mark_unfinished(state: State, item: str) -> None:
    state.run("DELETE FROM finished_work WHERE item = ?", item)


def finished_in(state: State, item: str) -> Path | None:
    """The copy of the item's note in which it was finished."""
    file = state.value("SELECT file FROM finished_work WHERE item = ?", item)
    return Path(file) if file else None


def finished_items(state: State) -> list[str]:
    return [item for (item,) in state.run("SELECT item FROM finished_work")]


def is_still_finished(state: State, item: str) -> bool:
    """Whether the copy in which it was finished still says so."""
    if file := finished_in(state, item):
        with suppress(OSError, UnicodeDecodeError):
            fields = read_frontmatter(file.read_text("utf-8")).fields
            return is_finished(by_property_name(fields).get("status"))
    return False
