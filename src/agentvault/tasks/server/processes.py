"""The process of a holder or an agent as the server stores it. Only its own machine can look at it."""

from msgspec import Struct

from agentvault.tasks.server.link import Link
from agentvault.tasks.store import processes


class OfProcess(Struct, frozen=True, array_like=True):
    """The columns that a row of `claims` or `agents` starts with."""

    teammate: str | None  # Its author, unless that is the user.
    machine: str
    pid: int | None
    born: float | None

    def is_here(self, link: Link) -> bool:
        return self.teammate is None and self.machine == link.machine

    def token(self, link: Link, pid: int | None) -> str | None:
        """No caller here has the token of a process elsewhere, or of a teammate's shell."""
        if self.is_here(link) or (pid is None and self.teammate is None):
            return processes.token_of(pid)
        return f"{self.teammate or ''}/{self.machine}/{pid}"

    def has_ended(self, link: Link) -> bool:
        return self.is_here(link) and processes.has_ended(self.pid, self.born)


def report_ended(link: Link, row: OfProcess) -> None:
    query = "SELECT process_ended(%(project)s, %(machine)s, %(pid)s, %(born)s)"
    link.rows_if_reachable(query, pid=row.pid, born=row.born)
