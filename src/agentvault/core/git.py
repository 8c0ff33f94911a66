"""Facts about a git checkout. Those that ingest needs come from its files, as a process would cost more."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]*?)"?\s*$', re.M)
_CHECKOUT = re.compile(r"> (\d+) [+-]\d+\tcheckout: moving from (\S+) to (\S+)$", re.M)
_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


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

    def has_branch(self, name: str) -> bool:
        ref = f"refs/heads/{name}"
        return os.path.isfile(self.common / ref) or f" {ref}\n" in _read(self.common / "packed-refs")

    def branch(self) -> str:
        return _read(self.private / "HEAD").partition("ref: refs/heads/")[2].strip()

    def branch_at(self, time: float) -> str:
        """The branch that was checked out then, by the reflog. Empty if detached or not known."""
        log = _read(self.private / "logs" / "HEAD")
        first = re.search(r"> (\d+) ", log)
        if not first or time < int(first[1]):
            return ""
        for moved, before, _ in _CHECKOUT.findall(log):
            if int(moved) > time:
                return "" if _COMMIT.fullmatch(before) else str(before)
        return self.branch()
