"""Git's own port to Windows, built from the system's source package."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

_TOOLS = "x86_64-w64-mingw32-"
COMPILER = f"{_TOOLS}gcc"
_WITHOUT = ("OPENSSL", "CURL", "EXPAT", "GETTEXT", "ICONV")
_MAKE = (
    *("uname_S=MINGW", "uname_R=3", "MSYSTEM=MINGW64", "CFLAGS=-O0 -w", "LDFLAGS=-static"),
    *(f"CC={COMPILER}", f"AR={_TOOLS}ar", f"RC={_TOOLS}windres -O coff"),
    *(f"NO_{library}=1" for library in _WITHOUT),
    *("USE_LIBPCRE=", "USE_NED_ALLOCATOR=", "USE_GETTEXT_SCHEME=", "HAVE_LIBCHARSET_H="),
)
_PATCHES = (
    # Git's look at a pipe's name crashes under Wine 8, whose pipes have none.
    ("config.mak.uname", b"-DDETECT_MSYS_TTY", b""),
    # A local clone starts its other end through a shell, and there is none.
    (
        "connect.c",
        b"strvec_push(&conn->args, cmd.buf);",
        b"conn->use_shell = 0; strvec_pushl(&conn->args, prog, path, NULL);",
    ),
)
# `git submodule` is a shell script around its helper. Maintenance would cost each commit a second process.
_SETTINGS = "[alias]\nsubmodule = submodule--helper\n[maintenance]\nauto = false\n"
# Git starts these as programs of their own.
_HELPERS = ("git-upload-pack", "git-receive-pack")


def _fetch_source(work):
    """With the system's own list of mirrors, and without changing apt's state."""
    for name in ("parts", "lists/partial", "cache"):
        (work / name).mkdir(parents=True)
    for path in Path("/etc/apt").glob("sources.list*"):
        for file in path.iterdir() if path.is_dir() else [path]:
            text = re.sub(r"(?m)^(Types: )?deb\b( deb-src|-src)?", r"\1deb-src", file.read_text("utf-8"))
            (work / "parts" / file.name).write_text(text, "utf-8")
    places = {
        "Etc::SourceList": "none",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    apt = ["apt-get", "-qq", *(f"-oDir::{key}={work / name}" for key, name in places.items())]
    subprocess.run([*apt, "update"], check=True)
    subprocess.run([*apt, "source", "--download-only", "git"], cwd=work, check=True)
    subprocess.run(["tar", "--extract", "--file", next(work.glob("git_*.orig.tar.*z"))], cwd=work, check=True)
    return next(work.glob("git-*/Makefile")).parent


def install_built(source, folder):
    programs = folder / "Library" / "bin"
    programs.mkdir(parents=True)
    for name in ("git", *_HELPERS):
        shutil.copy(source / "git.exe", programs / f"{name}.exe")
    (folder / "etc").mkdir()
    (folder / "etc" / "gitconfig").write_text(_SETTINGS, "utf-8")
    templates = folder / "Library" / "share" / "git-core" / "templates"
    for name in ("hooks", "info"):
        (templates / name).mkdir(parents=True)
    shutil.copy(source / "templates" / "this--description", templates / "description")
    shutil.copy(source / "templates" / "info--exclude", templates / "info" / "exclude")


def build_git(folder):
    """It has all that is written in C, and no shell."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as work:
        source = _fetch_source(Path(work))
        for file in source.rglob("*.c"):  # Some name a header in a case that only Windows finds.
            file.write_bytes(re.sub(rb"<\w+\.h>", lambda header: header[0].lower(), file.read_bytes()))
        for name, old, new in _PATCHES:
            (source / name).write_bytes((source / name).read_bytes().replace(old, new))
        subprocess.run(["make", "--silent", f"-j{os.cpu_count()}", "git.exe", *_MAKE], cwd=source, check=True)
        install_built(source, folder)
