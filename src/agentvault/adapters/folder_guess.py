"""Infers a session's folder from its calls, for a client or a version that does not record it."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from agentvault.adapters.records import Call
from agentvault.adapters.tools import absolute

_ABSOLUTE = re.compile(r"/|[A-Za-z]:\\")
_HOME = r"(?:(?:[A-Za-z]:)?[\\/](?:Users|home)[\\/][^\\/]+|/root)"
# The top of a disk, a home folder and the settings in it, and the system's own folders.
_NO_PROJECT = re.compile(
    rf"(?:[A-Za-z]:)?[\\/](?:Users|home|tmp|private/tmp)?|{_HOME}(?:[\\/](?:\.|AppData\b|Library\b).*)?"
    r"|/(?:etc|usr|proc)(?:/.*)?|/dev(?:/(?!shm/).*)?"
)
_USUAL_SUBFOLDER = re.compile(r"[\\/](?:src|lib|tests?|docs|scripts|\.github)(?=[\\/]|$)")


def repository_of(paths: Iterable[str]) -> str:
    """The checkout on this machine that holds one of the paths."""
    for path in paths:
        if os.path.isabs(path):
            for folder in (Path(path), *Path(path).parents):
                if _NO_PROJECT.fullmatch(str(folder)):
                    break
                if os.path.exists(folder / ".git"):
                    return str(folder)
    return ""


def guess_after(guess: str, call: Call, folders: Iterable[str] = ()) -> str:
    """The best guess once this call is known too. `folders` are those that it lists or works in.

    The first folder stands unless a later one holds it. A file that was only read may be any library's, so it
    counts only through its checkout.
    """
    named = [absolute(folder, "") for folder in folders]
    if not guess and (repository := repository_of([*call.files, *named])):
        return repository
    edited = (_above_usual_subfolder(absolute("..", edit.path)) for edit in call.edits)
    for folder in (*map(_above_usual_subfolder, named), *edited):
        is_wider = not guess or (
            guess.startswith((f"{folder}/", f"{folder}\\")) and not repository_of([guess])
        )
        if is_wider and _ABSOLUTE.match(folder) and not _NO_PROJECT.fullmatch(folder):
            guess = folder
    return guess


def _above_usual_subfolder(folder: str) -> str:
    """Many also keep their projects in a folder named `src`, directly in their home."""
    above = (folder[: match.start()] for match in _USUAL_SUBFOLDER.finditer(folder))
    return next((each for each in above if each and not _NO_PROJECT.fullmatch(each)), folder)
