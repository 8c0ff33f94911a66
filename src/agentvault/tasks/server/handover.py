"""What sharing a project, and no longer sharing it, do to its claims and checkpoints."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from agentvault.core.context import Context
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote
from agentvault.postgres.projects import TeamProject
from agentvault.tasks.server.backend import ServerBackend
from agentvault.tasks.server.carrying import carry_to_server
from agentvault.tasks.server.link import Link
from agentvault.tasks.store.backend import SqliteConnector

_MAX_UNREAD = 200


@contextmanager
def _open(ctx: Context, remote: Remote, project: TeamProject) -> Iterator[ServerBackend]:
    with SqliteConnector(ctx).connect(project.place or Place()) as local:
        yield ServerBackend(Link(ctx, local.state, remote, project, offline=False), local)


def to_server(ctx: Context, remote: Remote, project: TeamProject) -> None:
    """Send what was recorded here, and fetch what hooks show."""
    with _open(ctx, remote, project) as backend:
        backend.link.check_share()
        carry_to_server(backend, project.place or Place())
        backend.remember_all()
        backend.link.require()


def from_server(ctx: Context, remote: Remote, project: TeamProject) -> None:
    """Keep this machine's claims and the user's checkpoints, once the project is no longer marked as shared.

    If the server is away or has dropped them already, they are kept as they were last seen.
    """
    with _open(ctx, remote, project) as backend:
        local = backend.local
        backend.link.check_share()
        claims, checkpoints = backend.claims.held_here(), backend.checkpoints.own()
        unread = {each.checkpoint for each in backend.events.unread_answers(_MAX_UNREAD)}
        with local.transaction():
            for claim in claims:
                local.claims.acquire(claim.item, claim.holder, claim.lease)
            for checkpoint in checkpoints:
                if backend.checkpoints.is_local(checkpoint.id):
                    continue
                local.checkpoints.save(checkpoint)
                if not checkpoint.answer or checkpoint.id in unread:
                    local.events.announce(checkpoint)
        local.flush()
        local.events.notify()
        shutil.rmtree(backend.link.folder, ignore_errors=True)  # Another process may be at it too.
