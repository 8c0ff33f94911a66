"""Lists the history files under a folder without opening any."""

import os
import stat
from collections.abc import Callable, Container, Iterator
from pathlib import Path

from msgspec.structs import replace

from agentvault.adapters.adapter import Source


def find_sources(root: Path, wanted: Callable[[str], bool], skip: Container[str] = ()) -> Iterator[Source]:
    """The files at any depth whose name is `wanted`, outside folders named in `skip`.

    A root that is itself a file is taken whatever its name, since the user chose it.
    """
    try:
        status = root.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    if stat.S_ISREG(status.st_mode):
        yield _source(root, status)
        return

    folders, linked = [root], {os.path.realpath(root)}
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except FileNotFoundError:
            continue
        except OSError:
            # Reading this source raises the same error, which is how it comes to be reported.
            yield Source(folder, "unreadable")
            continue
        for entry in entries:
            try:
                if wanted(entry.name) and entry.is_file():
                    # On Windows, the entry's own status is stale while the client has the file open.
                    yield _source(folder / entry.name, os.stat(entry))
                elif entry.name not in skip and entry.is_dir():
                    if entry.is_symlink():
                        if (target := os.path.realpath(entry)) in linked:
                            continue
                        linked.add(target)
                    folders.append(folder / entry.name)
            except OSError:
                continue  # Clients delete and move their files at any moment.


def with_companion(source: Source, companion: Path) -> Source:
    """A source that has also changed when another file, which its reader consults, has."""
    try:
        status = os.stat(companion)
    except OSError:
        return source
    return replace(source, stamp=f"{source.stamp} {status.st_size}:{status.st_mtime_ns}")


def _source(path: Path, status: os.stat_result) -> Source:
    return Source(path, f"{status.st_size}:{status.st_mtime_ns}", status.st_size, status.st_mtime)
