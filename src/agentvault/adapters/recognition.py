"""Tells whose history a file or folder holds, when the user names no source."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agentvault.adapters.adapter import Adapter
from agentvault.adapters.registry import CLIENTS
from agentvault.core.machine import Machine

# How a file begins, for the formats that no other client shares.
_OPENINGS = {
    "amp": r'\{\s*"v":\s*\d+,\s*"id":\s*"T-',
    "antigravity": r'\{"step_index":',
    "continue": r'\{\s*"sessionId":.{0,1000}"workspaceDirectory":',
    "copilot": r'\{"type":\s*"session\.start"',
    "droid": r'\{"type":\s*"session_start"',
    "hermes": r'\{\s*"session_id":.{0,1000}"session_start":',
    "kimi": r'\{"type":\s*"metadata",\s*"protocol_version":',
    "kiro": r'\{"version":\s*"v\d+",\s*"kind":',
    "vscode": r'\{"kind":\s*0,\s*"v":|\{.{0,2000}"responderUsername":',
}
_OPENING_CHARS = 4096
_PLATFORMS = ("linux", "darwin", "win32")
_DEEPEST_CLIENT = 3  # As in `Library/Application Support/Code`.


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
    return _source_by_opening(path) or "chatgpt"


def _source_by_opening(path: Path) -> str:
    if not path.is_file():
        return ""
    with suppress(OSError), path.open(encoding="utf-8-sig", errors="replace") as file:
        opening = file.read(_OPENING_CHARS).lstrip()
        return next((name for name, start in _OPENINGS.items() if re.match(start, opening, re.DOTALL)), "")
    return ""


def histories_below(folder: Path, adapters: Mapping[str, Adapter]) -> list[tuple[Adapter, Path]]:
    """The history in a copy of any platform's home folder or of a part of one, and in the projects below."""
    homes = [folder, *folder.parents[:_DEEPEST_CLIENT]]
    machines = [Machine(home, platform=platform) for home in homes for platform in _PLATFORMS]
    found = []
    for client in CLIENTS:
        if adapter := adapters.get(client.name):
            usual = (root for machine in machines for root in client.roots(machine))
            roots = [folder] if client.in_project else dict.fromkeys(usual)
            inside = (root for root in roots if root.is_relative_to(folder))
            found += [(adapter, root) for root in inside if any(adapter.discover(root))]
    return found


def _below_home(root: Path, machine: Machine) -> str:
    return root.relative_to(machine.home).as_posix()
