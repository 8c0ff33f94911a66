"""Finds the requests that a fork copied. VS Code gives the copies new IDs and times, and names no parent."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentvault.adapters.formats.chunks import check_size
from agentvault.adapters.formats.values import as_dict, as_dicts, as_text, as_time
from agentvault.adapters.sources.vscode.document import SESSION_LIMIT, load
from agentvault.core.errors import InvalidInput


class Origin(Struct, frozen=True):
    parent: str = ""
    requests: list[tuple[str, float | None]] = []  # The key and time of each request that was copied.


def session_id(path: Path, session: dict[str, Any]) -> str:
    return as_text(session.get("sessionId")) or path.stem


def identities(path: Path, session: dict[str, Any], origin: Origin) -> list[tuple[str, float | None]]:
    """The key and time of each request."""
    requests, name = as_dicts(session.get("requests")), session_id(path, session)
    own = [
        (as_text(request.get("requestId")) or f"{name}/{number}", as_time(request.get("timestamp")))
        for number, request in enumerate(requests)
    ]
    copies = origin.requests[: _copied(session)]
    return copies + own[len(copies) :]


def _copied(session: dict[str, Any]) -> int:
    """Copies are stamped one millisecond apart, from the moment of the fork."""
    created, requests = session.get("creationDate"), as_dicts(session.get("requests"))
    count = 0
    while isinstance(created, int) and count < len(requests):
        if requests[count].get("timestamp") != created + count:
            break
        count += 1
    return count


def _response_ids(session: dict[str, Any]) -> list[str]:
    """These come from the extension, and are copied as they are."""
    results = (as_dict(request.get("result")) for request in as_dicts(session.get("requests")))
    return [as_text(as_dict(result.get("metadata")).get("responseId")) for result in results]


def find_origin(path: Path, session: dict[str, Any]) -> Origin:
    ids = _response_ids(session)[: _copied(session)]
    while ids and not ids[-1]:
        ids.pop()
    if not ids:
        return Origin()
    for other in sorted(path.parent.glob("*.json*"), reverse=True):
        with suppress(OSError, InvalidInput):
            check_size(other, SESSION_LIMIT)
            if other == path or ids[-1].encode() not in other.read_bytes():
                continue
            parent = load(other)[0]
            if _copied(parent) < len(ids) and _response_ids(parent)[: len(ids)] == ids:
                requests = identities(other, parent, find_origin(other, parent))
                return Origin(session_id(other, parent), requests[: len(ids)])
    return Origin()
