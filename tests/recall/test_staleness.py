import os
import time

import pytest

from agentvault import Memory, VaultError
from agentvault.notes.anchors import named_paths
from benchmarks.agent import Agent
from tests.making import COMMAND, data_folder, git, repository, run

CART = "def total(prices):\n    return sum(prices)\n\n\ndef apply_coupon(code):\n    return 0\n"


@pytest.fixture
def shop(home, monkeypatch):
    monkeypatch.chdir(shop := repository(home / "shop", "https://example.invalid/shop.git"))
    (shop / "src").mkdir()
    (shop / "src/cart.py").write_bytes(CART.encode())
    (shop / "app.toml").write_bytes(b"port = 1\n")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Cart", env={"GIT_COMMITTER_DATE": "2026-01-02T00:00:00Z"})
    return shop


def stale(memory):
    return {note.title: note.stale for note in memory.stale().notes}


def test_a_note_is_anchored_to_what_it_names_and_only_that_makes_it_stale(shop):
    memory, cart = Memory(), shop / "src/cart.py"
    memory.capture(title="Rounding", body="`total` in cart.py must not round.", type="insight")
    memory.capture(title="Coupons", body="apply_coupon ignores case.")
    memory.capture(title="Port", body="See app.toml, e.g. for Node.js.")
    memory.todo.add("Rewrite src/cart.py")
    cart.write_bytes(f"import os\n\n{CART}\n\ndef more(): ...\n".replace("\n", "\r\n").encode())
    assert stale(memory) == {}
    cart.write_bytes(
        CART.replace("(prices)\n\n", "(prices)\n    pass\n").replace("apply_coupon", "redeem").encode()
    )
    (shop / "app.toml").unlink()
    assert stale(memory) == {
        "Rounding": ["src/cart.py#total has changed"],
        "Coupons": ["src/cart.py#apply_coupon is gone"],
        "Port": ["app.toml is gone"],
    }
    assert memory.verify("Rounding").anchors == ["src/cart.py#total"]
    assert memory.verify("Port").anchors == []
    memory.update("Coupons", revision=memory.read("Coupons").revision, append="And more.")
    memory.reindex()
    assert list(stale(memory)) == ["Coupons"]
    memory.update("Coupons", revision=memory.read("Coupons").revision, body="`redeem` ignores case.")
    assert stale(memory) == {}


def test_every_result_that_shows_a_stale_note_says_so(shop):
    memory = Memory()
    memory.init(project=shop)
    memory.plan.create("phase", "Cart")
    memory.plan.create("step", "Sum", phase_number="1")
    memory.plan.create("decision", "Cents in app.toml", body="## Decision\nWhole cents.", step="STEP-01-01")
    agent = Agent([*COMMAND, "serve", "--allow-write"], shop)
    agent.call("upsert_entity", type="constraint", label="Keep app.toml short")
    (shop / "app.toml").write_bytes(b"port = 2\n")
    for tool, arguments in {
        **{name: {"query": "cents"} for name in ("search", "search_lite", "context", "decisions")},
        "read": {"ref": "DEC-0001"},
        "get_context": {},
        "search_entities": {"type": "constraint"},
        "get_entity": {"id": "Keep app.toml short"},
        "resume": {},
        "traverse": {"root": "DEC-0001"},
        "extract": {"note_path": "DEC-0001", "heading": "Decision"},
        "why": {"target": "app.toml"},
    }.items():
        assert "app.toml has changed" in agent.call(tool, **arguments), tool
    assert "DEC-0001 Cents in app.toml" in (briefing := agent.call("get_context"))
    assert "\n  Whole cents.\n" in briefing
    agent.close()


def test_a_note_written_by_hand_is_held_against_git_and_not_touched(shop):
    (note := data_folder() / "notes" / "mine.md").parent.mkdir(parents=True)
    (shop / "app.toml").write_bytes(b"port = 2\n")
    note.write_bytes(text := b"---\nproject: shop\n---\n# Mine\nOn cart.py, app.toml and never.py.")
    assert stale(Memory()) == {}
    (shop / "src/cart.py").write_bytes(b"changed")
    os.utime(shop / "src/cart.py", (time.time() + 5,) * 2)
    assert stale(Memory()) == {"Mine": ["src/cart.py has changed"]}
    assert note.read_bytes() == text


def test_anchors_can_be_given_and_stay_in_the_checkout(shop, home):
    (home / "outside.txt").write_bytes(b"x")
    for wrong in ("src/none.py", "src/cart.py#none", "../outside.txt"):
        with pytest.raises(VaultError, match="is not in"):
            Memory().capture(title="Rule", anchors=[wrong])
    with pytest.raises(VaultError, match="no repository"):
        Memory(cwd=home).capture(title="Rule", anchors=["outside.txt"])
    run("capture", "--title", "Rule", "--anchor", "app.toml#port")
    (shop / "app.toml").write_bytes(b"port = 2\n")
    assert "app.toml#port has changed" in run("stale").stdout


def test_paths_are_told_from_prose():
    text = "See **src/a.py**, `./b/c.ts:12`, Makefile, .env and gen/."
    text += " Not i.e. 1.2.3, and/or, https://x.io/d.js or [[e.md]]."
    assert named_paths(text) == ["src/a.py", "b/c.ts", "Makefile", ".env", "gen/"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.rs", "fn add_up<T>(a: T) -> T\nwhere\n    T: Copy,\n{\n    OLD\n}\n"),
        ("a.c", "int add_up(void) {\n#ifdef A\n    return OLD;\n#endif\n}\n"),
        ("a.py", 'def add_up():\n    return """\nOLD\n"""\n'),
        ("a.py", "@OLD\ndef add_up():\n    pass\n"),
    ],
)
def test_all_of_a_symbol_counts(shop, name, text):
    (shop / name).write_bytes(text.encode())
    Memory().capture(title="On add_up")
    (shop / name).write_bytes(text.replace("OLD", "NEW").encode())
    assert stale(Memory()) == {"On add_up": [f"{name}#add_up has changed"]}
