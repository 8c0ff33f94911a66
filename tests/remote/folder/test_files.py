"""What sync tools, disks and backups do to the folder's files and to a machine's own."""

import shutil
import time

import pytest

from agentvault.core.remotes import list_remotes
from agentvault.remote.folder import packs, tidying
from agentvault.remote.folder.keys import parse_key
from tests.remote.folder.laptops import Laptop, decrypted, files_in, written_by


def flip(path):
    data = bytearray(path.read_bytes())
    data[40] ^= 1
    path.write_bytes(data)


def swap(path):
    path.write_bytes(next(each for each in sorted(path.parent.iterdir()) if each != path).read_bytes())


def writers(box, key):
    return {name.writer for name in packs.Packs(box, parse_key(key)).listing().packs}


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip, "incomplete or has been changed"),
        (lambda path: path.unlink(), "missing 1 file from ada"),
        *(
            pytest.param(*case, marks=pytest.mark.stress)
            for case in [
                (swap, "incomplete or has been changed"),
                (lambda path: path.write_bytes(path.read_bytes()[:5]), "incomplete or has been changed"),
                (lambda path: path.write_bytes(b""), "is empty"),
                (lambda path: path.rename(path.with_name(f".{path.name}.icloud")), "not been downloaded"),
            ]
        ),
    ],
)
def test_a_bad_file_is_reported_and_its_writer_writes_it_again(ada, bob, box, damage, message):
    chat = ada.chat("one").user("first")
    [file] = written_by(ada, box)
    chat.user("second")
    ada.sync()
    damage(file)
    [fault] = bob.sync().faults
    assert message in fault
    assert bob.said("one") == ["second"]
    assert (ada.sync().faults, bob.sync().faults) == ([], [])
    assert (bob.said("one"), bob.refs("one")) == (["first", "second"], ada.refs("one"))


def test_a_sync_tools_own_files_and_copies_do_no_harm(ada, bob, box, key):
    ada.chat("one").user("walrus")
    [file] = written_by(ada, box)
    shutil.copy(file, box / f"{file.name} (ada's conflicted copy)")
    file.write_bytes(b"")
    for name in (".DS_Store", "desktop.ini", f".syncthing.{file.name}.tmp"):
        (box / name).write_bytes(b"x")
    (box / ".stfolder").mkdir()
    assert (bob.sync().faults, bob.said("one")) == ([], ["walrus"])
    bob.forget("one")
    assert b"walrus" not in decrypted(box, key)
    assert (box / "desktop.ini").exists()


def test_an_emptied_folder_deletes_nothing_and_is_filled_only_on_request(ada, bob, box, key, joined):
    ada.chat("one").user("walrus")
    ada.sync()
    bob.sync()
    shutil.rmtree(box)
    assert "mounted" in bob.sync().faults[0]
    box.mkdir()
    assert "emptied" in bob.sync().faults[0]
    assert (files_in(box), bob.said("one")) == ({}, ["walrus"])
    bob.add(box, key)
    assert bob.sync().faults == []
    eve = joined("eve")
    assert (eve.sync().faults, eve.said("one"), eve.header("one").machine) == ([], ["walrus"], "ada")


@pytest.mark.stress
def test_another_machine_makes_up_for_a_retired_ones_lost_file(ada, bob, box, joined, monkeypatch):
    ada.chat("one").user("walrus")
    [file] = written_by(ada, box)
    bob.sync()
    file.unlink()
    assert "missing 1 file from ada" in bob.sync().faults[0]
    later = time.time() + 2 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    eve = joined("eve")
    assert (bob.sync().faults, eve.sync().faults, eve.said("one")) == ([], [], ["walrus"])


def test_a_cloned_data_folder_writes_under_a_new_name(ada, box, key, tmp_path):
    ada.sync()
    shutil.copytree(ada.data, tmp_path / "clone" / "data")
    clone = Laptop(tmp_path, "clone")
    clone.chat("two").user("otter")
    clone.sync()
    assert len(writers(box, key)) == 2
    assert (ada.sync().faults, ada.said("two")) == ([], ["otter"])
    assert ada.header("two").machine != "ada"


@pytest.mark.stress
def test_a_restored_data_folder_gets_its_later_turns_back_under_a_new_name(ada, box, key, tmp_path):
    chat = ada.chat("one").user("first")
    ada.sync()
    shutil.copytree(ada.data, tmp_path / "backup")
    chat.user("second")
    ada.sync()
    chat.path.unlink()
    shutil.rmtree(ada.data / "index")
    shutil.copytree(tmp_path / "backup", ada.data, dirs_exist_ok=True)
    ada.chat("two").user("otter")
    assert (ada.sync().faults, ada.said("one"), len(writers(box, key))) == ([], ["first", "second"], 2)


@pytest.mark.stress
def test_what_a_machine_loses_of_its_own_files_comes_back_from_the_folder(ada, bob):
    ada.chat("one").user("walrus")
    ada.sync()
    bob.sync()
    next(bob.data.glob("history/sessions/*.zst")).unlink()
    assert (bob.sync().received, bob.said("one")) == (1, ["walrus"])
    (list_remotes(bob.data)[0].state_folder(bob.data) / "folder.db").write_bytes(b"damaged" * 1000)
    assert "Nothing is lost" in bob.sync().faults[0]
    status = bob.sync()
    assert (status.faults, status.sent) == ([], 0)


def test_a_newer_format_is_refused(ada, bob, monkeypatch):
    ada.chat("one").user("walrus")
    with monkeypatch.context() as patch:
        patch.setattr(packs, "FORMAT", packs.FORMAT + 1)
        ada.sync()
    assert "newer Agent Vault" in bob.sync().faults[0]


@pytest.mark.stress
def test_small_files_are_joined(ada, bob, box, joined, monkeypatch):
    monkeypatch.setattr(tidying, "_MOST_OF_A_SIZE", 3)
    chat, words = ada.chat("one"), [f"turn {number}" for number in range(7)]
    for number, word in enumerate(words):
        chat.user(word)
        ada.sync()
        assert len(files_in(box)) < 4
        if number % 3 == 0:
            assert bob.sync().faults == []
    eve = joined("eve")
    assert (eve.sync().faults, eve.said("one"), bob.said("one")) == ([], words, words)
