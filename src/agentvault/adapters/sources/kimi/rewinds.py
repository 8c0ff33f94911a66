"""`context.undo` takes back a number of the person's turns, but none from before a compaction or a clear."""

from collections.abc import Iterable
from typing import Any

from agentvault.adapters.formats.rewinds import Rewinds, Take, Trail, keys_of
from agentvault.adapters.formats.values import as_dict
from agentvault.adapters.usage import as_count


class KimiRewinds(Rewinds):
    def notice(self, row: Any, trail: Trail) -> bool:
        return bool(row.type == "context.undo")

    def flags(self, rows: Iterable[Any], take: Take) -> dict[str, bool]:
        flags: dict[str, bool] = {}
        turns: list[list[str]] = []  # The records of each turn that can be undone.
        for row in rows:
            if row.type in ("context.apply_compaction", "context.clear"):
                turns.clear()
            elif row.type == "context.append_message" and _begins_turn(as_dict(row.message)):
                turns.append([])
            elif row.type == "context.undo":
                for _ in range(min(as_count(row.count), len(turns))):
                    flags.update(dict.fromkeys(turns.pop(), True))
            keys = keys_of(take(row))
            flags.update(dict.fromkeys(keys, False))
            if turns:
                turns[-1] += keys
        return flags


def _begins_turn(message: dict[str, Any]) -> bool:
    origin = as_dict(message.get("origin"))
    if message.get("role") != "user" or origin.get("inTurn"):
        return False
    return origin.get("kind") in (None, "user") or origin.get("trigger") == "user-slash"
