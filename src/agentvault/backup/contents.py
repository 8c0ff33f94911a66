"""Everything that a data folder may hold, and which files of it an export carries."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from agentvault.core.inventory import INVENTORY
from agentvault.core.obsidian import OUTPUT_MARK
from agentvault.core.projects.checkouts import known_checkouts, other_machines
from agentvault.core.projects.corrections import decisions
from agentvault.core.projects.evidence import links
from agentvault.core.remotes import REMOTES
from agentvault.core.set_aside import SET_ASIDE
from agentvault.notes.erasures import ERASURES_FILE
from agentvault.notes.vaults import STATE_OR_PROJECT, Vault

NOTES = "notes"
CONFLICTS = "conflicts"  # The other version of each file that an import found to differ.
STAGING = "importing"
CHANGE_LOG = f"{STATE_OR_PROJECT}/changes.jsonl"
_ERASURES = f"{STATE_OR_PROJECT}/{ERASURES_FILE}"
REVISIONS = f"{STATE_OR_PROJECT}/history"

# Each entry is a pattern of paths, in which `*` also matches a slash. Every file must match one of them.
_CARRIED_AS_FILES = (
    known_checkouts.FILE,
    decisions.FILE,
    "recall/*.jsonl",
    "history/*/*.damaged",
    f"{CONFLICTS}/*",
)
_CARRIED_AS_RECORDS = ("config.toml", "state.db", "history/sessions/*.jsonl.zst", "history/forgotten/*.json")
_OF_THIS_MACHINE = (
    "installed.json",
    "backups/*",
    f"{SET_ASIDE}/*",
    "daemon.*",
    "daily-sync.stamp",
    "obsidian-folder",
    "obsidian-unconfirmed",
    "model.json",
    "learning.json",
    other_machines.FILE,
    f"{REMOTES}/*",
    "agentvault-learn/*",
    f"{INVENTORY}/*",
    "history/manifest.log",
    "history/*/*.missing",
    "history/last_sync",
    "history/obsidian_folder",
)
_REBUILT = ("index/*", f"{STAGING}/*", "state.db-wal", "state.db-shm", "*.lock", "*.partial", links.FILE)
_KNOWN = (*_CARRIED_AS_FILES, *_CARRIED_AS_RECORDS, *_OF_THIS_MACHINE, *_REBUILT, f"{NOTES}/*")

Warn = Callable[[str], None]


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(path, pattern) for pattern in patterns)


def is_ours(path: str) -> bool:
    """Whether a path within the data folder is, or lies in, something that we keep there."""
    top = path.lower().partition("/")[0]
    return any(fnmatchcase(top, pattern.partition("/")[0]) for pattern in _KNOWN)


def _is_vault_content(path: str) -> bool:
    """Hidden folders such as `.git` and `.obsidian` are other programs', and can hold code that they run."""
    *folders, name = path.split("/")
    if path in (CHANGE_LOG, _ERASURES) or ("/".join(folders) == REVISIONS and not name.startswith(".")):
        return True
    return not any(folder.startswith(".") for folder in folders) and (
        name == ".gitignore" or not name.startswith(".")
    )


def is_carried(path: str) -> bool:
    """Whether an export may hold a file of this name. No such name leads out of the data folder."""
    parts = path.split("/")
    if "\0" in path or any(part in ("", ".", "..") for part in parts):
        return False
    if os.name == "nt" and ("\\" in path or ":" in path):
        return False
    if parts[0] == NOTES and parts[1:]:
        return _is_vault_content("/".join(parts[1:]))
    return _matches(path, _CARRIED_AS_FILES) and not any(part.startswith(".") for part in parts)


def files_below(root: Path, enters: Callable[[Path], bool] = lambda folder: True) -> Iterator[Path]:
    """In order of name. A symbolic link counts as a file, and a folder that cannot be listed is an error."""
    folders = [root] if root.is_dir() else []
    while folders:
        for path in sorted(folders.pop().iterdir()):
            if path.is_symlink() or not path.is_dir():
                yield path
            elif enters(path):
                folders.append(path)


def vault_files(vault: Vault, data: Path, warn: Warn) -> Iterator[tuple[str, Path]]:
    """The personal vault's files, each under its name in an export."""

    def enters(folder: Path) -> bool:
        if folder.name.startswith("."):
            return folder == vault.state
        # The pages that we write there are made from the archive, and may quote what is forgotten later.
        return folder != data.resolve() and not (folder / OUTPUT_MARK).exists()

    for path in files_below(vault.root, enters):
        name = f"{NOTES}/{path.relative_to(vault.root).as_posix()}"
        if not is_carried(name):
            continue
        if path.is_symlink() or not path.is_file():
            warn(f"{path} is a link or a special file, so it is not in the export.")
        elif name != name.encode(errors="replace").decode():
            warn(f"The name of {str(path)!a} is not UTF-8, so it is not in the export. Rename it.")
        else:
            yield name, path


def _data_folder_files(data: Path, vault: Vault) -> Iterator[tuple[str, Path]]:
    skipped = {data / "index", data / NOTES}
    for path in files_below(data, lambda folder: folder not in skipped and folder.resolve() != vault.root):
        yield path.relative_to(data).as_posix(), path


def other_files(data: Path, vault: Vault) -> Iterator[tuple[str, Path]]:
    """The files outside the vault that are carried as they are."""
    return ((name, path) for name, path in _data_folder_files(data, vault) if is_carried(name))


def unknown_files(data: Path, vault: Vault) -> list[Path]:
    """Those of which nothing says whether an export needs them."""
    return [
        path
        for name, path in _data_folder_files(data, vault)
        if not _matches(name, _KNOWN) and not path.is_dir() and not path.name.startswith(".")
    ]
