"""The clients' own files of instructions and memory, shown as the notes of a vault that cannot be written.

`knowledge/client_files/` finds the files. Only searching, reading and cues ask for this vault, so no edit,
export or exchange ever sees it.
"""

import re
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from agentvault.core.errors import InvalidInput
from agentvault.core.projects.places import Place
from agentvault.notes.entries import place_fields
from agentvault.notes.vaults import Stamp, Vault
from agentvault.notes.yaml.edit import render_frontmatter

PREFIX = "file:"
_REF = re.compile(rf"\s*{PREFIX}(?:~|[A-Za-z]:)?/")


def is_client_ref(ref: str) -> bool:
    return bool(_REF.match(ref))


@dataclass(frozen=True)
class Content:
    body: str
    title: str = ""
    applies_to: str = ""  # The patterns of the files that a rule is limited to.


class ClientFile(Struct, frozen=True):
    """A file, or the part of one that is about one project."""

    client: str
    type: Literal["instructions", "memory"]
    file: str
    stamp: Stamp
    read: Callable[[], Content]
    place: Place
    applies_here: bool  # It is about the caller's project, or about all.
    needs_trust: bool  # It may have come with a clone.


@dataclass(frozen=True)
class ClientVault(Vault):
    """A note's path is that of its file, with `~` for the home folder."""

    files: Mapping[str, ClientFile] = field(default_factory=dict, compare=False)

    def place(self, path: str) -> Path:
        if path not in self.files:
            raise InvalidInput(f"{self.ref(path)} is not a client's file. `agentvault search` finds those.")
        return Path(self.files[path].file)

    def file(self, path: str) -> Path:
        return self.place(path)

    def stamp(self, path: str, of_file: Stamp) -> Stamp:
        """A file is also indexed again when it turns out to be another client's or project's."""
        size, written, changed = of_file
        found = self.files[path]
        labels = f"{found.client} {found.place.root} {found.place.remote} {found.place.checkout}"
        return size, written, changed ^ zlib.crc32(labels.encode(errors="replace"))

    def content(self, path: str, most: int, *, any_text: bool = False) -> bytes:
        """The properties are ours, so that a file cannot name another project, or supersede a note."""
        name = self.place(path).name
        found, redact = self.files[path], self.reader.redactor.redact
        content = found.read()
        fields = {"title": redact(content.title) or name, "type": found.type, "client": found.client}
        if content.applies_to:
            fields["applies_to"] = redact(content.applies_to)
        if found.place != Place() and self.reader.ctx:
            fields |= place_fields(found.place, self.reader.ctx)
        return f"{render_frontmatter(fields)}\n{redact(content.body)}".encode(errors="replace")[:most]
