"""One call's way to a project on the server, and what it falls back on while the server is away."""

import hashlib
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from agentvault.core.context import Context
from agentvault.core.errors import Unreachable, VaultError
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.remotes import Remote
from agentvault.postgres.connection import connect
from agentvault.postgres.projects import TeamProject
from agentvault.tasks.store.backup import identity
from agentvault.tasks.store.database import State

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

Row = TypeVar("Row")

_READ_SECONDS = 5  # After this, a list makes do with what was last seen.
_RESOLVE_SECONDS = 20.0  # Long enough for a server to restart.
_RESOLVE_PAUSE = 0.2


class Undecided(Unreachable):
    """The connection broke during a commit, and the server has not come back to say how that ended."""


def work_folder(data: Path, remote: Remote, project: TeamProject) -> Path:
    return remote.state_folder(data) / "work" / str(project.id)


def labelled(name: str, author: str | None) -> str:
    """How a teammate's agent or shell is named. The server says who the author is."""
    return name if author is None else f"{name} ({author})"


class Link:
    """After one failure it makes no further attempt until `retry`, so that a call waits only once.

    A query names the project as `%(project)s`, and this machine as `%(machine)s`.
    """

    def __init__(
        self, ctx: Context, state: State, remote: Remote, project: TeamProject, *, offline: bool
    ) -> None:
        self.ctx, self.remote, self.project = ctx, remote, project
        self.folder = work_folder(ctx.data, remote, project)
        self.is_offline = offline
        self.fault: VaultError | None = None
        self.connection: Connection | None = None  # Only during a transaction.
        self._state = state
        self.retry()

    @cached_property
    def machine(self) -> str:
        """A copy of a data folder has the same database, but is another folder on the disk."""
        marks = f"{identity(self._state)} {self.ctx.data.stat().st_ino}"
        return hashlib.sha256(marks.encode()).hexdigest()[:16]

    def retry(self) -> None:
        self.fault = Unreachable("This does not wait for the team's server.") if self.is_offline else None

    def require(self) -> None:
        if self.fault:
            raise self.fault

    def check_share(self) -> None:
        """A role that has lost the project would read no rows, which must not replace what was last seen."""
        self.rows_if_reachable("SELECT require_share(%(project)s)")

    def rows(self, query: str, **values: object) -> list[Any]:
        if self.connection:
            return self._execute(self.connection, query, values)
        with (
            self._noting_faults(),
            connect(self.ctx, self.remote.address, seconds=_READ_SECONDS) as connection,
        ):
            return self._execute(connection, query, values)

    def rows_if_reachable(self, query: str, **values: object) -> list[Any] | None:
        """Inside a transaction, a failure still ends that."""
        if not self.connection:
            with suppress(VaultError):
                return self.rows(query, **values)
            return None
        return self.rows(query, **values)

    def write(self, query: str, **values: object) -> list[Any]:
        with self.transaction():
            return self.rows(query, **values)

    def latest(self, name: str, row: type[Row], query: str) -> list[Row]:
        """What a query returns now or, without the server, what it returned last."""
        found = self.rows_if_reachable(query)
        if found is None:
            with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
                return _decode((self.folder / f"{name}.json").read_bytes(), row)
            return []
        data = msgspec.json.encode(found)
        if not self.connection:  # A transaction may yet be rolled back.
            self.remember(name, data)
        return _decode(data, row)

    def remember(self, name: str, data: bytes) -> None:
        path = self.folder / f"{name}.json"
        with suppress(FileNotFoundError):
            if path.read_bytes() == data:
                return
        make_private_folder(self.folder)
        write_atomically(path, data)

    @contextmanager
    def transaction(
        self, otherwise: Callable[[], AbstractContextManager[None]] | None = None
    ) -> Iterator[None]:
        """Hold the project's lock on the server. If that cannot be had, run the block in `otherwise`."""
        if self.connection:
            yield
            return
        receipt = uuid.uuid4()
        with ExitStack() as stack:
            try:
                stack.enter_context(self._transaction(receipt))
            except VaultError:
                if otherwise is None:
                    raise
                stack.enter_context(otherwise())
            yield

    @contextmanager
    def _transaction(self, receipt: uuid.UUID) -> Iterator[None]:
        self.require()
        has_begun = is_committing = False
        try:
            with connect(self.ctx, self.remote.address) as connection, connection.transaction():
                self._execute(connection, "SELECT begin_work(%(project)s, %(id)s)", {"id": receipt})
                self.connection, has_begun = connection, True
                try:
                    yield
                finally:
                    self.connection = None
                is_committing = True
        except Unreachable as error:
            if not (is_committing and self._was_committed(receipt)):
                self.fault = error
                raise
        except VaultError as error:
            if not has_begun:
                self.fault = error
            raise

    def _was_committed(self, receipt: uuid.UUID) -> bool:
        """Taking the lock waits for the transaction, in case the server is still at it."""
        query = "SELECT FROM receipts WHERE (project, author, id) = (%(project)s, author(), %(id)s)"
        deadline = time.monotonic() + _RESOLVE_SECONDS
        while time.monotonic() < deadline:
            with suppress(Unreachable), connect(self.ctx, self.remote.address) as connection:
                self._execute(connection, "SELECT lock_work(%(project)s)", {})
                return bool(self._execute(connection, query, {"id": receipt}))
            time.sleep(_RESOLVE_PAUSE)
        self.fault = Undecided(
            "The team's server went away before it confirmed this. When it is back, look whether it was done."
        )
        raise self.fault

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        self.require()
        try:
            yield
        except VaultError as error:
            self.fault = error
            raise

    def _execute(self, connection: "Connection", query: str, values: dict[str, object]) -> list[Any]:
        cursor = connection.execute(query, {"project": self.project.id, "machine": self.machine, **values})
        return [] if cursor.description is None else cursor.fetchall()


def _decode(data: bytes, row: type[Row]) -> list[Row]:
    return [msgspec.convert(each, row) for each in msgspec.json.decode(data)]
