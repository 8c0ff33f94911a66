import os
from contextlib import contextmanager

import pytest

from agentvault import Memory
from agentvault.notes.note import revision_of
from agentvault.remote.folder.machines import set_machine_name


class Machine:
    """A home and a data folder of its own. All machines see one shared folder."""

    def __init__(self, root, name, key, config=""):
        self.home, self.data = root / name / "home", root / name / "data"
        self.home.mkdir(parents=True, exist_ok=True)
        self.data.mkdir()
        self.vault = self.data / "notes"
        self.configure(f'[search]\nmodel = ""\n[history]\nsources = ["claude-code"]\n{config}')
        self.folder = root / "shared"
        with self.using() as memory:
            self.key = memory.remote.add(str(self.folder), key=key).key or key
        set_machine_name(self.data, name)

    def configure(self, text):
        with (self.data / "config.toml").open("a", encoding="utf-8") as file:
            file.write(f"{text}\n")

    @contextmanager
    def using(self, cwd=None):
        with pytest.MonkeyPatch.context() as patch:
            for variable in ("HOME", "USERPROFILE"):
                patch.setenv(variable, str(self.home))
            patch.setenv("AGENTVAULT_HOME", str(self.data))
            patch.chdir(cwd or self.home)
            yield Memory()

    def sync(self):
        with self.using() as memory:
            return memory.sync().remotes[0]

    def write(self, path, data):
        (self.vault / path).parent.mkdir(parents=True, exist_ok=True)
        (self.vault / path).write_bytes(data.encode() if isinstance(data, str) else data)

    def edit(self, path, old, new):
        assert old in self.text(path)
        self.write(path, self.text(path).replace(old, new))

    def text(self, path):
        return (self.vault / path).read_bytes().decode()

    def delete(self, path, **options):
        with self.using() as memory:
            memory.delete(path, revision=revision_of((self.vault / path).read_bytes()), **options)

    def files(self):
        paths = {path.relative_to(self.vault).as_posix(): path for path in self.vault.rglob("*")}
        visible = {name: path for name, path in paths.items() if "/." not in f"/{name}"}
        return {name: path.read_bytes() for name, path in visible.items() if os.path.isfile(path)}


class Machines:
    def __init__(self, root):
        self.root, self.all = root, []

    def add(self, name, config=""):
        self.all.append(Machine(self.root, name, self.all[0].key if self.all else None, config))
        return self.all[-1]

    def settle(self, *, alike=True):
        """Exchange until all are quiet, and return the conflicts that were reported."""
        conflicts, quiet = [], 0
        for machine in self.all * 5:
            result = machine.sync()
            assert (result.faults, result.backlog) == ([], 0)
            conflicts += result.conflicts
            quiet = 0 if result.sent or result.received else quiet + 1
            if quiet == len(self.all):
                assert not alike or all(each.files() == self.all[0].files() for each in self.all)
                return conflicts
        raise AssertionError("the machines never stop exchanging")


@pytest.fixture
def machines(tmp_path):
    return Machines(tmp_path)


@pytest.fixture
def laptop(machines):
    return machines.add("laptop")


@pytest.fixture
def desktop(machines, laptop):
    return machines.add("desktop")
