"""Reads a source as an ingest does, and keeps what the archive would keep."""

import itertools
import os
from importlib import import_module
from pathlib import Path

import msgspec

from agentvault.adapters.adapter import Batch
from agentvault.adapters.attribution import attributed
from agentvault.adapters.built_in import BuiltInAdapter
from agentvault.adapters.records import Call, Message, Result
from agentvault.adapters.registry import CLIENTS
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine
from agentvault.history.archive.abandoned import deleted, with_flag
from agentvault.history.ingest.clean import Cleaner, with_hashed_keys

ROWS = {client.name: client for client in CLIENTS}
CASES = [
    case
    for path in sorted((Path(__file__).parent / "cases").glob("*.py"))
    for case in import_module(f"tests.adapters.conformance.cases.{path.stem}").CASES
]

_CLEANER = Cleaner(())
_clock = itertools.count(1_773_600_000)


def is_export(case, home):
    row = ROWS[case.source]
    return not row.in_project and not row.roots(Machine(home))


def is_database(path):
    return path.read_bytes().startswith(b"SQLite format 3")


def is_text(path):
    return b"\0" not in path.read_bytes()


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def touched(path):
    """Give a file a later time. Two writes can fall within one tick of the file system's clock."""
    moment = next(_clock)
    os.utime(path, (moment, moment))
    return path


class Reading:
    def __init__(self, case, home):
        self.case, self.home = case, home
        self.sessions, self.stored, self.cursors, self.stamps = {}, {}, {}, {}
        self.problems, self.batches, self.conflicts = [], [], []

    def sources(self, adapter):
        roots = adapter.roots(Machine(self.home))
        if is_export(self.case, self.home):
            roots = [self.home]
        for name in adapter.in_project:
            roots += sorted((self.home / "work").glob(f"*/{name}"))
        return list({source.path: source for root in roots for source in adapter.discover(root)}.values())

    def catch_up(self, most_batches=None):
        """Each call has a new adapter, as a new process would."""
        adapter = BuiltInAdapter(ROWS[self.case.source])
        for source in self.sources(adapter):
            if self.stamps.get(source.path) == source.stamp:
                continue
            try:
                for batch in adapter.read(source, self.cursors.get(source.path)):
                    self._take(source, batch)
                    if len(self.batches) == most_batches:
                        return self
                self.stamps[source.path] = source.stamp
            except (OSError, InvalidInput) as error:  # All that an adapter may raise.
                self.problems.append(str(error))
        return self

    def _take(self, source, batch):
        # Decoding checks the type of each field, as reading the archive does.
        msgspec.msgpack.decode(msgspec.msgpack.encode(batch), type=Batch)
        self.batches.append(batch)
        self.cursors[source.path] = batch.cursor
        self.problems += batch.problems
        if not batch.session:
            assert not batch.records
            return
        name, source = batch.session.id, self.case.source
        info, records = attributed(batch.session, _CLEANER.records(with_hashed_keys(source, batch.records)))
        known = {field: value for field, value in msgspec.structs.asdict(info).items() if value}
        self.sessions[name] = msgspec.structs.replace(self.sessions.get(name, info), **known)
        stored = self.stored.setdefault(name, {})
        for record in records:
            if record.key in stored and not _words(record).startswith(_words(stored[record.key])):
                self.conflicts.append((stored[record.key], record))  # The archive would keep both.
            stored[record.key] = record
        if batch.remaining:
            remaining = with_hashed_keys(source, [Call(key=key, tool="") for key in batch.remaining])
            flags = deleted(stored.values(), {each.key for each in remaining})
            stored.update({key: with_flag(record, flags) for key, record in stored.items()})

    @property
    def session(self):
        (only,) = self.sessions.values()
        return only

    @property
    def records(self):
        return [record for name in sorted(self.stored) for record in self.stored[name].values()]

    @property
    def said(self):
        messages = (record for record in self.records if isinstance(record, Message))
        return [(each.role, each.text) for each in messages if each.role != "client"]

    @property
    def calls(self):
        return [record for record in self.records if isinstance(record, Call)]

    def result_of(self, call):
        (only,) = (each for each in self.records if isinstance(each, Result) and each.call == call.key)
        return only

    @property
    def turns(self):
        """The records without their times, which a client that records none takes from its file."""
        return [msgspec.structs.replace(record, time=None) for record in self.records]


def _words(record):
    return record.command if isinstance(record, Call) else record.text


def read(case, home):
    return Reading(case, home).catch_up()
