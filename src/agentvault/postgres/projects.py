"""The server's projects that this user may read, as of the last exchange. Asking needs no network."""

from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.files import write_atomically
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote, list_remotes

_FILE = "projects.json"


class TeamProject(Struct, frozen=True, kw_only=True):
    id: int  # On the server.
    name: str
    place: Place | None = None  # The local project that it is, if there is one.
    shared: bool = False  # The user has agreed that the local project goes to the server.


def team_projects(data: Path, remote: Remote) -> list[TeamProject]:
    path = remote.state_folder(data) / _FILE
    return msgspec.json.decode(path.read_bytes(), type=list[TeamProject]) if path.exists() else []


def save_team_projects(data: Path, remote: Remote, projects: list[TeamProject]) -> None:
    write_atomically(remote.state_folder(data) / _FILE, msgspec.json.encode(projects))


def team_project_at(ctx: Context, place: Place) -> tuple[Remote, TeamProject] | None:
    """The server's project for a local one, whether or not the user has shared it."""
    for remote in list_remotes(ctx.data, "team"):
        for project in team_projects(ctx.data, remote):
            if project.place and identity_of(ctx).same(project.place, place):
                return remote, project
    return None
