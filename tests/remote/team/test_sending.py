"""Which turns reach the server, and how one person's machines agree about them."""

import shutil

import pytest

from agentvault.core.errors import Busy, Conflict
from agentvault.history.recall_log import Cue, log_folder
from agentvault.recall.delivered import Delivered
from tests.making import repository, said


def on_server(team, words):
    everything = team.everything()
    return " ".join(word for word in words.split() if word in everything)


def configure(mate, text):
    with (mate.data / "config.toml").open("a", encoding="utf-8") as file:
        file.write(f"\n{text}\n")


def copy_transcripts(source, target):
    shutil.copytree(source.home / ".claude", target.home / ".claude", dirs_exist_ok=True)


def settle(*machines):
    """They must come to rest, and not undo each other's work."""
    for mate in machines * 2:
        assert mate.sync().faults == []
    assert [(each.sent, each.received, each.backlog) for each in map(type(mate).sync, machines)] == [
        (0, 0, 0)
    ] * 2


def test_a_new_turn_is_appended_and_an_interrupted_exchange_resumes(team):
    ann = team.join("ann")
    chats = [ann.chat(name).user(f"Start {name}.") for name in "abc"]
    first = ann.sync(deadline=0)
    assert (first.sent, first.backlog) == (1, 2)
    assert ann.sync().sent == 2
    rows = "SELECT session, position, xmin::text FROM records"
    before = set(team.sql(rows))
    chats[0].assistant("A NUL \0 and an emoji 🙂.")
    assert (ann.sync().sent, ann.sync().sent) == (1, 0)
    (ann.remote.state_folder(ann.data) / "sent.json").unlink()
    assert ann.sync().sent == 0
    after = set(team.sql(rows))
    assert before < after
    assert len(after) == 4


def test_turns_that_touch_other_projects_or_kept_notes_stay_here(team):
    ann = team.join("ann")
    other = repository(ann.clone.parent / "payroll")
    inner = repository(ann.clone / "vendor" / "client")
    (ann.clone / "link").symlink_to(other)
    (ann.clone / "keys.md").write_text("---\nsensitivity: secret\n---\nText\n", encoding="utf-8")
    looks = [
        ("Read", {"file_path": str(other / "pay.py")}, ""),
        ("Read", {"file_path": str(ann.home / "deleted-long-ago" / "a.py")}, ""),
        ("Read", {"file_path": str(inner / "a.py")}, ""),
        ("Read", {"file_path": str(ann.clone / "link" / "a.py")}, ""),
        ("Read", {"file_path": str(ann.data / "notes" / "a.md")}, ""),
        ("Bash", {"command": "tail -n 1 keys.md"}, ""),
        ("Bash", {"command": "cat gone.md"}, "---\nproject: shop\nrepository: ~/shop\n---\n"),
        ("Bash", {"command": "cd ../payroll && git log"}, ""),
        ("Bash", {"command": "grep -r wage .."}, "../payroll/a.py:1:"),
        ("Bash", {"command": "agentvault search wage --project payroll"}, ""),
    ]
    for number, (tool, arguments, output) in enumerate(looks):
        chat = ann.chat(f"s{number}").user(f"before{number}")
        chat.tool(tool, arguments, f"{output}leak{number}").assistant(f"It says leak{number}.")
        chat.user("Back to work.").tool("Bash", {"command": "/usr/bin/make > /tmp/log"}).assistant(
            f"after{number}"
        )
    recall = ann.chat("recall").user("Look it up.")
    recall.tool("mcp__agentvault__vault_search", {"query": "leakquery"}, "leakreply").assistant("leakaccount")
    recall.user("Go on.").assistant("afterrecall")
    parent = ann.chat("parent")
    parent.subagent("scout").user("Look around.").tool(
        "Read", {"file_path": str(other / "a.py")}, "leakscout"
    )
    parent.tool("Task", {"prompt": "Look around."}, "The scout saw leakreport.")
    assert ann.sync().faults == []
    everything = team.everything()
    assert [
        f"leak{n}"
        for n in [*range(len(looks)), "query", "reply", "account", "scout", "report"]
        if f"leak{n}" in everything
    ] == []
    assert "payroll" not in everything
    assert "afterrecall" in everything
    assert all(f"before{n}" in everything and f"after{n}" in everything for n in range(len(looks)))


