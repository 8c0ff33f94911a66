"""The daemon keeps a folder in step without a command."""

import json
import os
import subprocess
import sys
import time

import pytest

from agentvault import Memory
from agentvault.core.remotes import list_remotes
from agentvault.daemon.exchanges import Schedule, Stamps
from agentvault.remote.arrivals import folder_stamp
from agentvault.remote.local_changes import edits_stamp, history_stamp
from agentvault.remote.state import RemoteState
from tests.daemon.conftest import is_gone
from tests.making import COMMAND, Chat, configure, eventually, everything_stored, found, run, run_json
from tests.recall.rules.teaching import context

QUIET = Stamps(history=1, edits=1, folder="1")


def first_due(schedule, stamps, **options):
    return next(second for second in range(1000) if schedule.is_due(second, stamps, **options))


def test_a_growing_session_waits_a_little_and_other_changes_do_not():
    schedule = Schedule(period=300)
    assert first_due(schedule, QUIET) == 0
    schedule.record(0, Stamps(0, 1, "1"), RemoteState())
    assert first_due(schedule, QUIET) == 0
    schedule.record(0, QUIET, RemoteState())
    assert first_due(schedule, QUIET) == 300
    assert first_due(schedule, Stamps(2, 1, "1")) == 30
    assert first_due(schedule, Stamps(2, 1, "1"), hurry=True) == 0
    assert first_due(schedule, Stamps(1, 2, "1")) == first_due(schedule, Stamps(1, 1, "2")) == 0
    assert schedule.is_due(-5, QUIET)  # The clock was set back.
    schedule.record(0, QUIET, RemoteState(backlog=9, was_cut_short=True))
    assert first_due(schedule, QUIET) == 0


def test_a_remote_that_is_away_is_tried_less_and_less_often():
    schedule, waits = Schedule(period=60), []
    for _ in range(8):
        schedule.record(0, QUIET, RemoteState(faults=["Away."], is_away=True))
        waits.append(first_due(schedule, Stamps(2, 2, "1")))
    assert waits == [5, 10, 20, 40, 80, 160, 300, 300]
    assert first_due(schedule, Stamps(1, 1, "mounted again")) == 0


@pytest.mark.stress
def test_changes_go_both_ways_with_no_command(memory, data, shop, tmp_path):
    configure('[history]\nsources = ["claude-code"]')
    Chat("a", cwd=shop).user("Feed the marmot.")
    folder = tmp_path / "Dropbox"
    folder.mkdir()
    memory.daemon.start()
    key = run_json("remote", "add", folder)["key"]
    other = Memory(tmp_path / "other")
    other.remote.add(str(folder), key=key)

    def has_arrived(word):
        time.sleep(1)
        other.sync()
        return found(other, word)

    eventually(lambda: has_arrived("marmot"))

    (data / "notes").mkdir(exist_ok=True)
    (data / "notes" / "typed.md").write_bytes(b"The walrus sleeps.\n")
    eventually(lambda: has_arrived("walrus"))

    other.capture(title="The heron wades")
    other.forget(session="a", yes=True)
    eventually(lambda: list((data / "notes").rglob("*heron*.md")) and not list(data.rglob("*.jsonl.zst")))
    memory.daemon.stop()
    assert b"marmot" not in everything_stored(data)
    assert (data / "daemon.log").read_bytes() == b""


@pytest.mark.stress
@pytest.mark.skipif(sys.platform == "win32", reason="It needs a named pipe.")
def test_an_exchange_that_hangs_delays_neither_ingest_nor_calls_nor_stopping(
    memory, data, shop, tmp_path, in_turn
):
    configure('[history]\nsources = ["claude-code"]')
    chat = Chat("a", cwd=shop).user("Feed the marmot.")
    (tmp_path / "Dropbox").mkdir()
    memory.remote.add(str(tmp_path / "Dropbox"))
    [remote] = list_remotes(data)
    key = remote.state_folder(data) / "key"
    key.unlink()
    os.mkfifo(key)  # Reading it never ends.
    pid = memory.daemon.start().pid
    eventually((remote.state_folder(data) / "unfinished").exists)

    chat.assistant("The walrus is fed too.")
    eventually(lambda: b"walrus" in everything_stored(data / "history"))
    assert "no exchange yet" in run("status").stdout
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "next", "cwd": str(shop)})
    hook = subprocess.run([*COMMAND, "hook", "claude-code"], input=event.encode(), capture_output=True)
    assert b"marmot" in hook.stdout
    memory.daemon.stop()
    eventually(lambda: is_gone(pid))


@pytest.mark.stress
def test_an_exchange_with_nothing_new_does_not_make_another_due(memory, shop, tmp_path):
    configure('[history]\nsources = ["claude-code"]')
    Chat("a", cwd=shop).user("Feed the marmot.")
    Memory(cwd=shop).todo.add("Wash the walrus")
    memory.remote.add(str(tmp_path / "Dropbox"))
    [remote] = list_remotes(context().data)

    def stamps_after_sync():
        assert memory.sync().ok
        return history_stamp(context()), edits_stamp(context()), folder_stamp(remote, 60)

    assert stamps_after_sync() == stamps_after_sync()


@pytest.mark.stress
def test_a_shared_project_reaches_the_server_with_no_command(team):
    ann = team.join("ann")
    chat = ann.chat("a").user("Feed the marmot.")
    ann.memory.todo.add("Wash the walrus")
    ann.sync()
    stamps = history_stamp(ann.ctx), edits_stamp(ann.ctx)
    ann.sync()
    assert (history_stamp(ann.ctx), edits_stamp(ann.ctx)) == stamps
    ann.memory.daemon.start()
    try:
        chat.assistant("It is fed.")
        eventually(lambda: time.sleep(0.5) or team.sql("SELECT count(*) FROM records") == [(2,)])
    finally:
        ann.memory.daemon.stop()
    assert (ann.data / "daemon.log").read_bytes() == b""
