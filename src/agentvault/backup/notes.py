"""Merges another copy of the personal vault into ours. Only text that was deleted for good is dropped."""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from agentvault.backup.contents import CHANGE_LOG, NOTES, REVISIONS, files_below
from agentvault.backup.erased_notes import apply_erased_there, drop_erased_here
from agentvault.backup.files import copy_file, digest_of, keep_as_conflict, merge_lines
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, VaultError
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.open_files import remove_file
from agentvault.core.set_aside import set_aside
from agentvault.notes.revisions import Change, Revisions
from agentvault.notes.vaults import Vault
from agentvault.notes.writer import changing


@dataclass
class MergedNotes:
    added: int = 0
    updated: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    left_deleted: list[str] = field(default_factory=list)
    erased: list[str] = field(default_factory=list)  # Here, because the other side had erased them.
    left_erased: list[str] = field(default_factory=list)  # Not imported, because they were erased here.
    not_erased: list[str] = field(default_factory=list)  # Erased there, but changed here.
    conflicts: dict[str, Path] = field(default_factory=dict)


def _replaced_revisions(changes: Sequence[Change], known: Sequence[Change]) -> dict[str, set[str | None]]:
    """By path, the revisions that were edited, moved or deleted by changes which the other side lacks."""
    known_ids = {change.id for change in known}
    replaced: dict[str, set[str | None]] = defaultdict(set)
    for change in changes:
        if change.id not in known_ids:
            for step in change.steps:
                replaced[step.moved_from or step.path].add(step.before)
    return replaced


class _Merge:
    def __init__(self, ctx: Context, ours: Vault, theirs: Vault, result: MergedNotes) -> None:
        self._ctx = ctx
        self._ours = ours
        self._theirs = theirs
        self._our_changes = Revisions(ours).changes()
        self._their_changes = Revisions(theirs).changes()
        self._replaced_here = _replaced_revisions(self._our_changes, self._their_changes)
        self._replaced_there = _replaced_revisions(self._their_changes, self._our_changes)
        self.result = result

    def run(self) -> None:
        """The log comes last, so an import that was interrupted makes the same decisions again."""
        self._merge_revisions()
        paths = [
            file.relative_to(self._theirs.root).as_posix()
            for file in files_below(self._theirs.root, lambda folder: folder != self._theirs.state)
        ]
        # Git must ignore a secret note before it is there.
        for path in sorted(paths, key=lambda path: not path.endswith(".gitignore")):
            self._merge_file(path)
        for path in sorted(self._replaced_there.keys() - set(paths)):
            if not self._ours.has_note(path):
                continue
            file = self._ours.file(path)
            if self._is_behind(path, digest_of(file)):
                Revisions(self._ours).keep(file.read_bytes())
                remove_file(file)
                self.result.removed.append(path)
        self._merge_log()

    def _is_behind(self, path: str, our_revision: str) -> bool:
        """Whether their note was made from ours, and ours has not been changed since."""
        changed_here = self._replaced_here.get(path, set()) - {None}
        return our_revision in self._replaced_there.get(path, ()) and not changed_here

    def _merge_revisions(self) -> None:
        folder = self._ours.root / REVISIONS
        ours = Revisions(self._ours)
        if folder.is_symlink():
            raise InvalidInput(f"{folder} is a symbolic link, and those are never followed. Remove it.")
        # A revision may be kept whole or as a difference, under one hash with either suffix.
        kept = {file.stem: file for file in files_below(folder)}
        for file in files_below(self._theirs.root / REVISIONS):
            if file.stem not in kept:
                make_private_folder(folder)
                copy_file(file, folder / file.name)
            elif (
                not filecmp.cmp(file, kept[file.stem], shallow=False)
                and not _is_readable(ours, file.stem)
                and _is_readable(Revisions(self._theirs), file.stem)
            ):
                set_aside(kept[file.stem], self._ctx.data)
                remove_file(kept[file.stem])
                ours.keep(Revisions(self._theirs).get(file.stem))

    def _merge_file(self, path: str) -> None:
        source = self._theirs.root / path
        folder, _, name = path.rpartition("/")
        try:
            target = (self._ours.place(folder) if folder else self._ours.root) / name
            if target.is_symlink():
                raise FileExistsError(target)
            if not target.exists() and digest_of(source) in self._replaced_here.get(path, ()):
                self.result.left_deleted.append(path)
            elif not target.exists():
                self._ours.make_folder(target.parent)
                copy_file(source, target)
                if name.lower().endswith(".md"):
                    self.result.added += 1
            elif name == ".gitignore":
                merge_lines(source, target)
            else:
                self._merge_versions(path, source, target)
        except (InvalidInput, FileExistsError, NotADirectoryError, IsADirectoryError):
            # A link, a file or a folder is in the way.
            self._keep_conflict(path, source)

    def _merge_versions(self, path: str, source: Path, target: Path) -> None:
        our_revision, their_revision = digest_of(target), digest_of(source)
        if our_revision == their_revision:
            return
        if self._is_behind(path, our_revision):
            Revisions(self._ours).keep(target.read_bytes())
            copy_file(source, target)
            self.result.updated.append(path)
        elif their_revision not in self._replaced_here.get(path, ()):
            self._keep_conflict(path, source)

    def _keep_conflict(self, path: str, source: Path) -> None:
        self.result.conflicts[path] = keep_as_conflict(self._ctx.data, f"{NOTES}/{path}", source)

    def _merge_log(self) -> None:
        ours = {change.id for change in self._our_changes}
        added = [change for change in reversed(self._their_changes) if change.id not in ours]
        if not added:
            return
        log = self._ours.root / CHANGE_LOG
        if log.is_file() and len(log.read_bytes().split(b"\n")) > len(ours) + 1:
            set_aside(log, self._ctx.data)  # It has lines that cannot be read.
        changes = sorted([*reversed(self._our_changes), *added], key=lambda change: change.time)
        write_atomically(log, b"".join(b"\n" + msgspec.json.encode(change) for change in changes))


def _is_readable(revisions: Revisions, revision: str) -> bool:
    try:
        revisions.get(revision)
    except VaultError:
        return False
    return True


def merge_vault(ctx: Context, ours: Vault, theirs: Vault) -> MergedNotes:
    if not theirs.root.is_dir():
        return MergedNotes()
    with changing(ours, "import", ctx):
        result = MergedNotes(left_erased=drop_erased_here(ours, theirs))
        result.erased, result.not_erased = apply_erased_there(ours, theirs)
        _Merge(ctx, ours, theirs, result).run()
    return result
