"""Finding the history that a client keeps inside each project, as Aider does."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.projects.checkouts.known_checkouts import read_checkouts


class ProjectFolders:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def find(self, names: Sequence[str]) -> list[Path]:
        paths = (os.path.join(folder, name) for name in names for folder in self._folders)
        # By its real path, a file that several folders lead to is one source.
        return [Path(os.path.realpath(path)) for path in paths if os.path.exists(path)]

    @cached_property
    def _folders(self) -> list[str]:
        folders = [str(self._ctx.machine.home), *_up_to_repository(self._ctx.cwd)]
        if not self._ctx.is_hook:  # An agent is waiting, and another project may be on a slow disk.
            with suppress(VaultError):  # `doctor` reports a damaged list, and must get that far.
                known = read_checkouts(self._ctx.data)
                for checkout in known.checkouts:
                    folders += [checkout.last.root, *checkout.worktrees]
                folders += [folder.roots[-1] for folder in known.folders]
        return list(dict.fromkeys(folders))


def _up_to_repository(start: Path) -> list[str]:
    """The working folder, and the top of its repository if it is in one."""
    for folder in (start, *start.parents):
        if os.path.exists(os.path.join(folder, ".git")):
            return [str(start), str(folder)]
    return [str(start)]
