"""The user's surroundings, captured once so that nothing below a surface reads process globals."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


def with_plain_drive(path: str) -> str:
    """`C:/x` for `c:/x` and `/c:/x`, which is how editors built on VS Code name a folder on Windows."""
    bare = path[1:] if path.startswith(("/", "\\")) else path
    if bare[1:3] in (":", ":/", ":\\") and bare[0].isascii() and bare[0].isalpha():
        return bare[0].upper() + bare[1:]
    return path


@dataclass(frozen=True)
class Machine:
    home: Path
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    platform: str = sys.platform

    @classmethod
    def current(cls) -> "Machine":
        return cls(Path.home(), dict(os.environ))

    def path(self, variable: str, default: Path) -> Path:
        """The path in an environment variable, or the default if that is unset or empty.

        A placeholder that a client has left unexpanded, such as `${workspaceFolder}`, counts as unset.
        """
        value = self.env.get(variable, "")
        if not value.strip() or (value.startswith("${") and value.endswith("}")):
            return default
        return self.expand(value)

    def expand(self, path: str) -> Path:
        if path == "~" or path.startswith(("~/", "~\\")):
            return self.home / path[2:]
        if self.platform == "win32":
            return Path(with_plain_drive(path))
        return Path(path)

    def expand_recorded(self, path: str) -> str:
        """For a folder that may be another system's, whose slashes Windows must not turn round."""
        expanded = self.expand(path)
        return expanded.as_posix() if path.startswith("/") and not expanded.drive else str(expanded)
