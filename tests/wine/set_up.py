"""Filling the prefix with Windows Python, git and the project. A step is done again if its inputs change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from run import ROOT, conda_program, fingerprint
from tests.wine.git import build_git
from tests.wine.prefix import CHECKOUT, PYTHON

PYTHON_VERSION = "3.12"
LINKER = "x86_64-w64-mingw32-ld"
# Rust's standard library gets its random numbers from a library that Wine 8 lacks.
_FORWARDER = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
_TOOLS = ("pip", "editables", "pytest-timeout==2.4.0")
_UV = "uv==0.14.0"


def _windows(prefix):
    prefix.create()
    exports = prefix.folder / "bcryptprimitives.def"
    exports.write_text(_FORWARDER, "utf-8")
    library = prefix.drive_c / "windows" / "system32" / "bcryptprimitives.dll"
    subprocess.run([LINKER, "--shared", "--entry", "0", "--output", library, exports], check=True)


def _python(prefix):
    folder = prefix.drive_c / "python"
    shutil.rmtree(folder, ignore_errors=True)
    create = [conda_program(), "create", "--yes", "--quiet", "--prefix", folder]
    subprocess.run(
        [*create, "--override-channels", "--channel", "conda-forge", f"python={PYTHON_VERSION}"],
        env=os.environ | {"CONDA_SUBDIR": "win-64", "CONDA_OVERRIDE_WIN": "10"},
        check=True,
    )
    # Packages for any system are laid out as for Linux, and Wine could take `lib` for `Lib`.
    shutil.rmtree(folder / "lib", ignore_errors=True)


def _git(prefix):
    shutil.rmtree(prefix.drive_c / "git", ignore_errors=True)
    build_git(prefix.drive_c / "git")


def _project(prefix):
    """In a virtual environment, as users have it: there, `python.exe` only starts the real one."""
    prefix.check(r"C:\python\python.exe", "-m", "venv", "--clear", "--without-pip", r"C:\venv")
    uv = prefix.folder / "uv"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
    subprocess.run([*pip, "--target", uv, _UV], check=True)
    # Unlike pip, uv can choose the dependencies for another system.
    install = [uv / "bin" / "uv", "pip", "install", "--quiet", "--cache-dir", prefix.folder / "uvcache"]
    target = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION]
    place = ["--python", sys.executable, "--target", prefix.drive_c / "venv" / "Lib" / "site-packages"]
    wanted = ["--constraint", "constraints.txt", "--requirement", "pyproject.toml", "--extra", "dev", *_TOOLS]
    subprocess.run([*install, *target, *place, *wanted], cwd=ROOT, check=True)
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    prefix.check(PYTHON, "-m", "pip", "install", "--quiet", *offline, "--editable", CHECKOUT)


def _once(prefix, step, inputs=""):
    stamp = prefix.folder / f"{step.__name__.strip('_')}.done"
    if not stamp.exists() or stamp.read_text("utf-8") != inputs:
        print(f"Setting up {stamp.stem} in {prefix.folder}.", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        step(prefix)
        stamp.write_text(inputs, "utf-8")


def set_up(prefix):
    _once(prefix, _windows)
    _once(prefix, _python, PYTHON_VERSION)
    _once(prefix, _git)
    shutil.copy(Path(__file__).with_name("sitecustomize.py"), prefix.drive_c / "python" / "Lib")
    prefix.mount(CHECKOUT, ROOT)
    _once(prefix, _project, f"{PYTHON_VERSION} {fingerprint()}")
