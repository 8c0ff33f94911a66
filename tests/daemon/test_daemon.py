"""Real `serve` processes on real pipes, and a real daemon, which is killed."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from agentvault import Conflict, Memory
from agentvault.ipc import address
from benchmarks.agent import ToolError
from tests.adapters.conformance.cases import aider
from tests.adapters.conformance.script import chat_for
from tests.daemon.conftest import is_gone
from tests.history.ingest.test_prompt_log import DAY, log
from tests.making import COMMAND, Chat, eventually, everything_stored, git, repository, run, run_json

CHANNEL = "notifications/claude/channel"


def made(reply):
    return re.search(r"entity (\w+)", reply)[1]


def name_of(agent):
    """On Windows, a virtual environment's Python only starts the real one."""
    process = psutil.Process(agent.process.pid)
    if os.name == "nt" and sys.prefix != sys.base_prefix:
        process = process.children()[-1]
    return f"mcp-{process.pid}"


def kill_daemon(memory):
    pid = eventually(lambda: memory.daemon.status().pid)
    psutil.Process(pid).kill()
    eventually(lambda: is_gone(pid))
    return pid


@pytest.mark.stress
def test_a_supervisor_and_two_workers_carry_on_when_the_daemon_is_killed(connect, memory, shop):
    boss, first, second = connect("-role", "supervisor", "-channel"), connect(), connect()
    assert "claude/channel" in boss.greeting["capabilities"]["experimental"]
    todo = made(boss.call("upsert_entity", type="todo", label="Add the cache"))
    first.call("todo_transition", id=todo, status="in_progress")
    asked = made(
        first.call("upsert_entity", type="checkpoint", label="Redis or memory?", meta={"blocking": True})
    )
    assert "Redis or memory?" in boss.receive(CHANNEL)["params"]["content"]
    waiting = first.begin("wait", timeout=50)

    old = kill_daemon(memory)

    with pytest.raises(ToolError, match=name_of(first)):
        second.call("todo_transition", id=todo, status="in_progress")
    boss.call("upsert_entity", id=asked, meta={"answer": "Approved: Redis"})
    assert "Approved: Redis" in first.finish(waiting)
    assert "Approved" not in second.call("wait", timeout=0)
    assert boss.call("list_workers").count("mcp-") == 3
    assert memory.daemon.status().pid not in (None, old)

    first.process.kill()
    first.process.wait()
    second.call("todo_transition", id=todo, status="in_progress")
    assert Memory(cwd=shop).todo.list().todos[0].holder == name_of(second)


@pytest.mark.stress
def test_no_write_is_lost_or_doubled_however_the_daemon_dies(connect, memory, shop):
    agent, stop, labels = connect(), threading.Event(), []

    def write():
        while not stop.is_set():
            labels.append(f"Item {len(labels)}")
            agent.call("upsert_entity", type=("todo", "checkpoint")[len(labels) % 2], label=labels[-1])

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            for _ in range(4):
                enough = len(labels) + 4
                eventually(lambda enough=enough: len(labels) > enough or writing.done())
                kill_daemon(memory)
        finally:
            stop.set()
        writing.result()
    here = Memory(cwd=shop)
    stored = [each.label for each in (*here.todo.list().todos, *here.checkpoint.list().checkpoints)]
    assert sorted(stored) == sorted(labels)


def test_a_call_that_is_sent_again_is_applied_once(connect, shop, monkeypatch):
    monkeypatch.setenv("AGENTVAULT_NO_DAEMON", "1")
    agent = connect()
    for tool, arguments in (
        ("vault_capture", {"title": "Once"}),
        ("vault_upsert_entity", {"type": "todo", "label": "Twice"}),
    ):
        for is_retry in (False, True):
            meta = {"agentvault/request": tool, "agentvault/retry": is_retry}
            agent.finish(agent.request("tools/call", {"name": tool, "arguments": arguments, "_meta": meta}))
    assert Memory(cwd=shop).status().notes == 2


def test_a_checkpoint_waits_for_a_supervisor_who_is_offline(connect):
    connect().call("upsert_entity", type="checkpoint", label="Drop the table?")
    assert (
        "Drop the table?"
        in connect("--role", "supervisor", "--channel").receive(CHANNEL)["params"]["content"]
    )


def test_a_person_s_answer_reaches_a_waiting_worker(connect, shop):
    worker = connect()
    asked = made(worker.call("upsert_entity", type="checkpoint", label="Deploy?", meta={"blocking": True}))
    waiting = worker.begin("wait", timeout=50)
    Memory(cwd=shop).checkpoint.answer(asked, "Refused: it is Friday")
    assert "it is Friday" in worker.finish(waiting)