def test_what_an_agent_retells_of_other_projects_and_private_notes_stays_here(team, monkeypatch):
    ann = team.join("ann", share=False)
    payroll = repository(ann.clone.parent / "payroll", "https://git.example/acme/payroll.git")
    ann.chat("wages", cwd=payroll).user("Wages of the narwhal.")
    ann.memory.ingest()
    [other] = [each.ref for each in ann.memory.sessions().sessions]
    note = ann.data / "notes" / "offer.md"
    note.parent.mkdir(exist_ok=True)
    note.write_text("---\nprivate: true\n---\nI have an offer from the zebra company.\n", encoding="utf-8")
    search = "mcp__agentvault__vault_search"
    chat = ann.chat("searches").user("Look here.")
    chat.tool(search, {"query": "tax", "project": "."}).assistant("heron")
    chat.user("Look everywhere.").tool("Bash", {"command": "agentvault search tax"}).assistant("walrus")
    chat.assistant("Like narwhal wages.").assistant("Look, a stork.")
    chat.user("Go on.").assistant("As in payroll, the otter.").assistant(f"See {other}#1, the seal.")
    chat.assistant("You have an offer from the zebra firm.").assistant("egret")
    ann.chat("hooked").user("It fails.").assistant("badger").user("Thanks.").assistant("pelican")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1.0)
        Delivered(log_folder(ann.data), "claude-code", "hooked").claim(Cue("errors", ["k"], "", f"{other}#1"))
    ann.memory.remote.share("shop", yes=True)
    words = "walrus otter seal zebra badger narwhal stork heron egret pelican"
    assert on_server(team, words) == "stork heron egret pelican"

    shutil.rmtree(log_folder(ann.data))
    note.unlink()
    (ann.remote.state_folder(ann.data) / "sent.json").unlink()
    ann.sync()
    assert on_server(team, words) == "stork heron egret pelican"


def test_what_only_looks_like_another_project_keeps_nothing_else_back(team):
    ann = team.join("ann")
    chat = ann.chat("own").user("Tidy up.")
    chat.tool("Read", {"file_path": str(ann.home / "walrus" / "a.py")}, "File does not exist.", failed=True)
    chat.tool("Bash", {"command": "git worktree list"}, f"{ann.clone} 2dc121df [main]")
    chat.tool("Bash", {"command": """sed -i 's|from "../config.js"|from "./b.js"|' src/a.ts"""})
    chat.assistant("heron")
    ann.sync()
    assert on_server(team, "walrus 2dc121df config.js heron") == "2dc121df config.js heron"


def test_removals_outlast_a_fault_in_the_notes_and_the_removal_of_the_remote(team, monkeypatch):
    def fail(*_):
        raise Busy("The notes are locked.")

    ann = team.join("ann")
    ann.chat("one").user("The walrus.")
    ann.chat("two").user("The heron.")
    ann.sync()
    with monkeypatch.context() as patch:
        patch.setattr("agentvault.remote.team.exchange.exchange_notes", fail)
        ann.memory.remote.hold("one")
    assert on_server(team, "walrus heron") == "heron"
    with team.offline("ann"):
        ann.memory.remote.unshare("shop")
        with pytest.raises(Conflict, match="--force"):
            ann.memory.remote.remove()
    ann.memory.remote.remove()
    assert on_server(team, "walrus heron") == ""


def test_later_patterns_and_exclusions_remove_what_was_sent(team):
    ann = team.join("ann")
    ann.chat("one").user("The codename is walrus.").assistant("A heron.")
    ann.sync()
    configure(ann, '[redaction]\npatterns = ["walrus"]')
    ann.sync()
    assert on_server(team, "walrus heron") == "heron"
    ann.memory.exclude(source="claude-code")
    ann.sync()
    assert on_server(team, "walrus heron") == ""
    ann.memory.exclude(source="claude-code", remove=True)
    ann.sync()
    assert on_server(team, "walrus heron") == "heron"


@pytest.mark.stress
def test_own_sessions_are_copied_to_another_machine_and_teammates_are_not(team):
    laptop, desktop, bob = (
        team.join("ann"),
        team.join("ann", machine="desktop", share=False),
        team.join("bob"),
    )
    chat = laptop.chat("mine").user("The walrus.")
    laptop.chat("later").user("The egret.")
    bob.chat("his").user("The heron.")
    desktop.chat("unshared").user("The pelican.")
    bob.sync()
    laptop.sync()
    assert desktop.sync().received == 2
    chat.assistant("Its tusks.")
    settle(laptop, desktop)
    assert said(desktop.memory, "mine") == ["The walrus.", "Its tusks."]
    assert len(list((desktop.data / "history" / "sessions").iterdir())) == 3

    desktop.memory.forget(session="mine", yes=True)
    configure(desktop, '[redaction]\npatterns = ["egret"]')
    settle(desktop, laptop)
    assert on_server(team, "walrus tusks egret heron pelican") == "heron"


