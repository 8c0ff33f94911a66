"""Whole tables of a TOML file, added at its end and removed line by line, so that no comment moves."""

import json
import re
import tomllib
from contextlib import suppress
from typing import Any

from agentvault.install.jsonc import Keys

_HEADER = re.compile(r"\s*\[")
# For a dotted key, `tomllib` takes time and memory by the square of its parts.
_ENDLESS_KEY = re.compile(
    r"""(?:^|[{,])[ \t\[]*+(?:(?:[\w-]++|"(?:\\.|[^"\\\n])*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+){100}""", re.M
)


def _leads_to(header: str, keys: Keys) -> bool | None:
    """Whether a line opens this table or one inside it. None if it opens no table."""
    with suppress(tomllib.TOMLDecodeError):
        value: Any = tomllib.loads(header.rstrip())
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value is not None
    return None


class TomlDocument:
    """Raises `ValueError` for a text that is not TOML, and for a table that is written in another way."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if _ENDLESS_KEY.search(text):
            raise ValueError("a key has more than 100 parts")
        self._load(text)

    def _load(self, text: str) -> None:
        self.text, self.value = text, tomllib.loads(text)

    def prepend(self, line: str) -> None:
        self._load(line + self._newline + self.text)

    def drop(self, line: str) -> None:
        # An editor on Windows may since have added lines with other ends than this one has.
        self._load(re.sub(re.escape(line) + r"\r?\n", "", self.text, count=1))

    def add_rows(self, keys: Keys, rows: dict[str, dict[str, str]]) -> None:
        """A new table with an inline table on each line. All keys must be bare ones."""
        lines = [f"[{'.'.join(map(str, keys))}]"]
        for name, fields in rows.items():
            pairs = ", ".join(f"{key} = {json.dumps(value)}" for key, value in fields.items())
            lines.append(f"{name} = {{ {pairs} }}")
        ending = self._newline if self.text.endswith("\n") else ""
        try:
            self._load(self.text + self._newline + self._newline.join(lines) + ending)
        except tomllib.TOMLDecodeError:
            raise ValueError(f"`{keys[-2]}` is an inline table, which takes no additions") from None

    def put(self, keys: Keys, value: Any) -> None:
        """A new table, or a value in a table that is there."""
        import tomlkit

        # A file without a last line break is left without one, so that removal can tell.
        is_open = self.text[-1:] not in ("", "\n")
        if keys[2:]:
            document = tomlkit.parse(self.text)
            table: Any = document
            for key in keys[:-1]:
                table = table[key]
            table[keys[-1]] = value
            text = tomlkit.dumps(document)
            return self._load(text.rstrip() if is_open else text)
        for key in reversed(keys):
            value = {key: value}
        block = tomlkit.dumps(value).replace("\n", self._newline)
        if is_open:
            block = block.rstrip()
        if self.text:
            block = self._newline + block
        try:
            return self._load(self.text + block)
        except tomllib.TOMLDecodeError:
            raise ValueError(f"`{keys[0]}` is an inline table, which takes no additions") from None

    def _table(self, keys: Keys) -> Any:
        value: Any = self.value
        for key in keys:
            value = value.get(key, {})
        return value

    def remove(self, keys: Keys) -> None:
        kept, inside = list[str](), False
        for line in re.findall(r"[^\n]*\n|[^\n]+", self.text):
            if _HEADER.match(line) and (is_ours := _leads_to(line, keys)) is not None:
                inside = is_ours
                if inside and kept and kept[-1].isspace():
                    kept.pop()
            if not inside or line.isspace() or line.lstrip().startswith("#"):
                kept.append(line)
        text = "".join(kept)
        self._load(text if self.text.endswith("\n") else text.removesuffix(self._newline))
        if str(keys[-1]) in self._table(keys[:-1]):
            raise ValueError(f"{'.'.join(map(str, keys))} is not a table with a header of its own")

    def is_empty(self, keys: Keys) -> bool:
        """We write no header for an outer table, so one that is left is the user's."""
        return False
