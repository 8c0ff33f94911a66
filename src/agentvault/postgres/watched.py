"""A connection that gives up on a server which has fallen silent. Importing this imports psycopg."""

import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

R = TypeVar("R")


class Silent(psycopg.OperationalError):
    pass


class WatchedConnection(psycopg.Connection[tuple[Any, ...]]):
    """TCP's timeouts and the server's own do not help when the server or a proxy is frozen."""

    seconds: float = 0  # The longest silence during a statement.

    def wait(self, gen: PQGen[R], *arguments: Any, **options: Any) -> R:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[R]) -> PQGen[R]:
        """psycopg resumes a step ten times a second, whether or not the socket is ready."""
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif time.monotonic() - heard > self.seconds:
                    self.pgconn.finish()
                    raise Silent(f"no answer in {self.seconds:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as end:
            result: R = end.value
            return result
