"""The streaming interface between a client's files and the archive."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.core.machine import Machine


class Source(Struct, frozen=True):
    """A file or database that holds history. It is read again only when its `stamp` has changed."""

    path: Path
    stamp: str
    size: int = 0  # In bytes, for progress.
    modified: float = 0.0  # The newest sources are read first.
    is_log: bool = False  # A log of prompts, which is read after the transcripts. See `prompt_log.py`.


class Batch(Struct, frozen=True, kw_only=True):
    """Some records of one session, in order, and the cursor from which reading resumes after them.

    A batch without a session only moves the cursor or reports problems. Cursors are stored
    unredacted and outlive `forget`, so they hold positions and IDs, never what was said.
    """

    cursor: bytes
    session: SessionInfo | None = None
    records: Sequence[Record] = ()
    usage: Sequence[Usage] = ()  # Of the session's model calls.
    problems: Sequence[str] = ()  # Each names a place and a cause, and quotes no content.
    size: int = 0  # Bytes of the source that this batch used up, for progress.
    # How many of the session's rows so far were of a kind that the adapter does not know. None: no change.
    unknown: int | None = None
    # By key, whether records that have been yielded are now abandoned. Their parts follow them.
    abandoned: Mapping[str, bool] = {}
    # For a client that deletes what is taken back: the keys of all records that the session still has, in its
    # last batch. A stored record that is not among them, but comes before one that is, is abandoned.
    remaining: Sequence[str] = ()


class Adapter(ABC):
    name: str
    description: ClassVar[str]
    # Raise this after a parser fix: sessions whose source still exists are then read afresh.
    version: ClassVar[int] = 1
    # Files or folders, relative to a project's folder, that are roots in each known project that has them.
    in_project: tuple[str, ...] = ()

    @abstractmethod
    def roots(self, machine: Machine) -> list[Path]:
        """Where this client keeps history on that machine, whether or not the places exist."""

    def may_have_history(self, root: Path) -> bool:
        """False saves all other work on this root, so it must be quick and certain."""
        return True

    @abstractmethod
    def discover(self, root: Path) -> Iterator[Source]:
        """The sources at a root, or at a file or folder that the user named.

        This runs before every search, so it lists and stats, and opens nothing.
        """

    def prompt_logs(self, root: Path) -> list[Path]:
        """The logs that `discover` finds beside a root or in it, which the daemon must watch as well.

        A log is no root of its own, since watching it as one would mean watching all of the client's folder.
        """
        return []

    @abstractmethod
    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        """What is new since the cursor, in batches of bounded size.

        The caller may stop after any batch. Yielding a record again is harmless, so a cursor that no
        longer fits the source means starting over. A bad line is a problem in a batch; a source that
        cannot be read at all raises `OSError` or `InvalidInput`.
        """

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        """Bring a session that an older version stored up to date, as far as its records allow.

        This is all that can be done once the client has deleted the source. The records have hashed keys,
        and are redacted and shortened. Return each of them in order, under its key, with the messages from
        `spoken.py` added. Correcting what is already right must change nothing.
        """
        return session, list(records)
