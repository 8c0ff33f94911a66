"""The process that runs atheris: `python -m benchmarks.fuzzing.worker FOLDER SECONDS RUNS SEED [NAME...]`.

libFuzzer can be started once in a process, and instrumenting takes seconds, so each target gets a fork.
"""

import os
import sys
import time
import traceback
from pathlib import Path
from random import Random

import atheris
import msgspec

from benchmarks.fuzzing.campaign import Fault, Outcome
from benchmarks.fuzzing.mutation import restructured, with_word
from benchmarks.fuzzing.target import Target, within

_HANG_SECONDS = 5


def _fault(error: BaseException, data: bytes) -> Fault:
    frames = traceback.extract_tb(error.__traceback__)
    frame = next(
        (each for each in reversed(frames) if f"{os.sep}agentvault{os.sep}" in each.filename), frames[-1]
    )
    return Fault(
        f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}", str(error)[:200], data
    )


def _run(target: Target, folder: Path, seconds: float, runs: int, seed: int) -> None:
    (corpus := folder / "corpus").mkdir(parents=True)
    for number, data in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(data)
    faults: dict[str, Fault] = {}
    done, end = 0, time.process_time() + seconds

    def test(data: bytes) -> None:
        nonlocal done
        try:
            with within(_HANG_SECONDS):
                target.check(data, folder / "files")
        except BaseException as error:  # A panic in Rust is no `Exception` either.
            if isinstance(error, KeyboardInterrupt):
                raise
            fault = _fault(error, data)
            if fault.place not in faults or len(data) < len(faults[fault.place].data):
                faults[fault.place] = fault
        done += 1
        if done >= runs + len(target.seeds) or time.process_time() > end:
            outcome = Outcome(
                target.name, done, len(list(corpus.iterdir())) - len(target.seeds), list(faults.values())
            )
            (folder / "outcome").write_bytes(msgspec.msgpack.encode(outcome))
            os._exit(0)

    def mutate(data: bytes, most: int, draw: int) -> bytes:
        random = Random(draw)
        if random.random() < 0.15:  # libFuzzer drops seeds that differ only inside a pattern or a library.
            data = random.choice(target.seeds)

        def by_bytes(old: bytes) -> bytes:
            return bytes(atheris.Mutate(old, len(old) + 64))

        if target.is_json and random.random() < 0.85:
            try:
                return restructured(data, target.words, random, by_bytes)[:most]
            except RecursionError:
                pass
        return (with_word(data, target.words, random) if random.random() < 0.4 else by_bytes(data))[:most]

    longest = 2 * max(map(len, target.seeds)) + 6000
    # Its own timeout is by the clock, and only for compiled code that no signal interrupts.
    flags = [
        f"-seed={seed}",
        f"-max_len={longest}",
        "-timeout=300",
        "-reload=0",
        f"-artifact_prefix={folder}/",
    ]
    atheris.Setup(["fuzz", *flags, str(corpus)], test, custom_mutator=mutate)
    atheris.Fuzz()


def main(folder: str, seconds: str, runs: str, seed: str, *names: str) -> None:
    with atheris.instrument_imports(include=["agentvault"]):
        from benchmarks.fuzzing.texts import text_targets
        from benchmarks.fuzzing.transcripts import adapter_targets

    for number, target in enumerate([*adapter_targets(), *text_targets()]):
        if names and target.name not in names:
            continue
        own = Path(folder, f"{number:02}")
        if not (child := os.fork()):
            _run(target, own, float(seconds), int(runs), int(seed))
        if status := os.waitpid(child, 0)[1]:
            data = b"".join(path.read_bytes() for path in own.glob("*-*"))
            died = Outcome(target.name, 0, 0, [Fault("The process died", f"status {status}", data)])
            (own / "outcome").write_bytes(msgspec.msgpack.encode(died))


if __name__ == "__main__":
    main(*sys.argv[1:])
