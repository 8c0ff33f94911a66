"""Keeping `project_links.json` and the sessions' visits in step with the archive."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

from agentvault.core.errors import Busy
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.automatic import Identity
from agentvault.core.projects.checkouts.git_folders import has_new_relatives, record_relatives
from agentvault.core.projects.checkouts.known_checkouts import Checkouts, KnownCheckout, edit_checkouts
from agentvault.core.projects.evidence import links
from agentvault.core.projects.evidence.clues import Grouping
from agentvault.core.projects.evidence.links import HeldCommits, SharedCommit
from agentvault.core.projects.evidence.namesakes import namesakes
from agentvault.core.projects.evidence.rules import link_places, visited_projects
from agentvault.core.projects.identity import identity_of, known_checkout
from agentvault.core.projects.places import checkout_of
from agentvault.history.catalogue import clues
from agentvault.history.store import OWNER, History

_OWN_COMMITS = "--max-count=20000", "--branches", "--remotes=origin"
_LOCK_WAIT = 0.5
_ASKED = "looked for commits"


def look_for_commits(history: History, *, only_if_changed: bool) -> None:
    """Ask git which checkouts have commits of a namesake or of a folder that is gone, and link them."""
    ctx, index = history.ctx, history.index
    unplaced = clues.count_unplaced(index)
    if unplaced and (checkout := checkout_of(str(ctx.cwd), ctx.machine.home)):
        known_checkout(ctx, checkout)  # It may be a fresh clone.
    state = f"{unplaced} {len(identity_of(ctx).checkouts)}"
    if not history.sessions.count() or (only_if_changed and index.meta(_ASKED) == state):
        return
    with suppress(Busy), index.transaction(_LOCK_WAIT):
        if not index.unfinished(OWNER):
            update_links(history, ask_git=True)
            index.set_meta(_ASKED, state)


def relink(history: History) -> None:
    """Work the links out again, now that other checkouts are known."""
    with suppress(Busy), history.index.transaction(_LOCK_WAIT):
        if history.sessions.count() and not history.index.unfinished(OWNER):
            update_links(history, ask_git=True)


def update_links(history: History, *, ask_git: bool = False) -> None:
    """It needs the writer's lock, and an index that has all sessions."""
    ctx, index = history.ctx, history.index
    if not (ask_git or clues.have_changed(index)):
        return
    on_disk = _checkouts_on_disk(identity_of(ctx))
    if any(has_new_relatives(known, checkout) for known, checkout in on_disk):
        edit_checkouts(ctx.data, lambda stored: _record_relatives(stored, on_disk))
    grouping = Grouping(identity_of(ctx).automatic, clues.all_clues(index))
    old = links.read_evidence(ctx.data)
    wanted = {
        clue.value
        for place in grouping.places
        if not grouping.identity.owners(place)
        for clue in grouping.seen[place].commits
    }
    held = {
        id: HeldCommits(each.stamp, [commit for commit in each.commits if commit in wanted])
        for id, each in old.held.items()
        if wanted and id in grouping.identity.checkouts
    }
    if ask_git and wanted:
        for known, checkout in on_disk:
            held[known.id] = _held_commits(history, checkout, wanted, held.get(known.id))
    shared = _shared_commits(history, on_disk, old.shared) if ask_git else old.shared
    shared = [each for each in shared if {each.first, each.second} <= grouping.identity.checkouts.keys()]
    evidence = link_places(grouping, clues.subagent_places(index), held, shared)
    if evidence != old or ((ctx.data / links.FILE).exists() and old == links.Evidence()):
        links.write_evidence(ctx.data, evidence)
    clues.put_visits(index, visited_projects(grouping))


def _checkouts_on_disk(identity: Identity) -> list[tuple[KnownCheckout, Checkout]]:
    found = [(known, Checkout.at(Path(known.last.root))) for known in identity.checkouts.values()]
    return [
        (known, each) for known, each in found if each and each.fingerprint() == (known.inode, known.created)
    ]


def _record_relatives(stored: Checkouts, on_disk: list[tuple[KnownCheckout, Checkout]]) -> None:
    checkouts = {known.id: checkout for known, checkout in on_disk}
    for known in stored.checkouts:
        if known.id in checkouts:
            record_relatives(known, checkouts[known.id])


def _shared_commits(
    history: History, on_disk: list[tuple[KnownCheckout, Checkout]], old: list[SharedCommit]
) -> list[SharedCommit]:
    """What was found earlier stands for a checkout that has gone since."""
    checkouts = {known.id: checkout for known, checkout in on_disk}
    commits_of = cache(lambda id: _commit_times(history, checkouts[id]))
    shared = {(each.first, each.second): each for each in old}
    for first, second in namesakes(known for known, _ in on_disk):
        times = commits_of(first.id)
        if common := times.keys() & commits_of(second.id).keys():
            time, commit = max((times[each], each) for each in common)
            shared[first.id, second.id] = SharedCommit(first.id, second.id, commit[:7], time)
    return list(shared.values())


def _commit_times(history: History, checkout: Checkout) -> dict[str, int]:
    from agentvault.core.git.process import ask_git

    listed = ask_git(checkout.folder, history.ctx.machine.env, "rev-list", "--timestamp", *_OWN_COMMITS)
    return {commit: int(time) for time, commit in map(str.split, (listed or b"").decode().splitlines())}


def _held_commits(
    history: History, checkout: Checkout, wanted: set[str], old: HeldCommits | None
) -> HeldCommits:
    from agentvault.core.git.process import ask_git

    question = f"{checkout.reflog()[-200:]} {sorted(wanted)}"
    stamp = hashlib.sha256(question.encode(errors="replace")).hexdigest()[:12]
    if old and old.stamp == stamp:
        return old
    listed = ask_git(checkout.folder, history.ctx.machine.env, "rev-list", *_OWN_COMMITS)
    if listed is None:
        return old or HeldCommits("", [])
    return HeldCommits(stamp, sorted(wanted.intersection(line[:7] for line in listed.decode().split())))
