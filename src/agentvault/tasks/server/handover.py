"""What sharing a project, and no longer sharing it, do to its claims and checkpoints."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote
from agentvault.postgres.projects import TeamProject
from agentvault.tasks.server.backend import ServerBackend
from agentvault.tasks.server.carrying import carry_to_server
from agentvault.tasks.server.link import Link, work_folder
from agentvault.tasks.store.backend import SqliteConnector

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

_MAX_UNREAD = 200
_WITH_WORK = """SELECT wanted FROM unnest(%s::bigint[]) AS wanted
WHERE EXISTS (SELECT FROM agentvault.claims WHERE project = wanted)
OR EXISTS (SELECT FROM agentvault.finished_work WHERE project = wanted)
OR EXISTS (SELECT FROM agentvault.checkpoints WHERE project = wanted)"""


@contextmanager
def _open(ctx: Context, remote: Remote, project: TeamProject) -> Iterator[ServerBackend]:
    with SqliteConnector(ctx).connect(project.place or Place()) as local:
        yield ServerBackend(Link(ctx, local.state, remote, project, offline=False), local)


def exchange_work(
    ctx: Context, connection: "Connection", remote: Remote, projects: list[TeamProject]
) -> None:
    """One query tells which projects have no work on the server, so that those need no more."""
    if not projects:
        return
    ids = [project.id for project in projects]
    with_work = {id for (id,) in connection.execute(_WITH_WORK, [ids])}
    for project in projects:
        last_seen = {path.read_bytes() for path in work_folder(ctx.data, remote, project).glob("*.json")}
        if project.id in with_work or last_seen != {b"[]"}:
            to_server(ctx, remote, project)
            continue
        with _open(ctx, remote, project) as backend:
            carry_to_server(backend, project.place or Place())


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
