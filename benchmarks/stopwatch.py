"""The wall time and peak memory of a command, on Linux and macOS.

A child's peak memory starts at its parent's, so each command is started by this file, run as a small script.
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # The sum over the command's processes; on macOS, of the largest alone.
    heap_bytes: int  # The same without mapped files, which the system can drop. Sampled; 0 on macOS.


def measure(*command: str | Path) -> Cost:
    """Run a command in the home folder. Its output is shown only if it fails."""
    done = subprocess.run(
        [sys.executable, "-I", __file__, *command],
        cwd=Path.home(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    seconds, *sizes = done.stdout.split()
    return Cost(float(seconds), *map(int, sizes))


def _watch(root: int, peaks: dict[int, int], heaps: dict[int, int]) -> None:
    """Note the peak of each process below `root` for as long as it lives. Only Linux has these files."""
    while True:
        for path in Path("/proc").glob("[0-9]*/status"):
            process = int(path.parent.name)
            with suppress(OSError, KeyError):
                fields = (
                    dict(line.split(b":", 1) for line in path.read_bytes().splitlines())
                    if process >= root
                    else {}
                )
                if process == root or int(fields[b"PPid"]) in peaks:
                    peaks[process] = int(fields[b"VmHWM"].split()[0]) * 1024
                    heaps[process] = max(heaps.get(process, 0), int(fields[b"RssAnon"].split()[0]) * 1024)
        time.sleep(0.2)


def _main() -> int:
    import resource

    start, peaks, heaps = time.perf_counter(), dict[int, int](), dict[int, int]()
    with subprocess.Popen(sys.argv[1:], stdout=sys.stderr) as process:
        threading.Thread(target=_watch, args=(process.pid, peaks, heaps), daemon=True).start()
    seconds = time.perf_counter() - start
    largest = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    print(seconds, largest + sum(sorted(peaks.values())[:-1]), sum(heaps.values()))
    return process.returncode


if __name__ == "__main__":
    sys.exit(_main())
