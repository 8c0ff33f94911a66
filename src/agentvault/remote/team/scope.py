"""Which of the servers' projects and authors a call is about, and asking each server in turn."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from agentvault.core.errors import NotFound, Unreachable, VaultError
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote, list_remotes
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.postgres.connection import connect
from agentvault.postgres.projects import TeamProject, team_projects
from agentvault.remote.team.store.sessions_read import authors_in
from agentvault.workspace.freshness import Freshness

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

ME = "me"

T = TypeVar("T")


@dataclass(frozen=True)
class Server:
    """An open connection, with the projects and the teammates that are wanted there."""

    connection: "Connection"
    projects: dict[int, TeamProject]
    authors: list[str]  # Never the user.


class TeamScope:
    """Making one needs no network. It is false if no server has to be asked."""

    def __init__(
        self,
        catalogue: Catalogue,
        freshness: Freshness,
        project: str | Place | None = None,
        author: str | None = None,
    ) -> None:
        """`project` is a name or a folder as the user gives it, or a place. `author` is a role, or `me`."""
        self.catalogue, self.freshness = catalogue, freshness
        self._ctx = ctx = catalogue.history.ctx
        self.author = (author or "").strip()
        self.includes_me = self.author.casefold() in ("", ME)  # `ask` may find that the role is the user's.
        self.is_only_on_server = False  # The project is one of which nothing is stored here.
        self.projects: dict[Remote, list[TeamProject]] = {}
        remotes = [] if ctx.vault or self.author.casefold() == ME else list_remotes(ctx.data, "team")
        if not (remotes or self.includes_me):
            raise NotFound(f"No team is searched here, so nothing is by {self.author!r}. Leave out `author`.")
        known = {remote: team_projects(ctx.data, remote) for remote in remotes}
        is_wanted = self._test_for(project) if project and any(known.values()) else None
        for remote, projects in known.items():
            if wanted := list(filter(is_wanted, projects)):
                self.projects[remote] = wanted
        if not self.projects:
            self.is_only_on_server = False
            if not self.includes_me:
                raise NotFound(
                    f"The team's server has no such project for you, so nothing is by {self.author!r}. "
                    "`agentvault remote list` shows its projects."
                )

    def __bool__(self) -> bool:
        return bool(self.projects)

    def _test_for(self, project: str | Place) -> Callable[[TeamProject], bool]:
        places, name = [project] if isinstance(project, Place) else [], ""
        if isinstance(project, str):
            with suppress(NotFound):
                places = [place for each in self.catalogue.projects_named(project) for place in each.places]
            if not places:  # Otherwise a namesake on the server would pass for the local project.
                self.is_only_on_server, name = True, project.casefold()
                if self._ctx.resolve(project).is_dir():
                    places = [place_at(self._ctx, self._ctx.resolve(project))]
        identity = identity_of(self._ctx)

        def is_wanted(each: TeamProject) -> bool:
            own = each.place
            return each.name.casefold() == name or bool(own and any(identity.same(own, p) for p in places))

        return is_wanted

    def name_of(self, project: TeamProject) -> str:
        """A project is shown under its local name, if it has one."""
        if project.place:
            identity = identity_of(self._ctx)
            for place, local in self.catalogue.projects.items():
                if identity.same(place, project.place):
                    return local.name
        return project.name

    def ask(self, question: Callable[[Server], T], *, required: bool = False) -> list[T]:
        """Each server's answer. One that fails makes the reply incomplete, unless it is `required`."""
        answers = []
        faults: list[VaultError] = []
        teammates: set[str] = set()
        for remote, projects in self.projects.items():
            try:
                with connect(self._ctx, remote.address) as connection:
                    by_id = {each.id: each for each in projects}
                    me, others = authors_in(connection, list(by_id))
                    teammates.update(others)
                    if _named(self.author, [me, *others]) == [me]:
                        self.includes_me = True
                    elif authors := _named(self.author, others) if self.author else others:
                        answers.append(question(Server(connection, by_id, authors)))
            except VaultError as error:
                faults.append(error)
        if faults and required and not any(answers):
            raise Unreachable(f"Teammates' sessions stay on the server, so this needs it. {faults[0]}")
        for fault in faults:
            self.freshness.mark_incomplete(f"Teammates' sessions are missing, so this is incomplete. {fault}")
        if not (answers or faults or self.includes_me):
            known = ", ".join([ME, *sorted(teammates)])
            raise NotFound(f"No teammate called {self.author!r} shares sessions here. Use one of: {known}.")
        return answers


def _named(name: str, roles: Sequence[str]) -> list[str]:
    """Two roles may differ only in case."""
    return [name] if name in roles else [role for role in roles if role.casefold() == name.casefold()]
