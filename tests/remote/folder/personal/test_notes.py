"""The personal vault on several machines."""

import random
import shutil

import pytest

from agentvault.history.archive.frames import session_name
from agentvault.history.refs import ref
from agentvault.recall.rules.rule import Quote
from tests.making import Chat, everything_stored
from tests.recall.rules.teaching import MARCH, said_on, stored_rules, teach
from tests.remote.decrypting import decrypted

PLAN = "# Plan\n\none\n\ntwo\n\nthree\n"


def test_hand_edits_moves_and_deletions_travel_and_can_be_restored(machines, laptop, desktop):
    for path in ("a/plan.md", "old #1.md", "gone.md"):
        laptop.write(path, PLAN + path)
    laptop.write("a/chart.png", b"\x89PNG\0one")
    laptop.write(".obsidian/app.json", "{}")
    machines.settle()
    laptop.edit("a/plan.md", "one", "first")
    desktop.edit("a/plan.md", "three", "third")
    (laptop.vault / "old #1.md").rename(laptop.vault / "a" / "new.md")
    (laptop.vault / "gone.md").unlink()
    laptop.write("a/chart.png", b"\x89PNG\0two")

    assert machines.settle() == []

    assert desktop.files().keys() == {"a/plan.md", "a/new.md", "a/chart.png"}
    assert desktop.text("a/plan.md") == "# Plan\n\nfirst\n\ntwo\n\nthird\na/plan.md"
    assert not (desktop.vault / ".obsidian").exists()
    assert b"PNG\0one" in everything_stored(desktop.data / "set-aside")
    with desktop.using() as memory:
        assert memory.revisions("a/plan.md").revisions
        memory.restore("gone.md")
    assert desktop.text("gone.md") == PLAN + "gone.md"


@pytest.mark.stress
def test_a_clash_keeps_both_until_the_copy_is_deleted_and_an_edit_outlives_a_deletion(
    machines, laptop, desktop
):
    laptop.write("plan.md", PLAN)
    laptop.write("other.md", "# Other\n")
    machines.settle()
    laptop.edit("plan.md", "two", "left")
    desktop.edit("plan.md", "two", "right")
    laptop.delete("other.md")
    desktop.write("other.md", "# Other\nmore\n")

    assert len(machines.settle()) == 2

    [copy] = [path for path in laptop.files() if "conflicted copy" in path]
    assert {laptop.text(copy), laptop.text("plan.md")} == {
        PLAN.replace("two", each) for each in ("left", "right")
    }
    assert laptop.text("other.md") == "# Other\nmore\n"
    with laptop.using() as memory:
        assert any(copy in notice for notice in memory.briefing().notices)
        assert copy in repr(memory.doctor())
    (laptop.vault / copy).unlink()
    machines.add("newcomer")
    assert machines.settle() == []
    assert copy not in desktop.files()


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.stress
def test_an_edit_follows_a_note_that_was_moved_meanwhile(machines, laptop, desktop, first):
    laptop.write("plan.md", PLAN)
    machines.settle()
    (laptop.vault / "plan.md").rename(laptop.vault / "moved.md")
    desktop.edit("plan.md", "two", "second")
    machines.all[first].sync()
    assert machines.settle() == []
    assert laptop.files() == {"moved.md": PLAN.replace("two", "second").encode()}


@pytest.mark.stress
def test_a_todo_that_was_done_on_one_and_started_on_the_other_is_done(machines, laptop, desktop):
    with laptop.using() as memory:
        memory.todo.add("Ship it")
        [todo] = memory.todo.list().todos
    machines.settle()
    with laptop.using() as memory:
        memory.todo.claim(todo.id)
    with desktop.using() as memory:
        memory.todo.done(todo.id)
    assert machines.settle() == []
    with laptop.using() as memory:
        assert [each.status for each in memory.todo.list(include_done=True).todos] == ["done"]


