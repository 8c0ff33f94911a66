"""`projects.json`: every checkout that we have seen, with the folders and remotes that it has had.

The file holds only evidence. `Identity` draws the conclusions, so better rules need no change to the file.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from agentvault.core.errors import VaultError
from agentvault.core.files import write_atomically
from agentvault.core.locks import locked
from agentvault.core.projects.places import Place

FILE = "projects.json"
FORMAT = 1


class Sighting(Struct, frozen=True, omit_defaults=True):
    """A checkout's folder and remote, from the time when we first saw it so."""

    since: float
    root: str
    remote: str = ""
    cloned_from: str = ""  # The ID of the checkout that its remote is.


class KnownCheckout(Struct, omit_defaults=True):
    """One git folder with its worktrees, wherever it moves."""

    id: str
    inode: int
    created: int  # In nanoseconds.
    sightings: Annotated[list[Sighting], Meta(min_length=1)]
    beginning: str = ""  # A hash of the reflog's first entry, which a copy keeps.
    adopted: list[Place] = []  # Places that were recorded without an ID, and were found to be its own.
    other_remotes: list[str] = []  # Such as a fork's upstream, and the one that it was cloned from.
    worktrees: list[str] = []  # The folders of those that it has had.
    submodules: list[str] = []  # The remotes of those that it has had.
    # Asked of git only once another machine is known. None until then, and empty if git gave no answer.
    first_commit: str | None = None
    seen_commit: str = ""  # The one that it was at then.

    @property
    def last(self) -> Sighting:
        return self.sightings[-1]


class PlainFolder(Struct):
    """A working folder that is in no repository. A rename or a move on one disk keeps its fingerprint."""

    inode: int
    created: int  # In nanoseconds.
    roots: Annotated[list[str], Meta(min_length=1)]  # Its paths, the present one last.

    @property
    def id(self) -> str:
        return f"folder-{self.inode:x}-{self.created:x}"


class OldPlace(Struct, omit_defaults=True):
    """A place that the first release recorded, before checkouts had IDs."""

    place: Place
    first: float  # When it was first and last worked in.
    last: float
    stored: float  # When something of it was first written to the data folder.
    sessions: list[str] = []  # The names of its latest archive files.


class _Versioned(Struct):
    format: int


class Checkouts(_Versioned):
    checkouts: list[KnownCheckout] = []
    # Those whose checkout has not been found yet.
    old_places: list[OldPlace] = msgspec.field(default_factory=list, name="traces")
    folders: list[PlainFolder] = []


def read_checkouts(data: Path) -> Checkouts:
    path = data / FILE
    try:
        text = path.read_bytes()
        if msgspec.json.decode(text, type=_Versioned).format > FORMAT:
            raise VaultError(f"{path} was written by a newer Agent Vault. Upgrade this one.")
        return msgspec.json.decode(text, type=Checkouts)
    except (FileNotFoundError, NotADirectoryError):
        return Checkouts(FORMAT)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise VaultError(
            f"{path} is damaged ({error}). Restore it, or move it away: projects are then known only by "
            "their present folders and remotes."
        ) from None


def edit_checkouts(data: Path, edit: Callable[[Checkouts], object]) -> None:
    """Read the file under its lock, let `edit` change the record in place, and write it back."""
    with locked(data / "projects.lock", wait=30):
        stored = read_checkouts(data)
        before = msgspec.json.encode(stored)
        edit(stored)
        after = msgspec.json.encode(stored)
        if after != before or not (data / FILE).exists():
            write_atomically(data / FILE, msgspec.json.format(after) + b"\n")


def merge_checkouts(data: Path, other_data: Path) -> None:
    """Add what another data folder knows."""
    others = read_checkouts(other_data)

    def add(stored: Checkouts) -> None:
        by_id = {known.id: known for known in stored.checkouts}
        for other in others.checkouts:
            if known := by_id.get(other.id):
                known.sightings = sorted({*known.sightings, *other.sightings}, key=lambda each: each.since)
                known.adopted = list(dict.fromkeys([*known.adopted, *other.adopted]))
                known.other_remotes = sorted({*known.other_remotes, *other.other_remotes})
                known.worktrees = sorted({*known.worktrees, *other.worktrees})
                known.submodules = sorted({*known.submodules, *other.submodules})
            else:
                stored.checkouts.append(other)
        places = {old.place for old in stored.old_places}
        places.update(place for known in stored.checkouts for place in known.adopted)
        stored.old_places += [old for old in others.old_places if old.place not in places]
        folder_ids = {folder.id for folder in stored.folders}
        stored.folders += [folder for folder in others.folders if folder.id not in folder_ids]

    if others.checkouts or others.old_places or others.folders:
        edit_checkouts(data, add)


def storable(text: str) -> str:
    """A folder's name may hold bytes that are not UTF-8, which JSON cannot."""
    return text.encode(errors="replace").decode()
