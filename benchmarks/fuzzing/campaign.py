"""Running the fuzzer over the targets, in a scratch home."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from benchmarks.scratch import scratch_home


class Fault(Struct, frozen=True):
    place: str
    message: str
    data: bytes  # The shortest input that showed it.


class Outcome(Struct, frozen=True):
    target: str
    runs: int
    kept: int  # Inputs that reached something new.
    faults: list[Fault]


def campaign(
    *, seconds: float = float("inf"), runs: int = sys.maxsize, seed: int = 1, names: Sequence[str] = ()
) -> list[Outcome]:
    """Each target is fuzzed for so many CPU seconds or so many runs, whichever comes first."""
    with scratch_home() as home:
        arguments = [str(each) for each in (home, seconds, runs, seed, *names)]
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.fuzzing.worker", *arguments],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": str(seed)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            raise RuntimeError(f"The fuzzer failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
        return [
            msgspec.msgpack.decode(path.read_bytes(), type=Outcome) for path in sorted(home.glob("*/outcome"))
        ]