@pytest.mark.stress
def test_a_machine_that_leaves_and_joins_again_keeps_what_both_did_meanwhile(machines, laptop, desktop):
    for name in ("edited", "behind", "deleted", "erased"):
        laptop.write(f"{name}.md", f"{PLAN}{name}word\n")
    machines.settle()
    with desktop.using() as memory:
        memory.remote.remove()
        memory.update("edited.md", revision=memory.read("edited.md").revision, append="More.")
    desktop.delete("deleted.md")
    desktop.delete("erased.md", for_good=True)
    for path in ("edited.md", "behind.md"):
        laptop.edit(path, "one", "first")
    laptop.sync()
    with desktop.using() as memory:
        memory.remote.add(str(desktop.folder), key=desktop.key)

    assert machines.settle() == []

    assert laptop.files().keys() == {"edited.md", "behind.md"}
    assert all(word in laptop.text("edited.md") for word in ("first", "More."))
    assert b"erasedword" not in everything_stored(laptop.data) + decrypted(laptop.folder, laptop.key)


def test_notes_that_only_share_a_name_both_stay_and_the_same_note_is_one(machines, laptop, desktop):
    for machine, word in ((laptop, "aardvark"), (desktop, "zebra")):
        with machine.using() as memory:
            memory.capture(title="Idea", body=word)
            memory.capture(title="Same", body="Said on both.")
    laptop.write("Café.md", "composed")
    desktop.write("cafe\u0301.md", "decomposed")

    assert len(machines.settle()) == 2

    assert len(laptop.files()) == 5
    assert {b"composed", b"decomposed"} <= set(laptop.files().values())
    with laptop.using() as memory:
        assert all(word in memory.search(word).matches[0].excerpt for word in ("aardvark", "zebra"))


@pytest.mark.parametrize(
    "loss",
    ["emptied", *(pytest.param(each, marks=pytest.mark.stress) for each in ("removed", "from a backup"))],
)
def test_a_lost_vault_deletes_nothing_and_is_filled_again(machines, laptop, desktop, loss):
    laptop.write("plan.md", PLAN)
    laptop.sync()
    backup = shutil.copytree(laptop.vault, laptop.home / "backup")
    laptop.edit("plan.md", "one", "first")
    for number in range(5):
        laptop.write(f"later {number}.md", "later")
    machines.settle()
    before = desktop.files()
    if loss == "emptied":
        for path in before:
            (laptop.vault / path).unlink()
    else:
        shutil.rmtree(laptop.vault)
    if loss == "from a backup":
        backup.rename(laptop.vault)
    machines.settle()
    assert laptop.files() == before


@pytest.mark.stress
def test_nothing_is_written_where_a_vault_is_not_mounted(machines, laptop, tmp_path):
    desktop = machines.add("desktop", f"[notes]\npersonal = '{tmp_path / 'disk'}'")
    desktop.vault = tmp_path / "disk"
    desktop.write("plan.md", PLAN)
    machines.settle()
    desktop.vault.rename(tmp_path / "away")
    desktop.vault.mkdir()
    laptop.write("new.md", "new")
    laptop.sync()
    assert "missing or empty" in desktop.sync().faults[0]
    desktop.vault.rmdir()
    (tmp_path / "away").rename(desktop.vault)
    machines.settle()
    assert desktop.files().keys() == {"plan.md", "new.md"}


@pytest.mark.stress
def test_a_vault_that_dropbox_carries_too_does_not_loop(machines, laptop, desktop):
    vault = laptop.home / "Dropbox"
    vault.mkdir()
    for machine in machines.all:
        machine.configure(f"[notes]\npersonal = '{vault}'")
        machine.vault = vault
    for text in ("one", "two"):
        laptop.write("plan.md", text)
        assert machines.settle() == []
    assert desktop.files() == {"plan.md": b"two"}


def test_a_link_in_the_way_is_never_followed(machines, laptop, desktop, tmp_path):
    (tmp_path / "outside").mkdir()
    desktop.vault.mkdir(exist_ok=True)
    (desktop.vault / "topics").symlink_to(tmp_path / "outside")
    laptop.write("topics/plan.md", PLAN)
    laptop.sync()
    assert "symbolic link" in desktop.sync().faults[0]
    assert list((tmp_path / "outside").iterdir()) == []
    (desktop.vault / "topics").unlink()
    machines.settle()


