"""The folders deep in a repository that have instructions. Walking the tree would slow every search."""

import os
import re
from functools import lru_cache
from pathlib import Path

from agentvault.core.git.checkout import Checkout
from agentvault.knowledge.client_files.locations import OF_PROJECT
from agentvault.notes.dependencies import is_dependency_by_name

_MARKS = [f"/{each.path}{'/' if each.endings else chr(0)}".encode() for each in OF_PROJECT if each.is_nested]
_LONGEST_PATH = 1024
_MOST_FOLDERS = 200
_VENDORED = re.compile(r"(?:^|/)(?:vendor|third[_-]party|testdata|fixtures|\.agent-vault)(?:/|$)")


def nested_folders(root: str) -> tuple[str, ...]:
    """Those where git tracks such a file, relative to the root."""
    index = f"{root}/.git/index"
    if os.path.isfile(f"{root}/.git") and (checkout := Checkout.at(Path(root))):
        index = str(checkout.private / "index")
    try:
        status = os.stat(index)
        return _tracked(root, index, (status.st_ino, status.st_size, status.st_mtime_ns))
    except OSError:
        return ()


def _path_around(data: bytes, position: int) -> bytes:
    """In git's index a path ends with a NUL, and follows two bytes whose low 12 bits are its length."""
    end = data.find(b"\0", position)
    for start in range(position, max(2, position - _LONGEST_PATH), -1):
        if int.from_bytes(data[start - 2 : start]) & 0xFFF == end - start:
            return data[start:position]
    return b""


@lru_cache(maxsize=1024)
def _tracked(root: str, index: str, stamp: object) -> tuple[str, ...]:
    data = Path(index).read_bytes()
    found: set[bytes] = set()
    if data[4:8] == b"\0\0\0\4":  # This version shortens each path by what it shares with the last.
        from agentvault.core.git.process import ask_git

        for path in (ask_git(Path(root), os.environ, "ls-files", "-z", seconds=1) or b"").split(b"\0"):
            found.update(path[: (path + b"\0").find(mark)] for mark in _MARKS if mark in path + b"\0")
    else:
        for mark in _MARKS:
            position = data.find(mark)
            while position >= 0:
                found.add(_path_around(data, position))
                position = data.find(mark, position + 1)
    folders = sorted(map(os.fsdecode, found - {b""}), key=lambda folder: (folder.count("/"), folder))
    return tuple(filter(_is_own, folders))[:_MOST_FOLDERS]


def _is_own(folder: str) -> bool:
    is_foreign = any(name in ("", "..") or is_dependency_by_name(name, set()) for name in folder.split("/"))
    return not (is_foreign or _VENDORED.search(folder))