def test_each_connection_has_its_own_project_and_permissions(connect, home):
    blog = repository(home / "blog")
    ours, theirs, reader = connect(), connect("--role", "supervisor", cwd=blog), connect(write=False)
    for type in ("todo", "checkpoint"):
        ours.call("upsert_entity", type=type, label="Only in the shop")
    assert "Only in" not in theirs.call("list_todos") + theirs.call("wait", timeout=0) + theirs.call(
        "get_context"
    )
    assert "Only in" in reader.call("get_context")
    with pytest.raises(ToolError, match="allow-write"):
        reader.call("upsert_entity", type="todo", label="No")


@pytest.mark.stress
def test_clients_carry_on_if_no_daemon_can_start(connect, memory, data, shop):
    (data / "daemon.lock").mkdir()
    connect().call("upsert_entity", type="todo", label="Still works")
    assert "Still works" in run("todo", "list", cwd=shop).stdout
    assert not memory.daemon.status().running


@pytest.mark.stress
def test_thirty_clients_leave_nothing_but_the_daemon_which_leaves_when_idle(memory, data, in_turn):
    daemon = memory.daemon.start().pid
    parent = "import subprocess as s, sys; c = s.Popen(sys.argv[1:], stdin=s.PIPE)"
    parent += "; print(c.pid, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    parents = [
        subprocess.Popen([sys.executable, "-c", parent, *COMMAND, "serve"], **pipes) for _ in range(30)
    ]
    clients = [int(each.stdout.readline()) for each in parents]
    eventually(lambda: memory.daemon.status().clients == 30)
    with (data / "config.toml").open("ab") as file:
        file.write(b"[daemon]\nidle_minutes = 0.01\n")
    for number, each in enumerate(parents):
        if number % 2:
            each.kill()
        each.communicate(b"\n")
    eventually(lambda: all(map(is_gone, [*clients, daemon])))
    assert sorted(path.name for path in data.glob("daemon.*")) == ["daemon.lock", "daemon.log"]


@pytest.mark.stress
def test_a_newer_version_replaces_the_daemon(connect, memory, data, monkeypatch):
    agent, old = connect(), memory.daemon.status().pid
    with monkeypatch.context() as patch:
        patch.setattr(address, "__version__", "99.0")
        assert address.ask(str(data), "status") == {"leaving": old}
    eventually(lambda: is_gone(old))
    assert "sessions" in agent.call("status")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_only_the_user_can_reach_the_daemon(memory, data):
    memory.daemon.start()
    found = (data / "daemon.json").read_text()
    socket = re.search(r'"address": "(.*?)"', found)[1]
    assert [os.stat(path).st_mode & 0o077 for path in (socket, data / "daemon.json")] == [0, 0]
    (data / "daemon.json").write_text(re.sub(r'"token": "\w+"', '"token": "wrong"', found))
    assert not memory.daemon.status().running
    (data / "daemon.json").write_text(found)


