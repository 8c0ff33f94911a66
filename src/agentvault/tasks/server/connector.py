"""Choosing, for a member of a team, between the server and this machine."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.projects.places import Place
from agentvault.core.remotes import list_remotes
from agentvault.postgres.projects import known_projects
from agentvault.tasks.backend import Backend
from agentvault.tasks.server.backend import ServerBackend
from agentvault.tasks.server.carrying import carry_to_server
from agentvault.tasks.server.handover import from_server
from agentvault.tasks.server.link import Link, work_folder
from agentvault.tasks.shared_work import shared_project
from agentvault.tasks.store.backend import SqliteConnector


class TeamConnector:
    """Implements `Connector`. A project that is not shared gets the local backend."""

    def __init__(self, ctx: Context, *, offline: bool = False) -> None:
        self._ctx, self._offline = ctx, offline or ctx.is_hook
        self._local = SqliteConnector(ctx)

    @contextmanager
    def connect(self, place: Place) -> Iterator[Backend]:
        shared = shared_project(self._ctx, place)
        if shared is None and not self._offline:
            self._take_back_unshared()
        with self._local.connect(place) as local:
            if shared is None:
                yield local
                return
            backend = ServerBackend(Link(self._ctx, local.state, *shared, offline=self._offline), local)
            if not self._offline:
                with suppress(VaultError):  # The next call tries again.
                    carry_to_server(backend, place)
            yield backend

    def may_have_claims(self) -> bool:
        data = self._ctx.data
        projects = (each for remote in list_remotes(data, "team") for each in known_projects(data, remote))
        return any(each.shared for each in projects) or self._local.may_have_claims()

    def wake(self) -> None:
        self._local.wake()

    def _take_back_unshared(self) -> None:
        """Sharing also ends when the grant is revoked, or when another of the user's machines ends it."""
        data = self._ctx.data
        for remote in list_remotes(data, "team"):
            for project in known_projects(data, remote):
                if not (project.shared and project.granted) and work_folder(data, remote, project).exists():
                    from_server(self._ctx, remote, project)
