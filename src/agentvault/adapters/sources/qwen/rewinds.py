"""A `rewind` row names as its parent the last row that stays. Everything after that one is taken back."""

from collections.abc import Iterable
from typing import Any

from agentvault.adapters.formats.rewinds import Rewinds, Take, Trail, keys_of
from agentvault.adapters.formats.values import as_text


class QwenRewinds(Rewinds):
    def notice(self, row: Any, trail: Trail) -> bool:
        return bool(row.subtype == "rewind")

    def flags(self, rows: Iterable[Any], take: Take) -> dict[str, bool]:
        flags: dict[str, bool] = {}
        standing: dict[str, list[str]] = {}  # The records of the rows that stand, in order.
        for row in rows:
            parent = as_text(row.parent_uuid)
            if row.subtype == "rewind" and (not parent or parent in standing):
                while standing and next(reversed(standing)) != parent:
                    flags.update(dict.fromkeys(standing.popitem()[1], True))
            keys = keys_of(take(row))
            standing.setdefault(as_text(row.uuid) or "unnamed", []).extend(keys)
            flags.update(dict.fromkeys(keys, False))
        return flags
