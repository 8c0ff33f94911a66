"""What Windows refuses while a file is open. Other systems pass the same tests without waiting."""

import os
import sys
import threading
from types import SimpleNamespace

import pytest

from agentvault.core import files, open_files
from agentvault.core.files import sync_files, write_atomically
from agentvault.core.open_files import patiently, remove_file, rename_path


@pytest.fixture
def being_read(tmp_path):
    path = tmp_path / "note.md"
    path.write_bytes(b"old")
    closing = threading.Timer(0.05, path.open("rb").close)
    closing.start()
    yield path
    closing.join()


def test_a_file_is_replaced_once_its_reader_lets_go(being_read):
    write_atomically(being_read, b"new")
    assert being_read.read_bytes() == b"new"


def test_a_file_is_removed_once_its_reader_lets_go(being_read):
    remove_file(being_read)
    assert not being_read.exists()


def test_a_file_is_renamed_once_its_reader_lets_go(being_read):
    rename_path(being_read, being_read.with_name("moved.md"))
    assert being_read.with_name("moved.md").read_bytes() == b"old"


@pytest.mark.parametrize(("code", "is_tried_again"), [(32, True), (2, False), (None, False)])
def test_only_a_file_in_use_is_tried_again_and_not_for_ever(monkeypatch, code, is_tried_again):
    monkeypatch.setattr(open_files, "PATIENCE_SECONDS", 0.05)
    clock = iter(range(1000))
    monkeypatch.setattr(open_files, "time", SimpleNamespace(monotonic=lambda: next(clock) / 100, sleep=id))
    tries = []

    def refuse():
        tries.append(error := PermissionError("refused"))
        error.winerror = code
        raise error

    with pytest.raises(PermissionError, match="refused"):
        patiently(refuse)
    assert (len(tries) > 1) == is_tried_again


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot open a folder, as macOS does")
@pytest.mark.parametrize("is_supported", [True, False])
def test_on_macos_the_drive_is_flushed_once_for_many_files(tmp_path, monkeypatch, is_supported):
    calls = []

    def control(descriptor, command):
        calls.append(command)
        if not is_supported:
            raise OSError("Operation not supported")

    paths = [tmp_path / "one", tmp_path / "two"]
    for path in paths:
        path.touch()
    with monkeypatch.context() as patch:
        patch.setattr(files, "sys", SimpleNamespace(platform="darwin"))
        patch.setitem(sys.modules, "fcntl", SimpleNamespace(fcntl=control, F_FULLFSYNC="drive"))
        patch.setattr(os, "fsync", lambda descriptor: calls.append("file"))
        sync_files(paths, tmp_path)
    assert calls == (["file", "file", "drive"] if is_supported else ["file", "file", "drive", "file"])
