"""Queries for notes by their document, path, ID, type, tag or sources.

A vault is given by its number in the index, which is None for a vault that has no notes there yet.
"""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

import msgspec
from msgspec import Struct

from agentvault.notes.catalogue.conditions import visible
from agentvault.notes.entries import Entry
from agentvault.search.index import JSON_LIST, Index, as_json

_MOST_WITH_ONE_ID = 9
_LAST_CHARACTER = "\U0010ffff"


class Location(Struct, frozen=True):
    vault: int
    path: str


class StoredEntry(Struct, frozen=True):
    document: int
    vault: int
    entry: Entry


class RankingFacts(Struct, frozen=True):
    document: int
    tier: str
    category: str
    time: float


def location_of(index: Index, document: int) -> Location:
    [row] = index.rows("SELECT vault, path FROM notes WHERE document = ?", document)
    return Location(*row)


def document_at(index: Index, vault: int | None, path: str) -> int | None:
    query = "SELECT document FROM notes WHERE vault = ? AND path = ? AND NOT hidden"
    document: int | None = index.value(query, vault, path)
    return document


def entries(index: Index, vaults: Collection[int], documents: Collection[int]) -> list[StoredEntry]:
    # The plus sign keeps SQLite from scanning the vaults instead of looking up each document.
    query = f"SELECT document, vault, entry FROM notes WHERE document IN {JSON_LIST} AND +{visible(vaults)}"
    return [
        StoredEntry(document, vault, msgspec.json.decode(stored, type=Entry))
        for document, vault, stored in index.rows(query, as_json(documents))
    ]


def ranking_facts(index: Index, documents: Collection[int]) -> list[RankingFacts]:
    query = f"SELECT document, tier, category, time FROM notes WHERE document IN {JSON_LIST}"
    return [RankingFacts(*row) for row in index.rows(query, as_json(documents))]


def count(index: Index, vaults: Collection[int]) -> int:
    return int(index.value(f"SELECT count(*) FROM notes WHERE {visible(vaults)}"))


def in_vaults(index: Index, vaults: Collection[int]) -> set[int]:
    """The documents of these vaults, including the hidden ones."""
    query = f"SELECT document FROM notes WHERE vault IN {JSON_LIST}"
    return {document for (document,) in index.rows(query, as_json(vaults))}


def documents_by_path(index: Index, vault: int | None) -> dict[str, int]:
    return dict(index.rows("SELECT path, document FROM notes WHERE vault = ? AND NOT hidden", vault))


def visible_paths(index: Index, vault: int | None) -> list[str]:
    query = "SELECT path FROM notes WHERE vault = ? AND NOT hidden ORDER BY path"
    return [path for (path,) in index.rows(query, vault)]


def secret_paths(index: Index, vault: int | None) -> list[str]:
    query = "SELECT path FROM secrets CROSS JOIN notes USING (document) WHERE vault = ? ORDER BY path"
    return [path for (path,) in index.rows(query, vault)]


def errors(index: Index, vault: int | None) -> dict[str, str]:
    """The reason why each unreadable note cannot be read, by its path."""
    query = "SELECT path, error FROM notes INDEXED BY notes_in_error WHERE vault = ? AND error IS NOT NULL"
    return dict(index.rows(query, vault))


def with_id(index: Index, vaults: Collection[int], id: str, *, is_prefix: bool = False) -> list[Location]:
    """The first few notes, hidden or not, whose ID is this one or, with `is_prefix`, starts with it."""
    query = f"SELECT vault, path FROM notes WHERE id BETWEEN ? AND ? AND +vault IN {JSON_LIST} LIMIT ?"
    last = id + _LAST_CHARACTER if is_prefix else id
    return [Location(*row) for row in index.rows(query, id, last, as_json(vaults), _MOST_WITH_ONE_ID)]


def with_same_id(index: Index, vaults: Collection[int], others: Collection[int]) -> list[tuple[int, int]]:
    """Each visible note of `vaults`, with one of `others` that has its ID."""
    query = f"""SELECT notes.document, other.document FROM notes JOIN notes AS other USING (id)
    WHERE notes.vault IN {JSON_LIST} AND +other.vault IN {JSON_LIST}
    AND NOT notes.hidden AND NOT other.hidden"""
    return [(one, other) for one, other in index.rows(query, as_json(vaults), as_json(others))]


def paths_with_identity(index: Index, vault: int | None, type: str, identity: str) -> list[str]:
    query = "SELECT path FROM notes WHERE vault = ? AND type = ? AND identity = ? AND NOT hidden"
    return [path for (path,) in index.rows(query, vault, type, identity)]


def with_type_and_tag(
    index: Index, vaults: Collection[int], type: str | None, tag: str | None, among: Collection[int] | None
) -> set[int]:
    """A condition that is None matches every note. A tag also matches the tags that are nested in it."""
    conditions: dict[str, list[str]] = {}
    if type is not None:
        conditions["type = ?"] = [type]
    if tag is not None:
        tagged = "SELECT document FROM tags WHERE tag = lower(?) OR tag BETWEEN lower(?) AND lower(?)"
        conditions[f"document IN ({tagged})"] = [tag, f"{tag}/", f"{tag}/{_LAST_CHARACTER}"]
    if among is not None:
        conditions[f"document IN {JSON_LIST}"] = [as_json(among)]
    in_vaults = visible(vaults) if tag is None and among is None else f"+{visible(vaults)}"
    query = f"SELECT document FROM notes WHERE {' AND '.join([in_vaults, *conditions])}"
    return {document for (document,) in index.rows(query, *chain.from_iterable(conditions.values()))}


def has_other_vaults(index: Index, vaults: Collection[int]) -> bool:
    query = f"""SELECT 1 FROM vaults WHERE id NOT IN {JSON_LIST}
    AND EXISTS (SELECT 1 FROM notes WHERE vault = vaults.id)"""
    return bool(index.value(query, as_json(vaults)))


def reviewed(index: Index, vaults: Collection[int], type: str) -> list[int]:
    query = f"""SELECT document FROM notes WHERE {visible(vaults)} AND type = ?
    AND CAST(entry AS TEXT) ->> '$.fields.reviewed' IS NOT NULL"""
    return [document for (document,) in index.rows(query, type)]


@dataclass(frozen=True)
class Citation:
    document: int
    source: str


def citations(index: Index, vaults: Collection[int]) -> list[Citation]:
    query = f"""SELECT document, cited.value
    FROM notes, json_each(CAST(entry AS TEXT), '$.summary.sources') AS cited
    WHERE {visible(vaults)}"""
    return [Citation(*row) for row in index.rows(query)]
