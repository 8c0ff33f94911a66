"""What the exports of ChatGPT and Claude.ai have in common: an array of conversations, often in a ZIP."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from agentvault.adapters.adapter import Adapter, Batch, Source
from agentvault.adapters.batches import UNRECOGNISED, Item, session_batches
from agentvault.adapters.discovery import find_sources
from agentvault.adapters.formats.export_files import (
    conversations,
    is_conversations_file,
    is_zip_of_conversations,
)
from agentvault.adapters.formats.values import as_dict
from agentvault.adapters.records import SessionInfo
from agentvault.core.errors import InvalidInput
from agentvault.core.machine import Machine

_FIRST_CONVERSATIONS = 5


class ExportAdapter(Adapter):
    product: ClassVar[str]
    advice: ClassVar[str]  # Where to get an export.
    needs: ClassVar[str]  # Why `session_of` gives None.

    @abstractmethod
    def session_of(self, conversation: dict[str, Any]) -> SessionInfo | None:
        """None if it is not a conversation of this service."""

    @abstractmethod
    def items_of(self, session: SessionInfo, conversation: dict[str, Any]) -> Iterable[Item]: ...

    def roots(self, machine: Machine) -> list[Path]:
        return []

    def discover(self, root: Path) -> Iterator[Source]:
        return find_sources(root, lambda name: is_conversations_file(name) or is_zip_of_conversations(name))

    def recognises(self, path: Path) -> bool:
        """Whether an export at this path begins as this service's do. Both name their files alike."""
        for source in self.discover(path):
            with suppress(OSError, InvalidInput), closing(conversations(source, self.advice)) as items:
                if any(self.session_of(as_dict(item)) for item, _ in islice(items, _FIRST_CONVERSATIONS)):
                    return True
        return False

    def read(self, source: Source, cursor: bytes | None) -> Iterator[Batch]:
        # The cursor counts the conversations of this very file: a newer export has another order.
        stamp, _, count = (cursor or b"").rpartition(b" ")
        done = int(count) if stamp == source.stamp.encode() and count.isdigit() else 0
        number, recognised, has_messages = 0, False, bool(done)
        for number, (item, size) in enumerate(conversations(source, self.advice), 1):
            conversation = as_dict(item)
            session = self.session_of(conversation)
            if session and not recognised and number > done + 1:
                skipped = f"conversations 1-{number - 1}: skipped, {self.needs}"
                yield Batch(cursor=_cursor(source, number - 1), problems=[skipped])
            recognised |= session is not None
            if number <= done or not recognised:
                continue
            before, after = _cursor(source, number - 1), _cursor(source, number)
            if session is None:
                yield Batch(
                    cursor=after, problems=[f"conversation {number}: skipped, {self.needs}"], size=size
                )
                continue
            for batch in session_batches(session, self.items_of(session, conversation), before, after, size):
                has_messages |= bool(batch.records)
                yield batch
        if number and not recognised:
            raise InvalidInput(f"{source.path} holds no {self.product} conversations; {self.advice}")
        if number and not has_messages:
            yield Batch(
                cursor=_cursor(source, number), problems=[f"conversations 1-{number}: {UNRECOGNISED}"]
            )


def _cursor(source: Source, done: int) -> bytes:
    return f"{source.stamp} {done}".encode()
