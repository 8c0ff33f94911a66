"""An entity's ID and its free-form `meta`: how they are matched, merged and checked."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeVar

from agentvault.core.config import Config
from agentvault.core.errors import InvalidInput
from agentvault.notes.edits import refuse_secrets

SHORT_ID = 8
VALUE_KEYS = frozenset({"value", "secret", "password", "passwd", "token", "api_key", "apikey", "private_key"})
_SHORTEST_ID = 4
_MAX_DEPTH = 8
_MAX_CHARS = 100_000


class Identified(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def number(self) -> int | None: ...


T = TypeVar("T", bound=Identified)


def chosen_by_id(reference: str, among: Sequence[T]) -> T | None:
    """Find one by its ID, the number that it had before an import, or the start of its ID."""
    wanted = reference.strip().removeprefix("#").lower()
    found = [each for each in among if wanted in (each.id.lower(), str(each.number or each.id))]
    # A mistyped number must not pass for the start of some other ID.
    if not found and len(wanted) >= (SHORT_ID if wanted.isdecimal() else _SHORTEST_ID):
        found = [each for each in among if each.id.lower().startswith(wanted)]
    if len(found) > 1:
        ids = ", ".join(each.id for each in found[:8])
        raise InvalidInput(f"{reference!r} fits several entities. Use one of: {ids}.")
    return found[0] if found else None


def text_of(value: object) -> str:
    if value is None or isinstance(value, str):
        return (value or "").strip()
    return json.dumps(value, ensure_ascii=False, default=str)


def merged(old: object, patch: Mapping[str, Any]) -> dict[str, Any]:
    """Apply a JSON merge patch (RFC 7396): objects merge, null removes, and anything else replaces."""
    new = dict(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        if value is None:
            new.pop(key, None)
        else:
            new[key] = merged(new.get(key), value) if isinstance(value, dict) else value
    return new


def require_shallow(meta: object) -> None:
    list(_leaves(meta))


def _leaves(value: object, key: str = "", depth: int = 0) -> Iterator[tuple[str, object]]:
    if depth > _MAX_DEPTH:
        raise InvalidInput(f"`meta` is nested more than {_MAX_DEPTH} deep. Flatten it.")
    if isinstance(value, Mapping):
        for name, each in value.items():
            yield from _leaves(each, str(name), depth + 1)
    elif isinstance(value, list):
        for each in value:
            yield from _leaves(each, key, depth + 1)
    elif value is not None:
        yield key, value


def check_meta(config: Config, meta: Mapping[str, Any]) -> None:
    lines = [f"{key}: {value}" for key, value in _leaves(meta)]
    text = "\n".join(lines)
    if len(text) > _MAX_CHARS or "\0" in text or text != text.encode(errors="replace").decode():
        raise InvalidInput(f"`meta` may have up to {_MAX_CHARS:,} characters of valid text. Shorten it.")
    refuse_secrets(config, text)


def _keys(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (str(key) for key, each in value.items() if each is not None)
        yield from _keys(list(value.values()))
    elif isinstance(value, list):
        for each in value:
            yield from _keys(each)


def refuse_value(meta: Mapping[str, Any]) -> None:
    if keys := [key for key in _keys(meta) if key.lower() in VALUE_KEYS]:
        raise InvalidInput(f"A credential never holds a `{keys[0]}`. Record where it is kept, as `location`.")
