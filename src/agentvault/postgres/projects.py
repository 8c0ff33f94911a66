"""The server's projects as of the last exchange, and which of them the user shares. It needs no network."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.projects.corrections.identity import CorrectedIdentity
from agentvault.core.projects.identity import identity_of
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote, list_remotes

_FILE = "projects.json"


class TeamProject(Struct, frozen=True, kw_only=True):
    id: int  # On the server.
    name: str
    remote: str = ""  # Of its repository, if the server knows.
    place: Place | None = None  # The local project that it is, if there is one.
    shared: bool = False  # The user has agreed that the local project goes to the server.
    agreed: tuple[Place, ...] = ()  # The places that the local project had then.
    granted: bool = True  # If not, what the user sent earlier is still there.
    leaving: bool = False  # It was unshared, and the server has yet to be told.

    def covers(self, identity: CorrectedIdentity, place: Place) -> bool:
        """Whether the user's agreement holds for a place.

        It holds for new clones and worktrees. A split narrows it, but neither a merge nor a repository that
        joins the project later widens it.
        """
        if self.place is None or not identity.same(self.place, place):
            return False
        agreed = self.agreed or (self.place,)
        return place in agreed or any(_is_copy(identity, place, each) for each in agreed)


def _is_copy(identity: CorrectedIdentity, place: Place, agreed: Place) -> bool:
    if not identity.automatic.same(place, agreed):
        return False
    if identity.submodule_of(place) != identity.submodule_of(agreed):
        return False
    is_same_checkout = bool(place.checkout) and place.checkout == agreed.checkout
    return is_same_checkout or place.remote in ("", agreed.remote)


def known_projects(data: Path, remote: Remote) -> list[TeamProject]:
    """Also those whose grant was revoked."""
    path = remote.state_folder(data) / _FILE
    try:
        return msgspec.json.decode(path.read_bytes(), type=list[TeamProject])
    except FileNotFoundError:
        return []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InvalidInput(f"{path} is damaged. Delete it, and share your projects again.") from None


def team_projects(data: Path, remote: Remote) -> list[TeamProject]:
    """Those that the user may read."""
    return [project for project in known_projects(data, remote) if project.granted]


def save_team_projects(data: Path, remote: Remote, projects: list[TeamProject]) -> None:
    make_private_folder(remote.state_folder(data))
    write_atomically(remote.state_folder(data) / _FILE, msgspec.json.encode(projects))


def team_project_at(ctx: Context, place: Place) -> tuple[Remote, TeamProject] | None:
    """The server's project for a local one. It is `shared` only if that holds for this very place."""
    found = None
    for remote in list_remotes(ctx.data, "team"):
        identity = identity_of(ctx)
        for project in team_projects(ctx.data, remote):
            if project.shared and project.covers(identity, place):
                return remote, project
            if project.place and identity.same(project.place, place):
                found = found or (remote, replace(project, shared=False))
            elif not project.place and project.remote and project.remote == place.remote:
                found = found or (remote, replace(project, place=place))  # Cloned since the last exchange.
    return found
