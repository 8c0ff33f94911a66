"""What each agent's context has been told. One small file each, appended to without a lock."""

import os
import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.dates import DAY
from agentvault.core.files import make_private_folder
from agentvault.history.archive import digest

FOLDER = "recall"
BRIEFING = "briefing"
_RESET = "reset"
_KEPT_SECONDS = 30 * DAY


class _Line(Struct):
    key: str
    holds: bool = True


class Told:
    def __init__(self, ctx: Context, client: str, session: str, subagent: str) -> None:
        self._path = ctx.data / FOLDER / f"{digest(client, session + subagent)}.jsonl"

    def has(self, key: str) -> bool:
        holds = False
        with suppress(OSError):
            for data in self._path.read_bytes().splitlines():
                with suppress(msgspec.DecodeError):
                    line = msgspec.json.decode(data, type=_Line)
                    if line.key in (key, _RESET):
                        holds = line.key == key and line.holds
        return holds

    def add(self, key: str, *, holds: bool = True) -> None:
        with suppress(OSError):  # On a full disk, an agent is better told twice than never.
            make_private_folder(self._path.parent)
            with open(os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab") as file:
                file.write(msgspec.json.encode(_Line(key, holds)) + b"\n")

    def start_again(self) -> None:
        """The context is new, or has been compacted."""
        if self._path.exists():
            self.add(_RESET)
            return
        with suppress(OSError):
            for entry in os.scandir(self._path.parent):
                if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    os.unlink(entry)
