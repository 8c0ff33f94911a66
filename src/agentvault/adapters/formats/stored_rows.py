"""Reads a session from a database with the `Transcript` that reads the same rows from a file."""

from collections.abc import Iterable, Iterator
from typing import Any

from agentvault.adapters.batches import Item, Mark
from agentvault.adapters.formats.jsonl import Transcript


def transcript_items(reader: Transcript[Any], rows: Iterable[Any]) -> Iterator[Item]:
    """A string among the rows is a problem. A row that the reader holds must be the last that it held."""
    for reader.line, row in enumerate(rows, 1):
        if isinstance(row, str):
            yield row
            continue
        if not reader.take(row):
            yield Mark.UNKNOWN
        yield from reader.drain()
        yield from reader.usage
        reader.usage.clear()
