"""Nothing that was done in an excluded folder is stored, however it is named and however it was reached."""

import json
import os
import shutil

import pytest

from agentvault import Memory
from tests.adapters.test_codex import row, turn, uuid
from tests.adapters.transcripts import write
from tests.making import Chat, configure, data_folder, everything_stored, git, repository, said


@pytest.fixture
def client(home):
    configure('[search]\nmodel = ""')
    return repository(home / "clients" / "acme", "https://example.invalid/acme/portal")


@pytest.fixture
def shop(home):
    return repository(home / "shop")


def exclude(*entries):
    configure(f"[history]\nexclude_projects = {json.dumps(entries)}")


def is_kept_out():
    return b"zeppelin" not in everything_stored()


@pytest.mark.parametrize("by_command", [True, False])
@pytest.mark.parametrize(
    "entry",
    ["~/clients/*", "$HOME/clients", "${WORK}/acme", "~/link", "~/**/acme", "~/shop/../clients/", "clients"],
)
def test_a_folder_may_be_written_in_any_usual_way(entry, by_command, client, shop, home, monkeypatch):
    monkeypatch.setenv("WORK", str(home / "clients"))
    if entry == "~/link":
        (home / "link").symlink_to(home / "clients")
    if by_command:
        Memory().exclude(project=entry)
    else:
        exclude(entry)
    Chat("hidden", cwd=client).user("zeppelin")
    Chat("open", cwd=shop).user("hello")
    Memory().ingest()
    assert [each.session for each in Memory().sessions().sessions] == ["open"]


def test_it_holds_through_a_link_in_a_worktree_and_after_a_move(client, home, memory):
    memory.exclude(project="~/clients")
    (home / "shortcut").symlink_to(client)
    git(client, "worktree", "add", home / "hotfix")
    Chat("linked", cwd=home / "shortcut").user("zeppelin")
    Chat("worktree", cwd=home / "hotfix").user("zeppelin")
    memory.ingest()
    Chat("moved", cwd=client.rename(home / "acme")).user("zeppelin")
    memory.ingest()
    assert is_kept_out()


def move_to(chat, folder):
    chat._fields["cwd"] = str(folder)
    return chat


@pytest.mark.parametrize("entry", ["~/clients", "portal"])
def test_turns_after_a_cd_are_kept_out_until_the_session_leaves(entry, client, shop, memory):
    exclude(entry)
    chat = Chat("wandering", cwd=shop).user("before").tool("Bash", {"command": "cd ../clients/acme"})
    memory.ingest()
    move_to(chat, client).user("zeppelin plans?").tool("Bash", {"command": "cat plans"}, "zeppelin")
    memory.ingest()
    chat.assistant("It is a zeppelin.")
    move_to(chat, shop).user("after").assistant("Back again.")
    for read in (memory.ingest, memory.reindex, memory.ingest):
        read()
        assert is_kept_out()
        assert said(memory, "wandering") == ["before", "after", "Back again."]


@pytest.mark.parametrize(
    ("tool", "arguments", "output"),
    [
        ("Bash", {"command": "(cd ~/clients/acme && cat plans)"}, "zeppelin"),
        ("Bash", {"command": "git -C ../clients/acme log"}, "zeppelin"),
        ("Bash", {"command": 'D="$HOME/clients"; cat "$D/acme/plans"'}, "zeppelin"),
        ("Bash", {"command": "cat ../cli*/acme/plans"}, "zeppelin"),
        ("Bash", {"command": "grep -r plan .."}, "../clients/acme/plans:3:zeppelin"),
        ("Read", {"file_path": "{home}/clients/acme/plans"}, "zeppelin"),
        ("Write", {"file_path": "{home}/clients/acme/new/plans", "content": "zeppelin"}, "Done"),
        ("Grep", {"pattern": "plan", "path": "../clients"}, "zeppelin"),
    ],
)
def test_a_look_from_outside_is_kept_out_with_its_report(tool, arguments, output, client, shop, home, memory):
    exclude("~/clients")
    arguments = {key: value.replace("{home}", str(home)) for key, value in arguments.items()}
    chat = Chat("peeking", cwd=shop).user("before").tool(tool, arguments, output).assistant("A zeppelin.")
    chat.user("after").tool("Bash", {"command": "ls ../clients-public"}, "brochure")
    memory.ingest()
    assert is_kept_out()
    assert said(memory, "peeking") == ["before", "after"]
    assert b"brochure" in everything_stored()


def test_a_subagents_report_is_kept_out(client, shop, memory):
    exclude("~/clients")
    chat = Chat("parent", cwd=shop).user("before")
    helper = chat.subagent("helper").user("Find an example")
    helper.tool("Read", {"file_path": str(client / "plans")}, "zeppelin").assistant("A zeppelin.")
    chat.tool("Agent", {"prompt": "Find an example"}, "A zeppelin.").assistant("It found a zeppelin.")
    os.utime(helper.path, (1e9, 1e9))
    memory.ingest()
    assert is_kept_out()
    assert said(memory, "parent") == ["before"]


def test_codex_turns_and_commands_in_another_folder_are_kept_out(client, shop, home, memory):
    exclude("~/clients")
    arguments = json.dumps({"cmd": "cat plans", "workdir": str(client)})
    write(
        home / ".codex" / "sessions" / "rollout-a.jsonl",
        row("session_meta", id=uuid(1), cwd=str(shop)),
        *turn(2, "before"),
        row("response_item", type="function_call", name="exec_command", call_id="c1", arguments=arguments),
        row("response_item", type="function_call_output", call_id="c1", output="zeppelin"),
        row("turn_context", cwd=str(client)),
        *turn(3, "zeppelin"),
        row("turn_context", cwd=str(shop)),
        *turn(4, "after"),
    )
    memory.ingest()
    assert is_kept_out()
    assert said(memory, uuid(1)) == ["before", "after"]


