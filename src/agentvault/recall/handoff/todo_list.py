"""The list of steps that an agent keeps with its client's own todo tool."""

import json
import re
from contextlib import suppress
from typing import Any

from agentvault.adapters.records import Call, Result
from agentvault.notes.statuses import is_finished

_LIST_TOOLS = ("todowrite", "updateplan", "writetodos", "managetodolist")
_TEXT_FIELDS = ("content", "step", "subject", "title", "description")
_STALE_AFTER = 3  # Finished turns with edits, in which the agent did not touch its list.


def _text_of(item: dict[str, Any]) -> str:
    return next((str(item[name]) for name in _TEXT_FIELDS if item.get(name)), "")


def _is_open(item: dict[str, Any]) -> bool:
    return item.get("status") != "deleted" and not is_finished(item.get("status"))


class TodoList:
    def __init__(self) -> None:
        self._items: dict[str, dict[str, Any]] = {}
        self._turns_unchanged = 0

    def read_call(self, call: Call) -> None:
        """Most clients send the whole list. With `merge`, Cursor sends only the items that changed."""
        if call.tool.lower().replace("_", "") not in _LIST_TOOLS:
            return
        with suppress(ValueError, AttributeError, TypeError):
            given = json.loads(call.arguments)
            if not given.get("merge") and given.get("operation") != "read":
                self._items = {}
            for number, item in enumerate(
                given.get("todos") or given.get("plan") or given.get("todoList") or ()
            ):
                self._update(str(item.get("id", number)), item)
            self._turns_unchanged = 0

    def read_result(self, call: Call, result: Result) -> None:
        """Claude Code also changes one item at a time. A new item's number is in the result."""
        if call.tool in ("TaskCreate", "TaskUpdate") and not result.failed:
            with suppress(ValueError, AttributeError, IndexError):
                given = json.loads(call.arguments)
                number = str(given.get("taskId") or re.findall(r"#(\d+)", result.text)[0])
                self._update(number, given)

    def _update(self, key: str, changes: dict[str, Any]) -> None:
        self._items[key] = self._items.get(key, {"status": "pending"}) | changes
        self._turns_unchanged = 0

    def count_turn_with_edits(self) -> None:
        self._turns_unchanged += 1

    def remove_finished_in(self, other: "TodoList") -> None:
        done = {_text_of(item).casefold() for item in other._items.values() if not _is_open(item)}
        self._items = {
            key: item for key, item in self._items.items() if _text_of(item).casefold() not in done
        }

    def is_finished(self) -> bool:
        return bool(self._items) and not any(map(_is_open, self._items.values()))

    def open_items(self) -> list[str]:
        """There are none if the agent has long worked on without the list."""
        if self._turns_unchanged > _STALE_AFTER:
            return []
        items = self._items.values()
        return [
            f"{_text_of(item)} ({item.get('status')})" for item in items if _is_open(item) and _text_of(item)
        ]
