"""What knowing many sources costs a user who has few, and how each reader grows with a session."""

import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from statistics import fmean, median
from typing import Any

import psutil

from agentvault.adapters.built_in import BuiltInAdapter
from benchmarks import datasets
from benchmarks.scratch import COMMAND, data_folder, scratch_home
from benchmarks.tables import Row, number, table

_WARM_ROUNDS, _COLD_ROUNDS = 41, 9
_EXCHANGES = 50  # Each has three prompts, four replies and four tool calls.
_READINGS = 3

_FIND_SOURCES = """
import time
from pathlib import Path
from agentvault.core.context import Context
from agentvault.core.folders import data_folder
from agentvault.core.machine import Machine
from agentvault.history.ingest.sources import roots
ctx = Context(Machine.current(), Path.cwd(), Path(data_folder()))
config = ctx.config().history
import importlib.metadata
for _ in ("first", "again"):
    started = time.process_time()
    from agentvault.adapters.registry import load_adapters
    for adapter, root in roots(ctx, config, load_adapters(print).values()):
        list(adapter.discover(root))
    print(1000 * (time.process_time() - started))
"""


def _run(command: str, data: Path, *arguments: str, has_daemon: bool = False, event: object = None) -> bytes:
    variables = dict(os.environ, AGENTVAULT_HOME=str(data))
    if has_daemon:
        del variables["AGENTVAULT_NO_DAEMON"]
    sent = json.dumps(event).encode()
    return subprocess.check_output(
        [command, *arguments], input=sent, env=variables, cwd=Path.home(), stderr=subprocess.DEVNULL
    )


def _cpu_milliseconds(daemon: int | None) -> float:
    """Of the commands so far, and of their daemon. Other load on the machine hardly changes it."""
    own = os.times()
    served = sum(psutil.Process(daemon).cpu_times()[:2]) if daemon else 0.0
    return float(1000 * (own.children_user + own.children_system + served))


def _finding_row(name: str) -> Row:
    command = [sys.executable, "-c", _FIND_SOURCES]
    runs = [subprocess.check_output(command, cwd=Path.home()).split() for _ in range(_READINGS)]
    return [name, *(median(map(float, times)) for times in zip(*runs, strict=True))]


def _call_rows(versions: dict[str, Path], rounds: int, *, has_daemon: bool) -> Iterator[Row]:
    """The versions take turns."""
    calls = {
        "`search`": ("search", "why did the push fail"),
        "`SessionStart` hook": ("hook", "claude-code"),
    }
    daemons = {
        command: json.loads(_run(command, data, "--json", "daemon", "status", has_daemon=True))["pid"]
        for command, data in versions.items()
        if has_daemon
    }
    for name, arguments in calls.items():
        times: dict[str, list[float]] = {command: [] for command in versions}
        for round_ in range(rounds):
            event = {"hook_event_name": "SessionStart", "session_id": f"s{round_}", "cwd": str(Path.home())}
            for command, data in versions.items():
                before = _cpu_milliseconds(daemons.get(command))
                _run(command, data, *arguments, has_daemon=has_daemon, event=event)
                times[command].append(_cpu_milliseconds(daemons.get(command)) - before)
        # The first call may import something. The clock ticks too coarsely for a median.
        means = (fmean(each[1:] or each) for each in times.values())
        yield [f"{name}, {'with' if has_daemon else 'without'} the daemon", *means]


def sources(data: Path, limit: int | None, baseline: str | None) -> str:
    with scratch_home() as home:
        finding = [_finding_row("An empty home folder")]
        datasets.unpack_real_home(data, home)
        versions = {str(COMMAND): data_folder(home)}
        if baseline:
            versions[baseline] = home.with_name("baseline")
        for command, folder in versions.items():
            folder.mkdir(exist_ok=True)
            (folder / "config.toml").write_bytes(b'[search]\nmodel = ""\n')
            _run(command, folder, "ingest")
        finding.append(_finding_row("`real-home`"))
        rows = list(_call_rows(versions, limit or _COLD_ROUNDS, has_daemon=False))
        try:
            for command, folder in versions.items():
                _run(command, folder, "daemon", "start", has_daemon=True)
            time.sleep(4)  # Until the daemons have looked at the history.
            rows += _call_rows(versions, limit or _WARM_ROUNDS, has_daemon=True)
        finally:
            for command, folder in versions.items():
                _run(command, folder, "daemon", "stop", has_daemon=True)
    header = ["", "This version", "The baseline"][: len(versions) + 1]
    return "\n".join(
        [
            table("Finding sources", "Median CPU milliseconds.", ["", "In a new process", "Again"], finding),
            table("Calls", "Mean CPU milliseconds, with keyword search only.", header, rows),
        ]
    )


def _reading_cost(case: Any, home: Path, exchanges: int) -> tuple[float, float, float]:
    """The megabytes of a session's file, and the CPU milliseconds and peak megabytes of reading it."""
    script, reading = (import_module(f"tests.adapters.conformance.{name}") for name in ("script", "reading"))
    shutil.rmtree(home)
    size = case.write(home, script.chat_for(case, home, exchanges=exchanges)).stat().st_size
    adapter = BuiltInAdapter(reading.ROWS[case.source])
    found = reading.Reading(case, home).sources(adapter)

    def read() -> float:
        started = time.process_time()
        records = sum(len(batch.records) for source in found for batch in adapter.read(source, None))
        assert records >= 7 * exchanges
        return 1000 * (time.process_time() - started)

    milliseconds = min(read() for _ in range(_READINGS))
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return size / 1e6, milliseconds, peak / 1e6


def readers(limit: int | None) -> str:
    """The sessions are written by the cases of the conformance suite."""
    usual = limit or _EXCHANGES
    rows: list[Row] = []
    with scratch_home() as home:
        for case in import_module("tests.adapters.conformance.reading").CASES:
            small, large = (_reading_cost(case, home, count) for count in (usual, 10 * usual))
            pairs = (f"{number(one)} / {number(ten)}" for one, ten in zip(small, large, strict=True))
            rows.append([str(case), *pairs, large[1] / max(small[1], 0.001)])
    note = f"A session of {11 * usual:,} steps, and one of ten times as many."
    return table("Readers", note, ["", "File (MB)", "CPU (ms)", "Peak memory (MB)", "Ratio of times"], rows)
