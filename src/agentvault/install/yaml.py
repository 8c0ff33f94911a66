"""Mappings in a YAML file, edited by source position with the editor of notes' properties."""

import re
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.install.jsonc import Keys

# Comments and directives, up to the line that may open the document.
_OPENING = re.compile(r"(?:[ \t]*+(?:[#%][^\n]*+|\r)?\n)*+---[^\S\n]*+(?:#[^\n]*+)?\n")


class YamlDocument:
    """Raises `ValueError` for a text that is not a mapping, and for an edit that would disturb the rest."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._load(text)

    def _load(self, text: str) -> None:
        from agentvault.notes.yaml.nodes import YamlError, parse  # Every hook imports this module.

        try:
            root = parse(text, 0, len(text))
        except YamlError as error:
            line = text.count("\n", 0, error.offset) + 1
            raise ValueError(f"{error}, on line {line}") from None
        value = root.value if root else None
        if not isinstance(value, dict | None):
            raise ValueError("it is not a YAML mapping")
        self.text = text
        self.value: dict[str, Any] = value or {}

    def put(self, keys: Keys, value: object) -> None:
        from agentvault.notes.yaml.edit import set_fields

        opening = _OPENING.match(self.text)
        start = opening.end() if opening else 0
        body, fence = self.text[start:], "---" + self._newline
        # A file without a last line break is left without one, so that removal can restore it.
        ending = self._newline if body and not body.endswith("\n") else ""
        try:
            edited = set_fields(fence + body + ending + fence, {tuple(map(str, keys)): value})
        except InvalidInput:
            name = ".".join(map(str, keys))
            raise ValueError(f"`{name}` cannot be changed without disturbing the rest") from None
        self._load(self.text[:start] + edited[len(fence) : -len(fence)].removesuffix(ending))

    def remove(self, keys: Keys) -> None:
        from agentvault.notes.yaml.edit import REMOVE

        self.put(keys, REMOVE)

    def is_empty(self, keys: Keys) -> bool:
        value: Any = self.value
        for key in keys:
            value = value[key]
        return not value
