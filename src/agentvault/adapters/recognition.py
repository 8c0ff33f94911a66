"""Tells whose history a file or folder holds, when the user names no source."""

from collections.abc import Mapping
from pathlib import Path

from agentvault.adapters.adapter import Adapter
from agentvault.core.machine import Machine


def source_of(path: Path, adapters: Mapping[str, Adapter], machine: Machine) -> str:
    """What has no sign of another source is taken for ChatGPT's export, whose reader says what is wrong."""
    from agentvault.adapters.sources.claude_ai import ClaudeAiAdapter

    # A copy of a client's folder, such as a backup of a home folder, still has the client's own names in it.
    parts = f"/{path.as_posix()}/"
    for name, adapter in adapters.items():
        for root in adapter.roots(machine):
            if path.is_relative_to(root):
                return name
            if root.parent.is_relative_to(machine.home) and f"/{_below_home(root, machine)}/" in parts:
                return name
    if ClaudeAiAdapter().recognises(path):
        return ClaudeAiAdapter.name
    for name, adapter in adapters.items():
        if any(f"/{kept}/" in parts or (path / kept).exists() for kept in adapter.in_project):
            return name
    return "chatgpt"


def _below_home(root: Path, machine: Machine) -> str:
    return root.relative_to(machine.home).as_posix()
