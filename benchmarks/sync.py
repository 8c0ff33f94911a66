"""What a shared folder costs on `real-home`: joining, an exchange with nothing new, and one new turn."""

import json
import shutil
import time
from pathlib import Path
from statistics import median

from agentvault import Memory
from agentvault.core.context import Context
from agentvault.core.machine import Machine
from agentvault.core.remotes import list_remotes
from agentvault.remote.exchange import exchange_with
from benchmarks import datasets
from benchmarks.scratch import COMMAND, data_folder, megabytes, scratch_home
from benchmarks.stopwatch import measure
from benchmarks.tables import number, table

_RUNS, _EXCHANGES, _TURNS = 3, 20, 50
_MB = 1e6


def _exchange_ms(home: Path) -> float:
    ctx = Context.of(Machine.current(), home, data_folder(home))
    started = time.perf_counter()
    state = exchange_with(ctx, list_remotes(ctx.data)[0])
    if state.faults or state.backlog:
        raise RuntimeError(f"The exchange did not finish: {state}")
    return 1000 * (time.perf_counter() - started)


def _add_turn(home: Path, count: int) -> None:
    path = home / ".claude" / "projects" / "-benchmark" / "live.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    row = {
        "type": "user",
        "uuid": f"live-{count}",
        "sessionId": "live",
        "timestamp": f"2026-03-15T12:{count // 60 % 60:02}:{count % 60:02}Z",
        "cwd": "/work/shop",
        "message": {"role": "user", "content": f"Please rename helper number {count}, and run the tests."},
    }
    with path.open("a", encoding="utf-8") as file:
        file.write(json.dumps(row) + "\n")


def _steady(home: Path, folder: Path, turns: int) -> dict[str, float]:
    idle = [_exchange_ms(home) for _ in range(_EXCHANGES)]
    sizes, times = [], []
    for count in range(turns):
        _add_turn(home, count)
        Memory().ingest()
        before = set(folder.iterdir())
        times.append(_exchange_ms(home))
        sizes.append(sum(path.stat().st_size for path in set(folder.iterdir()) - before))
    return {
        "An exchange with nothing new (ms)": median(idle),
        "An exchange with one new turn (ms)": median(times),
        "Written for one new turn, median (bytes)": median(sizes),
        "The same, mean, which includes the joining of small files (bytes)": sum(sizes) / turns,
        f"Files in the folder after {turns} such exchanges": len(list(folder.iterdir())),
    }


def _join(folder: Path, key: str, sessions: int) -> tuple[float, int]:
    with scratch_home():
        added = measure(COMMAND, "remote", "add", folder, "--key", key)
        synced = measure(COMMAND, "sync")
        if len(Memory().sessions(all=True, limit=10_000).sessions) != sessions:
            raise RuntimeError("The second machine lacks sessions.")
        return added.seconds + synced.seconds, synced.peak_bytes


def sync(data: Path, limit: int | None) -> str:
    runs, turns = min(_RUNS, limit or _RUNS), min(_TURNS, limit or _TURNS)
    with scratch_home() as home:
        Memory().remote.add(str(home / "shared"))
        empty = _steady(home, home / "shared", turns)
    with scratch_home() as home:
        datasets.unpack_real_home(data, home)
        measure(COMMAND, "ingest")  # It compiles the bytecode.
        folder = home / "shared"
        ingests, sends, joins = [], [], []
        for _ in range(runs):  # In turns, so that both meet the same load.
            shutil.rmtree(data_folder(home))
            shutil.rmtree(folder, ignore_errors=True)
            ingests.append(measure(COMMAND, "ingest").seconds)
            key = Memory().remote.add(str(folder)).key or ""
            sends.append(measure(COMMAND, "sync").seconds)
            joins.append(_join(folder, key, len(Memory().sessions(all=True, limit=10_000).sessions)))
        joining = median(seconds for seconds, _ in joins)
        first = {
            "First `ingest` (s)": median(ingests),
            "First `sync`, which fills the folder (s)": median(sends),
            "`remote add` and `sync` on a second machine (s)": joining,
            "That, as a multiple of the first `ingest`": joining / median(ingests),
            "Peak memory of that `sync` (MB)": max(peak for _, peak in joins) / _MB,
            "The folder (MB)": megabytes(folder),
        }
        full = _steady(home, folder, turns)
    rows = [[name, "", number(value)] for name, value in first.items()]
    rows += [[name, number(empty[name]), number(value)] for name, value in full.items()]
    return table(
        "A shared folder", "The folder is on the local disk.", ["", "No history", "`real-home`"], rows
    )
