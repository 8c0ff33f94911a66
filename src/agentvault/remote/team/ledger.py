"""What this machine last found and did on a team's server. Losing it costs time, and sends nothing more."""

import hashlib
import uuid
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.remotes import Remote

_FILE = "sent.json"


class Settled(Struct, frozen=True, array_like=True):
    """A session as it was here and there, when nothing was left to do for it."""

    stamp: str = ""  # `Outgoing.stamp`.
    digest: str = ""  # Of the server's copy. Empty if there is none.
    others: str = ""  # It changes with what the user's other machines withhold.
    wrote: bool = False  # This machine has sent some of it.
    exclusions: tuple[str, ...] = ()  # Those that were in force.


class Ledger(Struct):
    token: str
    sessions: dict[int, dict[str, Settled]] = {}  # By project and name.
    holds: dict[str, tuple[str, str]] = {}  # Those that the server has: the hold's ID, and its file's stamp.
    root_commits: dict[str, str] = {}  # By the ID of a checkout.

    def machine(self, data: Path) -> str:
        """A copy of the data folder is another machine."""
        return hashlib.sha256(f"{self.token} {data.stat().st_ino}".encode()).hexdigest()[:16]


def read_ledger(data: Path, remote: Remote) -> Ledger:
    try:
        return msgspec.json.decode((remote.state_folder(data) / _FILE).read_bytes(), type=Ledger)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return Ledger(uuid.uuid4().hex)


def save_ledger(data: Path, remote: Remote, ledger: Ledger) -> None:
    path, document = remote.state_folder(data) / _FILE, msgspec.json.encode(ledger)
    if not path.exists() or path.read_bytes() != document:
        make_private_folder(path.parent)
        write_atomically(path, document)
