"""What is to be run, and what each scheduler must be able to do with it."""

import subprocess
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from agentvault.core.files import replacing
from agentvault.core.machine import Machine
from agentvault.core.programs import find_program
from agentvault.core.untrusted import one_line

NAME = "agentvault-sync"
DESCRIPTION = "Agent Vault: archive the history of coding agents"
_SECONDS = 20


@dataclass(frozen=True)
class Job:
    machine: Machine
    program: tuple[str, ...]
    data: Path

    @property
    def command(self) -> list[str]:
        return [*self.program, "sync"]

    @property
    def env(self) -> dict[str, str]:
        """A scheduler would end a daemon along with the job, so none is started."""
        return {"AGENTVAULT_HOME": str(self.data), "AGENTVAULT_NO_DAEMON": "1"}


@dataclass
class Scheduler(ABC):
    """Its methods raise `OSError` with the cause."""

    job: Job

    name: ClassVar[str]
    program: ClassVar[str]

    def is_available(self) -> bool:
        return self._path() is not None

    @abstractmethod
    def has_job(self) -> bool: ...

    @abstractmethod
    def is_current(self) -> bool:
        """Whether the job is as `add` would make it, and is switched on."""

    @abstractmethod
    def add(self) -> None: ...

    @abstractmethod
    def remove(self) -> None: ...

    def _path(self) -> str | None:
        return find_program(self.program, self.job.machine.env.get("PATH", ""))

    def _run(self, *arguments: str, given: bytes = b"") -> bytes:
        path = self._path()
        if path is None:
            raise OSError(f"{self.program} is not on the PATH")
        env = {**self.job.machine.env, "LC_ALL": "C"}
        try:
            done = subprocess.run(
                [path, *arguments], input=given, capture_output=True, env=env, timeout=_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise OSError(f"{self.program} did not answer") from None
        if done.returncode:
            cause = one_line(done.stderr.decode(errors="replace"), 300) or f"status {done.returncode}"
            raise OSError(f"{self.program} failed: {cause}")
        return done.stdout

    def _succeeds(self, *arguments: str) -> bool:
        try:
            self._run(*arguments)
        except OSError:
            return False
        return True


def write_file(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path.resolve(), 0o644) as file:
        file.write(data)
