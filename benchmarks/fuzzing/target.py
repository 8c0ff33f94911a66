"""What is fuzzed, and what counts as a hang."""

import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Target:
    """`check` gets an input and a folder of its own. Whatever it raises is a fault."""

    name: str
    check: Callable[[bytes, Path], None]
    seeds: Sequence[bytes]
    words: Sequence[str]  # What means something to this reader.
    is_json: bool = False  # One value a line.
    longest: int = 96_000  # For the growth check. A longer input may be refused or cut, and so look fast.


class Hang(BaseException):
    """No `Exception`, which the code under test might catch."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """In CPU time, so that a busy machine makes no hangs."""

    def stop(*_: object) -> None:
        raise Hang

    previous = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)
