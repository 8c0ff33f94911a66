"""The decisions that sessions stated, by time or by what they are about."""

import time
from typing import Any

from msgspec import Struct

from agentvault.core.dates import iso
from agentvault.history.catalogue import Catalogue, Filter, ref
from agentvault.history.sessions import origin
from agentvault.search.analysis import analyzer, indexable
from agentvault.search.index import AMONG, as_json
from agentvault.search.query import parse_query

_SHORTEST_STEM = 4


class Decision(Struct, frozen=True, kw_only=True):
    ref: str
    text: str
    role: str  # Who said it, or "note".
    date: str | None
    project: str | None
    source: str
    session: str | None
    stale: list[str] = []


def decision_log(
    catalogue: Catalogue, wanted: Filter, topic: str | None, limit: int
) -> tuple[list[Decision], int]:
    """Some decisions, and how many there are. One that was repeated counts where it was first said."""
    rows = catalogue.history.index.rows(
        f"""SELECT document, position, min(time) AS first, role, text FROM decisions
        WHERE document IN {AMONG} AND time BETWEEN ? AND ?
        GROUP BY text ORDER BY first DESC, position DESC""",
        as_json(catalogue.select(wanted)),
        wanted.since or 0,
        wanted.until or float("inf"),
    )
    if topic and topic.strip():
        rows = _about(catalogue, rows, topic)
    found = []
    for document, position, when, role, text in rows[:limit]:
        label = origin(catalogue, document)
        found.append(
            Decision(
                ref=ref(label.name, position),
                text=text,
                role=role,
                date=iso(when) if when else None,
                project=label.project,
                source=label.source,
                session=label.session,
            )
        )
    return found, len(rows)


def _about(catalogue: Catalogue, rows: list[Any], topic: str) -> list[Any]:
    """Those whose words fit the topic, then those whose exchange does, as "use Postgres" is on databases."""
    query = parse_query(topic, time.time())
    # "auth" should find "authentication".
    wanted = [f" {' '.join(unit)}{' ' * (len(unit[-1]) < _SHORTEST_STEM)}" for unit in query.units]
    index = catalogue.history.index
    snapshot = index.keywords.snapshot()

    def share(text: str) -> float:
        words = f" {' '.join(analyzer().analyze(indexable(text)))} "
        return sum(unit in words for unit in wanted) / (len(wanted) or 1)

    def score(document: int, position: int, text: str) -> float:
        stretch = """SELECT id FROM passages WHERE document = ?1 AND quick IS NOT NULL
        AND position = (SELECT max(position) FROM passages WHERE document = ?1 AND position <= ?2)"""
        passages = snapshot.passages([each for (each,) in index.db.execute(stretch, (document, position))])
        around = [
            each.text for each in passages.values() if any(part.position == position for part in each.parts)
        ]
        return 2 * share(text) + max((value for value in map(share, around) if value > 0.5), default=0)

    scored = [(score(row[0], row[1], row[4]), row) for row in rows]
    return [row for value, row in sorted(scored, key=lambda pair: -pair[0]) if value]
