"""OpenClaw's tree is pi's, with two additions: a `leaf` entry returns to its target, and a side entry is
on no branch.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import UNSET
from msgspec.structs import replace

from agentvault.adapters.formats.rewinds import Take, Trail
from agentvault.adapters.sources.pi_rewinds import PiRewinds


class OpenClawRewinds(PiRewinds):
    def notice(self, row: Any, trail: Trail) -> bool:
        return row.append_mode != "side" and super().notice(_as_pi(row), trail)

    def flags(self, rows: Iterable[Any], take: Take) -> dict[str, bool]:
        def on_branches() -> Iterator[Any]:
            for row in rows:
                if row.append_mode == "side" and row.type != "leaf":
                    take(row)
                else:
                    yield _as_pi(row)

        return super().flags(on_branches(), take)


def _as_pi(row: Any) -> Any:
    if row.type == "leaf":
        return replace(row, parent_id=row.target_id)
    # Only a `leaf` entry takes a whole conversation back. A reset starts afresh, but disowns nothing.
    return replace(row, parent_id=UNSET) if row.parent_id is None or row.type == "reset" else row
