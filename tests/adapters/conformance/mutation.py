"""Seeded changes to a client's file that leave most of it readable."""

import json
from contextlib import closing, suppress

import apsw

from tests.adapters.conformance.reading import is_database

_ODD_VALUES = (None, True, -1, 1e300, 10**30, "", "x", "\ud83d", [], [None], [[]], [{}], {}, {"type": []})


def mutate(path, random):
    if is_database(path):
        _mutate_database(path, random)
    elif random.random() < 0.8:
        path.write_bytes(_mutated_text(path.read_bytes(), random))
    else:
        path.write_bytes(_mutated_bytes(path.read_bytes(), random))


def _mutated_bytes(data, random):
    start = random.randrange(len(data) or 1)
    end = start + random.choice((0, 1, 20, 400))
    return data[:start] + random.choice((b"", b"\xff\x00", b"\n", data[start:end] * 2)) + data[end:]


def _mutated_text(data, random):
    """One value is replaced or removed, in a JSON document or in one of its lines."""
    with suppress(ValueError):
        return _mutated_json(data, random)
    lines = data.splitlines() or [b""]
    number = random.randrange(len(lines))
    with suppress(ValueError):
        lines[number] = _mutated_json(lines[number], random)
        return b"\n".join([*lines, b""])
    return _mutated_bytes(data, random)


def _mutated_json(data, random):
    whole = [json.loads(data)]
    parent, key = random.choice(list(_places(whole)))
    if parent is not whole and random.random() < 0.2:
        del parent[key]
    else:
        parent[key] = random.choice(_ODD_VALUES)
    return json.dumps(whole[0]).encode()


def _places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _mutate_database(path, random):
    with closing(apsw.Connection(str(path))) as database, suppress(apsw.Error, UnicodeError):
        database.pragma("synchronous", "off")
        cells = []
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            for (column,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,)).fetchall():
                rows = database.execute(f'SELECT rowid, "{column}" FROM "{table}"')
                cells += [(table, column, row, value) for row, value in rows]
        table, column, row, value = random.choice(cells)
        if isinstance(value, str) and value.startswith(("{", "[")) and random.random() < 0.9:
            value = _mutated_text(value.encode(), random).decode(errors="replace")
        else:
            value = random.choice((None, -1, 1e300, "", "x", b"\xff\x00"))
        database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (value, row))
