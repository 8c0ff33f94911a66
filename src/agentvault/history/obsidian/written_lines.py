"""The record of the lines that we wrote to a page in Obsidian. It holds hashes, and no text."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from pathlib import Path

from agentvault.core.files import make_private_folder, open_private, write_atomically
from agentvault.core.open_files import remove_file

_HASH_BYTES = 8
_WORD = re.compile(r"[^\W_]{1,20}")
# A line's fingerprint is one short hash for each of its longest words. It survives most edits.
_FINGERPRINT_WORDS = 4
_WORD_BYTES = 2
_ENTRY_BYTES = _HASH_BYTES + _FINGERPRINT_WORDS * _WORD_BYTES


def hash_line(line: str) -> bytes:
    return hashlib.blake2b(line.rstrip().encode(errors="surrogateescape"), digest_size=_HASH_BYTES).digest()


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _hash_word(word: str) -> bytes:
    return zlib.crc32(word.encode()).to_bytes(4)[:_WORD_BYTES]


def _fingerprint(words: set[str]) -> bytes:
    longest = sorted(sorted(words), key=len, reverse=True)[:_FINGERPRINT_WORDS]
    # A line with fewer words repeats them, so that every entry has the same size.
    return b"".join(_hash_word(longest[number % len(longest)]) for number in range(_FINGERPRINT_WORDS))


def _read_entries(path: Path, size: int) -> list[bytes]:
    data = path.read_bytes() if path.exists() else b""
    return _pieces(data, size)


def _pieces(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


class WrittenLines:
    """The record for one session or day. It is kept beside the pages, where Obsidian does not show it."""

    def __init__(self, folder: Path, name: str) -> None:
        self._file = folder / ".written" / hash_line(name).hex()
        self._fingerprints = self._file.with_suffix(".words")
        self.hashes = set(_read_entries(self._file, _HASH_BYTES))

    def add(self, lines: Iterable[str]) -> None:
        """Earlier lines stay on record, for a copy of the page may still have them."""
        by_hash = {hash_line(line): line for line in lines}
        new = by_hash.keys() - self.hashes
        if not new:
            return
        make_private_folder(self._file.parent)
        with open_private(self._fingerprints) as file:
            size = file.seek(0, 2)
            file.seek(file.truncate(size - size % _ENTRY_BYTES))  # A crash may have cut the last entry.
            for key in new:
                words = words_of(by_hash[key])
                if words and by_hash[key].startswith((">", "- ", "  ")):
                    file.write(key + _fingerprint(words))
        self.hashes |= new
        write_atomically(self._file, b"".join(sorted(self.hashes)))

    def resembles(self, words: set[str], hashes: set[bytes]) -> bool:
        """Whether the words include half of the longest words of any recorded line with one of the hashes."""
        present = set(map(_hash_word, words))
        for entry in _read_entries(self._fingerprints, _ENTRY_BYTES):
            if entry[:_HASH_BYTES] in hashes:
                longest = set(_pieces(entry[_HASH_BYTES:], _WORD_BYTES))
                if 2 * len(longest & present) >= len(longest):
                    return True
        return False

    def delete(self) -> None:
        remove_file(self._fingerprints, missing_ok=True)
        remove_file(self._file, missing_ok=True)


def split_addition(line: str, missing: set[bytes]) -> list[str]:
    """If it is one of our missing lines with more typed at its end, the two parts."""
    hasher = hashlib.blake2b(digest_size=_HASH_BYTES)
    end = 0
    for length, character in enumerate(line, 1):
        hasher.update(character.encode(errors="surrogateescape"))
        if length > 2 and hasher.digest() in missing:
            end = length
    return [line[:end], "", line[end:].strip()] if end else [line]
