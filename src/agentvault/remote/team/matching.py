"""Which local project is which of the server's: by remote, then by first commit, then by name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.git.checkout import Checkout
from agentvault.core.git.process import ask_git
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.core.projects.places import Place, Project, checkout_of, normalize_remote
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.store import History
from agentvault.postgres.access import ServerProject

_GIT_SECONDS = 10
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Likeness(IntEnum):
    NONE = 0
    NAME = 1
    ROOT_COMMIT = 2
    REMOTE = 3


@dataclass
class LocalProject:
    ctx: Context
    project: Project
    root_commits: dict[str, str]  # A cache, by the ID of a checkout.

    @cached_property
    def places(self) -> list[Place]:
        """The first stands for the project. It is one that gives the project its name, and exists."""
        identity = identity_of(self.ctx)
        known = {each for place in self.project.places for each in identity.places_of(place)}
        places = {each for each in known if any(identity.same(each, place) for place in self.project.places)}
        name = self.project.name.rpartition("/")[2].casefold()

        def rank(place: Place) -> tuple[list[bool], Place]:
            is_bare = place == Place(place.name)
            is_absent = not identity.is_present(place)
            is_part = bool(identity.submodule_of(place))
            is_renamed = place.name.casefold() != name
            return [is_bare, is_part, is_renamed, is_absent, not place.remote, not place.root], place

        return sorted(places | self.project.places, key=rank)

    @cached_property
    def _remotes(self) -> list[str]:
        """A remote that is a folder means nothing on another machine."""
        identity = identity_of(self.ctx)
        remotes = [place.remote for place in self.places if not identity.submodule_of(place)]
        return [
            each for each in remotes if each and not each.startswith("/") and normalize_remote(f"x://{each}")
        ]

    @property
    def remote(self) -> str:
        return self._remotes[0] if self._remotes else ""

    @cached_property
    def root_commit(self) -> str:
        identity = identity_of(self.ctx)
        for place in self.places:
            if not place.checkout or not identity.is_present(place) or not os.path.isdir(place.root):
                continue
            if not self.root_commits.get(place.checkout):
                self.root_commits[place.checkout] = _root_commit(self.ctx, Path(place.root))
            if self.root_commits[place.checkout]:
                return self.root_commits[place.checkout]
        return ""

    def likeness(self, theirs: ServerProject) -> Likeness:
        if theirs.remote and theirs.remote in self._remotes:
            return Likeness.REMOTE
        names = {self.project.name, self.places[0].name, Place(self.places[0].root).name}
        has_name = theirs.name.casefold() in {name.casefold() for name in names}
        has_other_remote = bool(theirs.remote and self._remotes)
        if has_other_remote and not has_name:  # Projects that began from one template have one first commit.
            return Likeness.NONE
        if theirs.root_commit and self.root_commit:
            return Likeness.ROOT_COMMIT if theirs.root_commit == self.root_commit else Likeness.NONE
        return Likeness.NAME if has_name and not has_other_remote else Likeness.NONE


def _root_commit(ctx: Context, folder: Path) -> str:
    checkout = Checkout.at(folder)
    if checkout is None or checkout.shallow_commits():
        return ""
    arguments = "--max-parents=0", "--first-parent", "HEAD", "--"
    commit = (
        (ask_git(folder, ctx.machine.env, "rev-list", *arguments, seconds=_GIT_SECONDS) or b"")
        .decode()
        .strip()
    )
    return commit if _COMMIT.fullmatch(commit) else ""


def local_projects(
    history: History, root_commits: dict[str, str], more: Sequence[Place] = ()
) -> list[LocalProject]:
    """Those that have sessions or a known checkout."""
    if checkout_of(str(history.ctx.cwd), history.ctx.machine.home):
        place_at(history.ctx)  # A new clone has no session yet.
    checkouts = identity_of(history.ctx).checkouts.values()
    places = [Place(known.last.root, known.last.remote, known.id) for known in checkouts]
    projects = Catalogue(history, [*places, *more]).projects.values()
    return [LocalProject(history.ctx, project, root_commits) for project in dict.fromkeys(projects)]


def best_local(theirs: ServerProject, ours: Sequence[LocalProject]) -> LocalProject | None:
    """None if two fit equally well."""
    by_remote = [each for each in ours if theirs.remote and theirs.remote == each.remote]  # It needs no git.
    ranked = [(each.likeness(theirs), each) for each in by_remote or ours]
    best = max((likeness for likeness, _ in ranked), default=Likeness.NONE)
    found = [each for likeness, each in ranked if likeness == best]
    return found[0] if best and len(found) == 1 else None


def best_on_server(
    local: LocalProject, ours: Sequence[LocalProject], theirs: Sequence[ServerProject]
) -> ServerProject | None:
    """None unless each of the two fits the other better than any third."""
    best = max(map(local.likeness, theirs), default=Likeness.NONE)
    found = [each for each in theirs if best and local.likeness(each) == best]
    if len(found) == 1 and (best == Likeness.REMOTE or best_local(found[0], ours) is local):
        return found[0]
    return None
