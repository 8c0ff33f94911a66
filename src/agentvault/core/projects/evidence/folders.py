"""Linking worktrees and subfolders to their repositories, when they are gone or on another machine."""

from collections import defaultdict
from collections.abc import Collection

from agentvault.core.projects.evidence.clues import Grouping, label
from agentvault.core.projects.paths import (
    folder_key,
    holds_projects,
    is_within,
    keys_above,
    managed_worktree,
    name_key,
    repository_near,
)
from agentvault.core.projects.places import Place


def places_by_folder(grouping: Grouping) -> dict[str, Place]:
    """For each folder, the place that was last in use there."""

    def rank(place: Place) -> tuple[bool, bool, float]:
        sessions = grouping.seen[place]["session"].values()
        is_known = place in grouping.checkouts
        is_here = is_known and place.checkout not in grouping.identity.elsewhere
        return is_here, is_known, max((clue.last for clue in sessions), default=0)

    return {folder_key(place.root): place for place in sorted(grouping.places, key=rank) if place.root}


def link_worktrees(grouping: Grouping) -> None:
    """Follow what git or a client has recorded, and the paths that name a repository's folder."""
    by_folder = places_by_folder(grouping)
    repositories: dict[str, set[Place]] = defaultdict(set)
    for place, known in grouping.checkouts.items():
        for folder in known.worktrees:
            repositories[folder_key(folder)].add(place)
    for place in grouping.places:
        for folder in grouping.seen[place]["worktree_of"]:
            # The worktree may have been added from a subfolder.
            known_above = [key for key in keys_above(folder) if key in by_folder and not holds_projects(key)]
            outer = (by_folder[key] for key in known_above if _is_repository(grouping, by_folder[key]))
            main = by_folder.get(folder_key(folder)) or next(outer, Place(folder))
            repositories[folder_key(place.root)].add(main)

    for place in grouping.places:
        if grouping.identity.owners(place) or grouping.seen[place].was_only_worked_in:
            continue
        keys = [folder_key(place.root)]
        if not grouping.seen[place]["top"]:
            keys += keys_above(place.root)
        mains = sorted(next((repositories[key] for key in keys if key in repositories), ()))
        if not mains and (near := repository_near(place.root)) and grouping.is_gone(place):
            mains = [by_folder.get(near, Place(near))]
        # A path such as `/tmp/review` may have been a worktree of several repositories in turn.
        is_certain = all(grouping.are_joined(main, mains[0]) for main in mains)
        for main in mains:
            reason = f"{place.root} was in a worktree of {main.root}."
            if is_certain and not grouping.have_other_remotes(main, place):
                grouping.join(main, place, reason)
            else:
                grouping.hint(main, place, reason)


def link_managed_worktrees(grouping: Grouping) -> None:
    """Such a path gives only a name, which must fit one repository of the same user."""
    by_name: dict[str, list[Place]] = defaultdict(list)
    for place in grouping.places:
        if _is_repository(grouping, place) and not managed_worktree(place.root):
            for name in {name_key(place.root), name_key(place.remote)}:
                by_name[name].append(place)
    for place in grouping.places:
        worktree = managed_worktree(place.root)
        if not worktree or not grouping.is_gone(place) or grouping.remotes(place):
            continue
        named = by_name.get(worktree.name, [])
        named = [each for each in named if is_within(each.root, worktree.home)] or named
        if not named and worktree.shared_folder:
            named = [Place(worktree.shared_folder)]
        is_certain = all(grouping.are_joined(each, named[0]) for each in named)
        for each in named:
            reason = f"{place.root} is where a tool keeps its worktrees of {each.name}."
            if is_certain:
                grouping.join(each, place, reason)
            else:
                grouping.hint(each, place, reason)


def _is_repository(grouping: Grouping, place: Place) -> bool:
    return bool(place.remote) or place in grouping.checkouts or grouping.seen[place].shows_repository


def link_subfolders(grouping: Grouping) -> None:
    by_folder = places_by_folder(grouping)
    tops = {folder_key(place.root) for place in grouping.places if grouping.seen[place]["top"]}
    repositories = {folder_key(place.root) for place in grouping.places if _is_repository(grouping, place)}
    for place in grouping.places:
        if grouping.seen[place].was_only_worked_in:
            continue
        above = next((key for key in keys_above(place.root) if key in repositories), None)
        if (
            not above
            or holds_projects(above)
            or folder_key(place.root) in tops
            or not grouping.is_gone(place)
        ):
            continue
        outer = by_folder[above]
        if grouping.are_joined(outer, place) or grouping.have_other_remotes(outer, place):
            continue
        reason = f"{place.root} is a folder in the repository {outer.root}."
        if _may_be_nested_repository(grouping, place, outer):
            grouping.hint(outer, place, reason)
        else:
            grouping.join(outer, place, reason)


def _may_be_nested_repository(grouping: Grouping, inner: Place, outer: Place) -> bool:
    if remotes := grouping.remotes(inner):
        return name_key(outer.root) not in map(name_key, remotes)
    if not all(is_within(each.root, outer.root) for each in grouping.members(inner)):
        return True
    ours = {clue.value for clue in grouping.clues(inner, "listed")}
    theirs = {clue.value for clue in grouping.clues(outer, "listed")}
    return bool(ours and theirs) and ours.isdisjoint(theirs)


def link_subagents(grouping: Grouping, parents: Collection[tuple[Place, Place]]) -> None:
    """`parents` pairs each subagent's place with its parent's. A subagent may be sent to any repository."""
    by_place: dict[Place, list[Place]] = defaultdict(list)
    for place, parent in sorted(parents):
        if parent != Place():
            by_place[place].append(parent)
    for place, (parent, *others) in by_place.items():
        if not grouping.is_gone(place) or grouping.remotes(place):
            continue
        if any(not clue.value for clue in grouping.clues(place, "session")):  # A person worked there too.
            continue
        commits = {clue.value for clue in grouping.clues(parent, "made", "listed")}
        shares_commit = any(clue.value in commits for clue in grouping.seen[place].commits)
        reason = f"Only subagents of sessions in {label(parent)} worked in {place.root}."
        has_one_parent = all(grouping.are_joined(parent, other) for other in others)
        if has_one_parent and (shares_commit or "worktree" in place.root.casefold()):
            grouping.join(parent, place, reason)
        else:
            grouping.hint(parent, place, reason)
