import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from agentvault.adapters.sources.claude_code import ClaudeCodeAdapter
from agentvault.core.remotes import list_remotes
from agentvault.remote.exchange import exchange_with
from agentvault.remote.folder import log
from agentvault.remote.folder.history import receiving, sending
from tests.making import found
from tests.remote.folder.laptops import Laptop, decrypted, files_in, retitle, written_by


def sync(*laptops):
    for laptop in laptops:
        assert laptop.sync().faults == []


def is_anywhere(word, box, key, *laptops):
    return word.encode() in decrypted(box, key) or any(laptop.has(word) for laptop in laptops)


def test_a_session_arrives_labelled_unreadably_and_without_an_echo(ada, bob, box):
    ada.chat("one").user("the walrus question").tool("Bash", {"command": "ls"}, "tusks").assistant("Yes.")
    assert ada.sync().sent == 1
    files = files_in(box)
    assert not any(b"walrus" in data or b"claude" in data for data in files.values())
    assert bob.sync().received == 1
    with bob.using() as memory:
        assert found(memory, "walrus") == ["one"]
    assert (bob.header("one").machine, ada.header("one").machine) == ("ada", "")
    sync(bob, ada)
    assert files_in(box) == files


def test_a_new_turn_costs_the_same_in_a_long_session(ada, box, key):
    short, long = ada.chat("aaa").user("first"), ada.chat("bbb")
    for _ in range(200):
        long.user(f"about {os.urandom(20).hex(' ')}")
    ada.sync()
    sizes = []
    for chat in (short, long):
        chat.user("one more")
        sizes += [path.stat().st_size for path in written_by(ada, box)]
    assert len(sizes) == 2
    assert abs(sizes[0] - sizes[1]) < 30


def test_a_session_continued_on_two_machines_stays_one_and_keeps_its_refs(ada, bob):
    here = ada.chat("one").user("start")
    sync(ada, bob)
    here.user("on ada")
    bob.chat("one", rows=10).user("on bob")
    sync(bob)
    refs = bob.refs("one")
    assert bob.header("one").machine == ""
    sync(ada, bob)
    assert ada.said("one") == bob.said("one") == ["start", "on ada", "on bob"]
    assert refs.items() < bob.refs("one").items()
    here.rows = 20
    here.user("again")
    sync(ada, bob)
    assert ada.refs("one")["again"] == bob.refs("one")["again"]


@pytest.mark.stress
def test_a_new_title_survives_the_other_machines_next_turn(ada, bob, joined):
    chat = retitle(ada.chat("one").user("start"), "Old")
    sync(ada, bob)
    retitle(chat, "New")
    bob.chat("one", rows=10).user("more")
    eve = joined("eve")
    sync(ada, bob, ada, eve)
    assert [each.header("one").info.title for each in (ada, bob, eve)] == ["New"] * 3


@pytest.mark.stress
def test_a_rewind_travels(ada, bob):
    def say(uuid, parent, role, text):
        row = json.loads(chat.line(role, text if role == "user" else [{"type": "text", "text": text}]))
        chat.write(json.dumps(row | {"uuid": uuid, "parentUuid": parent}).encode() + b"\n")

    def abandoned(laptop):
        return [each.text for frame in laptop.frames("one") for each in frame.records if each.abandoned]

    chat = ada.chat("one")
    say("a", None, "user", "start")
    say("b", "a", "assistant", "ready")
    say("c", "b", "user", "wrong way")
    say("d", "c", "assistant", "gone")
    sync(ada, bob)
    say("e", "b", "user", "right way")
    say("f", "e", "assistant", "done")
    sync(ada, bob, ada)
    assert abandoned(ada) == abandoned(bob) == ["wrong way", "gone"]


