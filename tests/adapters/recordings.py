"""The files that real clients wrote for one scripted task, and what every reading of that task must hold."""

import shutil
from contextlib import closing
from pathlib import Path

import apsw

from agentvault.adapters.records import Edit, Result

DATA = Path(__file__).parents[1] / "data"
SHOP = "/home/dev/work/shop"
PROMPT = ("user", "Fix the cart total.")
FIXED = ("assistant", "Fixed: total() added a stray 1. We decided to keep prices in integer cents.")
DECIMAL = [("user", "Try Decimal instead."), ("assistant", "Decimal would work too, but it is slower.")]
SUMMARY = ("summary", "The stray 1 is gone.")


def laid_out(name, target):
    """A copy of a folder of recordings, with its SQL dumps loaded into databases."""
    shutil.copytree(DATA / name, target, dirs_exist_ok=True)
    for dump in list(target.rglob("*.sql")):
        change(dump.with_suffix(""), dump.read_text(encoding="utf-8"))
        dump.unlink()
    return target


def change(path, statements, *values):
    with closing(apsw.Connection(str(path))) as database:
        database.pragma("synchronous", "off")
        with database:
            database.execute(statements, values or None).fetchall()


def assert_fixed_the_cart(got, session):
    calls, results = got.calls(session), {result.call: result for result in got.of(session, Result)}
    assert (got.sessions[session].cwd, got.problems, any(got.unknown.values())) == (SHOP, [], False)
    assert got.said(session)[0] == PROMPT
    assert FIXED in got.said(session)
    assert [edit for call in calls for edit in call.edits] == [
        Edit(f"{SHOP}/src/cart.py", "sum(prices) + 1", "sum(prices)"),
        Edit(f"{SHOP}/NOTES.md", "", "Prices are cents.\n"),
    ]
    (failed,) = (call for call in calls if results[call.key].failed)
    assert failed.command == "ls missing"
    assert results[failed.key].text.startswith("ls: cannot access 'missing'")
    assert "git diff --stat" in [call.command for call in calls]


def own_words(got, session, parent):
    """What a session said that its parent did not."""
    shared = got.records[parent].keys()
    return [(each.role, each.text) for key, each in got.records[session].items() if key not in shared]


def tokens(adapter, *roots):
    """Counted as the archive counts them: once for each key."""
    most = {}
    for source in [source for root in roots for source in adapter.discover(root)]:
        for usage in [usage for batch in adapter.read(source, None) for usage in batch.usage]:
            most[usage.key] = max(usage.tokens, most.get(usage.key, 0))
    return sum(most.values())


def usage_in(adapter, root):
    """All the usage below a root, once for each key."""
    batches = (batch for source in adapter.discover(root) for batch in adapter.read(source, None))
    return list({usage.key: usage for batch in batches for usage in batch.usage}.values())
