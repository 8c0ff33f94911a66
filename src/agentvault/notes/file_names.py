"""File names that work on every system and inside a link."""

import re
import unicodedata

_MAX_BYTES = 100
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.I)
_NOT_IN_NAMES = re.compile(r'[<>:"\\|?*#^`\[\]\x00-\x1f]|[ .]\Z|\A[ .]')
_SPELLED = ((re.compile(r"(?<=[\w+])\+"), "-plus-"), (re.compile(r"(?<=\w)#"), "-sharp-"))


def folded(name: str) -> str:
    """The form in which names are compared: macOS and Windows ignore case, and macOS Unicode forms too."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def slug(title: str, separator: str = "-", most_chars: int = _MAX_BYTES) -> str:
    # Accents come off Latin letters only. In other scripts the marks are part of the word.
    text = re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFKD", title).lower())
    for pattern, word in _SPELLED:
        text = pattern.sub(word, text)
    kept = "".join(
        char if unicodedata.category(char)[0] in "LMN" else " " for char in unicodedata.normalize("NFC", text)
    )
    joined = separator.join(kept.split())[:most_chars]
    name = joined.encode()[:_MAX_BYTES].decode(errors="ignore").rstrip(separator) or "note"
    return f"{name}{separator}note" if _RESERVED.fullmatch(name) else name


def is_portable(path: str) -> bool:
    return not any(
        not part or _NOT_IN_NAMES.search(part) or _RESERVED.fullmatch(part) or len(part.encode()) > 255
        for part in path.split("/")
    )
