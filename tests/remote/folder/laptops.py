"""Machines that share one folder, each with a home and a data folder of its own."""

import json
import os
from contextlib import contextmanager
from unittest import mock

from agentvault import Memory
from agentvault.core.zstd import zstd
from agentvault.history.archive.frames import SessionFile, session_name
from agentvault.remote.folder.keys import parse_key
from agentvault.remote.folder.machines import set_machine_name
from agentvault.remote.folder.packs import Packs
from tests.making import Chat, everything_stored, said

SETTINGS = '[search]\nmodel = ""\n[history]\nsources = ["claude-code"]\n'


class Laptop:
    def __init__(self, root, name):
        self.home, self.data = root / name / "home", root / name / "data"
        self.home.mkdir(parents=True, exist_ok=True)
        if not self.data.exists():
            self.data.mkdir()
            self.configure("")
            set_machine_name(self.data, name)

    def configure(self, text):
        """`text` continues the table `history`."""
        (self.data / "config.toml").write_text(f"{SETTINGS}{text}\n", encoding="utf-8")

    @contextmanager
    def using(self):
        home = str(self.home)
        with mock.patch.dict(os.environ, HOME=home, USERPROFILE=home, AGENTVAULT_HOME=str(self.data)):
            yield Memory()

    def add(self, folder, key=None):
        with self.using() as memory:
            return memory.remote.add(str(folder), key=key).key

    def sync(self):
        """The status of the first remote."""
        with self.using() as memory:
            return memory.sync().remotes[0]

    def forget(self, session):
        with self.using() as memory:
            assert memory.forget(session=session, yes=True).forgotten

    def chat(self, name, rows=0, **options):
        with self.using():
            chat = Chat(name, **options)
        chat.rows = rows
        return chat

    def said(self, session):
        with self.using() as memory:
            return said(memory, session)

    def refs(self, session):
        with self.using() as memory:
            return {turn.text: turn.ref for turn in memory.read(session).turns}

    def frames(self, session):
        return list(SessionFile(self.data / "history", session_name("claude-code", session)).frames())

    def header(self, session):
        return self.frames(session)[-1].header

    def has(self, word):
        return word.encode() in everything_stored(self.data)


def retitle(chat, title):
    return chat.write(json.dumps({"type": "custom-title", "customTitle": title}).encode() + b"\n")


def decrypted(folder, key):
    packs = Packs(folder, parse_key(key))
    return b"\n".join(
        item.outline + zstd.decompress(item.data)
        for name, paths in packs.listing().packs.items()
        for path in paths
        for item in packs.read(name.text, path).items
    )


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def written_by(laptop, folder):
    """Sync, and return the files that are new."""
    before = set(folder.iterdir())
    assert laptop.sync().faults == []
    return sorted(set(folder.iterdir()) - before)