@pytest.mark.stress
def test_two_machines_with_one_session_and_other_rules_come_to_rest(team):
    laptop, desktop = team.join("ann"), team.join("ann", machine="desktop")
    configure(laptop, '[redaction]\npatterns = ["walrus"]')
    configure(desktop, '[redaction]\npatterns = ["heron"]')
    laptop.chat("both").user("A walrus, a heron and an egret.")
    copy_transcripts(laptop, desktop)
    there = desktop.chat("both", cwd=laptop.clone)
    there.rows = 10
    there.assistant("A pelican.")
    settle(laptop, desktop)
    assert on_server(team, "walrus heron egret pelican") == "egret pelican"

    desktop.memory.remote.unshare("shop")
    laptop.chat("new").user("A new egret.")
    settle(laptop, desktop)
    assert on_server(team, "egret pelican") == ""


@pytest.mark.stress
def test_a_hold_covers_subagents_forks_copies_and_other_machines(team):
    laptop, desktop = team.join("ann", share=False), team.join("ann", machine="desktop")
    chat = laptop.chat("held").user("The walrus.")
    chat.subagent("scout").user("The heron.")
    laptop.memory.ingest()
    laptop.memory.remote.hold("held")
    desktop.chat("fork").write(chat.fork("fork").user("The egret.").path.read_bytes())
    desktop.sync()
    assert on_server(team, "walrus heron egret") == "egret"
    copy_transcripts(laptop, desktop)
    settle(desktop, laptop)
    assert on_server(team, "walrus heron egret") == "egret"

    desktop.memory.remote.hold("held", remove=True)
    settle(laptop, desktop)
    assert laptop.memory.remote.hold().held == []
    assert on_server(team, "walrus heron egret") == "walrus heron egret"
    laptop.memory.remote.hold("held")
    assert on_server(team, "walrus heron egret") == "egret"


@pytest.mark.stress
def test_a_damaged_copy_is_reported_and_stops_no_other(team):
    laptop, desktop = team.join("ann"), team.join("ann", machine="desktop")
    for name in ("good", "bad", "worse"):
        laptop.chat(name).user(f"It is {name}.")
    laptop.sync()
    team.sql("""UPDATE records SET body = '{"type":"message","key":"../x","role":"user","text":"x"}'
    WHERE position('It is bad'::bytea IN body) > 0""")
    team.sql("UPDATE sessions SET header = '[' WHERE title LIKE '%worse%'")
    outcome = desktop.sync()
    assert (outcome.received, outcome.backlog, len(outcome.faults)) == (1, 2, 2)
    assert said(desktop.memory, "good") == ["It is good."]


def test_what_an_agent_retells_of_clients_files_stays_here(team, monkeypatch):
    ann = team.join("ann", share=False)
    (ann.home / ".claude").mkdir(exist_ok=True)
    (ann.home / ".claude/CLAUDE.md").write_text("I take the walrus pills at noon.", encoding="utf-8")
    (ann.clone / "CLAUDE.local.md").write_text("My sandbox is on the otter host. Narwhal.", encoding="utf-8")
    (ann.clone / "AGENTS.md").write_text("We always run the heron linter first.", encoding="utf-8")
    ann.memory.ingest()
    assert ann.memory.search("walrus").matches[0].ref == "file:~/.claude/CLAUDE.md"
    chat = ann.chat("searches").user("Look here.")
    chat.tool("mcp__agentvault__vault_search", {"query": "host", "project": "."}, "Narwhal.")
    chat.assistant("Your sandbox is on the otter host.").assistant("We always run the heron linter.")
    chat.user("Go on.").assistant("You take the walrus pills at noon.").assistant("egret")
    ann.chat("cued").user("What now?").assistant("badger").user("Thanks.").assistant("pelican")
    cue = Cue("prompts", ["k"], "", "Pills.", logged_as="What file:~/.claude/CLAUDE.md says.")
    with monkeypatch.context() as patch:
        patch.setattr("time.time", lambda: 1.0)
        Delivered(log_folder(ann.data), "claude-code", "cued").claim(cue)
    ann.memory.remote.share("shop", yes=True)
    assert on_server(team, "walrus otter Narwhal badger heron egret pelican") == "heron egret pelican"
