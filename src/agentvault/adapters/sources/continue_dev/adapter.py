"""Continue: its session files, and the list beside them that says when each began."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import Item
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.json_document import Json, document_batches, document_fields, document_rows
from agentvault.adapters.formats.values import as_dict, as_text, as_time
from agentvault.adapters.records import SessionInfo, session_kind
from agentvault.adapters.sources.continue_dev.turns import Turns, usage_of
from agentvault.adapters.tools import absolute
from agentvault.adapters.usage import as_count
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

_LIST = "sessions.json"
_DEFAULT_TITLES = ("Untitled Session", "New Session")
_REMOTE = re.compile(r"vscode-remote://[^/]*(/.*)")
_PARENTS_TRIED = 200


class ContinueAdapter(Adapter):
    name = "continue"
    description = "Continue"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.continue_dev(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        folder = root / "sessions" if (root / "sessions").is_dir() else root
        return find_sources(folder, lambda name: name.endswith(".json") and name != _LIST)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        path = source.path
        fields = document_fields(path, "history")
        name, title = as_text(fields.get("sessionId")) or path.stem, as_text(fields.get("title"))
        folder, total = as_text(fields.get("workspaceDirectory")), as_dict(fields.get("usage"))
        listed = _listed(path.parent / _LIST)
        parent = _forked_from(path, name, listed) if total and _has_copied_turns(path, total) else ""
        remote = _REMOTE.fullmatch(folder)
        session = SessionInfo(
            id=name,
            kind=session_kind(is_subagent=False, is_fork=bool(parent)),
            parent=parent,
            created=(listed[name][0] if name in listed else None) or source.modified or None,
            title="" if title in _DEFAULT_TITLES else title,
            cwd=unquote(remote[1]) if remote else absolute(folder, ""),
        )

        def items() -> Iterator[Item]:
            turns = Turns(session, parent or name, counts_usage=not total)
            yield from turns.items(document_rows(path, "history"))
            # Only the total has the exact cost. It outlasts a compaction, and starts afresh in a fork.
            model = turns.model or as_text(fields.get("chatModelTitle"))
            yield from usage_of(f"{name}/total", source.modified or None, model, total, is_total=True)

        yield from document_batches(session, items, cursor, source.size)


_Listed = dict[str, tuple[float | None, str]]  # By ID, oldest first: when it began, and in which folder.


def _listed(path: Path) -> _Listed:
    with suppress(OSError, InvalidInput):
        status = path.stat()
        return _read_list(path, status.st_size, status.st_mtime_ns)
    return {}


@lru_cache(maxsize=1)
def _read_list(path: Path, *stamp: int) -> _Listed:
    """The stamp is only for the cache, without which each session would read the list of all."""
    listed = {}
    for row in document_rows(path):
        if isinstance(row, dict):
            date = as_text(row.get("dateCreated"))
            created = as_time(int(date) if re.fullmatch("[0-9]{1,15}", date) else date)
            listed[as_text(row.get("sessionId"))] = created, as_text(row.get("workspaceDirectory"))
    return listed


def _has_copied_turns(path: Path, total: Json) -> bool:
    """The only sign of a fork is that its replies took more tokens than it has used itself."""
    rows = (row for row in document_rows(path, "history") if isinstance(row, dict))
    counts = (as_dict(as_dict(row.get("message")).get("usage")).get("completion_tokens") for row in rows)
    return sum(map(as_count, counts)) > as_count(total.get("completionTokens"))


def _forked_from(path: Path, name: str, listed: _Listed) -> str:
    """The first of the folder's earlier sessions that opens with the same prompt and the same reply."""
    if name not in listed:
        return ""
    names, opening = list(listed), _opening(path)
    earlier = [other for other in names[: names.index(name)] if listed[other][1] == listed[name][1]]
    for other in earlier[-_PARENTS_TRIED:]:
        if opening and re.fullmatch(r"[\w-]+", other) and _opening(path.parent / f"{other}.json") == opening:
            return other
    return ""


def _opening(path: Path) -> list[object]:
    with suppress(OSError, InvalidInput):
        return [as_dict(row).get("message") for row in islice(document_rows(path, "history"), 2)]
    return []
