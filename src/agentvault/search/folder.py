"""The index folder as a whole: its lock, its markers, and deleting it."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agentvault.core.errors import Busy
from agentvault.core.files import open_private
from agentvault.core.locks import locked
from agentvault.core.open_files import is_in_use, patiently

R = TypeVar("R")

LOCK_WAIT = 900.0
_READERS_SECONDS = 20.0


def lock_path(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.lock")


def generation(folder: Path) -> bytes:
    """What tells this build of the folder from the next. Empty if there is no finished one."""
    try:
        return (folder / "generation").read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def discard(folder: Path, only: bytes | None = None) -> bool:
    """Delete the index, unless another process has replaced the generation `only` in the meantime."""

    def attempt() -> bool:
        with locked(lock_path(folder), LOCK_WAIT):
            found = generation(folder)
            if only is not None and found and found != only:
                return False
            delete(folder)
        return only in (None, found)

    return despite_readers(folder, attempt)


def despite_readers(folder: Path, attempt: Callable[[], R]) -> R:
    """Repeat an attempt to delete the index while others have its files open, which Windows minds.

    The attempt must take the lock itself: one of those others may be waiting for it.
    """
    try:
        return patiently(attempt, _READERS_SECONDS)
    except OSError as error:
        if not is_in_use(error):
            raise
        raise Busy(f"Another program has {error.filename or folder} open. Close it and try again.") from None


def mark_unfinished(folder: Path, owner: str) -> None:
    """Have an owner's next write first compare the index with its files."""
    open_private(folder / f"{owner}.unfinished").close()


def delete(folder: Path) -> None:
    if folder.is_dir():
        (folder / "generation").unlink(missing_ok=True)
        shutil.rmtree(folder)
    else:
        folder.unlink(missing_ok=True)
