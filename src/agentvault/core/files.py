"""Writing files so that they are private, and whole or absent after a crash."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agentvault.core.open_files import replace_file

PARTIAL_SUFFIX = ".partial"
_RANDOM_CHARS = 8  # In a name from `mkstemp`.


def make_private_folder(path: Path) -> None:
    """Create a folder and its missing parents, each for the owner alone."""
    if not path.is_dir():
        make_private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)


def open_private(path: Path) -> BinaryIO:
    """Open a file to read and write at any offset, creating it for the owner alone."""
    flags = os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0)
    return open(os.open(path, flags, 0o600), "r+b")


def _flush_drive(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache, which writes it later and in any order."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network shares and some other file systems do not have it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush_to_disk(file: BinaryIO) -> None:
    file.flush()
    _flush_drive(file.fileno())


def _flush_path(path: Path, flush: Callable[[int], None]) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its entries anyway.
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        flush(descriptor)
    finally:
        os.close(descriptor)


def sync_path(path: Path) -> None:
    """Make a file's contents, or a folder's entries, survive a power cut."""
    _flush_path(path, _flush_drive)


def sync_files(paths: Iterable[Path], folder: Path) -> None:
    """`sync_path` for a folder and files in it. It empties the drive's cache only once."""
    for path in paths:
        _flush_path(path, os.fsync)
    sync_path(folder)


@contextmanager
def replacing(path: Path, mode: int = 0o600, *, via: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` when the block ends without an error.

    Until then it lies beside `path`, or in the folder `via` on the same file system.
    """
    descriptor, name = tempfile.mkstemp(dir=via or path.parent, prefix=".", suffix=PARTIAL_SUFFIX)
    try:
        with open(descriptor, "wb") as file:
            yield file
            flush_to_disk(file)
        os.chmod(name, mode)
        replace_file(name, path)
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise
    sync_path(path.parent)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def remove_partial_files(folder: Path, within: str = ".") -> None:
    """Those that a killed `replacing` has left. The caller must be the folder's only writer.

    `within` is a pattern of the folders to look in.
    """
    for path in folder.glob(f"{within}/.{'?' * _RANDOM_CHARS}{PARTIAL_SUFFIX}"):
        path.unlink(missing_ok=True)
