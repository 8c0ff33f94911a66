"""The record of notes that were deleted for good, which keeps an import from bringing them back.

It holds salted hashes of a note's paths and revisions, and nothing that can be read.
"""

import hashlib
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from agentvault.core.files import write_atomically
from agentvault.notes.note import revision_of
from agentvault.notes.revisions import Revisions
from agentvault.notes.vaults import Vault

ERASURES_FILE = "erased.jsonl"
ANY_PATH = ""  # A move that another program made is not logged, so a revision is recorded without a path too.


class Erasure(Struct, frozen=True):
    id: str  # It is also the salt.
    time: float
    hashes: list[str]

    def had_path(self, path: str) -> bool:
        return _hash(self.id, path, "") in self.hashes

    def had_revision(self, path: str, revision: str | None) -> bool:
        return revision is not None and _hash(self.id, path, revision) in self.hashes


def _hash(salt: str, path: str, revision: str) -> str:
    return hashlib.sha256(f"{salt}\0{path}\0{revision}".encode(errors="surrogateescape")).hexdigest()[:24]


def _file(vault: Vault) -> Path:
    return vault.state / ERASURES_FILE


def read_erasures(vault: Vault) -> list[Erasure]:
    if not _file(vault).is_file():
        return []
    erasures = []
    for line in _file(vault).read_bytes().splitlines():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            erasures.append(msgspec.json.decode(line, type=Erasure))
    return erasures


def add_erasures(vault: Vault, erasures: list[Erasure]) -> None:
    """The vault must be locked."""
    if erasures:
        lines = msgspec.json.Encoder().encode_lines([*read_erasures(vault), *erasures])
        write_atomically(_file(vault), lines)


def erase_revisions(vault: Vault, paths: Iterable[str]) -> None:
    """Remove all that is kept of notes beside their files, and record that. The vault must be locked."""
    revisions = Revisions(vault)
    paths = sorted(paths)
    if vault.role == "personal":  # No other vault is exported.
        add_erasures(vault, [_erasure(revisions, path) for path in paths])
    for path in paths:
        revisions.erase(path)


def _erasure(revisions: Revisions, path: str) -> Erasure:
    salt = uuid.uuid4().hex
    file = revisions.vault.root / path
    present = revision_of(file.read_bytes()) if file.is_file() else None
    hashes: set[str] = set()
    for _, step in revisions.of(path):
        erased = ["", *(each for each in step.revisions if each != present)]
        for each_path in (step.path, step.moved_from or step.path, ANY_PATH):
            hashes.update(_hash(salt, each_path, each) for each in erased)
    return Erasure(salt, time.time(), sorted(hashes))
