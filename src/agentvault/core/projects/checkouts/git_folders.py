"""Recognising a git checkout that we have seen before, and recording its present folder and remote."""

import hashlib
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.checkouts.known_checkouts import KnownCheckout, Sighting, storable
from agentvault.core.projects.paths import is_within
from agentvault.core.projects.places import as_remote, normalize_remote, remote_of

_MAX_CLONE_DEPTH = 8
_MAX_SIBLINGS = 500


def _hash(text: str) -> str:
    return hashlib.sha256(storable(text).encode()).hexdigest()[:12] if text else ""


def is_up_to_date(known: KnownCheckout, checkout: Checkout) -> bool:
    """Whether `observe` would learn nothing. It reads only a few small files."""
    return (
        (known.inode, known.created) == checkout.fingerprint()
        and known.last.root == storable(str(checkout.main_folder))
        and known.last.remote == storable(remote_of(checkout))
        and bool(known.beginning or not checkout.first_log_entry())
        and not _new_remotes(known, checkout.remotes())
        and not _new_worktrees(known, [str(checkout.folder)])
    )


def _new_remotes(known: KnownCheckout, urls: list[str]) -> set[str]:
    remotes = {storable(normalize_remote(url)) for url in urls}
    return remotes - {"", *known.other_remotes, *(each.remote for each in known.sightings)}


def _new_worktrees(known: KnownCheckout, folders: list[str]) -> set[str]:
    return set(map(storable, folders)) - {known.last.root, *known.worktrees}


def has_new_relatives(known: KnownCheckout, checkout: Checkout) -> bool:
    return bool(
        _new_worktrees(known, checkout.worktrees())
        or _new_remotes(known, checkout.remotes())
        or _submodules(checkout).difference(known.submodules)
    )


def _submodules(checkout: Checkout) -> set[str]:
    return {
        storable(as_remote(checkout, url)) for url in checkout.submodule_urls() if url and "\0" not in url
    }


def record_relatives(known: KnownCheckout, checkout: Checkout) -> None:
    """Note its worktrees, submodules and other remotes, which git forgets when they are removed."""
    urls = [*checkout.remotes(), checkout.first_log_entry().partition("\tclone: from ")[2]]
    folders = [*checkout.worktrees(), str(checkout.folder)]
    known.other_remotes = sorted({*known.other_remotes, *_new_remotes(known, urls)})
    known.worktrees = sorted({*known.worktrees, *_new_worktrees(known, folders)})
    known.submodules = sorted({*known.submodules, *_submodules(checkout)})


def first_commit_of(checkout: Checkout, env: Mapping[str, str], seconds: float | None = None) -> str | None:
    from agentvault.core.git.process import ask_git

    options = "--max-parents=0", "--first-parent", "HEAD", "--"
    listed = ask_git(checkout.folder, env, "rev-list", *options, seconds=seconds)
    return listed.decode().strip() if listed else None


def head_commit_of(checkout: Checkout, env: Mapping[str, str], seconds: float | None = None) -> str:
    from agentvault.core.git.process import ask_git

    listed = ask_git(checkout.folder, env, "rev-list", "--max-count=1", "HEAD", "--", seconds=seconds)
    return listed.decode().strip() if listed else ""


def _find_on_disk(known: KnownCheckout) -> Checkout | None:
    """Look for a checkout in its last folder, and under another name beside that."""
    root = Path(known.last.root)
    checkout = Checkout.at(root)
    if checkout and checkout.fingerprint() == (known.inode, known.created):
        return checkout
    with suppress(OSError, ValueError):
        for folder in islice(root.parent.iterdir(), _MAX_SIBLINGS):
            checkout = Checkout.at(folder)
            if checkout and checkout.fingerprint() == (known.inode, known.created):
                return checkout
    return None


def _recognise(checkouts: list[KnownCheckout], checkout: Checkout) -> KnownCheckout | None:
    """Find a checkout's entry by its fingerprint, or else by weaker signs."""
    inode, created = checkout.fingerprint()
    for known in reversed(checkouts):
        if created and (known.inode, known.created) == (inode, created):
            return known
    root = storable(str(checkout.main_folder))
    beginning = _hash(checkout.first_log_entry())
    for known in reversed(checkouts):
        if known.beginning and known.beginning != beginning:
            continue
        # Without a time of creation, the inode needs a second sign, because inodes are reused.
        if not created and known.inode == inode and (known.beginning or known.last.root == root):
            return known
        if _looks_like_copy(known, root, created) and _replaces(checkout, known):
            return known
    return None


def _looks_like_copy(known: KnownCheckout, root: str, created: int) -> bool:
    whole_seconds = known.created // 10**9 * 10**9  # Some tools round the times of what they copy.
    if created and created in (known.created, whole_seconds):
        return True
    has_same_name = os.path.basename(known.last.root) == os.path.basename(root)
    return bool(known.beginning) and has_same_name and known.last.root != root


def _replaces(copy: Checkout, known: KnownCheckout) -> bool:
    """A move to another disk or machine makes a copy whose original is gone."""
    return known.last.remote == storable(remote_of(copy)) and not _find_on_disk(known)


def observe(checkouts: list[KnownCheckout], checkout: Checkout) -> KnownCheckout:
    """Bring the list up to date with a checkout as it is now, and return its entry."""
    root = storable(str(checkout.main_folder))
    known = _recognise(checkouts, checkout)
    remotes = {storable(remote_of(checkout))}
    if known:
        remotes.add(known.last.remote)
    remotes.discard("")
    is_submodule = checkout.is_submodule()
    # Other checkouts that had this folder or remote may have left it since. That must be recorded first.
    for other in list(checkouts):
        may_hold_it = is_submodule and is_within(root, other.last.root)  # And have gained it since.
        if other is known or not (other.last.root == root or other.last.remote in remotes or may_hold_it):
            continue
        if found := _find_on_disk(other):
            _record(checkouts, found, _recognise(checkouts, found), depth=1)
    return _record(checkouts, checkout, known or _recognise(checkouts, checkout), depth=0)


def _record(
    checkouts: list[KnownCheckout], checkout: Checkout, known: KnownCheckout | None, depth: int
) -> KnownCheckout:
    """Update a checkout's entry or make one. If it is a clone of a local checkout, record that one too."""
    root = storable(str(checkout.main_folder))
    remote = storable(remote_of(checkout))
    inode, created = checkout.fingerprint()
    if known is None or (known.last.root, known.last.remote) != (root, remote):
        cloned_from = ""
        origin = checkout.cloned_from()
        if origin and depth < _MAX_CLONE_DEPTH:
            cloned_from = _record(checkouts, origin, _recognise(checkouts, origin), depth + 1).id
        known = known or _recognise(checkouts, checkout)  # Two checkouts can be each other's remote.
        if known is None:
            known = KnownCheckout(_hash(f"{inode} {created} {root}"), inode, created, [])
            checkouts.append(known)
        known.sightings.append(Sighting(time.time(), root, remote, cloned_from))
    known.inode, known.created = inode, created
    known.beginning = _hash(checkout.first_log_entry()) or known.beginning
    record_relatives(known, checkout)
    return known
