"""Merging another archive's sessions into ours: in any order, any number of times."""

import math
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentvault.adapters.records import Record
from agentvault.adapters.sources.memory_export import read_memory_export
from agentvault.adapters.usage import Usage
from agentvault.core.errors import InvalidInput
from agentvault.history.archive.abandoned import CopiedFlags
from agentvault.history.archive.forgotten import Tombstone
from agentvault.history.archive.frames import FORMAT, SECOND_HAND, Header, encode, session_name
from agentvault.history.archive.upgrade import Upgrader
from agentvault.history.archive.usage import of_kept_turns
from agentvault.history.archive.writer import LOCK_SECONDS, ArchiveWriter, open_writer
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue.relatives import relatives
from agentvault.history.ingest.clean import with_hashed_keys
from agentvault.history.ingest.counts import IngestCounts
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.store import History

_BATCH_BYTES = 1_000_000

Sessions = Iterable[tuple[Header, Iterable[Record], Sequence[Usage]]]


@dataclass
class MergedHistory:
    counts: IngestCounts = field(default_factory=IngestCounts)
    excluded: set[str] = field(default_factory=set)  # The sessions that our settings keep out.


def count_affected(history: History, tombstones: Iterable[Tombstone]) -> int:
    """Count our sessions that have turns which these tombstones would remove."""
    documents: set[int] = set()
    for tombstone in tombstones:
        documents |= ownership.sessions_with(history, tombstone.keys)
    return len(documents)


def second_hand_sessions(path: Path) -> list[tuple[Header, list[Record], Sequence[Usage]]]:
    """Read an export of agentvault-memory."""
    sessions: list[tuple[Header, list[Record], Sequence[Usage]]] = []
    for source, info, records in read_memory_export(path):
        header = Header(format=FORMAT, source=source, adapter=SECOND_HAND, rules="", info=info)
        sessions.append((header, with_hashed_keys(source, records), ()))
    if not sessions:
        raise InvalidInput(f"{path} holds no turns. Give a file that `export` wrote.")
    return sessions


def _time_of(usage: Usage) -> float:
    return usage.time or math.inf


def _batches(
    history: History, upgrader: Upgrader, sessions: Sessions, advance: Callable[[int], None]
) -> Iterator[tuple[Header, list[Record], list[Usage]]]:
    for header, records, usage in sessions:
        calls = sorted(usage, key=_time_of)
        if header.format < FORMAT or header.adapter == SECOND_HAND:
            header, records = upgrader.upgraded(header, records)
        # A newer adapter's reading takes the place of the stored one, so it is needed whole.
        is_needed_whole = _stored_adapter(history, header) < header.adapter
        batch: list[Record] = []
        size = 0
        for record in records:
            if size >= _BATCH_BYTES and not is_needed_whole:
                earlier = bisect_left(calls, record.time or 0, key=_time_of)
                yield header, batch, calls[:earlier]
                batch, size, calls = [], 0, calls[earlier:]
            batch.append(record)
            size += len(encode(record))
        yield header, batch, calls
        advance(1)


def merge_history(
    history: History, tombstones: Iterable[Tombstone], sessions: Sessions, total: int
) -> MergedHistory:
    merged = MergedHistory()
    exclusions = Exclusions(history, importing=True)
    copied_flags = CopiedFlags()
    upgrader = Upgrader(history.ctx)
    with open_writer(history) as writer:
        for tombstone in tombstones:
            writer.remover.apply_tombstone(tombstone)
    with history.ctx.reporter.progress("Importing", total) as advance:
        batches = _batches(history, upgrader, sessions, advance)
        upcoming = next(batches, None)
        while upcoming:
            with open_writer(history) as writer:
                end = time.monotonic() + LOCK_SECONDS
                while upcoming and time.monotonic() < end:
                    header, records, usage = upcoming
                    cleaned = writer.cleaner.records(records, is_stored=header.adapter != SECOND_HAND)
                    if result := merge_batch(history, writer, exclusions, header, cleaned, usage):
                        kept, added = result
                        merged.counts.add(header, added)
                        writer.mark_abandoned(header.name, copied_flags.take(header.name, kept, added))
                        writer.index_changes()
                    else:
                        merged.excluded.add(header.name)
                    upcoming = next(batches, None)
                for name in exclusions.withdraw_late(writer, ask_git=upcoming is None):
                    merged.counts.sessions.pop(name, None)
                    merged.excluded.add(name)
    for header, known in upgrader.take_private():
        with open_writer(history) as writer:
            for relative in relatives(history, header.source, header.info.id, header.info.parent):
                writer.hide(session_name(header.source, relative), known)
    return merged


def merge_batch(
    history: History,
    writer: ArchiveWriter,
    exclusions: Exclusions,
    header: Header,
    records: list[Record],
    usage: Sequence[Usage],
) -> tuple[list[Record], list[Record]] | None:
    """Return the clean records that were let in and those that were new, or None for an excluded session."""
    admitted = exclusions.admit(header, records)
    if admitted is None:
        return None
    header, kept = admitted
    usage = exclusions.admitted_usage(header.name, writer.cleaner.usage(usage), records, kept)
    return kept, _merge(history, writer, header, kept, usage)


def _stored_adapter(history: History, header: Header) -> int:
    document = history.document(header.name)
    return history.header(document).adapter if document else header.adapter


def _merge(
    history: History, writer: ArchiveWriter, header: Header, given: list[Record], usage: list[Usage]
) -> list[Record]:
    """Versions of an adapter may key the same turns differently. The later version's reading wins."""
    records = writer.without_forgotten(header, given)
    usage = of_kept_turns(usage, given, records)
    stored = _stored_adapter(history, header)
    if stored < header.adapter:
        return writer.supersede(header, records, usage)
    if header.adapter == SECOND_HAND and (stored != SECOND_HAND or writer.has_forgotten(header)):
        return []  # Its times are too rough to tell which of its turns are new.
    return writer.store(header, records, usage, from_export=True)
