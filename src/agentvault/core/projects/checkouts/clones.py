"""Deciding which checkouts are one project, from the remotes that they have and have had."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from agentvault.core.projects.checkouts.known_checkouts import KnownCheckout, Sighting
from agentvault.core.projects.paths import is_named_as_template, name_key
from agentvault.core.projects.places import Place


def join_checkouts(
    checkouts: Mapping[str, KnownCheckout],
    by_remote: Mapping[str, Mapping[str, Sighting]],
    elsewhere: Mapping[str, str],
) -> dict[str, str]:
    """Map each checkout's ID to its project, which is named by the lowest ID among its checkouts.

    `by_remote` gives, for each remote and checkout ID, when that checkout was first seen with the remote.
    `elsewhere` gives the machine of each checkout that is not on this one.
    """
    pairs = [(id, known.last.cloned_from) for id, known in checkouts.items()]
    for remote, sightings in by_remote.items():
        pairs += _clones(remote, [checkouts[id] for id in sightings], sightings)

    parents = {id: id for id in checkouts}  # A union-find forest.

    def find(id: str) -> str:
        while parents[id] != id:
            id = parents[id]
        return id

    def join(pairs: list[tuple[str, str]]) -> dict[str, str]:
        for a, b in pairs:
            if b in checkouts:
                lower, higher = sorted((find(a), find(b)))
                parents[higher] = lower
        return {id: find(id) for id in checkouts}

    projects = join(pairs)
    return join(_across_machines(checkouts, projects, elsewhere)) if elsewhere else projects


def _across_machines(
    checkouts: Mapping[str, KnownCheckout], projects: Mapping[str, str], elsewhere: Mapping[str, str]
) -> list[tuple[str, str]]:
    """Checkouts on two machines with one first commit are one project, unless their remotes differ.

    That commit may be a template's, so the names must agree too. Two that were seen at one commit need not
    agree, unless there is a sign of a template, as when several projects here have that first commit.
    """
    by_commit: dict[str, list[KnownCheckout]] = defaultdict(list)
    for known in checkouts.values():
        if known.first_commit:
            by_commit[known.first_commit].append(known)
    pairs = []
    for related in by_commit.values():
        located = {(elsewhere.get(known.id), projects[known.id]) for known in related}
        is_repeated = max(Counter(machine for machine, _ in located).values()) > 1
        is_template = is_repeated or any(map(_may_be_from_template, related))
        groups: dict[str, list[KnownCheckout]] = defaultdict(list)
        for known in related:
            is_comparable = known.seen_commit and not is_template
            alike = [each for each in related if is_comparable and each.seen_commit == known.seen_commit]
            groups[min(map(_name, alike or [known]))].append(known)
        for group in groups.values():
            hosted = {projects[known.id] for known in group if _is_hosted(known.last.remote)}
            other = next((known for known in group if known.id in elsewhere), None)
            if other and len(hosted) <= 1:
                pairs += [(other.id, known.id) for known in group]
    return pairs


def _may_be_from_template(known: KnownCheckout) -> bool:
    """It is named like one, or has had a remote of another name than its present one."""
    remotes = [*known.other_remotes, *(each.remote for each in known.sightings)]
    names = {name_key(remote) for remote in remotes if _is_hosted(remote)}
    return is_named_as_template(_name(known)) or bool(names - {_name(known)})


def _name(known: KnownCheckout) -> str:
    return name_key(known.last.remote or known.last.root)


def _is_hosted(remote: str) -> bool:
    """A remote that is a folder has another path on each machine."""
    return bool(remote) and not remote.startswith("/") and remote[1:2] != ":"


def _clones(
    remote: str, checkouts: list[KnownCheckout], first_seen: Mapping[str, Sighting]
) -> list[tuple[str, str]]:
    """Checkouts that have a remote now are one project. One that has left it stays if that was a rename."""
    current = [known for known in checkouts if known.last.remote == remote]
    former = [known for known in checkouts if known.last.remote != remote]
    pairs = [(current[0].id, known.id) for known in current[1:]]
    # Clones that went to different remotes were made from a template.
    if len({known.last.remote or known.id for known in former}) != 1:
        return pairs
    for known in former:
        if _began_as_template(known, remote):
            continue
        left = _time_of_leaving(known, remote)
        # A checkout that came only after this one had left may be another repository under the old name.
        for other in current:
            was_seen_before = first_seen[other.id].since < left
            is_older = 0 < other.created / 1e9 < first_seen[known.id].since
            if was_seen_before or is_older:
                pairs.append((known.id, other.id))
    return pairs


def _began_as_template(known: KnownCheckout, remote: str) -> bool:
    """A template is cloned into a folder that is named for the new project, and then loses its remote."""
    folder = Place(known.sightings[0].root).name.casefold()
    if folder == Place(remote=remote).name:
        return False
    return not known.last.remote or folder == Place(remote=known.last.remote).name


def _time_of_leaving(known: KnownCheckout, remote: str) -> float:
    had = [number for number, sighting in enumerate(known.sightings) if sighting.remote == remote]
    return known.sightings[had[-1] + 1].since if had else known.sightings[0].since
