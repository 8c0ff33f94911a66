"""Loads a session as VS Code does: from a snapshot, or by replaying its log of changes."""

from pathlib import Path
from typing import Any

import msgspec

from agentvault.adapters.batches import UNRECOGNISED
from agentvault.adapters.formats.chunks import Position, check_size, read_chunks
from agentvault.adapters.formats.values import as_dict, decode_json
from agentvault.core.errors import InvalidInput

SESSION_LIMIT = 256 << 20  # A session is held whole, which takes several times its size.

_INITIAL, _SET, _PUSH, _DELETE = range(4)
_object = msgspec.json.Decoder(dict[str, Any])


def load(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The session and the problems with its lines. It is empty while nothing has been written."""
    check_size(path, SESSION_LIMIT)
    if path.suffix.lower() == ".jsonl":
        return _replay(path)
    data = path.read_bytes()
    try:
        return decode_json(_object, data) if data.strip() else {}, []
    except ValueError:
        raise InvalidInput(
            f"{path} is not a whole session in a known format; it is read again when it changes"
        ) from None


def _replay(path: Path) -> tuple[dict[str, Any], list[str]]:
    session: dict[str, Any] = {}
    problems = []
    for chunk in read_chunks(path, Position()):
        for number, line in chunk.lines:
            try:
                change = decode_json(_object, line)
                if change.get("kind") == _INITIAL:
                    session = as_dict(change.get("v"))
                else:
                    _apply(session, change)
            except (ValueError, LookupError, TypeError):
                problems.append(f"line {number}: skipped, not a change that fits this session")
        if chunk.problem:
            problems.append(chunk.problem)
        if not session and len(problems) > 1:  # Every change needs the snapshot with which a log begins.
            return {}, [f"{problems[0]}; {UNRECOGNISED}"]
    return session, problems


def _apply(session: dict[str, Any], change: dict[str, Any]) -> None:
    """`k` is the path to a value. A push first cuts the list to the length `i`, if that is given."""
    kind, (*steps, last) = change["kind"], change["k"]
    holder: Any = session
    for step in steps:
        holder = holder[step]
    if kind == _SET:
        holder[last] = change.get("v")
    elif kind == _DELETE:
        holder[last] = None
    elif kind == _PUSH:
        items, added = as_dict(holder).get(last) or [], change.get("v") or []
        if not (isinstance(items, list) and isinstance(added, list)):
            raise TypeError("only a list can grow")
        if change.get("i") is not None:
            del items[change["i"] :]
        items += added
        holder[last] = items
    else:
        raise ValueError("unknown kind of change")
