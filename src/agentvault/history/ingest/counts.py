"""What an ingest or an import has added."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agentvault.adapters.records import Message, Record
from agentvault.history.archive.frames import Header
from agentvault.history.catalogue.problems import Problem


@dataclass
class IngestCounts:
    # Those that gained records, by name, with how many of these are turns.
    sessions: dict[str, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    complete: bool = True

    def add(self, header: Header, added: Sequence[Record]) -> None:
        if added:
            turns = len([record for record in added if isinstance(record, Message)])
            self.sessions[header.name] = self.sessions.get(header.name, 0) + turns

    def include(self, other: "IngestCounts") -> None:
        for name, turns in other.sessions.items():
            self.sessions[name] = self.sessions.get(name, 0) + turns
        self.problems += other.problems
        self.complete &= other.complete

    @property
    def turns(self) -> int:
        return sum(self.sessions.values())
