"""Finds the folder that a Cursor chat belongs to, from a workspace's ID or a project's slug."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from agentvault.adapters.formats.sqlite import Database, json_object
from agentvault.adapters.formats.values import as_dicts, as_text, read_object
from agentvault.adapters.tools import absolute
from agentvault.core.errors import InvalidInput

_REMOTE = re.compile(r"\Avscode-remote://[^/]*")
_SEPARATORS = re.compile("[^A-Za-z0-9]+")


def workspace_folder(workspace: Path) -> str:
    """The folder that was open in `workspaceStorage/<id>`, or the one that holds its `.code-workspace`."""
    about = read_object(workspace / "workspace.json")
    file = as_text(about.get("workspace"))
    url = as_text(about.get("folder")) or (file.rpartition("/")[0] if file.endswith("-workspace") else "")
    return absolute(_REMOTE.sub("file://", url), "")


def chat_folders(storage: Path) -> dict[str, str]:
    """Each chat's folder, from the lists that workspaces kept before there was a table of headers."""
    folders: dict[str, str] = {}
    for path in sorted(storage.glob("*/state.vscdb")):
        # A workspace that cannot be read is a source too, and is reported as such.
        with suppress(OSError, InvalidInput), Database(path) as database:
            query = "SELECT CAST(value AS BLOB) FROM ItemTable WHERE key = 'composer.composerData'"
            chats = as_dicts((json_object(database.value(query)) or {}).get("allComposers"))
            if chats and (folder := workspace_folder(path.parent)):
                folders |= {as_text(chat.get("composerId")): folder for chat in chats}
    return folders


def slug_folder(slug: str, mentioned: Iterable[str]) -> str:
    """The folder that a slug stands for, or a bare name if neither the chat nor the disk shows it.

    A slug is a path with a dash for each run of other characters than letters and digits.
    """
    if slug == "empty-window":
        return ""
    for written in mentioned:
        path: PurePath = PureWindowsPath(written) if written[1:2] == ":" else PurePosixPath(written)
        for folder in (path, *path.parents) if path.is_absolute() and len(path.parts) < 64 else ():
            if _slug(str(folder)) == slug.lower():
                return str(folder)
    drive, _, rest = slug.partition("-")
    has_drive = os.name == "nt" and len(drive) == 1
    found, left = _descend(f"{drive.upper()}:\\", rest) if has_drive else _descend(os.sep, slug)
    return left or found


def _slug(name: str) -> str:
    return _SEPARATORS.sub("-", name).strip("-").lower()


def _descend(folder: str, slug: str) -> tuple[str, str]:
    """The folder that accounts for most of the slug, and what is left of the slug."""
    best = folder, slug
    with suppress(OSError):
        # Of `my-shop` and `my.shop`, the first is the likelier.
        for name in sorted(os.listdir(folder), key=lambda name: (not slug.startswith(name), name)):
            start, child = _slug(name), os.path.join(folder, name)
            if best[1] and start and f"{slug.lower()}-".startswith(f"{start}-") and os.path.isdir(child):
                left = slug[len(start) + 1 :]
                found = _descend(child, left) if left else (child, "")
                best = min(best, found, key=lambda candidate: len(candidate[1]))
    return best
