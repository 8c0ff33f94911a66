"""Making a folder full or read-only: truly, on a tmpfs of our own, or else by limits and modes."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

Prepare = Callable[[], object] | None  # What a child must do first, to feel the shortage.


def own_mounts() -> list[str]:
    """What to put before a command to give it a mount namespace. Empty if the system allows none."""
    if not shutil.which("unshare"):
        return []
    prefix = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]
    trial = [*prefix, "mount", "-t", "tmpfs", "tmpfs", str(Path.cwd())]
    return prefix if subprocess.run(trial, capture_output=True).returncode == 0 else []


class Limits:
    full_name = "File size limit"

    def __init__(self, root: Path) -> None:
        self._root = root

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    @property
    def why_not_read_only(self) -> str:
        return "there is no mount namespace, and modes do not bind root" if os.geteuid() == 0 else ""

    @contextmanager
    def full(self, free: int) -> Iterator[Prepare]:
        import resource  # Windows has none.

        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (free, free))

    @contextmanager
    def read_only(self, folder: Path) -> Iterator[Prepare]:
        modes = {path: path.stat().st_mode for path in (folder, *folder.rglob("*"))}
        descriptors = {os.open(path, os.O_RDONLY): mode for path, mode in modes.items()}  # They may move.
        try:
            for descriptor, mode in descriptors.items():
                os.fchmod(descriptor, mode & ~0o222)
            yield None
        finally:
            for descriptor, mode in descriptors.items():
                os.fchmod(descriptor, mode)
                os.close(descriptor)


class Tmpfs(Limits):
    full_name = "Full disk"

    def __enter__(self) -> Self:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", self._root], check=True)
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run(["umount", self._root], check=True)

    @property
    def why_not_read_only(self) -> str:
        return ""

    @contextmanager
    def full(self, free: int) -> Iterator[Prepare]:
        filler = self._root / "filler"
        filler.write_bytes(bytes(shutil.disk_usage(self._root).free - free))
        try:
            yield None
        finally:
            filler.unlink()

    @contextmanager
    def read_only(self, folder: Path) -> Iterator[Prepare]:
        descriptor = os.open(folder.parent, os.O_RDONLY)  # It may move, and take the mount along.
        subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
        try:
            yield None
        finally:
            parent = Path(os.readlink(f"/proc/self/fd/{descriptor}"))
            os.close(descriptor)
            subprocess.run(["umount", parent / folder.name], check=True)