def test_deleting_for_good_reaches_earlier_names_a_concurrent_edit_and_the_folder(machines, laptop, desktop):
    laptop.write("hushname.md", "# Plan\n\nhushword\n")
    laptop.write("kept.md", "harmless")
    machines.settle()
    (laptop.vault / "hushname.md").rename(laptop.vault / "plan.md")
    machines.settle()
    with desktop.using() as memory:
        memory.update("plan.md", revision=memory.read("plan.md").revision, append="A late thought.")
    desktop.sync()
    laptop.delete("plan.md", for_good=True)

    [report] = machines.settle()

    assert laptop.files().keys() == {"kept.md"}
    assert "deleted for good" in report
    assert b"A late thought." in everything_stored(desktop.data / "set-aside")
    for stored in (
        everything_stored(laptop.data),
        everything_stored(desktop.data),
        decrypted(laptop.folder, laptop.key),
    ):
        assert b"harmless" in stored
        assert b"hushword" not in stored
        assert b"hushname" not in stored
    desktop.write("plan.md", "A new plan.")
    machines.settle()
    assert laptop.text("plan.md") == "A new plan."


def test_a_rule_learned_on_both_is_one_and_a_veto_beats_new_evidence(machines, laptop, desktop):
    for machine, day in ((laptop, 1), (desktop, 2)):
        with machine.using():
            teach("Use pnpm, not npm.", said_on(day), everywhere=True)
    assert machines.settle() == []
    with laptop.using() as memory:
        [rule] = stored_rules()
        assert (rule.state, rule.sessions) == ("learned", 2)
        memory.rules.veto(rule.id)
    with desktop.using() as memory:
        teach("Use pnpm, not npm.", said_on(3), everywhere=True)
        memory.rules.accept(rule.id)
    assert machines.settle() == []
    with desktop.using():
        assert [(each.state, each.sessions) for each in stored_rules()] == [("vetoed", 3)]


@pytest.mark.stress
def test_a_forgotten_quote_leaves_a_rule_that_another_machine_has_vetoed_meanwhile(machines, laptop, desktop):
    with laptop.using() as memory:
        Chat("talk").user("Use pnpm, hushword.").assistant("I will.")
        memory.ingest()
        quote = Quote(ref=f"{memory.sessions().sessions[0].ref}#0", text="Use pnpm, hushword.", time=MARCH)
        rule = teach("Use pnpm, not npm.", [quote, *said_on(1)], everywhere=True)
    machines.settle()
    with desktop.using() as memory:
        memory.rules.veto(rule.id)
    desktop.sync()
    with laptop.using() as memory:
        memory.forget(session="talk", yes=True)
    machines.settle()
    with laptop.using():
        assert [(each.state, each.sessions) for each in stored_rules()] == [("vetoed", 1)]
    assert b"hushword" not in everything_stored(laptop.data) + everything_stored(desktop.data)
    assert b"hushword" not in decrypted(laptop.folder, laptop.key)


@pytest.mark.stress
def test_deleting_all_of_a_few_notes_is_no_loss(machines, laptop, desktop):
    for name in ("one", "two"):
        laptop.write(f"{name}.md", name)
    machines.settle()
    for path in laptop.files():
        (laptop.vault / path).unlink()
    assert (machines.settle(), desktop.files()) == ([], {})


@pytest.mark.stress
def test_only_the_new_lines_of_an_erased_note_are_set_aside(machines, laptop, desktop):
    laptop.write("plan.md", "# Plan\n\nhushword\n")
    machines.settle()
    laptop.delete("plan.md", for_good=True)
    desktop.edit("plan.md", "# Plan\n", "# Plan\nA late thought.\n")
    machines.settle()
    assert [path.read_bytes() for path in (desktop.data / "set-aside").iterdir()] == [b"A late thought.\n"]


