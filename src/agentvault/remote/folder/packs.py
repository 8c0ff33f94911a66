"""The files in the folder. Without the key, their names and contents look like random bytes.

A name is the format, the writer, its number for the file and four random bytes, under AES-SIV, in hex.
The contents are a nonce and a `Pack` under AES-GCM, with the name as associated data.
"""

import hmac
import os
import re
import secrets
import struct
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, AESSIV
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from msgspec import Struct

from agentvault.core.files import PARTIAL_SUFFIX, flush_to_disk, open_private, sync_path
from agentvault.core.open_files import replace_file
from agentvault.remote.folder.ranges import Ranges

FORMAT = 1
MOST_FILE_BYTES = 128_000_000
_NAME_FIELDS = struct.Struct(">B8sI4s")
_NAME = re.compile(r"(?<![0-9a-f])[0-9a-f]{66}(?![0-9a-f])")
_NONCE_BYTES = 12


class Item(Struct, frozen=True, array_like=True):
    id: str
    kind: str
    name: str
    outline: bytes
    data: bytes  # Compressed.


class Pack(Struct, frozen=True, kw_only=True):
    machine: str
    heads: dict[str, int]  # The highest number that its writer knew of, for each writer.
    covers: Ranges  # The packs that nobody need wait for any more, and itself.
    replaces: list[str]  # The names of the packs whose remaining items are all in this one.
    items: list[Item]


@dataclass(frozen=True)
class PackName:
    text: str
    format: int
    writer: str
    number: int


@dataclass
class Listing:
    # A sync tool may have made copies of a pack, under longer names. Its own name comes first.
    packs: dict[PackName, list[Path]] = field(default_factory=dict)
    partial: dict[PackName, Path] = field(default_factory=dict)  # Left by a writer that was killed.
    foreign: list[str] = field(default_factory=list)  # Named like packs, but not with this key.


class Unreadable(Exception):
    """The message says what is wrong with the file."""


def _subkey(key: bytes, purpose: str, length: int) -> bytes:
    return HKDF(SHA256(), length, salt=None, info=f"agentvault folder {purpose}".encode()).derive(key)


def pack_files(folder: Path) -> list[tuple[str, str]]:
    """Each pack's name in the folder with that of its file. No key is needed."""
    found = ((_NAME.search(file.lower()), file) for file in sorted(os.listdir(folder)))
    return [(match[0], file) for match, file in found if match]


class Packs:
    def __init__(self, folder: Path, key: bytes) -> None:
        self.folder = folder
        self._names = AESSIV(_subkey(key, "names", 64))
        self._contents = AESGCM(_subkey(key, "contents", 32))
        self._ids = _subkey(key, "items", 32)

    def item_id(self, kind: str, name: str, outline: bytes, data: bytes) -> str:
        return hmac.digest(self._ids, msgspec.msgpack.encode((kind, name, outline, data)), "sha256")[
            :16
        ].hex()

    def new_name(self, writer: str, number: int) -> PackName:
        """The random part keeps two copies of one machine from ever writing the same file."""
        fields = _NAME_FIELDS.pack(FORMAT, bytes.fromhex(writer), number, secrets.token_bytes(4))
        return PackName(self._names.encrypt(fields, None).hex(), FORMAT, writer, number)

    def listing(self) -> Listing:
        listing = Listing()
        for text, file in pack_files(self.folder):
            try:
                version, writer, number, _ = _NAME_FIELDS.unpack(
                    self._names.decrypt(bytes.fromhex(text), None)
                )
            except InvalidTag:
                if not file.startswith((".", "~")):
                    listing.foreign.append(file)
                continue
            name = PackName(text, version, writer.hex(), number)
            if file == f".{text}{PARTIAL_SUFFIX}":
                listing.partial[name] = self.folder / file
            elif file == f".{text}.icloud":  # It stands for a file that has not been downloaded.
                listing.packs.setdefault(name, [])
            elif not file.startswith((".", "~")):  # Those are a sync tool's, while it transfers one.
                listing.packs.setdefault(name, []).append(self.folder / file)
        return listing

    def write(self, name: PackName, pack: Pack) -> Path:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        sealed = self._contents.encrypt(nonce, msgspec.msgpack.encode(pack), name.text.encode())
        path, partial = self.folder / name.text, self.folder / f".{name.text}{PARTIAL_SUFFIX}"
        try:
            with open_private(partial) as file:
                file.writelines([nonce, sealed])
                flush_to_disk(file)
            replace_file(partial, path)
        finally:
            partial.unlink(missing_ok=True)
        sync_path(self.folder)
        return path

    def read(self, name: str, path: Path) -> Pack:
        try:
            if not path.is_file():
                raise Unreadable("is not there as a file")
            if path.stat().st_size > MOST_FILE_BYTES:
                raise Unreadable("has been changed")
            data = path.read_bytes()
        except OSError as error:
            raise Unreadable(f"cannot be read ({error.strerror})") from None
        if not data:
            raise Unreadable("is empty")
        try:
            plain = self._contents.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], name.encode())
        except (InvalidTag, ValueError):
            raise Unreadable("is incomplete or has been changed") from None
        return msgspec.msgpack.decode(plain, type=Pack)


def stamp_of(path: Path) -> str:
    """A text that changes whenever the file does, or "" if there is none."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
