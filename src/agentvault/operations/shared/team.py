"""Naming a project in the commands for a team's server."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from msgspec import Struct

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.projects.places import Place, normalize_remote
from agentvault.operations.registry import Doc
from agentvault.operations.shared.projects import KnownProjects
from agentvault.postgres import access
from agentvault.postgres.access import ServerProject
from agentvault.remote.team.matching import LocalProject, best_on_server, local_projects
from agentvault.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

ProjectName = Annotated[str, Doc("The project's name or folder")]
Role = Annotated[str, Doc("A PostgreSQL role: one person's, or a group's")]
Server = Annotated[str | None, Doc("The server's URL or ID; not needed if there is only one", metavar="URL")]


class Grants(Struct, frozen=True, kw_only=True):
    project: str
    repository: str | None
    roles: list[str]  # Besides the owner.


def grants_of(connection: "Connection", project: ServerProject) -> Grants:
    roles = access.members(connection, project.id)
    return Grants(project=project.name, repository=project.remote or None, roles=roles)


def require_owner(connection: "Connection") -> None:
    role, is_owner = access.who_am_i(connection)
    if not is_owner:
        raise InvalidInput(f"Only the database's owner can grant and revoke, and you are {role!r}.")


class NamedProject:
    """A local project, among the others that it might be taken for."""

    def __init__(self, workspace: Workspace, text: str) -> None:
        known = KnownProjects(workspace, [text])
        self._all = local_projects(workspace.history, {}, list(known.by_place))
        try:
            places = known.named(text).places
            self.local = next(each for each in self._all if each.project.places & places)
        except NotFound:  # It may be a checkout in which nothing has been done yet.
            found = [each for each in self._all if each.project.answers_to(text)]
            if len(found) != 1:
                raise
            self.local = found[0]
        self.is_excluded = known.is_excluded(self.local.places)

    def among(self, theirs: Sequence[ServerProject]) -> ServerProject | None:
        return best_on_server(self.local, self._all, theirs)


def with_name(theirs: Sequence[ServerProject], text: str) -> ServerProject | None:
    remote = normalize_remote(text)
    found = (
        each for each in theirs if each.name.casefold() == text.casefold() or remote == each.remote != ""
    )
    return next(found, None)


def add_local(
    connection: "Connection", local: LocalProject, theirs: Sequence[ServerProject]
) -> ServerProject:
    """Give the server a project for a local one."""
    names = [local.project.name, local.remote.partition("/")[2], local.remote]
    return _add(connection, names, local.remote, local.root_commit, theirs)


def add_unknown(connection: "Connection", text: str, theirs: Sequence[ServerProject]) -> ServerProject:
    """Give the server a project of which this machine knows only a name or a repository's URL."""
    remote = normalize_remote(text)
    if remote:
        return _add(
            connection, [Place(remote=remote).name, remote.partition("/")[2], remote], remote, "", theirs
        )
    if os.path.isabs(text) or text.startswith(("~", "./", "../")):
        raise InvalidInput(f"There is no folder {text}. Give a project's name, or its repository's URL.")
    return _add(connection, [text], "", "", theirs)


def _add(
    connection: "Connection", names: list[str], remote: str, commit: str, theirs: Sequence[ServerProject]
) -> ServerProject:
    free = [name.strip() for name in names if name and not with_name(theirs, name.strip())]
    if not free:
        raise InvalidInput(
            f"The server has a project called {names[0]}, which may be another one. If it is this one, "
            f"share it with `--as {names[0]}`. If not, rename yours with `agentvault project rename`."
        )
    if len(free[0]) > access.LONGEST_NAME or not free[0].isprintable():
        raise InvalidInput(f"A project's name has up to {access.LONGEST_NAME} printable characters.")
    return access.add_project(connection, free[0], remote, commit)