@pytest.mark.stress
@pytest.mark.parametrize("is_excluded_first", [True, False])
def test_an_exclusion_takes_a_rules_quotes_from_one_machine_only(
    machines, laptop, desktop, is_excluded_first
):
    def exclude():
        with desktop.using() as memory:
            memory.exclude(project="/work/acme")

    if is_excluded_first:
        exclude()
    with laptop.using() as memory:
        Chat("talk", cwd="/work/acme").user("Use pnpm, hushword.").assistant("I will.")
        memory.ingest()
        quote = Quote(ref=f"{memory.sessions().sessions[0].ref}#0", text="Use pnpm, hushword.", time=MARCH)
        rule = teach("Use pnpm, not npm.", [quote, *said_on(1)], everywhere=True)
        teach("Keep the lock file sorted.", [quote], everywhere=True)
    machines.settle(alike=False)
    if not is_excluded_first:
        exclude()
    with desktop.using() as memory:
        memory.rules.veto(rule.id)
    machines.settle(alike=False)
    assert [b"hushword" in text for text in desktop.files().values()] == [False]
    assert [b"hushword" in text for text in laptop.files().values()] == [True, True]
    with laptop.using():
        assert ("vetoed", 2) in [(each.state, each.sessions) for each in stored_rules()]
    config = desktop.data / "config.toml"
    config.write_bytes(config.read_bytes().replace(b'"/work/acme"', b""))
    machines.settle()


@pytest.mark.stress
def test_a_quote_that_came_before_its_excluded_session_goes_when_that_arrives(machines, laptop):
    desktop = machines.add("desktop", 'exclude_projects = ["/work/acme"]')
    reference = ref(session_name("claude-code", "talk"))
    with laptop.using():
        quote = Quote(ref=f"{reference}#0", text="Use pnpm, hushword.", time=MARCH)
        teach("Use pnpm, not npm.", [quote, *said_on(1)], everywhere=True)
        teach("Keep the lock file sorted.", [quote], everywhere=True)
    machines.settle()
    with laptop.using():
        Chat("talk", cwd="/work/acme").user("Use pnpm, hushword.").assistant("I will.")
    machines.settle(alike=False)
    assert [b"hushword" in text for text in desktop.files().values()] == [False]
    assert [b"hushword" in text for text in laptop.files().values()] == [True, True]


def test_an_excluded_projects_notes_stay_out_until_the_exclusion_ends(machines, laptop):
    desktop = machines.add("desktop", 'exclude_projects = ["diary"]')
    laptop.write("day.md", "---\nproject: diary\n---\nhushword\n")
    laptop.write("vault.md", "---\nsensitivity: secret\n---\nThe safe is behind the painting.\n")
    machines.settle(alike=False)
    assert desktop.files().keys() == {"vault.md"}
    assert "vault.md" in desktop.text(".gitignore")
    config = desktop.data / "config.toml"
    config.write_bytes(config.read_bytes().replace(b'"diary"', b""))
    machines.settle()
    assert "day.md" in desktop.files()


@pytest.mark.stress
@pytest.mark.parametrize("seed", [0])
def test_three_machines_that_edit_at_random_agree_and_lose_no_line(machines, seed):
    chance = random.Random(seed)
    for name in ("laptop", "desktop", "server"):
        machines.add(name).write(f"{name}.md", name)
    wanted = set()
    for step in range(60):
        machine = chance.choice(machines.all)
        path = chance.choice([*sorted(machine.files()), "a.md", "a.md", "b.md"])
        lines = machine.text(path).splitlines(keepends=True) if path in machine.files() else []
        if path.endswith(("a.md", "b.md")) and len(machine.files()) > 3 and lines and chance.random() < 0.15:
            (machine.vault / path).unlink()
            wanted -= set(lines)
        else:
            at = chance.randint(0, len(lines))
            replaced = lines[at : at + chance.randint(0, 1)]
            lines[at : at + len(replaced)] = [f"line {step}\n"]
            wanted = wanted - set(replaced) | {lines[at]}
            machine.write(path, "".join(line.rstrip("\n") + "\n" for line in lines))
        if chance.random() < 0.5:
            machine.sync()
    machines.settle()
    assert wanted <= set(
        b"".join(machine.files().values()).decode().replace("line", "\nline").splitlines(True)
    )
