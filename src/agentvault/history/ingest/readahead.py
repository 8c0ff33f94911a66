"""Parsing and cleaning sources, in a second process when there is enough to be worth starting one.

That is nearly half of a large ingest's work. The second process only reads, and it is optional:
if it fails, or the cursor has moved since it was started, the source is read here.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import IO

import msgspec

from agentvault.adapters.built_in import BuiltInAdapter
from agentvault.history.ingest.batches import LENGTH_BYTES, BatchMessage, Job, clean_batches
from agentvault.history.ingest.clean import Cleaner
from agentvault.history.ingest.secret_memory import CleanBatch

_WORTHWHILE_BYTES = 12_000_000
_PIPE_BYTES = 1 << 20


class Reader:
    def __init__(self, cleaner: Cleaner, jobs: Sequence[Job] = (), stream: IO[bytes] | None = None) -> None:
        self._cleaner = cleaner
        self._stream = stream
        self._numbers = {job.place: number for number, job in enumerate(jobs)}
        self._decode = msgspec.msgpack.Decoder(BatchMessage).decode

    def batches(self, job: Job, cursor: bytes | None) -> Iterator[CleanBatch | str]:
        """Jobs must be asked for in the order in which they were given."""
        number = self._numbers.get(job.place)
        while number is not None:
            message = self._receive()
            if message is None:
                break
            if message.job < number:
                continue
            if message.job > number or message.after != cursor:
                self._numbers.pop(job.place)
                break
            if message.item is None:
                return
            if isinstance(message.item, CleanBatch):
                cursor = message.item.cursor
            yield message.item
        yield from clean_batches(job, cursor, self._cleaner)

    def _receive(self) -> BatchMessage | None:
        if self._stream is None:
            return None
        try:
            return self._decode(self._stream.read(int.from_bytes(self._stream.read(LENGTH_BYTES))))
        except msgspec.DecodeError:
            self._stream = None
            return None


@contextmanager
def reading(jobs: Sequence[Job], patterns: Sequence[str], *, ahead: bool) -> Iterator[Reader]:
    # An outside adapter may hold anything, so it stays in the process that loaded it.
    jobs = [job for job in jobs if isinstance(job.adapter, BuiltInAdapter)]
    if not ahead or not sys.executable or sum(job.size for job in jobs) < _WORTHWHILE_BYTES:
        yield Reader(Cleaner(patterns))
        return
    # The first few are read here, in the time that the second process takes to start.
    totals = accumulate(job.size for job in jobs)
    jobs = [job for job, total in zip(jobs, totals, strict=True) if total > _WORTHWHILE_BYTES // 3]
    command = [sys.executable, "-P", "-m", "agentvault.history.ingest.batches"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pipesize=_PIPE_BYTES,
    ) as process:
        try:
            assert process.stdin
            with suppress(OSError), process.stdin:
                pickle.dump((jobs, patterns), process.stdin)
            yield Reader(Cleaner(patterns), jobs, process.stdout)
        finally:
            process.kill()