@pytest.mark.stress
def test_a_newer_adapters_reading_replaces_the_older_once_it_is_whole(ada, bob, box, tmp_path, monkeypatch):
    chat = ada.chat("one").user("first").assistant("second")
    sync(ada, bob)
    monkeypatch.setattr(ClaudeCodeAdapter, "version", ClaudeCodeAdapter.version + 1)
    monkeypatch.setattr(sending, "_PIECE_BYTES", 1)
    monkeypatch.setattr(log, "PACK_BYTES", 1)
    chat.path.write_bytes(chat.path.read_bytes().replace(b'"one-', b'"rekeyed-'))
    late = written_by(ada, box)[0]
    late.rename(tmp_path / "late")
    bob.sync()
    (tmp_path / "late").rename(late)
    sync(bob)
    assert bob.said("one") == ["first", "second"]
    assert bob.header("one").adapter == ClaudeCodeAdapter.version


def test_forget_removes_an_offline_writers_bytes_and_nothing_comes_back(ada, bob, box, key):
    chat = retitle(ada.chat("one").user("the walrus"), "Tusks")
    chat.subagent("sub").user("narwhal")
    with ada.using():
        chat.fork("fork").user("kept in the fork")
    ada.chat("two").user("otter")
    sync(ada, bob)
    old_files = files_in(box)
    bob.forget("one")
    assert not any(word in decrypted(box, key) for word in (b"walrus", b"Tusks", b"narwhal"))
    for name, data in old_files.items():  # As the sync tool of a machine that was away may do.
        (box / name).write_bytes(data)
    sync(bob, ada)
    assert not is_anywhere("walrus", box, key, ada, bob)
    assert (bob.said("two"), bob.said("fork")) == (["otter"], ["kept in the fork"])
    chat.user("a later turn")
    sync(ada, bob)
    assert bob.said("one") == ["a later turn"]


@pytest.mark.stress
def test_forget_covers_earlier_turns_that_had_not_arrived(ada, bob, box, key, tmp_path):
    chat = ada.chat("one").user("walrus")
    chat.subagent("sub").user("narwhal")
    [late] = written_by(ada, box)
    chat.user("otter")
    ada.sync()
    late.rename(tmp_path / "late")
    bob.sync()
    bob.forget("one")
    (tmp_path / "late").rename(late)
    sync(bob, ada)
    for word in ("walrus", "narwhal", "otter"):
        assert not is_anywhere(word, box, key, ada, bob)


@pytest.mark.stress
def test_forgetting_a_fork_that_was_sent_first_spares_its_parent(ada, bob, joined):
    parent = ada.chat("one").user("shared")
    with ada.using():
        parent.fork("fork").user("walrus")
    transcript = parent.path.read_bytes()
    parent.path.unlink()
    sync(ada)
    parent.write(transcript)
    sync(ada, bob)
    bob.forget("fork")
    eve = joined("eve")
    sync(eve, ada, bob)
    assert [(each.said("one"), each.has("walrus")) for each in (ada, bob, eve)] == [(["shared"], False)] * 3


@pytest.mark.stress
@pytest.mark.parametrize("was_sent", [False, True])
def test_forget_covers_what_another_machine_had_added_before_it(ada, bob, box, key, tmp_path, was_sent):
    chat = ada.chat("one").user("walrus")
    sync(ada, bob)
    chat.user("otter").subagent("sub").user("narwhal")
    if was_sent:
        [late] = written_by(ada, box)
        late.rename(tmp_path / "late")
    bob.forget("one")
    if was_sent:
        (tmp_path / "late").rename(late)
        sync(bob)
    sync(ada, bob)
    assert not any(is_anywhere(word, box, key, ada, bob) for word in ("walrus", "otter", "narwhal"))


@pytest.mark.stress
def test_forget_spares_what_a_machine_that_was_away_added_after_it(ada, bob):
    ada.chat("one").user("walrus")
    sync(ada, bob)
    bob.forget("one")
    ada.chat("one", rows=1, day=datetime.now(UTC).date() + timedelta(2)).user("otter")
    sync(ada, bob)
    assert bob.said("one") == ["otter"]


@pytest.mark.stress
def test_a_later_redaction_reaches_the_copy_in_a_fork_that_was_sent_first(ada, bob, box, key):
    parent = ada.chat("one").user("ticket ZQ-4711 is open")
    with ada.using():
        parent.fork("fork").user("walrus")
    transcript = parent.path.read_bytes()
    parent.path.unlink()
    sync(ada)
    parent.write(transcript)
    sync(ada, bob)
    bob.configure("[redaction]\npatterns = ['ZQ-\\d{4}']")
    with bob.using() as memory:
        memory.reindex(redact=True, yes=True)
    sync(bob, ada)
    assert not is_anywhere("ZQ-4711", box, key, ada, bob)


