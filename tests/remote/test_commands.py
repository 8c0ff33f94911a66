"""Adding remotes, and what the commands say of them."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from msgspec.structs import replace as changed

from agentvault import Memory, VaultError
from agentvault.cli.main import run
from agentvault.cli.shell import Shell
from agentvault.core.context import Reporter
from agentvault.core.remotes import list_remotes
from agentvault.operations.remotes.remote_add import remote_add
from agentvault.remote import arrivals
from agentvault.remote.state import read_state, write_state
from tests.making import Chat, configure, data_folder, repository
from tests.recall.rules.teaching import context


@pytest.fixture
def laptop(home):
    configure('[search]\nmodel = ""\n[history]\nsources = ["claude-code"]')
    return Memory(cwd=repository(home / "shop", "git@example.invalid:team/shop.git"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "Dropbox").mkdir()
    return tmp_path / "Dropbox"


@pytest.fixture
def desktop(tmp_path, laptop, folder):
    """It follows no client, so all that it has came through the folder."""
    memory = Memory(
        tmp_path / "desktop", cwd=repository(tmp_path / "code", "git@example.invalid:team/shop.git")
    )
    assert memory.remote.add(str(folder), key=laptop.remote.add(str(folder)).key).key is None
    return memory


def shell(capsys, *arguments):
    code = run([str(each) for each in arguments], Shell.here())
    return code, "".join(capsys.readouterr())


def test_the_first_machine_gets_the_key_and_another_must_give_it(laptop, folder, tmp_path, capsys):
    key = json.loads(shell(capsys, "remote", "add", folder, "--json")[1])["key"]
    assert laptop.remote.key().key == key
    with pytest.raises(VaultError, match="added already"):
        laptop.remote.add(f"{folder}/")
    other = Memory(tmp_path / "other")
    with pytest.raises(VaultError, match="give its key with --key"):
        other.remote.add(str(folder))
    assert other.remote.list().remotes == []

    class Typist(Reporter):
        def ask_secret(self, question):
            return f" {key}\r\n"

    remote_add.call(replace(context(), data=tmp_path / "other", reporter=Typist()), {"address": str(folder)})
    assert other.remote.name("desktop").name == "desktop"
    assert other.sync().ok
    for command in (["status"], ["doctor"], ["remote", "list"], ["sync"], ["remote", "remove"]):
        printed = shell(capsys, *command)[1]
        assert str(folder) in printed
        assert key not in printed
    assert laptop.status().remotes == []
    laptop.remote.add(str(folder), key=key)
    assert laptop.sync().ok


@pytest.mark.parametrize(
    "arguments",
    [
        ["remote", "postgresql://ana:hunter2@db.invalid/x"],
        ["remote", "add", "x", "postgresql://ana:hun@ter2@db.invalid/x"],
        ["remote", "add", "postgresql://ana:hunter2@db.invalid/x", "--key", "k"],
        ["remote", "add", "mysql://ana:hunter2@db.invalid/x"],
        ["remote", "add", "ana:hunter2@db.invalid/x"],
        ["remote", "add", "host=db.invalid password=hunter2"],
        ["remote", "add", "host=db.invalid", "password=hunter2"],
        ["remote", "remove", "postgresql://ana:hunter2@db.invalid/x"],
    ],
)
def test_no_error_repeats_a_password(arguments, capsys):
    code, printed = shell(capsys, *arguments)
    assert code == 2
    assert "ter2" not in printed


def test_the_folder_and_the_data_folder_stay_apart(laptop):
    for folder in (data_folder(), data_folder() / "sync", data_folder().parent):
        with pytest.raises(VaultError, match="data folder"):
            laptop.remote.add(str(folder))


def test_a_remote_that_is_away_stops_no_other_and_is_reported(laptop, desktop, folder, tmp_path, capsys):
    (tmp_path / "stick").mkdir()
    laptop.remote.add(str(tmp_path / "stick"))
    shutil.rmtree(tmp_path / "stick")
    Chat("a").user("Feed the marmot.").assistant("It is fed.")
    assert shell(capsys, "sync")[0] == 1
    assert desktop.sync().total_sessions == 1
    working, away = sorted(laptop.status().remotes, key=lambda remote: remote.address)
    assert (working.backlog, working.faults, away.last_exchange) == (0, [], None)
    assert away.backlog
    assert away.faults

    def levels():
        return sorted(check.level for check in laptop.doctor().checks if check.subject == "remote")

    def problems():
        return [point.detail for point in laptop.briefing().points if point.section == "problem"]

    assert (levels(), problems()) == (["ok", "warning"], [])
    [stick] = [each for each in list_remotes(data_folder()) if each.id == away.id]
    state = read_state(data_folder(), stick)
    write_state(data_folder(), stick, changed(state, failing_since=time.time() - 2 * 86_400))
    laptop.sync()
    assert levels() == ["fault", "ok"]
    assert "cannot be reached" in problems()[0]

    printed = shell(capsys, "forget", "--session", "a", "--yes")[1]
    assert f"{folder} is in step" in printed
    assert f"{stick.address} is not in step yet" in printed
    assert desktop.sync().ok
    assert desktop.sessions().total == 0

    (stick.state_folder(data_folder()) / "remote.json").write_bytes(b"{")
    result = laptop.sync()
    assert (result.ok, [each.address for each in result.remotes]) == (False, [str(folder)])
    assert levels() == ["fault", "ok"]
    assert "damaged" in problems()[0]


def test_a_briefing_takes_in_what_has_arrived_without_a_daemon(laptop, desktop, home, monkeypatch):
    monkeypatch.setattr("agentvault.operations.shared.arrivals._WAIT_SECONDS", 60)  # For a busy machine.
    laptop.remote.name("laptop")
    Chat("a", cwd=home / "shop").user("Feed the marmot.").assistant("It is fed.")
    laptop.sync()
    assert desktop.briefing().sessions == 1
    Chat("b", cwd=home / "shop", day="2026-03-16").user("Wash the walrus.").assistant("It is washed.")
    laptop.sync()
    assert "walrus" in str(desktop.handoff())


def test_a_folder_that_hangs_holds_up_no_briefing_and_is_a_fault(laptop, folder, tmp_path, monkeypatch):
    laptop.remote.add(str(folder))
    (tmp_path / "hang.py").write_bytes(b"import time; time.sleep(600)")
    monkeypatch.setattr(arrivals, "_PROBE", tmp_path / "hang.py")
    monkeypatch.setattr("agentvault.remote.exchange.PROBE_SECONDS", 0.1)
    assert "did not answer" in laptop.briefing().notices[0]
    assert "does not answer" in laptop.sync().remotes[0].faults[0]
    monkeypatch.undo()
    [remote] = list_remotes(tmp_path / "data")
    assert arrivals.folder_stamp(remote, 60)


@pytest.mark.stress
def test_without_a_remote_no_command_imports_their_libraries():
    script = (
        "import sys, agentvault; memory = agentvault.Memory()\n"
        "memory.sync(), memory.status(), memory.briefing(), memory.doctor(), memory.remote.list()\n"
        "print({'psycopg', 'cryptography'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=os.environ).strip() == b"set()"
