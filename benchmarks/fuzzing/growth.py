"""Looks for input whose time grows faster than its size, by repeating a short fragment n and 8n times."""

import gc
import re
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from random import Random

from benchmarks.fuzzing.mutation import dump_rows, places, rows_of
from benchmarks.fuzzing.target import Hang, Target, within

FACTOR = 8
WORST_RATIO = 24  # Linear time gives 8, and quadratic time 64.
_NOTICEABLE_SECONDS = 0.005  # Below this a ratio is noise.
_PATIENCE_SECONDS = 3
_FRAGMENT = re.compile("«(.*?)»", re.S)


@dataclass(frozen=True)
class Shape:
    description: str
    make: Callable[[int], bytes]  # An input of about this size.


@dataclass(frozen=True)
class Growth:
    shape: Shape
    ratio: float
    seconds: float  # At the larger size.


def _stretching(text: bytes, words: list[bytes], random: Random) -> Shape:
    at = random.choice((0, len(text), *random.choices(range(len(text) + 1), k=4)))
    unit = b"".join(random.choices(words, k=random.choice((1, 1, 2, 3))))
    if random.random() < 0.3:
        unit = text[at : at + random.choice((2, 5, 12, 40))] or unit
    rest = random.choice((text[at:], text[at:], b"x"))
    return Shape(
        f"{text[:at][-30:]!r} + {unit!r} * n + {rest[:20]!r}",
        lambda size: text[:at] + unit * (size // len(unit)) + rest,
    )


def _stretching_json(seed: bytes, words: list[bytes], random: Random) -> Shape:
    """One string or list grows. The file's own rows are such a list."""
    top = [rows_of(seed)]
    found = [
        (holder, key) for holder, key in places(top) if holder[key] and isinstance(holder[key], str | list)
    ]
    # Prose is read more closely than names and IDs are.
    weights = [40 if holder is top else 8 if " " in str(holder[key]) else 1 for holder, key in found]
    [(holder, key)] = random.choices(found, weights)
    old = holder[key]
    inner = _stretching(old.encode(), words, random) if isinstance(old, str) else None
    at = random.randrange(len(old))
    unit = old[at : at + random.randint(1, 3)]

    def make(size: int) -> bytes:
        if inner:
            holder[key] = inner.make(size).decode(errors="replace")
        else:
            holder[key] = old[:at] + unit * (FACTOR * size // len(repr(unit))) + old[at:]
        return dump_rows(top[0])

    return Shape(f"{key}: {inner.description if inner else f'{repr(unit)[:80]} * n'}", make)


def _written(template: str) -> Shape:
    def make(size: int) -> bytes:
        def repeated(fragment: re.Match[str]) -> str:
            return "".join(fragment[1].replace("№", f"{number:06}") for number in range(count))

        count = size // sum(map(len, _FRAGMENT.findall(template)))
        return _FRAGMENT.sub(repeated, template).encode()

    return Shape(repr(template), make)


def suspects(target: Target) -> list[Shape]:
    listed = tomllib.loads(Path(__file__).with_name("shapes.toml").read_text("utf-8"))
    return [_written(template) for template in listed.get(target.name, ())]


def _seconds(target: Target, data: bytes, folder: Path) -> float:
    gc.disable()  # A full collection would be charged to whichever input set it off.
    start = time.thread_time()  # The process's clock is coarse while a timer runs on it.
    try:
        # Faults are for the fuzzer to report.
        with suppress(Exception, Hang), within(_PATIENCE_SECONDS):
            target.check(data, folder)
        return time.thread_time() - start
    finally:
        gc.enable()


def measure(target: Target, shape: Shape, folder: Path) -> Growth:
    """Goes up through three sizes, and stops once the time is long enough to judge."""
    size = target.longest // FACTOR**2
    large = min(_seconds(target, shape.make(size), folder) for _ in range(2))  # The first compiles patterns.
    for _ in range(2):
        size *= FACTOR
        small, large = large, _seconds(target, shape.make(size), folder)
        if large > _PATIENCE_SECONDS / (WORST_RATIO + 1) or (
            large > _NOTICEABLE_SECONDS and large < 1.25 * FACTOR * small
        ):
            break
    if large < _NOTICEABLE_SECONDS:
        return Growth(shape, 0, large)
    if (
        2 * FACTOR * small < large < _PATIENCE_SECONDS
    ):  # Once more, in case something was compiled or imported on the way.
        large = min(large, _seconds(target, shape.make(size), folder))
    return Growth(shape, large / small, large)


def growths(target: Target, folder: Path, seconds: float, seed: int = 1) -> Iterator[Growth]:
    """The listed shapes, then as many seeded ones as fit into so many CPU seconds."""
    for shape in suspects(target):
        yield measure(target, shape, folder)
    random, words = Random(seed), [word.encode() for word in target.words]
    end = time.process_time() + seconds
    while time.process_time() < end:
        stretching = _stretching_json if target.is_json else _stretching
        yield measure(target, stretching(random.choice(target.seeds), words, random), folder)
