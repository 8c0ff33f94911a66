"""What the client's list of tasks says about one: its project, its parent and its model."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from msgspec import Struct

from agentvault.adapters.formats.json_document import Json, document_rows
from agentvault.adapters.formats.sqlite import Database, database_sources, json_object
from agentvault.adapters.formats.values import as_dicts, as_text, read_object
from agentvault.core.errors import InvalidInput

ITEM = "history_item.json"


class Listed(Struct, frozen=True):
    cwd: str = ""
    parent: str = ""
    model: str = ""


def listed_task(folder: Path, extension: str) -> Listed:
    """Over time the list has moved from the editor's database to a file, and in Roo to each task's folder."""
    if item := read_object(folder / ITEM):
        return _listed(item)
    storage = folder.parent.parent
    for source in database_sources(storage / "state" / "taskHistory.json", storage.parent / "state.vscdb"):
        with suppress(OSError, InvalidInput):  # The task's first message names its project too.
            if found := _read_list(source.path, source.stamp, extension).get(folder.name):
                return found
    return Listed()


@lru_cache(maxsize=4)
def _read_list(path: Path, stamp: str, extension: str) -> dict[str, Listed]:
    """The stamp is only for the cache, without which each task would read the list of all."""
    if path.suffix == ".json":
        return {as_text(row.get("id")): _listed(row) for row in document_rows(path) if isinstance(row, dict)}
    with Database(path) as database:
        value = database.value("SELECT CAST(value AS BLOB) FROM ItemTable WHERE lower(key) = ?", extension)
    rows = as_dicts((json_object(value) or {}).get("taskHistory"))
    return {as_text(row.get("id")): _listed(row) for row in rows}


def _listed(item: Json) -> Listed:
    return Listed(
        cwd=as_text(item.get("cwdOnTaskInitialization")) or as_text(item.get("workspace")),
        parent=as_text(item.get("parentTaskId")),
        model=as_text(item.get("modelId")),
    )
