"""One of a person's machines: its own home, data folder, checkout, copy of the shared folder and clock."""

import os
import re
import shutil
import signal
import sys
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import pytest

from agentvault import Memory, VaultError
from tests.forked import exit_code, start_function
from tests.making import Chat, repository, said

WORD = re.compile(r"zq[a-z]{3}qz")
_WRITING = os.O_WRONLY | os.O_RDWR


def words_in(text):
    return set(WORD.findall(text.decode("latin-1") if isinstance(text, bytes) else text))


class _Datetime(datetime):
    @classmethod
    def now(cls, tz):
        return datetime.fromtimestamp(time.time(), tz)


def _set_clock(patch, offset):
    seconds, nanoseconds = time.time, time.time_ns
    patch.setattr(time, "time", lambda: seconds() + offset)
    patch.setattr(time, "time_ns", lambda: nanoseconds() + offset * 10**9)
    patch.setattr("agentvault.notes.writer.datetime", _Datetime)


def _sync_until_killed(offset, writes):
    def count(event, arguments):
        nonlocal writes
        if event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & _WRITING):
            if "__pycache__" not in str(arguments[0]):
                writes -= 1
            if writes == 0:
                os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    _set_clock(pytest.MonkeyPatch(), offset)
    sys.addaudithook(count)
    Memory().sync()


class Computer:
    """Its files lie in `disk`, and move to `place` while it is used. A clone has its original's place."""

    def __init__(self, root, name, offset=0, original=None):
        self.name, self.offset = name, offset
        self.disk = root / "disks" / name
        self.place = original.place if original else root / name
        self.folder = self.disk / "Dropbox"
        self.checkout = self.place / "home" / "shop"
        self.memory = None
        if original:
            shutil.copytree(original.disk, self.disk, symlinks=True)
            return
        repository(self.disk / "home" / "shop", "git@example.invalid:team/shop.git")
        (self.disk / "data").mkdir()
        (self.disk / "data" / "config.toml").write_bytes(
            b'[search]\nmodel = ""\n[history]\nsources = ["claude-code"]\n'
        )

    @contextmanager
    def in_use(self):
        self.disk.rename(self.place)
        try:
            with pytest.MonkeyPatch.context() as patch:
                for variable in ("HOME", "USERPROFILE"):
                    patch.setenv(variable, str(self.place / "home"))
                patch.setenv("AGENTVAULT_HOME", str(self.place / "data"))
                patch.chdir(self.checkout)
                _set_clock(patch, self.offset)
                self.memory = Memory()
                yield self
        finally:
            self.memory = None
            self.place.rename(self.disk)

    def join(self, key=None):
        return self.memory.remote.add(str(self.place / "Dropbox"), key=key).key

    def sync_and_be_killed(self, writes):
        """Returns whether the kill came before the end."""
        code = exit_code(start_function(_sync_until_killed, self.offset, writes))
        assert code != 1, "sync raised"
        return code != 0

    @contextmanager
    def unmounted(self, *, leaves_empty_folder):
        folder = self.place / "Dropbox"
        folder.rename(self.place / "unmounted")
        if leaves_empty_folder:
            folder.mkdir()
        yield
        if leaves_empty_folder:
            folder.rmdir()  # This fails if anything was written there.
        (self.place / "unmounted").rename(folder)

    def chat(self, session, row):
        """`row` makes its next rows differ from those that any other machine adds."""
        chat = Chat(session, cwd=self.checkout, day=datetime.fromtimestamp(time.time(), UTC).date())
        chat.rows = row
        return chat

    def transcripts(self):
        root = self.place if self.memory else self.disk
        return sorted((root / "home" / ".claude").rglob("*.jsonl"))

    def sessions(self):
        return sorted(each.session for each in self.memory.sessions(all=True, limit=1000).sessions)

    def turns(self, session):
        with suppress(VaultError):
            return said(self.memory, session)
        return []

    def notes(self):
        """The text of each file of the personal vault, by its path."""
        vault = self.place / "data" / "notes"
        paths = {path.relative_to(vault).as_posix(): path for path in vault.rglob("*.md")}
        return {name: path.read_text("utf-8") for name, path in sorted(paths.items()) if name[0] != "."}