def test_commands_give_the_same_through_the_daemon_and_import_little(memory, shop):
    Chat("one", cwd=shop).user("a narwhal")
    memory.ingest()
    memory.daemon.start()
    alone = {"AGENTVAULT_NO_DAEMON": "1"}
    for arguments, code in ((("sessions",), 0), (("read", "nothing"), 2), (("sessions", "--bad"), 2)):
        near, far = (run(*arguments, code=code, cwd=shop, env=env) for env in (alone, None))
        assert (near.stdout, near.stderr) == (far.stdout, far.stderr)
    done = run("search", "narwhal", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "narwhal" in done.stdout
    assert not re.search(r"\| +(click|msgspec|apsw|numpy|mcp|agentvault\.operations)\n", done.stderr)


def test_the_daemon_archives_history_and_embeds_it_unasked(memory, data):
    (data / "config.toml").unlink()
    Chat("one").user("the first")
    memory.ingest()
    memory.daemon.start()
    Chat("two").user("Throttle the comment form")
    eventually(lambda: len(list((data / "history").rglob("*.zst"))) == 2)
    eventually(lambda: "Throttle" in str(run_json("search", "slow down spammers posting replies")))


@pytest.mark.stress
def test_the_daemon_follows_a_history_folder_that_was_replaced_or_was_gone(memory, data, home):
    def wait_for_sessions(count):
        eventually(lambda: len(list((data / "history").rglob("*.zst"))) == count)

    root = Chat("one").user("the first").path.parents[1]
    memory.ingest()
    memory.daemon.start()
    Chat("two").user("the second")
    wait_for_sessions(2)
    Chat("three", path=shutil.copytree(root, home / "copy") / "-work" / "three.jsonl").user("the third")
    root.rename(home / "gone")
    (home / "copy").rename(root)
    shutil.rmtree(home / "gone")
    wait_for_sessions(3)
    Chat("four").user("the fourth")
    wait_for_sessions(4)
    shutil.rmtree(root)
    time.sleep(4)  # Until the daemon has seen that.
    Chat("five").user("the fifth")
    wait_for_sessions(5)


@pytest.mark.stress
def test_the_daemon_follows_a_file_in_a_project(memory, data, home):
    case = aider.CASES[0]
    Chat("one", cwd=home / "work" / "shop").user("the first")
    chat = chat_for(case, home)
    case.write(home, chat.until(2))
    assert memory.ingest().sessions == 2
    memory.daemon.start()
    Chat("two").user("the second")
    eventually(lambda: len(list((data / "history").rglob("*.zst"))) == 3)
    case.write(home, chat)
    eventually(lambda: b"It is committed" in everything_stored(data / "history" / "sessions"))


@pytest.mark.stress
def test_the_daemon_notices_a_prompt_that_only_the_log_has(memory, data):
    def wait_for_sessions(count):
        eventually(lambda: len(list((data / "history").rglob("*.zst"))) == count)

    Chat("one").user("the first")
    log("the second", "two", DAY)
    memory.ingest()
    memory.daemon.start()
    Chat("three").user("the third")
    wait_for_sessions(3)
    log("the fourth", "four", 2 * DAY)
    wait_for_sessions(4)


def test_a_role_allows_supervision_and_a_pushed_answer_can_still_be_awaited(connect):
    boss = connect("-role", "supervisor", "-channel", write=False)
    worker = connect("-role", "worker", "-channel", write=False)
    asked = made(worker.call("upsert_entity", type="checkpoint", label="Deploy?"))
    boss.call("upsert_entity", id=asked, meta={"answer": "Approved"})
    assert "Approved" in worker.receive(CHANNEL)["params"]["content"]
    assert ["Approved" in worker.call("wait", timeout=0) for _ in range(2)] == [True, False]
    with pytest.raises(ToolError, match="no tool"):
        worker.call("capture", title="No")


def test_an_answer_whose_asker_has_left_is_in_the_briefing(connect, shop):
    worker = connect()
    asked = made(worker.call("upsert_entity", type="checkpoint", label="Deploy?"))
    worker.close()
    Memory(cwd=shop).checkpoint.answer(asked, "Refused: it is Friday")
    assert "it is Friday" in connect().call("get_context")


def test_a_claim_holds_against_shells_and_note_tools(connect, shop):
    person, holder, other = Memory(cwd=shop), connect(), connect("--toolsets", "all")
    person.todo.claim(person.todo.add("Mine").todo.id)
    with pytest.raises(Conflict, match="held by person"):
        person.todo.claim("Mine")
    holder.call("todo_transition", id=person.todo.add("Theirs").todo.id, status="in_progress")
    with pytest.raises(Conflict, match="held by mcp"):
        person.todo.claim("Theirs", as_=name_of(holder))
    with pytest.raises(ToolError, match="held by"):
        other.call("delete", path="Theirs", revision=person.read("Theirs").revision)


def test_a_secret_stays_out_of_git_and_out_of_an_agent_s_reach(connect, data):
    agent = connect("--toolsets", "all")
    secret = made(agent.call("upsert_entity", type="decision", label="Zebra merger"))
    agent.call("upsert_entity", id=secret, sensitivity=2)
    agent.call("upsert_entity", type="credential", label="Bank", meta={"location": "the safe"})
    agent.call("upsert_entity", type="decision", label="Use tabs")
    assert "zebra" not in agent.call("revisions")
    with pytest.raises(ToolError, match="never holds"):
        agent.call("upsert_entity", type="credential", label="Shop", meta={"password": {"live": "x"}})
    with pytest.raises(ToolError) as refused:
        agent.call("restore", path="decisions/zebra-merger.md")
    assert "revision" not in str(refused.value)
    git(data / "notes", "init")
    seen = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=data / "notes", text=True)
    assert [word in seen for word in ("use-tabs", "zebra", "credentials", "history")] == [
        True,
        False,
        False,
        False,
    ]
