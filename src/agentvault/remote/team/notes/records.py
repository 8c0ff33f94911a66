"""What this machine knows of the notes that it has exchanged with one server."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.files import write_atomically
from agentvault.notes.vaults import Stamp

_FILE = "notes.json"


class Exchanged(Struct, kw_only=True, omit_defaults=True):
    """A note as it was when its file and the server last agreed."""

    path: str
    root: str = ""  # Of its vault, if that is a project's.
    updated: float = 0  # What the file says, if it is in a project's vault.
    labels: list[str] = []  # The properties that mark a copy as the user's own.
    digest: str = ""  # Of the server's version. It is empty until the server has confirmed a first one.
    outgoing: str = ""  # For a todo, the file as the team would get it. For another note, that text's digest.
    revision: str = ""  # Of the user's own file.
    answers: dict[str, str] = {}  # What `outgoing` depends on.
    stamp: Stamp | None = None  # Of a copy.


class ProjectRecords(Struct, kw_only=True):
    own: dict[str, Exchanged] = {}  # By ID.
    copies: dict[str, Exchanged] = {}
    withdrawn: set[str] = set()  # The hashes of the notes that this machine has seen being taken back.
    settings: str = ""  # Those that `outgoing` depends on.
    place: dict[str, str] = {}  # How the copies name the project.


class Records(Struct, kw_only=True):
    projects: dict[int, ProjectRecords] = {}
    needs_purge: bool = False  # The index may still hold the text of a copy that was removed.


def read_records(folder: Path) -> Records:
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode((folder / _FILE).read_bytes(), type=Records)
    return Records()


def save_records(folder: Path, records: Records) -> None:
    if records != read_records(folder):
        write_atomically(folder / _FILE, msgspec.json.encode(records))
