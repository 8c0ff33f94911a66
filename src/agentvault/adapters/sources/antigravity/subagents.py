"""Finds the conversation that started a subagent. Only the parent's transcript records that."""

import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agentvault.adapters.formats.values import as_dict, as_text, embedded_json
from agentvault.adapters.sources.antigravity.layout import FULL, LOGS, SHORT
from agentvault.adapters.tools import absolute

_ANNOUNCEMENT = "Created the following subagents"
_SUBAGENT = re.compile(r'"conversationId":\s*"([\w-]+)"(?:[^{}]{0,2000}?"workspaceUris":\s*\[\s*"([^"]+)")?')
_SLACK_SECONDS = 60


class Spawn(NamedTuple):
    parent: str
    workspace: str


def spawns_in(content: str) -> dict[str, str]:
    """The workspace of each subagent that a step announces."""
    if _ANNOUNCEMENT not in content[:300]:
        return {}
    return {name: absolute(uri, "") for name, uri in _SUBAGENT.findall(content)}


class _Brain:
    """Looks through each transcript once for each change, and only if it is recent enough to matter."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listed = 0.0
        self._names: set[str] = set()
        self._seen: dict[Path, float] = {}
        self._unseen: list[tuple[float, str, Path]] = []  # Oldest first.
        self._spawns: dict[str, Spawn] = {}

    def spawn_of(self, name: str, created: float) -> Spawn | None:
        if created + _SLACK_SECONDS > self._listed or name not in self._names:
            self._list()
        while self._unseen and self._unseen[-1][0] + _SLACK_SECONDS >= created:
            modified, parent, path = self._unseen.pop()
            self._seen[path] = modified
            with suppress(OSError):
                self._scan(parent, path)
        return self._spawns.get(name)

    def _list(self) -> None:
        self._listed, self._unseen = time.time(), []
        self._names = set(os.listdir(self._folder))
        for name in self._names:
            logs = self._folder / name / LOGS
            path = logs / (FULL if os.path.exists(logs / FULL) else SHORT)
            with suppress(OSError):
                if (modified := path.stat().st_mtime) != self._seen.get(path):
                    self._unseen.append((modified, name, path))
        self._unseen.sort()

    def _scan(self, parent: str, path: Path) -> None:
        announcement = _ANNOUNCEMENT.encode()
        with path.open("rb") as file:
            for line in file:
                if announcement in line:
                    step = as_dict(embedded_json(line.decode("utf-8-sig", "replace")))
                    if step.get("type") in ("INVOKE_SUBAGENT", "GENERIC"):
                        for name, workspace in spawns_in(as_text(step.get("content"))).items():
                            self._spawns.setdefault(name, Spawn(parent, workspace))


_brain = lru_cache(maxsize=4)(_Brain)


def spawn_of(conversation: Path, created: float) -> Spawn | None:
    return _brain(conversation.parent).spawn_of(conversation.name, created)
