"""What this machine is called, and the identity under which it writes to a folder."""

import secrets
import socket
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from agentvault.core.birth_time import birth_time
from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder, write_atomically
from agentvault.core.remotes import REMOTES

_MOST_NAME_CHARS = 40
_NAME_FILE = "machine.json"
_WRITER_FILE = "writer.json"

S = TypeVar("S", bound=Struct)


class _Name(Struct, frozen=True):
    name: str
    origin: str


class Writer(Struct, frozen=True):
    id: str
    origin: str
    last_pack: str = ""  # Saved before the pack is written, so that a kill cannot make it look like a twin's.


def _origin(folder: Path) -> str:
    """What a copy of the folder does not share with it."""
    return f"{folder.stat().st_ino}:{birth_time(str(folder))}"


def _host() -> str:
    return socket.gethostname().partition(".")[0][:_MOST_NAME_CHARS] or "unnamed"


def _read(path: Path, kind: type[S]) -> S | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def machine_name(data: Path) -> str:
    """A name that was given stays with the machine, and does not follow a copy of the data folder."""
    given = _read(data / REMOTES / _NAME_FILE, _Name)
    return given.name if given and given.origin == _origin(data / REMOTES) else _host()


def set_machine_name(data: Path, name: str) -> None:
    name = name.strip()
    if not 0 < len(name) <= _MOST_NAME_CHARS or not all(char.isalnum() or char in " ._-'" for char in name):
        raise InvalidInput(
            f"A machine's name has 1 to {_MOST_NAME_CHARS} letters, digits, spaces, dots or dashes."
        )
    make_private_folder(data / REMOTES)
    write_atomically(data / REMOTES / _NAME_FILE, msgspec.json.encode(_Name(name, _origin(data / REMOTES))))


def _writer_origin(state_folder: Path) -> str:
    return f"{_host()}:{_origin(state_folder)}"


def load_writer(state_folder: Path) -> Writer:
    """A data folder that was copied, or moved to another machine, gets a new identity."""
    writer = _read(state_folder / _WRITER_FILE, Writer)
    return writer if writer and writer.origin == _writer_origin(state_folder) else new_writer(state_folder)


def new_writer(state_folder: Path) -> Writer:
    writer = Writer(secrets.token_hex(8), _writer_origin(state_folder))
    save_writer(state_folder, writer)
    return writer


def save_writer(state_folder: Path, writer: Writer) -> None:
    write_atomically(state_folder / _WRITER_FILE, msgspec.json.encode(writer))
