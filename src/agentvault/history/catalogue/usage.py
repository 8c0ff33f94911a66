"""The `usage` table: each model call once, under the earliest session that has it, as with records."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from agentvault.adapters.records import SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.history.archive.usage import is_fuller
from agentvault.history.catalogue.ownership import comes_first, forgotten_among
from agentvault.history.catalogue.schema import key_number
from agentvault.history.store import History
from agentvault.search.index import JSON_LIST, Index, as_json

_FIELDS = "time, model, input, output, cache_read, cache_write, reasoning, cost, cost_since, is_total"


@dataclass
class UsageComparison:
    new: list[Usage] = field(default_factory=list)  # The session lacks these, or has them less fully.
    former_owners: set[int] = field(default_factory=set)  # Later sessions that must give some up.
    has_shared: bool = False  # Some are an earlier session's, or forgotten.


def _read(index: Index, condition: str, *values: object) -> Iterator[tuple[int, int, Usage]]:
    """Yield each call's key number, its session, and its usage without a key."""
    rows = index.db.execute(f"SELECT key, document, {_FIELDS} FROM usage WHERE {condition}", values)
    for number, document, time, model, sent, output, read, written, reasoning, cost, since, is_total in rows:
        usage = Usage(
            key="",
            time=time,
            model=model,
            input=sent,
            output=output,
            cache_read=read,
            cache_write=written,
            reasoning=reasoning,
            cost=cost,
            cost_since=since,
            is_total=bool(is_total),
        )
        yield number, document, usage


def compare(
    history: History, info: SessionInfo, document: int | None, usage: Sequence[Usage]
) -> UsageComparison:
    """No key may come twice. `document` is None for a session that is not stored yet."""
    comparison = UsageComparison()
    if not usage:
        return comparison
    by_number = {key_number(each.key): each for each in usage}
    for key in forgotten_among(history, [each.key for each in usage]):
        del by_number[key_number(key)]
        comparison.has_shared = True
    is_earlier_than: dict[int, bool] = {}
    for number, owner, stored in list(_read(history.index, f"key IN {JSON_LIST}", as_json(by_number))):
        if owner == document:
            if not is_fuller(by_number[number], stored):
                del by_number[number]
            continue
        if owner not in is_earlier_than:
            is_earlier_than[owner] = comes_first(info, history.header(owner).info)
        if is_earlier_than[owner]:
            comparison.former_owners.add(owner)
        else:
            del by_number[number]
            comparison.has_shared = True
    comparison.new = list(by_number.values())
    return comparison


def claim(history: History, document: int, usage: Iterable[Usage]) -> None:
    rows = [
        (
            *(key_number(each.key), document, each.time, each.model, each.input, each.output),
            *(each.cache_read, each.cache_write, each.reasoning, each.cost, each.cost_since, each.is_total),
        )
        for each in usage
    ]
    history.index.db.executemany(
        "INSERT OR REPLACE INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows
    )


def unowned(history: History, usage: Sequence[Usage]) -> list[Usage]:
    """Return those that no session owns, and that were not forgotten."""
    forgotten = forgotten_among(history, [each.key for each in usage])
    query = f"SELECT key FROM usage WHERE key IN {JSON_LIST}"
    owned = {key for (key,) in history.index.rows(query, as_json(key_number(each.key) for each in usage))}
    return [each for each in usage if each.key not in forgotten and key_number(each.key) not in owned]


def sessions_with(history: History, keys: Iterable[str]) -> set[int]:
    query = f"SELECT DISTINCT document FROM usage WHERE key IN {JSON_LIST}"
    return {document for (document,) in history.index.rows(query, as_json(map(key_number, keys)))}


def calls_of(index: Index, documents: Collection[int]) -> list[Usage]:
    """Without their keys, the oldest first."""
    condition = f"document IN {JSON_LIST} AND cost_since IS NULL ORDER BY time"
    return [usage for _, _, usage in _read(index, condition, as_json(documents))]


def running_costs_of(index: Index, document: int) -> list[Usage]:
    """The oldest first."""
    condition = "document = ? AND cost_since IS NOT NULL ORDER BY time, cost"
    return [usage for _, _, usage in _read(index, condition, document)]
