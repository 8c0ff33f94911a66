"""The product in forked processes, which start in milliseconds, and killing them in the middle of a write."""

import bisect
import gc
import importlib
import io
import mmap
import os
import pkgutil
import random
import runpy
import select
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from typing import Any, NoReturn

import agentvault
from agentvault.cli import main
from agentvault.cli.shell import Shell
from benchmarks.faults.tally import require

PATIENCE = 60
_CHANGES = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.truncate"}
_MOST_CALLS = 10_000


def import_product() -> None:
    for module in pkgutil.walk_packages(agentvault.__path__, "agentvault."):
        if not module.name.endswith("__main__") and not module.name.startswith("agentvault.web"):
            importlib.import_module(module.name)
    importlib.import_module("filelock")
    gc.freeze()


def run_here(*arguments: str) -> None:
    """In this process, so that the children inherit all that is compiled or loaded on first use."""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        status = main.run(list(arguments), Shell.here())
    require(status == 0, f"`{' '.join(arguments[:2])}` failed: {errors.getvalue()}")


@dataclass(frozen=True)
class Point:
    """Just before a process's nth call that changes a file, or a while after it."""

    call: int
    delay: float = 0


@dataclass(frozen=True)
class Ending:
    status: int
    out: str
    err: str

    @property
    def was_killed(self) -> bool:
        return self.status == -signal.SIGKILL

    def __str__(self) -> str:
        return f"status {self.status}, {self.err.strip()[-600:]!r}"


def pick_point(chance: random.Random, times: Sequence[float]) -> Point:
    """`times` are those of an undisturbed run's calls, and then of its answer.

    Python sees no call inside SQLite or Tantivy, so half of the points are spread evenly over time.
    Counting that time from the nearest call keeps it in the work when the machine's load changes.
    """
    if chance.random() < 0.5:
        return Point(chance.randrange(1, len(times)))
    moment = chance.uniform(times[0], times[-1])
    call = bisect.bisect(times, moment)
    return Point(call, moment - times[call - 1])


class Child:
    def __init__(
        self,
        arguments: Sequence[str],
        point: Point | None = None,
        prepare: Callable[[], object] | None = None,
        module: str = "agentvault",
    ) -> None:
        self._point = point
        # Shared with the child: how many calls it has made, and then the time of each.
        self._calls = memoryview(mmap.mmap(-1, 8 * _MOST_CALLS)).cast("d")
        (stdin, self._in), (self._out, stdout), (self._err, stderr), (self._alarm, alarm) = (
            os.pipe() for _ in range(4)
        )
        self.pid = os.fork()
        if not self.pid:
            os.close(self._in)
            for number, descriptor in enumerate((stdin, stdout, stderr)):
                os.dup2(descriptor, number)
            self._become(module, arguments, prepare, alarm)
        for descriptor in (stdin, stdout, stderr, alarm):
            os.close(descriptor)

    def _become(
        self, module: str, arguments: Sequence[str], prepare: Callable[[], object] | None, alarm: int
    ) -> NoReturn:
        status = 1
        try:
            signal.alarm(PATIENCE)  # Ends one that hangs, or that has outlived the harness.
            # The old ones remember what they were opened on.
            sys.stdout, sys.stderr = (open(each, "w", 1, "utf-8") for each in (1, 2))  # noqa: SIM115
            sys.stdin = open(0, encoding="utf-8")  # noqa: SIM115
            if prepare:
                prepare()
            sys.addaudithook(lambda event, details: self._count(event, details, alarm))
            sys.argv[1:] = arguments
            runpy.run_module(module, run_name="__main__")
        except SystemExit as leaving:
            status = int(leaving.code or 0)
        except BaseException:
            traceback.print_exc()
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)

    def _count(self, event: str, details: tuple[Any, ...], alarm: int) -> None:
        if event in _CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
            self._calls[0] = call = self.calls + 1
            self._calls[min(call, _MOST_CALLS - 1)] = time.monotonic()
            if self._point and call == self._point.call:
                os.write(alarm, b"!") if self._point.delay else self.kill()

    @property
    def calls(self) -> int:
        return int(self._calls[0])

    def times(self) -> list[float]:
        return [*self._calls[1 : self.calls + 1], time.monotonic()]

    def kill(self) -> None:
        os.kill(self.pid or os.getpid(), signal.SIGKILL)

    def send(self, data: bytes) -> None:
        os.write(self._in, data)

    def receive(self) -> bytes:
        line = b""
        while not line.endswith(b"\n"):
            require(piece := os.read(self._out, 65536), "it ended without an answer")
            line += piece
        return line

    def await_answer(self, victim: "Child") -> None:
        """Wait until this prints or ends, and meanwhile kill the victim if its time comes."""
        ready, _, _ = select.select([self._out, victim._alarm], [], [])
        if victim._point and victim._alarm in ready and os.read(victim._alarm, 1):
            time.sleep(victim._point.delay)
            victim.kill()
        select.select([self._out], [], [])

    def finish(self) -> Ending:
        for descriptor in (self._in, self._alarm):
            os.close(descriptor)
        with open(self._out, "rb") as out, open(self._err, "rb") as err:
            printed = [stream.read().decode(errors="replace") for stream in (out, err)]
        return Ending(os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]), *printed)


def run(
    arguments: Sequence[str],
    point: Point | None = None,
    prepare: Callable[[], object] | None = None,
    text: str = "",
) -> Ending:
    child = Child(arguments, point, prepare)
    if point:
        child.await_answer(child)
    elif text:
        child.send(text.encode())
    return child.finish()


def succeed(*arguments: str) -> Ending:
    ending = run(arguments)
    require(ending.status == 0, f"`{' '.join(arguments[:2])}` ended with {ending}")
    return ending
