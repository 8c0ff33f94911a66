"""Storing what is new in one of a client's files, and recording how far it was read."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from agentvault.adapters.attribution import attributed
from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.history.archive.frames import FORMAT, Header, encode, session_name
from agentvault.history.archive.writer import ArchiveWriter
from agentvault.history.catalogue.cursors import ReadPosition, read_position, save_read_position
from agentvault.history.catalogue.problems import clear_problems, record_problem
from agentvault.history.catalogue.unknown_records import set_unknown_count
from agentvault.history.ingest.batches import Job
from agentvault.history.ingest.counts import IngestCounts
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.ingest.family_secrets import FamilySecrets
from agentvault.history.ingest.forgotten_projects import ForgottenProjects
from agentvault.history.ingest.known_secrets import KnownSecrets
from agentvault.history.ingest.logged_prompts import LoggedPrompts
from agentvault.history.ingest.readahead import Reader
from agentvault.history.ingest.secret_memory import CleanBatch
from agentvault.history.store import History


@dataclass
class _Reread:
    """A session that an older adapter stored. It is collected whole, to take the place of the stored one."""

    header: Header
    records: list[Record]
    usage: list[Usage]
    cursor: bytes | None  # From which its first batch was read.
    abandoned: dict[str, bool] = field(default_factory=dict)
    remaining: Sequence[str] = ()


def _may_mention(cursor: bytes, texts: Iterable[str]) -> bool:
    """The texts have been redacted and the cursor has not, so one with a marker may be there unseen."""
    return any(text and ("[REDACTED:" in text or encode(text) in cursor) for text in texts)


class SourceIngest:
    def __init__(
        self,
        history: History,
        writer: ArchiveWriter,
        exclusions: Exclusions,
        family_secrets: FamilySecrets,
        counts: IngestCounts,
        job: Job,
    ) -> None:
        self._history = history
        self._writer = writer
        self._exclusions = exclusions
        self._family_secrets = family_secrets
        self._counts = counts
        self._job = job
        self._logged = LoggedPrompts(history, writer)
        self._forgotten_projects = ForgottenProjects(history, writer.remover.tombstones, job)
        self._reread: _Reread | None = None
        self._late_secrets: dict[str, dict[str, str]] = {}  # By session. Its earlier turns may have them too.
        self._has_session = False
        self._mentions_forgotten = False  # The cursor names a folder or a branch of forgotten turns.

    def run(self, reader: Reader, advance: Callable[[int], None], end: float) -> bool:
        """Read the source from its cursor. Return False if the time `end` came first."""
        history, job, source = self._history, self._job, self._job.source
        start = read_position(history, job.place, job.adapter.version)
        if start.stamp == source.stamp:  # Another process got here first.
            advance(job.size)
            return True
        if start.stamp or start.cursor is None:
            clear_problems(history, job.place)

        cursor, bytes_read = start.cursor, start.bytes_read
        has_failed = timed_out = False
        for batch in reader.batches(job, cursor):
            if isinstance(batch, str):
                clear_problems(history, job.place)
                self._report(batch)
                has_failed = True
                break
            self._take(batch, cursor)
            cursor = batch.cursor
            step = max(0, min(batch.size, source.size - bytes_read))
            advance(step)
            bytes_read += step
            if source.is_log and not batch.size:
                continue  # The cursor has not moved, so stopping here would mean starting the chunk again.
            if time.monotonic() > end and (not self._reread or history.ctx.is_hook):
                timed_out = True
                break

        if self._reread and (timed_out or has_failed):  # A later run must collect it from its start.
            cursor, bytes_read = self._reread.cursor, start.bytes_read
            if timed_out:
                self._reread = None
        self._store_reread(is_whole=not has_failed)
        for name, secrets in self._late_secrets.items():
            self._writer.hide(name, KnownSecrets(secrets))
        if timed_out:
            position = ReadPosition("", cursor, bytes_read)
        else:
            advance(max(0, source.size - bytes_read))
            stamp = "" if has_failed else source.stamp  # Permissions can be put right without a new stamp.
            position = ReadPosition(stamp, self._final_cursor(cursor, start), source.size)
        save_read_position(history, job.place, job.adapter.version, position)
        return not timed_out

    def _take(self, batch: CleanBatch, cursor: bytes | None) -> None:
        """`cursor` is the one that the batch follows."""
        self._count_unknown(batch)
        if batch.session is not None and batch.session.logged:
            self._take_logged(batch.session, batch.records)
        elif batch.session is not None:
            adapter = self._job.adapter
            header = Header(
                format=FORMAT, source=adapter.name, adapter=adapter.version, rules="", info=batch.session
            )
            self._has_session = True
            self._forgotten_projects.notice(batch.session)
            attributed_header, given = self._attributed(header, batch.records)
            if admitted := self._exclusions.admit(attributed_header, given):
                header, records = admitted
                # A user's pattern changes what is stored only when the user agrees.
                secrets = {value: kind for value, kind in batch.secrets.items() if kind != "custom"}
                self._remember_secrets(header.name, secrets)
                records = self._writer.without_forgotten(header, records, self._job.source.modified)
                usage = self._exclusions.admitted_usage(header.name, batch.usage, given, records)
                self._store(header, self._family_secrets.share(header, records, secrets), usage, cursor)
                self._mark_abandoned(header.name, batch)
            if not self._reread and _may_mention(batch.cursor, self._writer.forgotten_details(header)):
                self._mentions_forgotten = True
        if not self._mentions_forgotten:  # A problem has the file's path, which may name the folder too.
            for message in batch.problems:
                self._report(message)

    def _take_logged(self, info: SessionInfo, records: Sequence[Record]) -> None:
        adapter = self._job.adapter
        header = Header(format=FORMAT, source=adapter.name, adapter=adapter.version, rules="", info=info)
        until = self._forgotten_projects.until(info.cwd)
        records = [record for record in records if (record.time or 0) > until]
        header, missing = self._logged.missing(*self._attributed(header, records))
        if missing and (admitted := self._exclusions.admit(header, missing)):
            self._counts.add(header, self._writer.store(*admitted))

    def _count_unknown(self, batch: CleanBatch) -> None:
        if batch.unknown is not None:
            source = self._job.adapter.name
            name = session_name(source, batch.session.id) if batch.session else ""
            set_unknown_count(self._history, source, self._job.place, name, batch.unknown)

    def _attributed(self, header: Header, records: Sequence[Record]) -> tuple[Header, list[Record]]:
        """Only its first prompt shows that a session is an observer's, so later batches ask what is known."""
        earlier = None
        if self._reread and self._reread.header.name == header.name:
            earlier = self._reread.header
        elif (document := self._history.document(header.name)) and not self._is_outdated(header):
            earlier = self._history.header(document)
        info = replace(header.info, observer=True) if earlier and earlier.info.observer else header.info
        info, records = attributed(info, records, from_start=earlier is None)
        return replace(header, info=info), records

    def _remember_secrets(self, name: str, secrets: dict[str, str]) -> None:
        if secrets and self._history.document(name):
            self._late_secrets.setdefault(name, {}).update(secrets)

    def _store(self, header: Header, records: list[Record], usage: list[Usage], cursor: bytes | None) -> None:
        if self._reread and self._reread.header.name != header.name:
            self._store_reread(is_whole=True)
        if self._reread:
            self._reread.header = header
            self._reread.records += records
            self._reread.usage += usage
        elif self._is_outdated(header):
            self._reread = _Reread(header, list(records), usage, cursor)
        else:
            self._counts.add(header, self._writer.store(header, records, usage))
            self._logged.give_way_to(header, records)

    def _mark_abandoned(self, name: str, batch: CleanBatch) -> None:
        if self._reread:
            self._reread.abandoned.update(batch.abandoned)
            self._reread.remaining = batch.remaining
        else:
            self._writer.mark_abandoned(name, batch.abandoned, batch.remaining)

    def _is_outdated(self, header: Header) -> bool:
        document = self._history.document(header.name)
        return document is not None and self._history.header(document).adapter < header.adapter

    def _store_reread(self, *, is_whole: bool) -> None:
        if self._reread is None:
            return
        reread, self._reread = self._reread, None
        header, records = reread.header, reread.records
        self._counts.add(header, self._writer.supersede(header, records, reread.usage, is_whole=is_whole))
        self._logged.give_way_to(header, records)
        self._writer.mark_abandoned(header.name, reread.abandoned, reread.remaining)

    def _final_cursor(self, cursor: bytes | None, start: ReadPosition) -> bytes | None:
        """A cursor that may describe a forgotten session is not kept."""
        if self._mentions_forgotten:
            if start.cursor is not None:
                self._history.index.request_purge()
            return None
        if start.cursor is None and not (self._has_session or self._job.source.is_log):
            return None  # A warm-up subagent has no session, but its cursor names its parent's folder.
        return cursor

    def _report(self, message: str) -> None:
        job = self._job
        message = self._writer.cleaner.text(message)
        if problem := record_problem(self._history, job.place, job.adapter.name, job.source.path, message):
            self._counts.problems.append(problem)
