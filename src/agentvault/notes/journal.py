"""Writing a change to a vault's files, so that it is made whole or not at all.

The change goes into a journal before any file is touched. If the process is killed, whoever opens the vault
next finishes the change. One that fails is undone in the same way. The caller holds the vault's lock.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from agentvault.core.errors import VaultError
from agentvault.core.files import remove_partial_files, replacing, sync_path, write_atomically
from agentvault.core.open_files import remove_file, rename_path, replace_file
from agentvault.notes.note import revision_of
from agentvault.notes.revisions import Change, Revisions
from agentvault.notes.vaults import Vault

_JOURNAL = "journal.json"
_UNDO = "undo.json"  # The journal of a change that failed. Renaming it works even on a full disk.

Warn = Callable[[str], None]


def journals(vault: Vault) -> list[Path]:
    """The journals of changes that are not finished."""
    return [each for each in (vault.state / _JOURNAL, vault.state / _UNDO) if os.path.exists(each)]


def carry_out(vault: Vault, change: Change, contents: dict[str, bytes], warn: Warn) -> None:
    """`contents` has the new bytes of the files, by revision."""
    journal = vault.state / _JOURNAL
    write_atomically(journal, msgspec.json.encode(change))
    try:
        _apply(vault, change, contents.__getitem__, warn)
        Revisions(vault).record(change)
    except Exception:
        # The caller is told that it failed, so it must not be finished later.
        with suppress(OSError, VaultError):
            replace_file(journal, vault.state / _UNDO)
            _undo(vault, change, vault.state / _UNDO, warn)
        raise
    remove_file(journal)


def _undo(vault: Vault, change: Change, journal: Path, warn: Warn) -> None:
    revisions = Revisions(vault)
    _apply(vault, change.undone(), revisions.get, warn)
    for step in change.steps:
        _remove_empty_folders(vault, step.path)
    with suppress(OSError):  # The log may be what could not be written.
        revisions.record(change.undone())
    remove_file(journal)


def finish(vault: Vault, journal: Path, warn: Warn) -> None:
    try:
        change = msgspec.json.decode(journal.read_bytes(), type=Change)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise VaultError(f"{journal} is damaged. Move it away, and run `agentvault doctor`.") from None
    paths = [step.path for step in change.steps]
    paths += [step.moved_from for step in change.steps if step.moved_from]
    for folder in {vault.text_file(path).parent for path in paths}:
        remove_partial_files(folder)
    if journal.name == _UNDO:
        warn(f"Undoing a failed {change.action} in {vault.root}.")
        _undo(vault, change, journal, warn)
        return
    warn(f"Finishing an interrupted {change.action} in {vault.root}.")
    _apply(vault, change, Revisions(vault).get, warn)
    Revisions(vault).record(change)
    remove_file(journal)


def revision_at(vault: Vault, path: str) -> str | None:
    try:
        return revision_of(vault.text_file(path).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None


def _apply(vault: Vault, change: Change, content: Callable[[str], bytes], warn: Warn) -> None:
    """Repeating this, from any point, gives the same result."""
    for old, new in change.folders:
        if vault.place(old).is_dir() and not vault.place(new).exists():
            rename_path(vault.place(old), vault.place(new))
            sync_path(vault.place(new).parent)
    for step in change.steps:
        file = vault.text_file(step.path)
        if step.after:
            vault.make_folder(file.parent)
        if step.moved_from:
            _move(vault, step.moved_from, file)
        found = revision_at(vault, step.path)
        if found == step.after:
            continue
        if found != step.before:
            warn(f"Another program changed {vault.ref(step.path)}, so it stays. Run `agentvault doctor`.")
        elif step.after is None:
            remove_file(file)
        else:
            with replacing(file, _mode_for(vault, file, exists=found is not None)) as output:
                output.write(content(step.after))


def _move(vault: Vault, path: str, destination: Path) -> None:
    source = vault.text_file(path)
    if source.exists() and (not destination.exists() or source.samefile(destination)):
        rename_path(source, destination)
        sync_path(destination.parent)
        _remove_empty_folders(vault, path)


def _mode_for(vault: Vault, file: Path, *, exists: bool) -> int:
    if exists:
        return stat.S_IMODE(file.stat().st_mode)
    return 0o600 if vault.private else file.parent.stat().st_mode & 0o666


def _remove_empty_folders(vault: Vault, path: str) -> None:
    """Remove the folders that a move has emptied, but not the vault's top folders, which are its layout."""
    with suppress(OSError):
        for folder in vault.text_file(path).parents[: max(0, path.count("/") - 1)]:
            folder.rmdir()
