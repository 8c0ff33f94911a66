"""Changes to JSON that leave it JSON. Changes to bytes seldom get past the decoder."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Any

_NESTED = "\0nested"  # Stands for more levels than `json` can write.
_ODD: tuple[Any, ...] = (
    *(None, True, False, 0, -1, 1.5, 1e308, 2**63, 10**30, 10**400, float("nan"), float("inf"), _NESTED),
    *("", " ", "\0", "\ud83d", "..", "/", "*", "a" * 300, "²", "9" * 5000, "{", "[]", "{}", "null"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "file://[", "https://[a", "C:", "~"),
    *([], {}, [[]], [{}], [None], [""], [1], {"": None}, {"type": []}),
)

Place = tuple[Any, Any]  # A list or an object, and a key in it.


def rows_of(data: bytes) -> list[Any]:
    rows = []
    for line in data.split(b"\n"):
        with suppress(ValueError, RecursionError):
            rows.append(json.loads(line))
    return rows


def dump(value: Any) -> bytes:
    return json.dumps(value).replace(json.dumps(_NESTED), "[" * 900 + "]" * 900).encode()


def dump_rows(rows: Sequence[Any]) -> bytes:
    return b"".join(dump(row) + b"\n" for row in rows)


def places(value: Any, depth: int = 12) -> Iterator[Place]:
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if depth and isinstance(value[key], dict | list):
            yield from places(value[key], depth - 1)


def with_word(text: bytes, words: Sequence[str], random: Random) -> bytes:
    at = random.randint(0, len(text))
    return text[:at] + random.choice(words).encode() * random.choice((1, 1, 1, 2, 40)) + text[at:]


def restructured(
    data: bytes, words: Sequence[str], random: Random, mutate: Callable[[bytes], bytes]
) -> bytes:
    """With a few values dropped, moved, repeated, edited, or replaced by ones of another type."""
    rows = rows_of(data)
    found = list(places(rows))
    for holder, key in random.choices(found, k=random.choice((1, 2, 4))) if found else ():
        with suppress(LookupError):  # An earlier change took the place away.
            old, draw = holder[key], random.random()
            other, its_key = random.choice(found)
            if draw < 0.1:
                del holder[key]
            elif draw < 0.2 and isinstance(holder, list):
                holder.insert(key, json.loads(json.dumps(random.choice(holder))))
            elif draw < 0.3:
                holder[key] = json.loads(json.dumps(other[its_key]))
            elif draw < 0.6 and isinstance(old, str):
                text = old.encode(errors="replace")
                if old.startswith("{"):
                    text = restructured(text, words, random, mutate)
                else:
                    text = with_word(text, words, random) if draw < 0.45 else mutate(text)
                holder[key] = text.decode(errors="replace")
            else:
                holder[key] = json.loads(json.dumps(random.choice(_ODD)))
    return dump_rows(rows)
