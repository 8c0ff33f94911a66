"""Keeping secret notes out of git."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from agentvault.core.errors import InvalidInput
from agentvault.core.files import write_atomically
from agentvault.core.git.checkout import Checkout
from agentvault.core.git.process import ask_git, refusal
from agentvault.core.open_files import remove_file
from agentvault.notes.note import Note
from agentvault.notes.vaults import Vault

# The first line of an ignore file of ours. It ignores itself, because file names can tell too much.
_OWN = b"/.gitignore\n"
_REMARK = b"# A secret note of Agent Vault\n"  # Above each rule of ours in any other file.


def _checkout(vault: Vault) -> Checkout | None:
    return next(filter(None, map(Checkout.at, (vault.root, *vault.root.parents))), None)


def is_in_repository(vault: Vault) -> bool:
    return _checkout(vault) is not None


def _rule(path: str) -> bytes:
    escaped = re.sub(rb"([\\\[*?])", rb"\\\1", os.fsencode(path))
    return b"/" + re.sub(rb"[\r\n]", b"?", escaped) + b"\n"


def _contents(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _rule_for(vault: Vault, path: str) -> tuple[Path, bytes, bool]:
    """The file that gets a note's rule, the rule, and whether the file is the user's own `.gitignore`."""
    note = vault.file(path)
    beside = note.with_name(".gitignore")
    if not beside.is_symlink() and (not beside.exists() or _contents(beside).startswith(_OWN)):
        return beside, _rule(note.name), False
    if checkout := _checkout(vault):  # The user's file is committed, and the note's name would be too.
        rule = _rule(note.relative_to(checkout.folder).as_posix())
        return checkout.common / "info" / "exclude", _REMARK + rule, False
    return beside, _REMARK + _rule(note.name), True


def ignore(vault: Vault, path: str, *, is_reading: bool = False) -> None:
    """Have git ignore a note, even if there is no repository yet. A read changes no file of the user's."""
    file, rule, is_users = _rule_for(vault, path)
    known = _contents(file)
    if b"\n" + rule in b"\n" + known or (is_users and is_reading) or file.is_symlink():
        return
    if not known and file.name == ".gitignore" and not is_users:
        rule = _OWN + rule
    elif known and not known.endswith(b"\n"):
        rule = b"\n" + rule
    vault.make_folder(file.parent)
    with file.open("ab") as output:  # Readers hold no lock, and appending loses nobody's rule.
        output.write(rule)


def stop_ignoring(vault: Vault, path: str, *, is_reading: bool = False) -> None:
    """Take our rule out, so that it does not hide a note that is meant to be committed."""
    if not os.path.exists(os.path.join(vault.root, os.path.dirname(path), ".gitignore")):
        return  # This is asked of every note that is indexed.
    file, rule, is_users = _rule_for(vault, path)
    known = _contents(file)
    left = (b"\n" + known).replace(b"\n" + rule, b"\n")[1:]
    if left == known or (is_users and is_reading):
        return
    if left == _OWN:
        remove_file(file, missing_ok=True)
    else:
        write_atomically(file, left)


@contextmanager
def keeping_secrets_out_of_git(
    vault: Vault,
    edits: Sequence[tuple[Note | None, Note | None]],
    folders: Sequence[tuple[str, str]],
    env: Mapping[str, str],
) -> Iterator[None]:
    """Around a commit of notes, each as it was and will be, and of renamed folders."""
    were = {before.path for before, _ in edits if before and before.is_secret}
    will_be = {after.path for _, after in edits if after and after.is_secret}
    if any((vault.root / path).exists() for path in will_be - were):
        _require_git(vault, env)
    if tracked := known_to_git(vault, will_be - were, env):
        raise InvalidInput(
            f"Git tracks {vault.ref(tracked[0])}, so a secret note there would be committed. "
            "Run `git rm --cached` on it first."
        )
    # A rule is there before its note. A folder that is renamed brings its rules along.
    for path in will_be:
        if not any(path.startswith(f"{new}/") for _, new in folders):
            ignore(vault, path)
    yield
    with suppress(OSError):  # The change is made, and the next read sees to the rules.
        for path in will_be:
            ignore(vault, path)
        for path in were - will_be:
            stop_ignoring(vault, path)


def _require_git(vault: Vault, env: Mapping[str, str]) -> None:
    """A repository that git refuses to read would seem to track nothing."""
    if _checkout(vault) and (reason := refusal(vault.root, env)):
        raise InvalidInput(f"Whether git tracks this note is not known, so it cannot become secret. {reason}")


def known_to_git(vault: Vault, paths: Collection[str], env: Mapping[str, str]) -> list[str]:
    """Those of the paths that git tracks, which no rule can make it ignore."""
    return _listed(vault, paths, env, "--cached")


def exposed_to_git(vault: Vault, paths: Collection[str], env: Mapping[str, str]) -> list[str]:
    """Those that it does not track, but that `git add` would take."""
    return _listed(vault, paths, env, "--others", "--exclude-standard")


def _listed(vault: Vault, paths: Collection[str], env: Mapping[str, str], *options: str) -> list[str]:
    if not paths or not _checkout(vault):
        return []
    listed = set(os.fsdecode(ask_git(vault.root, env, "ls-files", "-z", *options) or b"").split("\0"))
    return sorted(listed.intersection(paths))
