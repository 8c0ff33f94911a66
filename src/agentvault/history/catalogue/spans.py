"""The `spans` table: the stretches of time in which a session's turns followed each other closely."""

from collections.abc import Collection, Iterable

from agentvault.search.index import JSON_LIST, Index, as_json

IDLE_SECONDS = 300.0  # A longer pause between two turns is not active time.

Span = tuple[float, float]


def joined(spans: Iterable[Span], gap: float = 0.0) -> list[Span]:
    """In order, with those that overlap or lie within `gap` of each other made one."""
    result: list[Span] = []
    for start, end in sorted(spans):
        if not result or start - result[-1][1] > gap:
            result.append((start, end))
        elif end > result[-1][1]:
            result[-1] = result[-1][0], end
    return result


def add_times(index: Index, document: int, times: Collection[float]) -> None:
    """Extend a session's spans by the times of its new turns."""
    if not times:
        return
    near = "FROM spans WHERE document = ? AND ended >= ?"
    since = min(times) - IDLE_SECONDS
    stored = index.rows(f"SELECT started, ended {near}", document, since)
    index.db.execute(f"DELETE {near}", (document, since))
    spans = joined([*stored, *zip(times, times, strict=True)], IDLE_SECONDS)
    index.db.executemany("INSERT INTO spans VALUES (?, ?, ?)", [(document, *span) for span in spans])


def drop_spans(index: Index, document: int) -> None:
    index.db.execute("DELETE FROM spans WHERE document = ?", (document,))


def spans_of(index: Index, documents: Collection[int]) -> list[Span]:
    """Of all these sessions together, so that no moment is in two."""
    query = f"SELECT started, ended FROM spans WHERE document IN {JSON_LIST}"
    return joined(index.rows(query, as_json(documents)))
