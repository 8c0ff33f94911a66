"""A version of one file of the personal vault, and the version vectors that order such versions."""

import hashlib

import msgspec
from msgspec import Struct

from agentvault.core.errors import VaultError
from agentvault.notes.erasures import Erasure
from agentvault.notes.file_names import folded

KIND = "file"
FORMAT = 1

# For each machine, the number of its last change that the version includes.
Clock = dict[str, int]


def includes(clock: Clock, other: Clock) -> bool:
    return all(clock.get(replica, 0) >= number for replica, number in other.items())


def follows(clock: Clock, other: Clock) -> bool:
    return clock != other and includes(clock, other)


def joined(clock: Clock, other: Clock) -> Clock:
    return {replica: max(clock.get(replica, 0), other.get(replica, 0)) for replica in {*clock, *other}}


def height(clock: Clock) -> int:
    """It is greater for a version than for any that the version follows."""
    return sum(clock.values())


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def key_of(path: str) -> str:
    """The same for names that some system takes for one file."""
    return short_hash(folded(path))


class Erased(Struct, frozen=True):
    """The versions up to `clock` were erased, and no machine may keep them."""

    erasure: Erasure
    clock: Clock
    note_id: str
    for_good: bool  # If not, the note stays and only its earlier text goes, as when a rule loses a quote.


class Outline(Struct, frozen=True, array_like=True):
    """What the log tells of a version without opening it."""

    clock: Clock
    revision: str | None
    erasures: list[str]


class Version(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    format: int
    clock: Clock
    revision: str | None = None  # The SHA-256 of the file. A deletion has none.
    path: str = ""  # A deletion has none, so that an erased note's name leaves the folder too.
    note_id: str = ""  # A hash of the note's `id`.
    modified: float = 0  # Only for the file's time. It decides nothing.
    machine: str = ""
    is_merge: bool = False  # It holds no change of its own.
    copy_of: str = ""  # The key of the file that it was kept beside.
    erased: list[Erased] = []

    @property
    def erasures(self) -> set[str]:
        return {each.erasure.id for each in self.erased}

    @property
    def outline(self) -> Outline:
        return Outline(self.clock, self.revision, sorted(self.erasures))


NOTHING = Version(format=FORMAT, clock={})


class File(Struct, frozen=True):
    version: Version
    data: bytes = b""


class _Versioned(Struct):
    format: int


def all_erased(*versions: Version) -> list[Erased]:
    by_id = {each.erasure.id: each for version in versions for each in version.erased}
    return [by_id[id] for id in sorted(by_id)]


def encode(value: object) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def encode_file(file: File) -> bytes:
    return encode(file.version) + b"\n" + file.data


def decode_file(item: bytes) -> File:
    header, _, data = item.partition(b"\n")
    if msgspec.json.decode(header, type=_Versioned).format > FORMAT:
        raise VaultError("Another machine has a newer Agent Vault. Upgrade this one to get its notes.")
    return File(msgspec.json.decode(header, type=Version), data)


decode_outline = msgspec.json.Decoder(Outline).decode
