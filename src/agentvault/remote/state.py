"""How the exchanges with a remote have gone. Reading this touches neither its folder nor its server."""

import time
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.files import write_atomically
from agentvault.core.remotes import Remote

_FILE = "last_exchange.json"
_CONFLICT_SECONDS = 3 * 86_400
_MOST_CONFLICTS = 50
_LASTING_SECONDS = 3600  # A file that has only partly arrived is whole by then.
_LASTING_AWAY_SECONDS = 86_400


class RemoteState(Struct, frozen=True, kw_only=True):
    last_attempt: float | None = None
    last_exchange: float | None = None  # The last attempt that reached the remote and ran to its end.
    sent: int = 0  # These five are of the last attempt.
    received: int = 0
    backlog: int = 0
    faults: list[str] = []
    conflicts: list[str] = []
    conflict_times: dict[str, float] = {}  # Also of earlier attempts, since the daemon has nobody to tell.
    is_away: bool = False  # It could not be reached, which may pass without anybody's help.
    failing_since: float | None = None
    was_cut_short: bool = False  # Its time ran out before the work did.
    seen: str | None = None  # The folder's stamp when the last attempt that ran to its end began.

    def recent_conflicts(self) -> dict[str, float]:
        latest = list(self.conflict_times.items())[-_MOST_CONFLICTS:]
        return {text: when for text, when in latest if time.time() - when < _CONFLICT_SECONDS}

    @property
    def has_lasting_fault(self) -> bool:
        if self.failing_since is None or self.last_attempt is None:
            return False
        lasted = self.last_attempt - self.failing_since
        return lasted >= (_LASTING_AWAY_SECONDS if self.is_away else _LASTING_SECONDS)


def read_state(data: Path, remote: Remote) -> RemoteState:
    try:
        return msgspec.json.decode((remote.state_folder(data) / _FILE).read_bytes(), type=RemoteState)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return RemoteState()  # It is only a report, and the next exchange writes another.


def write_state(data: Path, remote: Remote, state: RemoteState) -> None:
    write_atomically(remote.state_folder(data) / _FILE, msgspec.json.encode(state))
