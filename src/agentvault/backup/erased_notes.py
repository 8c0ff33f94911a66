"""Carries notes that were deleted for good across an import, in both directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agentvault.backup.contents import files_below
from agentvault.backup.files import digest_of
from agentvault.core.open_files import remove_file
from agentvault.notes.erasures import Erasure, add_erasures, read_erasures
from agentvault.notes.revisions import Revisions
from agentvault.notes.vaults import Vault


@dataclass(frozen=True)
class _Copy:
    """What one vault has of a note that another has erased."""

    path: str
    is_unchanged: bool  # It has no text that the erased note did not have.


def _new_erasures(source: Vault, target: Vault) -> list[Erasure]:
    """A vault that knows of an erasure has applied it. What it has at that path was written afterwards."""
    known = {erasure.id for erasure in read_erasures(target)}
    return [erasure for erasure in read_erasures(source) if erasure.id not in known]


def _files(vault: Vault) -> dict[str, Path]:
    files = files_below(vault.root, lambda folder: not folder.name.startswith("."))
    return {file.relative_to(vault.root).as_posix(): file for file in files if not file.is_symlink()}


def _copies(vault: Vault, erasures: list[Erasure]) -> Iterator[_Copy]:
    if not erasures:
        return
    files = _files(vault)
    histories = dict(Revisions(vault).histories())
    for path in sorted(files.keys() | histories.keys()):
        file = files.get(path)
        versions = []  # Each path and revision that the note has had, the latest last.
        for _, step in histories.get(path, []):
            versions += [(step.path, revision) for revision in (step.before, step.after) if revision]
        if file and (versions or any(erasure.had_path(path) for erasure in erasures)):
            versions.append((path, digest_of(file)))
        for erasure in erasures:
            erased = {
                revision for each_path, revision in versions if erasure.had_revision(each_path, revision)
            }
            is_older = file is not None and erasure.had_path(path) and file.stat().st_mtime <= erasure.time
            if erased or is_older:
                yield _Copy(path, is_unchanged=versions[-1][1] in erased)
                break


def _erase(vault: Vault, path: str) -> None:
    remove_file(vault.root / path, missing_ok=True)
    revisions = Revisions(vault)
    if revisions.of(path):
        revisions.erase(path)


def count_erased_there(ours: Vault, theirs: Vault) -> int:
    """How many of our notes an import would erase."""
    return sum(copy.is_unchanged for copy in _copies(ours, _new_erasures(theirs, ours)))


def drop_erased_here(ours: Vault, unpacked: Vault) -> list[str]:
    """Take the notes that we have erased out of an unpacked export, and return their paths."""
    paths = [copy.path for copy in _copies(unpacked, _new_erasures(ours, unpacked))]
    for path in paths:
        _erase(unpacked, path)
    return paths


def apply_erased_there(ours: Vault, theirs: Vault) -> tuple[list[str], list[str]]:
    """Erase the notes that the other side has erased. Our vault must be locked.

    Returns the paths of those, and of the notes that stay because they have other text here.
    """
    erasures = _new_erasures(theirs, ours)
    copies = list(_copies(ours, erasures))
    erased = [copy.path for copy in copies if copy.is_unchanged]
    for path in erased:
        _erase(ours, path)
    add_erasures(ours, erasures)
    return erased, [copy.path for copy in copies if not copy.is_unchanged]