def test_an_import_keeps_them_out_too(client, shop, home, memory):
    move_to(Chat("wandering", cwd=shop).user("before"), client).user("zeppelin")
    memory.ingest()
    memory.export(home / "all.json")
    shutil.rmtree(home / ".claude")
    shutil.rmtree(data_folder())
    Memory().exclude(project="~/clients")
    Memory().import_(home / "all.json", yes=True)
    assert said(Memory(), "wandering") == ["before"]


def test_what_was_kept_out_is_read_once_the_exclusion_is_removed(client, shop, memory):
    memory.exclude(project="~/clients/*")
    chat = move_to(Chat("wandering", cwd=shop).user("before"), client).user("zeppelin")
    move_to(chat, shop).user("after")
    memory.ingest()
    assert is_kept_out()
    assert memory.exclude(project="~/clients/*", remove=True).projects == []
    memory.ingest()
    assert sorted(said(memory, "wandering")) == ["after", "before", "zeppelin"]


def test_exclude_counts_a_stored_session_that_only_passed_through(client, shop, memory):
    move_to(Chat("wandering", cwd=shop).user("before"), client).user("zeppelin")
    Chat("other", cwd=shop).user("hello")
    memory.ingest()
    assert memory.exclude(project="~/clients").still_stored == 1


@pytest.mark.parametrize("entry", ["~/cleints", "~/clients/x*", "$UNSET_FOLDER/clients", "protal"])
def test_an_entry_that_matches_nothing_is_reported(entry, client, memory):
    exclude(entry, "~/clients")
    findings = [check.finding for check in memory.doctor().checks if "exclusion" in check.finding]
    assert len(findings) == 1
    assert entry in findings[0]


LOOKS = [
    ("Bash", {"command": "python -c \"print(open('../clients/acme/a').read())\""}, "zeppelin"),
    ("Bash", {"command": "cd .. && node <<END\nread('clients/acme/a')\nEND"}, "zeppelin"),
    ("Bash", {"command": "cd && rg --heading plan"}, "clients/acme/a\n1:zeppelin"),
    ("Bash", {"command": "rg --json plan ~"}, '{"path":{"text":"{home}/clients/acme/a"},"line":"zeppelin"}'),
    ("Bash", {"command": "ls -R .."}, "../clients/acme:\nzeppelin.pdf"),
    ("Bash", {"command": "find .. -name '*.pdf'"}, "../clients/acme/zeppelin.pdf"),
    ("Bash", {"command": "grep -rh plan .."}, "zeppelin"),
    ("Bash", {"command": "find {home} -type f | xargs cat"}, "zeppelin"),
    ("Bash", {"command": "tree ~"}, "clients\n└── zeppelin"),
    ("Bash", {"command": "concatenate-everything .."}, "zeppelin"),
    ("Bash", {"command": "cat vendor/linked/a"}, "zeppelin"),
    ("Bash", {"command": "./report"}, 'File "{home}/clients/acme/a.py", line 3\n  zeppelin()'),
    ("Glob", {"pattern": "**/*.pdf", "path": "{home}"}, "{home}/clients/acme/zeppelin.pdf"),
    ("Grep", {"pattern": "plan", "path": ".."}, "clients/acme/a:1:zeppelin"),
]


def test_listings_search_hits_and_paths_in_code_are_kept_out(client, shop, home, memory):
    exclude("~/clients")
    (shop / "vendor").mkdir()
    (shop / "vendor" / "linked").symlink_to(client)
    for number, (tool, arguments, output) in enumerate(LOOKS):
        arguments = {key: value.replace("{home}", str(home)) for key, value in arguments.items()}
        output = output.replace("{home}", str(home)).replace("zeppelin", f"zeppelin{number}x")
        Chat(f"s{number}", cwd=shop).user("look").tool(tool, arguments, output)
    memory.ingest()
    stored = everything_stored()
    assert [look for number, look in enumerate(LOOKS) if b"zeppelin%dx" % number in stored] == []


def test_work_beside_an_excluded_folder_is_kept(client, shop, memory):
    exclude("~/clients")
    chat = Chat("s", cwd=shop).user("look")
    chat.tool("Bash", {"command": "grep -rn plan .."}, "../shop/clients/a.py:1:kept0")
    chat.tool("Bash", {"command": "ls .. | grep -h clients"}, "clients\nkept1")
    chat.tool("Bash", {"command": "ruff check ."}, "src/clients/http.py: kept2")
    memory.ingest()
    assert all(b"kept%d" % number in everything_stored() for number in range(3))


def test_replies_are_kept_out_until_the_session_turns_to_other_work(client, shop, memory):
    exclude("~/clients")
    chat = Chat("s", cwd=shop).user("look").tool("Read", {"file_path": str(client / "a")}, "zeppelin")
    memory.ingest()
    chat.user("summarise it").assistant("A zeppelin.").user("write that down")
    chat.tool("Write", {"file_path": str(shop / "notes"), "content": "zeppelin"}).assistant(
        "Noted: zeppelin."
    )
    chat.user("run the tests").tool("Bash", {"command": "pytest"}, "ok").assistant("They pass.")
    chat.user("what was in ~/clients/acme?").assistant("A zeppelin.")
    memory.ingest()
    assert is_kept_out()
    prompts = ["look", "summarise it", "write that down", "run the tests"]
    assert said(memory, "s") == [*prompts, "They pass.", "what was in ~/clients/acme?"]
