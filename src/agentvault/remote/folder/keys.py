"""A folder's key, as a person copies it and as this machine keeps it."""

import base64
import hashlib
import re
import secrets
from pathlib import Path

from agentvault.core.errors import InvalidInput
from agentvault.core.files import make_private_folder, write_atomically

_PREFIX = "avkey"  # Redaction knows a key by it.
_SECRET_BYTES = 32
_CHECK_BYTES = 3
_CHARS = 56
_GROUP = 8
_FILE = "key"
_SEPARATORS = re.compile(r"[\s\-\u2010-\u2015\u200b\ufeff\"'`\u2018\u2019\u201c\u201d]")
_LOOKALIKES = str.maketrans("018", "olb")


def new_key() -> bytes:
    return secrets.token_bytes(_SECRET_BYTES)


def _check(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()[:_CHECK_BYTES]


def key_text(key: bytes) -> str:
    chars = base64.b32encode(key + _check(key)).decode().lower()
    return "-".join([_PREFIX, *(chars[start : start + _GROUP] for start in range(0, _CHARS, _GROUP))])


def parse_key(text: str) -> bytes:
    """Case, spaces, dashes and quotes do not matter. No error repeats any of the text."""
    chars = _SEPARATORS.sub("", text).lower()
    if len(chars) != _CHARS:
        chars = chars.removeprefix(_PREFIX)
    if len(chars) != _CHARS:
        raise InvalidInput(
            f"That key is too {'short' if len(chars) < _CHARS else 'long'}. A key is `{_PREFIX}-` and seven "
            "groups of eight characters. `agentvault remote key` shows it on a machine that has it."
        )
    chars = chars.translate(_LOOKALIKES)
    decoded = base64.b32decode(chars.upper()) if re.fullmatch("[a-z2-7]+", chars) else b""
    key = decoded[:_SECRET_BYTES]
    if decoded != key + _check(key):
        raise InvalidInput("That key has a typing error. Copy it again from `agentvault remote key`.")
    return key


def save_key(state_folder: Path, key: bytes) -> None:
    make_private_folder(state_folder)
    write_atomically(state_folder / _FILE, f"{key_text(key)}\n".encode())


def load_key(state_folder: Path) -> bytes:
    path = state_folder / _FILE
    try:
        return parse_key(path.read_bytes().decode(errors="replace"))
    except (FileNotFoundError, InvalidInput):
        raise InvalidInput(
            f"{path} is missing or damaged. Give the key again with `agentvault remote add DIR --key KEY`."
        ) from None
