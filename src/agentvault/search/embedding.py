"""Giving passages their vectors: quick ones for all, then deep ones for leads, newest first."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentvault.search.index import LOCK_WAIT, Index
from agentvault.search.model_files import ModelFiles
from agentvault.search.passages import Passage

if TYPE_CHECKING:
    from agentvault.search.model import Model, Vectors

_BATCH = {"quick": 512, "deep": 32}
_HURRIED_BATCH = {"quick": 128, "deep": 8}


def awaited(index: Index, files: ModelFiles | None) -> int:
    """How many vectors are still to be made."""
    is_current = files is None or index.meta("model") in (None, files.identity)
    condition = "= -1" if is_current else "IS NOT NULL"
    return sum(index.value(f"SELECT count(*) FROM passages WHERE {space} {condition}") for space in _BATCH)


def _vectors(model: "Model", space: str, passages: list[Passage]) -> list["Vectors"]:
    """The vectors of each passage. A deep one for each lead, since prompts in a row differ in subject."""
    if space == "quick":
        return list(model.quick(model.tokens([passage.text for passage in passages]))[:, None])
    return [model.deep(passage.deep_texts) for passage in passages]


def embed_awaited(
    index: Index,
    files: ModelFiles,
    advance: Callable[[int], None] = lambda _: None,
    deadline: float | None = None,
) -> int:
    """Make vectors until none is awaited or the deadline passes, and return how many passages got one."""
    model, made = files.load(), 0
    wait, sizes = (LOCK_WAIT, _BATCH) if deadline is None else (0, _HURRIED_BATCH)
    if index.meta("model") != files.identity:
        with index.transaction(wait):
            for space in _BATCH:
                index.db.execute(f"UPDATE passages SET {space} = -1 WHERE {space} IS NOT NULL")
                index.set_meta(f"{space}_rows", 0)
            index.set_meta("model", files.identity)
    for space, size in sizes.items():
        while deadline is None or time.monotonic() < deadline:
            query = f"SELECT id FROM passages WHERE {space} = -1 ORDER BY time DESC LIMIT {size}"
            ids = [each for (each,) in index.db.execute(query)]
            passages = index.keywords.snapshot().passages(ids) if ids else {}
            if not passages:
                break
            # The slow part is done without the lock, so some passages may be gone or done by now.
            vectors = dict(zip(passages, _vectors(model, space, list(passages.values())), strict=True))
            with index.transaction(wait):
                made += _store(index, space, vectors)
            advance(len(passages))
    return made


def _store(index: Index, space: str, vectors: dict[int, "Vectors"]) -> int:
    import numpy as np

    first, rows = index.meta(f"{space}_rows"), []
    labels: list[tuple[int, ...]] = []
    update = f"""UPDATE passages SET {space} = ? WHERE id = ? AND {space} = -1
    RETURNING id, document, time, (SELECT collection FROM documents WHERE documents.id = passages.document)"""
    for passage, own in vectors.items():
        for label in index.rows(update, first + len(labels), passage):
            labels += [label] * len(own)
            rows.append(own)
    if rows:
        index.vectors[space].write(first, labels, np.concatenate(rows))
        index.set_meta(f"{space}_rows", first + len(labels))
    return len(rows)
