"""Whether a recorded path is a file of this repository, in whichever checkout or on whichever machine."""

import os
import posixpath
import re
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

from agentvault.core.projects import Place, Project, checkout_of, locate
from agentvault.history.archive import Header
from agentvault.history.catalogue import Catalogue

_AGENT_WORKTREE = re.compile(r"/(?:\.claude/|\.)worktrees/[^/]+")


class Kinship(IntEnum):
    FOREIGN = 0  # Known to be another project.
    UNKNOWN = 1  # A folder that is gone, or on another machine.
    NAMESAKE = 2  # The same, but named like this project.
    OWN = 3


class Spot(NamedTuple):
    kinship: Kinship
    path: str  # As recorded, with forward slashes.
    tail: str  # The part of it that is surely inside its repository.
    is_exact: bool = False  # That is all of the part inside.

    def is_file(self, path: str) -> bool:
        if self.is_exact:
            return self.tail == path
        return f"/{self.path}".endswith(f"/{path}") and len(path) >= len(self.tail)


def _slashed(path: str) -> str:
    return _AGENT_WORKTREE.sub("", path.replace("\\", "/")).rstrip("/")


class Places:
    def __init__(self, catalogue: Catalogue, root: Path) -> None:
        self._home = catalogue.history.ctx.machine.home
        self._here = locate(str(root), self._home)
        known = catalogue.project_at(root)
        self.project = known or Project(self._here.name, frozenset())
        self._own = Project("", self.project.places | {self._here})
        self._names = {name.casefold() for name in (self._here.name, Path(self._here.root).name)}
        self._checkouts: dict[str, tuple[str, Kinship] | None] = {}
        self._kinships: dict[Place, Kinship] = {}

    def of_session(self, place: Place) -> Kinship:
        if place not in self._kinships:
            if self._own.includes(place):
                kinship = Kinship.OWN
            elif (place.remote and self._here.remote) or os.path.isdir(place.root):
                kinship = Kinship.FOREIGN
            elif self._names.intersection(_slashed(place.root).casefold().split("/")):
                kinship = Kinship.NAMESAKE
            else:
                kinship = Kinship.UNKNOWN
            self._kinships[place] = kinship
        return self._kinships[place]

    def _checkout(self, folder: str) -> tuple[str, Kinship] | None:
        if folder not in self._checkouts:
            self._checkouts[folder] = None
            if checkout := checkout_of(folder, self._home):
                is_own = self._own.includes(locate(str(checkout.folder), self._home))
                inside = Path(os.path.realpath(folder)).relative_to(checkout.folder).as_posix()
                self._checkouts[folder] = inside, Kinship.OWN if is_own else Kinship.FOREIGN
        return self._checkouts[folder]

    def of_path(self, recorded: str, header: Header) -> Spot:
        path = _slashed(recorded)
        if path.startswith("~/"):
            path = self._home.as_posix() + path[1:]
        folder, name = posixpath.split(path)
        if found := self._checkout(folder):
            return Spot(found[1], path, posixpath.normpath(f"{found[0]}/{name}"), is_exact=True)
        kinship = self.of_session(header.place)
        if not re.match(r"/|[A-Za-z]:/", path):
            return Spot(kinship, path, path)
        bases = [base for base in map(_slashed, (header.place.root, header.info.cwd)) if base]
        base = next((base for base in bases if path.casefold().startswith(f"{base.casefold()}/")), None)
        if base and kinship != Kinship.UNKNOWN:
            return Spot(kinship, path, path[len(base) + 1 :])
        # Outside the session's folder, or below one that holds many projects, only a name can tell.
        parts = path.split("/")
        for number, part in enumerate(map(str.casefold, parts[:-1])):
            is_worktree = kinship == Kinship.OWN and part.startswith(tuple(self._names))
            if (part in self._names or is_worktree) and not os.path.isdir("/".join(parts[: number + 1])):
                return Spot(Kinship.NAMESAKE, path, name if is_worktree else "/".join(parts[number + 1 :]))
        return Spot(min(kinship, Kinship.UNKNOWN), path, path[len(base) + 1 :] if base else name)
