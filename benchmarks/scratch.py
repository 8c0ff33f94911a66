"""Throwaway home folders, so that no benchmark reads or writes a real one."""

import os
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

COMMAND = Path(sysconfig.get_path("scripts"), "agentvault")

_PREFIXES = Path(__file__).parents[1] / "tests" / "client_variables.txt"
_REMOVED = (*_PREFIXES.read_text(encoding="utf-8").split(), "GIT_", "PYTHONDONTWRITEBYTECODE")


def model_cache() -> Path:
    """One for all homes, and the same as the tests use."""
    return Path(os.environ.get("HF_HOME") or Path(__file__).parents[1] / ".model_cache").absolute()


@contextmanager
def scratch_home() -> Iterator[Path]:
    """An empty home for this process and its children, with an empty data folder beside it."""
    with tempfile.TemporaryDirectory(prefix="agentvault-benchmark-") as folder:
        home = Path(folder, "home")
        home.mkdir()
        variables = {name: value for name, value in os.environ.items() if not name.startswith(_REMOVED)} | {
            "HOME": str(home),
            "USERPROFILE": str(home),
            "APPDATA": str(home / "AppData" / "Roaming"),
            "LOCALAPPDATA": str(home / "AppData" / "Local"),
            "AGENTVAULT_HOME": str(data_folder(home)),
            # Otherwise the project that the benchmark is started in would get a lift.
            "PROJECT_DIR": str(home),
            "HF_HOME": str(model_cache()),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "ORT_DISABLE_TELEMETRY": "1",
            "AGENTVAULT_NO_DAEMON": "1",
            "TZ": "UTC",
        }
        try:
            with mock.patch.dict(os.environ, variables, clear=True):
                _apply_time_zone()
                yield home
        finally:
            _apply_time_zone()


def data_folder(home: Path) -> Path:
    return home.with_name("data")


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _apply_time_zone() -> None:
    if hasattr(time, "tzset"):
        time.tzset()
