"""Facts about a git checkout. They come from its text files, as a process would cost ingest and hooks more.

A repository in the reftable format keeps its refs and reflogs in binary files, so there git is asked.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from agentvault.core.machine import with_plain_drive

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]*?)"?\s*$', re.M)
_SUBMODULE = re.compile(r'^\s*\[submodule "[^"]*"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]*?)"?\s*$', re.M)
_CHECKOUT = re.compile(r"> (\d+) [+-]\d+\tcheckout: moving from (\S+) to ", re.M)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_LOG_FORMAT = "--format=%H %H %gn <%ge> %gd%x09%gs"  # Like a line of `logs/HEAD`, but for the time.
_LOG_TIME = re.compile(r"> HEAD@\{(\d+ [+-]\d+)\}\t")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


@lru_cache(maxsize=64)
def _ask_reftable(git_folder: Path, tables: str, *arguments: str) -> str:
    """The answer holds while `tables` is the same. It is empty if git refuses."""
    from agentvault.core.git.process import ask_git

    folder = git_folder.parent if git_folder.name == ".git" else git_folder
    return (ask_git(folder, os.environ, *arguments) or b"").decode(errors="replace")


def _tables(git_folder: Path) -> str:
    """The list of its reftable files, which changes with every ref. Empty in the usual format."""
    return _read(git_folder / "reftable" / "tables.list")


def _reflog(git_folder: Path) -> str:
    tables = _tables(git_folder)
    if not tables:
        return _read(git_folder / "logs" / "HEAD")
    newest_first = _ask_reftable(git_folder, tables, "log", "-g", "--date=raw", _LOG_FORMAT, "HEAD", "--")
    return "".join(_LOG_TIME.sub(r"> \1\t", line) + "\n" for line in reversed(newest_first.split("\n")[:-1]))


@dataclass(frozen=True)
class Checkout:
    folder: Path
    private: Path  # This worktree's own git folder.
    common: Path  # The git folder that all worktrees share.

    @classmethod
    def at(cls, folder: Path) -> "Checkout | None":
        private = folder / ".git"
        if os.path.isfile(private):
            private = folder / _read(private).removeprefix("gitdir:").strip()
        if not os.path.isfile(private / "HEAD"):
            return None
        return cls(folder, private, (private / _read(private / "commondir").strip()).resolve())

    @property
    def main_folder(self) -> Path:
        """The main worktree, or the repository itself if it is bare."""
        if self.common.name == ".git":
            return self.common.parent
        return self.folder if self.common == self.private.resolve() else self.common

    def remote(self) -> str:
        urls = dict(_REMOTE.findall(_read(self.common / "config")))
        return str(urls.get("origin") or next(iter(urls.values()), ""))

    def remotes(self) -> list[str]:
        return [url for _, url in _REMOTE.findall(_read(self.common / "config"))]

    def worktrees(self) -> list[str]:
        """The folders of its linked worktrees. Git lists one that was deleted until it is pruned."""
        records = sorted((self.common / "worktrees").glob("*/gitdir"))
        written = [(record.parent, _read(record).strip()) for record in records]
        return [os.path.dirname(os.path.normpath(folder / path)) for folder, path in written if path]

    def submodule_urls(self) -> list[str]:
        """Those of the submodules that have been initialised. Git has made relative ones absolute here."""
        return _SUBMODULE.findall(_read(self.common / "config"))

    def is_submodule(self) -> bool:
        return "modules" in self.common.parts and self.main_folder == self.folder != self.common.parent

    def local_path(self, url: str) -> Path:
        path = url.removeprefix("file://")
        return Path(
            os.path.realpath(self.main_folder / (with_plain_drive(path) if os.name == "nt" else path))
        )

    def cloned_from(self) -> "Checkout | None":
        """The checkout on this machine that is its remote."""
        url = self.remote()
        if not url or "\0" in url:
            return None
        origin = self.local_path(url)
        return Checkout.at(origin.parent if origin.name == ".git" else origin)

    def fingerprint(self) -> tuple[int, int]:
        """The git folder's inode, and when git made it, in nanoseconds. A move keeps both.

        Inodes are reused, so one alone would take a new repository for a deleted one.
        """
        inode = created = 0
        with suppress(OSError):
            inode = self.common.stat().st_ino
            description = self.common / "description"  # Git writes it once, and few people edit it.
            if _read(description).startswith("Unnamed repository"):
                created = description.stat().st_mtime_ns
        return inode, created

    def first_log_entry(self) -> str:
        """How the repository began, by the reflog: a clone or a first commit, with its time."""
        if _tables(self.common):
            return _reflog(self.common).partition("\n")[0]
        try:
            with (self.common / "logs" / "HEAD").open(encoding="utf-8", errors="replace") as log:
                return log.readline().strip()
        except OSError:
            return ""

    def past_urls(self) -> list[str]:
        """Where it was cloned from, and where it last fetched from."""
        cloned = self.first_log_entry().partition("\tclone: from ")[2]
        fetched = re.findall(r"^\w+\t\t.* of (\S+)$", _read(self.common / "FETCH_HEAD"), re.M)
        return [url for url in (cloned, *fetched) if url]

    def is_partial(self) -> bool:
        """Whether it was cloned with a filter, and so fetches old contents only when they are needed."""
        return any((self.common / "objects" / "pack").glob("*.promisor"))

    def shallow_commits(self) -> set[str]:
        """Those whose parents a shallow clone lacks."""
        return set(_read(self.common / "shallow").split())

    def has_branch(self, name: str) -> bool:
        ref = f"refs/heads/{name}"
        if tables := _tables(self.common):
            return ref in _ask_reftable(self.common, tables, "for-each-ref", "--format=%(refname)").split()
        return os.path.isfile(self.common / ref) or f" {ref}\n" in _read(self.common / "packed-refs")

    def branch(self) -> str:
        if tables := _tables(self.private):
            return _ask_reftable(self.private, tables, "branch", "--show-current").strip()
        return _read(self.private / "HEAD").partition("ref: refs/heads/")[2].strip()

    def reflog(self) -> str:
        """That of this worktree's HEAD, oldest first."""
        return _reflog(self.private)

    def branch_history(self) -> list[tuple[int, str]]:
        """Each branch that was checked out, with the time from when. Empty names a detached HEAD."""
        return _branch_history(self.reflog(), self.branch())

    def branch_at(self, time: float) -> str:
        """The branch that was checked out then, by the reflog. Empty if detached or not known."""
        return next((branch for since, branch in reversed(self.branch_history()) if since <= time), "")


@lru_cache(maxsize=8)
def _branch_history(log: str, present: str) -> list[tuple[int, str]]:
    first = re.search(r"> (\d+) ", log)
    if not first:
        return []
    # Where a checkout went may be a tag or any other revision, but where the next came from is exact.
    moves = _CHECKOUT.findall(log)
    times = [int(first[1]), *(int(time) for time, _ in moves)]
    branches = ["" if _COMMIT.fullmatch(left) else left for _, left in moves]
    return list(zip(times, [*branches, present], strict=True))
