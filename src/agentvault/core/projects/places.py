"""Where a folder's repository is now, and what projects are called. `identity.py` compares places."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.paths import folder_key

_URL = re.compile(r"(?:[a-z+]+://(?:[^/]*@)?([^/:]+)(?::\d+)?/|(?:[^/@]+@)?([^/:\\]{2,}):(?!//))(.+)", re.I)
_AGENT_WORKTREE = re.compile(r"[/\\](?:\.claude[/\\]|\.)worktrees[/\\].*")
COMMON_BRANCHES = frozenset({"main", "master", "develop", "dev", "trunk", "HEAD"})
_MAX_CLONE_DEPTH = 8
_MAX_SIBLINGS = 500


class Place(Struct, frozen=True, omit_defaults=True, order=True):
    """What identified a project when a session was archived. Any part may be unknown."""

    root: str = ""  # The main checkout, or the working folder outside a repository.
    remote: str = ""  # As `host/owner/name`.
    checkout: str = ""  # Its ID in `projects.json`. The first release recorded none.

    @property
    def name(self) -> str:
        return _parts(self.remote or self.root)[-1]

    def answers_to(self, text: str) -> bool:
        """Whether the text is this place's folder or address, or the last parts of one."""
        wanted = _parts(normalize_remote(text) or text.casefold())
        if self.root and folder_key(self.root) == folder_key(text):
            return True
        return any(
            _parts(known.casefold())[-len(wanted) :] == wanted for known in (self.root, self.remote) if known
        )


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]", path.strip("/\\") or path)


def normalize_remote(url: str) -> str:
    """The same text for a repository's SSH and HTTPS addresses, without credentials. Empty for a path."""
    match = _URL.fullmatch(url.strip())
    if not match:
        return ""
    return f"{match[1] or match[2]}/{match[3].strip('/').removesuffix('.git')}".lower()


def remote_of(checkout: Checkout) -> str:
    """Its own remote's address, or the path of a remote on this machine."""
    url = checkout.remote()
    return as_remote(checkout, url) if url else ""


def as_remote(checkout: Checkout, url: str) -> str:
    return normalize_remote(url) or checkout.local_path(url).as_posix().removesuffix(".git").rstrip("/")


def checkout_of(cwd: str, home: Path) -> Checkout | None:
    """The checkout that holds a folder. Dotfiles in git do not make the whole home one project."""
    folder = Path(cwd)
    if not folder.is_absolute() or "\0" in cwd:
        return None
    start = candidate = os.path.realpath(folder)
    while True:
        is_marked = os.path.lexists(f"{candidate}/.git") and (candidate == start or Path(candidate) != home)
        if is_marked and (checkout := Checkout.at(Path(candidate))):
            return checkout
        parent = os.path.dirname(candidate)
        if parent == candidate:
            return None
        candidate = parent


def locate(checkout: Checkout | None, cwd: str, remote: str) -> Place:
    """The place of a working folder in this checkout, or in none. `remote` is what a transcript recorded."""
    recorded = normalize_remote(remote)
    if checkout is None:
        return Place(_AGENT_WORKTREE.sub("", cwd), recorded)
    for _ in range(_MAX_CLONE_DEPTH):
        url = checkout.remote()
        if not url or normalize_remote(url):
            return Place(str(checkout.main_folder), normalize_remote(url) or recorded)
        # A clone of a local repository is that repository's project.
        cloned = checkout.cloned_from()
        if cloned is None:
            return Place(str(checkout.main_folder), remote_of(checkout))
        checkout = cloned
    return Place(str(checkout.main_folder), recorded)


def checkout_beside(cwd: str, branches: Sequence[str]) -> Checkout | None:
    """The repository of a worktree that has been removed: the one neighbour that has its branch."""
    distinctive = [branch for branch in branches if branch not in COMMON_BRANCHES]
    if not distinctive or not os.path.isabs(cwd) or os.path.exists(cwd):
        return None
    try:
        siblings = sorted(Path(cwd).parent.iterdir())[:_MAX_SIBLINGS]
    except (OSError, ValueError):
        return None
    owners = {
        checkout.common: checkout
        for checkout in map(Checkout.at, siblings)
        if checkout and any(map(checkout.has_branch, distinctive))
    }
    return owners.popitem()[1] if len(owners) == 1 else None


@dataclass(frozen=True)
class Project:
    name: str  # Unique among the known projects.
    places: frozenset[Place]

    def answers_to(self, text: str) -> bool:
        return any(place.answers_to(text) for place in self.places)


def look_alike(a: Place, b: Place) -> bool:
    """Whether two places seem to be one project, when nothing is known of them but folder and remote."""
    if a.remote and a.remote == b.remote:
        return True
    # One folder is one project when a remote was added or moved, but not when it was reused for another.
    is_one_folder = bool(a.root) and folder_key(a.root) == folder_key(b.root)
    return is_one_folder and (not a.remote or not b.remote or a.name == b.name)


def group_alike(places: Iterable[Place]) -> list[set[Place]]:
    groups: dict[Place, set[Place]] = {}
    seen: dict[str, list[Place]] = defaultdict(list)
    # Those with a remote come first, so that a bare folder joins one of them and never bridges two.
    for place in sorted(set(places) - {Place()}, key=lambda place: (not place.remote, place)):
        folder = folder_key(place.root)
        related = [other for other in seen[place.remote][:1] + seen[folder] if look_alike(place, other)]
        group = {place}.union(*(groups[other] for other in (related if place.remote else related[:1])))
        groups.update(dict.fromkeys(group, group))
        for key in filter(None, (place.remote, folder)):
            seen[key].append(place)
    return list({id(group): group for group in groups.values()}.values())


def name_projects(groups: Sequence[tuple[str, set[Place]]]) -> dict[Place, Project]:
    """Call each group by the shortest ending of its address or folder that no other has."""
    paths = [_parts(address) for address, _ in groups]
    endings = Counter("/".join(path[start:]).casefold() for path in paths for start in range(len(path)))
    taken: Counter[str] = Counter()
    projects = {}
    for (_, group), path in zip(groups, paths, strict=True):
        names = ["/".join(path[start:]) for start in reversed(range(len(path)))]
        name = next((name for name in names if endings[name.casefold()] == 1), names[-1])
        taken[name] += 1
        if taken[name] > 1:  # Two repositories have had one folder.
            name = f"{name}-{taken[name]}"
        projects.update(dict.fromkeys(group, Project(name, frozenset(group))))
    return projects