def test_exclusions_and_patterns_hold_for_arrivals_until_they_are_lifted(ada, bob, box):
    ada.chat("one", cwd="/work/acme").user("walrus")
    ada.chat("two").user("ticket ZQ-4711 is open")
    bob.configure("exclude_projects = ['/work/acme']\n[redaction]\npatterns = ['ZQ-\\d{4}']")
    sync(ada)
    files = files_in(box)
    sync(bob, bob)
    assert (bob.has("walrus"), bob.has("4711"), files_in(box)) == (False, False, files)
    bob.configure("")
    sync(bob)
    assert (bob.said("one"), bob.said("two")) == (["walrus"], ["ticket ZQ-4711 is open"])


@pytest.mark.stress
def test_an_excluded_calls_result_is_withheld_though_it_comes_later(ada, bob):
    bob.configure("exclude_projects = ['/work/acme']")
    chat = ada.chat("one").user("start").tool("Read", {"file_path": "/work/acme/plan.md"}, "walrus")
    *earlier, result = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"".join(earlier))
    sync(ada, bob)
    chat.write(result)
    sync(ada, bob)
    assert (ada.has("walrus"), bob.has("walrus"), bob.said("one")) == (True, False, ["start"])


def test_only_a_confirmed_redaction_changes_the_other_machines_and_the_folder(ada, bob, box, key):
    chat = retitle(ada.chat("one").user("ticket ZQ-4711 is open"), "About ZQ-4711")
    sync(ada, bob)
    bob.configure("[redaction]\npatterns = ['ZQ-\\d{4}']")
    sync(bob, ada)
    assert ada.said("one") == ["ticket ZQ-4711 is open"]
    with bob.using() as memory:
        memory.reindex(redact=True, yes=True)
    sync(bob)
    assert b"ZQ-4711" not in decrypted(box, key)
    sync(ada)
    assert (ada.has("ZQ-4711"), ada.said("one")) == (False, ["ticket [REDACTED:custom] is open"])
    retitle(chat, "Later")
    sync(ada, bob)
    assert bob.header("one").info.title == "Later"


@pytest.mark.stress
def test_a_value_that_proves_to_be_a_secret_is_hidden_everywhere(ada, bob, box, key):
    value = "k9Xv2mQ7pLw4Rt8z"
    chat = ada.chat("one").user(f"try {value} there")
    sync(ada, bob)
    assert bob.has(value)
    chat.user(f"DB_PASSWORD={value}")
    sync(ada, bob)
    assert not is_anywhere(value, box, key, ada, bob)


@pytest.mark.stress
def test_sessions_and_forgetting_pass_from_one_folder_to_another(ada, bob, tmp_path):
    other, eve = tmp_path / "other", Laptop(tmp_path, "eve")
    other_key = bob.add(other)
    eve.add(other, other_key)
    ada.chat("one").user("walrus")
    sync(ada, bob, bob, eve)
    assert (eve.said("one"), eve.header("one").machine) == (["walrus"], "ada")
    eve.forget("one")
    sync(bob, bob, ada)
    assert not ada.has("walrus")


@pytest.mark.stress
def test_an_exchange_without_time_still_makes_progress(ada, bob, monkeypatch):
    monkeypatch.setattr(receiving, "_READ_AHEAD_BYTES", 1)
    for name in ("a", "b", "c"):
        ada.chat(name).user(f"said in {name}")
    with ada.using() as memory:
        memory.ingest()
    for laptop in (ada, bob):
        with laptop.using() as memory:
            remote = list_remotes(laptop.data)[0]
            backlogs = [exchange_with(memory._ctx, remote, time.monotonic()).backlog for _ in range(8)]
        assert (backlogs[0] > 0, backlogs[-1]) == (True, 0)
    assert [bob.said(name) for name in "abc"] == [[f"said in {name}"] for name in "abc"]
