"""Sets the prefix up if need be, and passes its arguments to pytest there."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from filelock import FileLock

from agentvault.core.config import SearchConfig
from agentvault.core.context import Context
from agentvault.core.machine import Machine
from agentvault.search.model_files import prepare_model
from run import ROOT, conda_program
from tests.making import has_roomy_ram_disk
from tests.wine.git import COMPILER
from tests.wine.prefix import CHECKOUT, PYTHON, Prefix
from tests.wine.set_up import LINKER, set_up

_PACKAGES = "wine, wine64, make, gcc-mingw-w64-x86-64-win32 and libz-mingw-w64-dev"
_TEST_SECONDS = 600


def _scratch_folder():
    usual = Path(tempfile.gettempdir(), f"agentvault-wine-{os.getuid()}")
    folder = Path(os.environ.get("WINE_TESTS_FOLDER") or usual).absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_uid != os.getuid():
        raise SystemExit(f"{folder} belongs to another user. Name another folder in WINE_TESTS_FOLDER.")
    return folder


def _model_cache(scratch):
    """The model is fetched out here, since Wine does not get this machine's proxy or certificates."""
    cache = Path(os.environ.get("HF_HOME") or ROOT / ".model_cache").absolute()
    prepare_model(Context(Machine(scratch, {"HF_HOME": str(cache)}), scratch, scratch), SearchConfig().model)
    return cache


def _run_tests(prefix, arguments):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if has_roomy_ram_disk() else None) as scratch:
        prefix.mount("T:", scratch)
        prefix.mount("M:", _model_cache(Path(scratch)))
        env = {"HF_HOME": "M:\\", "HF_HUB_OFFLINE": "1", "PYTEST_DEBUG_TEMPROOT": "T:\\"}
        # A test that runs out of time ends its process, so there must be workers to replace.
        workers = ["-n", str(os.cpu_count()), "--dist", "worksteal", "--max-worker-restart", "50"]
        options = [f"--timeout={_TEST_SECONDS}", "-o", r"cache_dir=C:\pytest-cache"]
        enter = f"import os, sys, pytest; os.chdir({CHECKOUT!r}); sys.exit(pytest.main())"
        try:
            return prefix.run(PYTHON, "-c", enter, *workers, *options, *arguments, env=env)
        finally:
            prefix.stop()


def main(arguments):
    if not (conda_program() and all(map(shutil.which, ("wine", "wineserver", "make", LINKER, COMPILER)))):
        raise SystemExit(f"This needs micromamba, mamba or conda, and Debian's packages {_PACKAGES}.")
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    prefix = Prefix(_scratch_folder())
    with FileLock(prefix.folder / "lock"):  # A run ends all of the prefix's processes.
        try:
            set_up(prefix)
        except subprocess.CalledProcessError as error:
            prefix.stop()
            raise SystemExit(f"{error} Its reason is above. Run the same command to go on.") from None
        return _run_tests(prefix, arguments)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
