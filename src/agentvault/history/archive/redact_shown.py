"""Applies today's redaction rules to text that is read from the archive, without changing what is stored."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from agentvault.adapters.records import Call, Record
from agentvault.core.projects.places import Place
from agentvault.core.redaction.redactor import RULES_VERSION, Redactor
from agentvault.core.redaction.user_patterns import matches_ordinary_text
from agentvault.history.archive.frames import Header
from agentvault.history.ingest.own_arguments import without_note_text

S = TypeVar("S", bound=Struct)

_NOT_TEXT = frozenset({"key", "revises", "call", "role", "tool", "id", "parent", "kind", "part_of", "commit"})


def with_texts(value: S, change: Callable[[str], str]) -> S:
    """A record or a session's details, with every text in it changed. Keys and IDs stay."""
    changes = {}
    for name in value.__struct_fields__:
        if name not in _NOT_TEXT and (field := getattr(value, name)):
            changes[name] = _changed(field, change)
    return replace(value, **changes)


def _changed(field: Any, change: Callable[[str], str]) -> Any:
    if isinstance(field, str):
        return change(field) if field else field
    if isinstance(field, tuple):
        return tuple([_changed(each, change) for each in field])
    return with_texts(field, change) if isinstance(field, Struct) else field


def _matching_runs(pattern: str) -> str:
    """The pattern, repeated. One such as `.` would otherwise put a marker in the place of each character."""
    if matches_ordinary_text(pattern) and not re.compile(pattern).groups:
        with suppress(re.error):  # Flags such as `(?i)` cannot stand inside a group.
            return re.compile(f"(?:{pattern})+").pattern
    return pattern


def has_old_rules(header: Header) -> bool:
    """Whether a session was stored under other built-in rules than today's."""
    return not header.rules.startswith(f"{RULES_VERSION}.")


class ShownRedactor:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self.rules = f"{RULES_VERSION}.{zlib.crc32(repr(sorted(patterns)).encode()):08x}"

    @cached_property
    def _redactor(self) -> Redactor:
        self.validate()  # An error must quote the pattern as the user wrote it.
        return Redactor([_matching_runs(pattern) for pattern in self._patterns])

    @cached_property
    def _searches(self) -> list[Callable[[str], object]]:
        self.validate()
        return [re.compile(pattern).search for pattern in self._patterns]

    def validate(self) -> None:
        Redactor(self._patterns)

    def where_patterns_match(self, text: str) -> str:
        return self._redactor.redact(text) if any(search(text) for search in self._searches) else text

    def records(self, header: Header, records: Iterable[Record]) -> Iterator[Record]:
        if has_old_rules(header):
            return map(self.record, records)
        if self._patterns:
            return (with_texts(record, self.where_patterns_match) for record in records)
        return iter(records)

    def text(self, text: str) -> str:
        return self._redactor.redact(text) if text else text

    def record(self, record: Record) -> Record:
        if isinstance(record, Call):
            record = without_note_text(record)
        return with_texts(record, self._redactor.redact)

    def place(self, place: Place) -> Place:
        return replace(place, root=self.text(place.root), remote=self.text(place.remote))

    def header(self, header: Header) -> Header:
        if not self._patterns and not has_old_rules(header):
            return header
        return replace(header, info=with_texts(header.info, self.text), place=self.place(header.place))
