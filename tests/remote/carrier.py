"""A program like Dropbox at its worst: it carries one file at a time, in any order, and often only a part."""

import os


def files_in(folder):
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


class Carrier:
    def __init__(self, random):
        self._random = random
        self.cloud = {}
        self._agreed = {}  # For each copy, what its files held when they were last carried.
        self._ages = {}  # Names are random, so a seed chooses among files by when they appeared.
        self._deleted = {}

    def add(self, copy, like=None):
        copy.mkdir(parents=True, exist_ok=True)
        self._agreed[copy] = dict(self._agreed[like]) if like else {}

    def _waiting(self, copy):
        here, agreed = files_in(copy), self._agreed[copy]
        for name in sorted(
            here.keys() - self._ages.keys(), key=lambda name: (copy / name).stat().st_mtime_ns
        ):
            self._ages[name] = len(self._ages)
        return [name for name in self._ages if not here.get(name) == agreed.get(name) == self.cloud.get(name)]

    def carry_some(self, copy):
        share = self._random.choice((0.3, 0.7, 1, 1))
        for name in self._waiting(copy):
            if self._random.random() < share:
                self._carry(copy, name, whole=self._random.random() > 0.15)

    def carry_all(self):
        """Returns whether there was anything to carry."""
        was_busy = False
        for copy in [*self._agreed] * 2:
            for name in self._waiting(copy):
                self._carry(copy, name, whole=True)
                was_busy = True
        return was_busy

    def bring_back_a_deleted_file(self):
        """As a device does that has been in a drawer."""
        if gone := [name for name in self._deleted if name not in self.cloud]:
            name = self._random.choice(gone)
            self.cloud[name] = self._deleted[name]

    def _carry(self, copy, name, *, whole):
        path, agreed = copy / name, self._agreed[copy]
        data = path.read_bytes() if path.exists() else None
        if data != agreed.get(name):
            self._upload(name, data, agreed.get(name))
        elif name in self.cloud:
            data = self.cloud[name]
            if not whole:
                data = data[: int(len(data) * self._random.choice((0, 0.1, 0.5, 0.99)))]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            os.utime(path, (0, self._random.randrange(1_000_000_000, 2_000_000_000)))
        else:
            data = None
            path.unlink()
        agreed[name] = data

    def _upload(self, name, data, before):
        if data is not None:
            assert before is None, f"{name} was edited"
            assert self.cloud.setdefault(name, data) == data, f"two machines wrote {name}"
        elif name in self.cloud:
            self._deleted[name] = self.cloud.pop(name)
