"""The remotes that the user has added. Each has a folder of its own, which no export or remote carries."""

import hashlib
import shutil
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.open_files import remove_file

FORMAT = 1
REMOTES = "remotes"
_FILE = "remote.json"

Kind = Literal["folder", "team"]


class Remote(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    kind: Kind
    address: str  # A folder's absolute path, or a server's URL without a password.

    @property
    def id(self) -> str:
        return hashlib.sha256(self.address.encode(errors="replace")).hexdigest()[:12]

    def state_folder(self, data: Path) -> Path:
        """Where this machine keeps what it knows of the remote."""
        return data / REMOTES / self.id

    def is_added(self, data: Path) -> bool:
        return (self.state_folder(data) / _FILE).exists()


def list_remotes(data: Path, kind: Kind | None = None) -> list[Remote]:
    """One whose record is damaged is left out. `status`, `doctor`, `sync` and the briefing report it."""
    return [remote for remote in readable_remotes(data)[0] if kind in (None, remote.kind)]


def readable_remotes(data: Path) -> tuple[list[Remote], list[str]]:
    """The remotes, and a message for each record that cannot be read."""
    remotes, damaged = [], []
    for path in sorted((data / REMOTES).glob(f"*/{_FILE}")):
        try:
            remotes.append(_read(path))
        except (InvalidInput, OSError) as error:
            damaged.append(str(error))
    return remotes, damaged


def save_remote(data: Path, remote: Remote) -> None:
    """Call this last, since a remote counts as added once this file exists."""
    make_private_folder(remote.state_folder(data))
    write_atomically(remote.state_folder(data) / _FILE, msgspec.json.encode(remote))


def remove_remote(data: Path, remote: Remote) -> None:
    remove_file(remote.state_folder(data) / _FILE)
    shutil.rmtree(remote.state_folder(data))


def _read(path: Path) -> Remote:
    try:
        remote = msgspec.json.decode(path.read_bytes(), type=Remote)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise InvalidInput(f"{path} is damaged. Delete it, and add that remote again.") from None
    if remote.format > FORMAT:
        raise InvalidInput(f"{path} was written by a newer Agent Vault. Upgrade this one.")
    return remote
