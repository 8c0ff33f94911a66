"""Cuts the file into launches. The last may still grow, so reading resumes at its start."""

import codecs
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
from msgspec import Struct

from agentvault.adapters import locations
from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, make_key, session_batches
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.records import SessionInfo
from agentvault.adapters.sources.aider.blocks import Block, blocks_of
from agentvault.adapters.sources.aider.prompt_times import PromptTimes
from agentvault.adapters.sources.aider.turns import Turns
from agentvault.core.git.process import ask_git
from agentvault.core.machine import Machine

_OTHER_FOLDERS = {".git", "node_modules", ".venv", "venv"}
_HEADING = re.compile(rb"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*$", re.MULTILINE)
_HEADING_CHARS = 50  # Less than this may be a heading that is being written.
_GIT_SECONDS = 5


class _Start(Struct, frozen=True, array_like=True):
    """Where a launch begins. It is also the cursor."""

    offset: int = 0
    started: str = ""  # In local time.
    repeat: int = 0  # How many launches before it began in the same second.


class _Launch(NamedTuple):
    start: _Start
    lines: list[str]
    next: _Start | None
    size: int


class AiderAdapter(Adapter):
    name = "aider"
    description = "Aider"
    _env: Mapping[str, str] = {}

    def roots(self, machine: Machine) -> list[Path]:
        self._env = machine.env
        return locations.aider(machine)

    def discover(self, root: Path) -> Iterator[Source]:
        return find_sources(root, lambda name: name == locations.AIDER_HISTORY, _OTHER_FOLDERS)

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        path = source.path
        cwd = str(path.parent) if path.name == locations.AIDER_HISTORY else ""
        foreign = _committed_by_others(path, self._env)
        times = PromptTimes(path.with_name(".aider.input.history"))
        with path.open("rb") as file:
            for launch in _launches(file, _resumed(file, cursor)):
                start = launch.start
                before, after = msgspec.json.encode(start), msgspec.json.encode(launch.next or start)
                created = _local_time(start.started)
                if not start.started:
                    is_unknown = not launch.next and len("".join(launch.lines).strip()) > _HEADING_CHARS
                    yield Batch(cursor=after, problems=[UNRECOGNISED] if is_unknown else [], size=launch.size)
                elif start.started in foreign:
                    yield Batch(cursor=after, size=launch.size)
                else:
                    blocks = list(blocks_of(launch.lines, is_over=launch.next is not None))
                    opening = next(
                        (each.text.partition("\n")[0] for each in blocks if each.kind == "prompt"), ""
                    )
                    name = make_key(start.started, start.repeat, _banner(blocks), opening.strip())
                    ended = _local_time(launch.next.started) if launch.next else None
                    items = Turns(name, cwd, created, ended, times).items(blocks) if opening else ()
                    info = SessionInfo(id=name, created=created, cwd=cwd)
                    yield from session_batches(info, items, before, after, launch.size)


def _banner(blocks: list[Block]) -> list[str]:
    """The words before the first prompt. They tell two repositories' launches apart, wherever those move."""
    return [
        word
        for block in takewhile(lambda block: block.kind != "prompt", blocks)
        for word in block.text.split()
    ]


def _local_time(text: str) -> float | None:
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OSError, OverflowError):
        return None


def _resumed(file: BinaryIO, cursor: bytes | None) -> _Start:
    try:
        start = msgspec.json.decode(cursor or b"[]", type=_Start)
        file.seek(start.offset)
    except (ValueError, OSError):
        return _Start()
    heading = _HEADING.match(file.readline(100).removeprefix(codecs.BOM_UTF8))
    return start if heading and heading[1].decode() == start.started else _Start()


def _launches(file: BinaryIO, start: _Start) -> Iterator[_Launch]:
    """What comes before the first heading is given as a launch without a time."""
    offset = file.seek(start.offset)
    if start.started:
        offset += len(file.readline())
    lines: list[str] = []
    for line in file:
        if heading := _HEADING.match(line.removeprefix(codecs.BOM_UTF8)):
            started = heading[1].decode()
            following = _Start(offset, started, start.repeat + 1 if started == start.started else 0)
            yield _Launch(start, lines, following, offset - start.offset)
            start, lines = following, []
        else:
            lines.append(line.decode("utf-8", "replace"))
        offset += len(line)
    yield _Launch(start, lines, None, offset - start.offset)


def _committed_by_others(path: Path, env: Mapping[str, str]) -> set[str]:
    """The times of the launches that came with a clone. Their prompts are not this user's words."""

    def git(command: str, *arguments: str) -> bytes:
        return ask_git(path.parent, env, command, *arguments, seconds=_GIT_SECONDS) or b""

    committed = git("cat-file", "blob", f"HEAD:./{path.name}")
    if not committed:
        return set()
    authors = set(git("log", "--format=%ae", "--", path.name).lower().split())
    if authors == {git("config", "user.email").strip().lower()}:
        return set()
    return {started.decode() for started in _HEADING.findall(committed.removeprefix(codecs.BOM_UTF8))}
