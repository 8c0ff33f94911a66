"""Replacing and removing files that others may have open.

Windows refuses that for as long as anybody has the file open or mapped, be it a reader of ours, an editor
or a virus scanner. They soon let go, so we try again. Other systems never refuse.
"""

import gc
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

R = TypeVar("R")

PATIENCE_SECONDS = 5.0
# Access denied, a sharing violation, a folder whose files are still being deleted, and a mapped file.
_IN_USE = (5, 32, 145, 1224)


def is_in_use(error: OSError) -> bool:
    return getattr(error, "winerror", None) in _IN_USE


def patiently(action: Callable[[], R], seconds: float | None = None) -> R:
    deadline = time.monotonic() + (seconds or PATIENCE_SECONDS)
    pause = 0.002
    while True:
        try:
            return action()
        except OSError as error:
            if not is_in_use(error) or time.monotonic() > deadline:
                raise
        if pause > 0.1:
            gc.collect()  # The holder may be an object of this process that nothing uses any more.
        time.sleep(pause)
        pause = min(pause * 2, 0.25)


def replace_file(source: str | Path, target: Path) -> None:
    patiently(lambda: os.replace(source, target))


def rename_path(source: Path, target: Path) -> None:
    patiently(lambda: source.rename(target))


def remove_file(path: Path, *, missing_ok: bool = False) -> None:
    patiently(lambda: path.unlink(missing_ok=missing_ok))
