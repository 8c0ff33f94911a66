"""What the daemon must do differently on Windows, macOS and WSL."""

import os
import subprocess
import threading
from types import SimpleNamespace

import pytest

from agentvault.core.context import Context
from agentvault.core.machine import Machine
from agentvault.daemon import background
from tests.daemon.conftest import is_gone
from tests.making import COMMAND, Chat, eventually, everything_stored


def test_an_append_that_the_system_does_not_report_is_archived(memory, data, monkeypatch):
    options, turns = [], threading.Semaphore(0)

    def watch_in_vain(*_, stop_event, **others):
        options.append(others)
        return iter(stop_event.wait, True)

    monkeypatch.setattr(background, "watchfiles", SimpleNamespace(watch=watch_in_vain, Change=object))
    monkeypatch.setattr(background, "_reports_every_change", lambda folder: False)
    monkeypatch.setattr(background, "_MISSING_POLL_SECONDS", 0.01)
    monkeypatch.setattr(background, "_UNREPORTED_POLL_SECONDS", 0.02)
    chat = Chat("one").user("the first")
    memory.ingest()
    follower = background.Background(Context(Machine.current(), data, data))
    follower._catch_up()
    with chat.path.open("ab", buffering=0) as still_open:
        still_open.write(chat.line("user", "a narwhal"))
        threading.Thread(target=lambda: (follower._wait_for_change(), turns.release()), daemon=True).start()
        assert turns.acquire(timeout=60)
        follower._catch_up()
    follower._unwatch.set()
    assert b"narwhal" in everything_stored(data / "history")
    assert eventually(lambda: options)[0]["force_polling"] is False  # Left to itself, it polls under WSL.


@pytest.mark.stress
def test_starting_the_daemon_returns_when_the_output_is_a_pipe(memory):
    subprocess.run([*COMMAND, "daemon", "start"], capture_output=True, timeout=60, check=True)
    assert memory.daemon.status().running


@pytest.mark.skipif(os.name != "nt", reason="Only Windows has job objects")
@pytest.mark.parametrize("may_leave", [True, False])
def test_the_daemon_outlives_a_client_s_job_if_that_allows_it(memory, may_leave):
    import win32api
    import win32con
    import win32job

    job = win32job.CreateJobObject(None, "")
    kind = win32job.JobObjectExtendedLimitInformation
    limits = win32job.QueryInformationJobObject(job, kind)
    leaving = win32job.JOB_OBJECT_LIMIT_BREAKAWAY_OK if may_leave else 0
    limits["BasicLimitInformation"]["LimitFlags"] = win32job.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | leaving
    win32job.SetInformationJobObject(job, kind, limits)
    script = "import os; print(os.getpid(), flush=True); input()"
    script += "; import agentvault; agentvault.Memory().daemon.start(); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([COMMAND[0], "-c", script], **pipes) as client:
        process = win32api.OpenProcess(win32con.PROCESS_ALL_ACCESS, False, int(client.stdout.readline()))
        win32job.AssignProcessToJobObject(job, process)
        client.stdin.write(b"\n")
        client.stdin.flush()
        client.stdout.readline()
        daemon = memory.daemon.status().pid
        win32job.TerminateJobObject(job, 1)
    assert daemon
    if may_leave:
        assert memory.daemon.status().pid == daemon
    else:
        eventually(lambda: is_gone(daemon))
        assert memory.daemon.start().running
