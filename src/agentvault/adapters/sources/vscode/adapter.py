"""Finds the sessions of each workspace, and those of windows without a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.discovery import find_sources
from agentvault.core.machine import Machine

_SESSION_FOLDERS = ("chatSessions", "emptyWindowChatSessions")


class VsCodeAdapter(Adapter):
    name = "vscode"
    description = "Copilot Chat in VS Code"

    def roots(self, machine: Machine) -> list[Path]:
        return locations.vscode(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        if root.name != "workspaceStorage":
            yield from _sessions_in(root)
        elif root.is_dir():
            # Extensions keep large trees in each workspace's folder, so it is not walked.
            for name in os.listdir(root):
                if os.path.isdir(folder := f"{root}/{name}/chatSessions"):
                    yield from _sessions_in(Path(folder))

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        # Many have VS Code without a chat, and for them a search should not load the rest.
        from agentvault.adapters.sources.vscode.session import read_session

        return read_session(source, cursor)


def _sessions_in(folder: Path) -> Iterator[Source]:
    """VS Code leaves the snapshot in place when it goes on in a log."""
    found = list(find_sources(folder, lambda name: name.endswith((".json", ".jsonl"))))
    paths = {str(source.path) for source in found}
    for source in found:
        path = source.path
        is_session = path.parent.name in _SESSION_FOLDERS or folder in (path, path.parent)
        if is_session and path.name != "workspace.json" and f"{path}l" not in paths:
            yield source
