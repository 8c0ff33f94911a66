"""The only way to change the archive. It stores each record once, and never one that was forgotten.

This file decides what to store. `removal.py` forgets, `reconcile.py` recovers after an interruption, and all
three make their changes through `editor.py`.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.usage import Usage
from agentvault.core.errors import InvalidInput
from agentvault.history.archive import abandoned, headers, numbering, placing, rekey, rereading, versions
from agentvault.history.archive.broad_patterns import stored_patterns
from agentvault.history.archive.editor import SessionEditor
from agentvault.history.archive.fork_titles import without_inherited_title
from agentvault.history.archive.frames import SECOND_HAND, Header
from agentvault.history.archive.redacted_copy import RedactedCopy
from agentvault.history.archive.removal import Remover
from agentvault.history.archive.unlisted import without_unlisted
from agentvault.history.archive.usage import fullest, without_turns
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue import usage as usage_table
from agentvault.history.catalogue.families import titled_forks_of
from agentvault.history.catalogue.ownership import Comparison
from agentvault.history.catalogue.schema import key_number
from agentvault.history.ingest.clean import Cleaner
from agentvault.history.ingest.known_secrets import KnownSecrets
from agentvault.history.project_links import update_links
from agentvault.history.store import OWNER, History
from agentvault.search.folder import LOCK_WAIT

# A long job commits and gives up the lock this often. An interruption loses no more than this.
LOCK_SECONDS = 4.0


@contextmanager
def open_writer(history: History, wait: float = LOCK_WAIT) -> Iterator["ArchiveWriter"]:
    """Take the write lock, and first finish whatever an interrupted writer left."""

    def on_wait() -> None:
        history.ctx.reporter.warn("Waiting for another agentvault process to finish writing.")

    with history.index.writing(OWNER, wait, on_wait) as interrupted:
        editor = SessionEditor(history)
        remover = Remover(history, editor)
        if interrupted:
            from agentvault.history.archive.reconcile import Reconciler

            Reconciler(history, editor, remover).run()
        writer = ArchiveWriter(history, editor, remover)
        yield writer
        writer.finish()


class ArchiveWriter:
    """The records that it is given must be cleaned, and have hashed keys."""

    def __init__(self, history: History, editor: SessionEditor, remover: Remover) -> None:
        self._history = history
        self._editor = editor
        self.remover = remover
        self.cleaner = Cleaner(stored_patterns(history))
        self.postpones_links = False  # Linking projects looks at all sessions, so a long job does it last.

    def store(
        self,
        header: Header,
        records: Sequence[Record],
        usage: Sequence[Usage] = (),
        *,
        from_export: bool = False,
    ) -> list[Record]:
        """Add records and usage to a session, and return the records that were new.

        `versions.py` says what happens to a record whose key is stored already.
        """
        if header.author:
            raise InvalidInput("A teammate's session stays on the server, and cannot be stored here.")
        history = self._history
        document = history.document(header.name)
        old = self._editor.header(document) if document else None
        tombstone = self.remover.tombstones.get(header.name)
        if usage and self.remover.tombstones.exist():
            forgotten = ownership.forgotten_among(history, (record.key for record in records))
            usage = without_turns(usage, records, forgotten)
        if tombstone:
            records = tombstone.later_records(header.adapter, records)
            usage = tombstone.later_usage(usage)
        if from_export:
            records = [versions.as_first_version(record) for record in records]
        if old and header.adapter < old.adapter:
            records = self._with_stored_keys(old, records)
            stored = history.file(old.name).records()
            records = rereading.news_in_older(stored, records, history.redactor.record)

        machine = header.machine
        info = self.cleaner.info(header.info)
        header = replace(header, info=info, rules=self.cleaner.rules)
        if old:
            header = headers.merged(*versions.comparable_headers(old, header))
        comparison = ownership.compare(history, header.info, document, records)
        if tombstone and not old and not comparison.new:
            return []  # Storing its header would make its folder a known project again.
        header = self._with_place(header, old, records[0].time if records else None)
        header = self._without_inherited(header, old, info, comparison, is_forgotten=tombstone is not None)

        if document and comparison.labels:
            self._editor.add_labels(document, comparison.labels)
        if document and not from_export and (comparison.has_other_flag or self._editor.holds_flags(document)):
            self._editor.set_abandoned(document, abandoned.flags_of(records))
        replaced, appended = self._merge_versions(header, comparison, from_export)
        if appended and header.machine != machine:
            header = replace(header, machine=machine)
        # A fork with nothing of its own yet is stored, because only its first lines tell whose fork it is.
        is_header_needed = header != old if old else bool(header.forked_at)
        calls = usage_table.compare(history, header.info, document, fullest(usage))
        if not (appended or replaced or is_header_needed or (old and calls.new)):
            return []
        self._editor.write(header, replaced, appended, calls.new)
        for former_owner in comparison.former_owners | calls.former_owners:
            self.remover.remove_unowned(former_owner)
        if old is None or header.info.title != old.info.title:
            self._drop_inherited_titles(header)
        return appended

    def _drop_inherited_titles(self, parent: Header) -> None:
        """A fork that was stored first could not yet tell its parent's title from one of its own."""
        for document in titled_forks_of(self._history.index, parent.source, parent.info.id):
            old = self._editor.header(document)
            header = without_inherited_title(self._history, old, self.remover.tombstones)
            if header != old:
                self._editor.transform(document, header, lambda record: record)

    def without_forgotten(
        self, header: Header, records: Sequence[Record], modified: float | None = None
    ) -> list[Record]:
        """Leave out what an older adapter passed over among turns that were then forgotten."""
        return without_unlisted(self._history, self.remover, header, records, modified)

    def mark_abandoned(self, name: str, flags: Mapping[str, bool], remaining: Sequence[str] = ()) -> None:
        """Apply a batch's `abandoned` and `remaining`. A fork changes only its own records."""
        history = self._history
        document = history.document(name) if flags or remaining else None
        if document is None:
            return
        if remaining and not ownership.owned(history, document) <= set(map(key_number, remaining)):
            flags = {**abandoned.deleted(history.file(name).records(), set(remaining)), **flags}
        if flags:
            self._editor.set_abandoned(document, flags)

    def _with_place(self, header: Header, old: Header | None, first_time: float | None) -> Header:
        header = headers.placed(header, self._history.ctx, first_time)
        if old and header.place == old.place:
            return header
        return replace(header, place=self.cleaner.place(header.place))

    def _without_inherited(
        self,
        header: Header,
        old: Header | None,
        info: SessionInfo,
        comparison: Comparison,
        *,
        is_forgotten: bool,
    ) -> Header:
        """Drop the title and the branches that come from turns which are another session's, or forgotten."""
        if is_forgotten:
            header = headers.untitled(header)
        if comparison.last_shared and not is_forgotten:
            header = headers.as_fork(header, comparison.last_shared)
        header = without_inherited_title(self._history, header, self.remover.tombstones)
        if is_forgotten or ownership.is_forgotten(self._history, header.forked_at):
            own_branches = headers.branches_of(comparison.to_merge, info)
            if old:
                own_branches.update(old.info.branches)
            header = headers.with_only_branches(header, own_branches)
        return header

    def _merge_versions(
        self, header: Header, comparison: Comparison, from_export: bool
    ) -> tuple[dict[str, Record], list[Record]]:
        """Return the records that replace stored ones, by key, and those to append."""
        if len(comparison.to_merge) == len(comparison.new):  # No key comes twice, and none is stored.
            return {}, comparison.to_merge
        stored = self._history.file(header.name).records() if comparison.has_revised else ()
        return versions.merge(stored, comparison.to_merge, header, is_copy=from_export)

    def _with_stored_keys(self, header: Header, records: Sequence[Record]) -> list[Record]:
        """Give the records of an older adapter the keys under which the same turns are stored."""
        stored_keys = {given: stored for stored, given in self._matching_keys(header, records).items()}
        return [rekey.rekeyed(record, stored_keys) for record in records]

    def _matching_keys(self, header: Header, records: Sequence[Record]) -> dict[str, str]:
        """Map the keys of stored records to those that another version of the adapter gives them."""
        owners = ownership.owners(self._history, records)
        unknown = [record for record in records if record.key not in owners]
        if not unknown:
            return {}
        stored = (record for record in self._history.file(header.name).records() if record.key not in owners)
        return rekey.matching_keys(stored, unknown, self._history.redactor)

    def supersede(
        self, header: Header, records: Sequence[Record], usage: Sequence[Usage] = (), *, is_whole: bool = True
    ) -> list[Record]:
        """Merge a newer adapter's reading into a stored session. Turns that it lacks stay where they are.

        The session counts as read by that adapter only at the very end, so an interrupted merge is repeated.
        """
        document = self._history.document(header.name)
        if document is None or not records:
            return self.store(header, records, usage)
        old = self._editor.header(document)
        records = [versions.as_first_version(record) for record in records]
        if old.adapter == SECOND_HAND and not old.filed_as:
            return (
                self._replace_second_hand(document, header, records, usage)
                if is_whole
                else self.store(header, records, usage)
            )
        if keys := self._matching_keys(old, records):
            self._editor.transform(document, old, lambda record: rekey.rekeyed(record, keys))
        redact = self._history.redactor.record
        self._rearrange(document, lambda stored: rereading.corrected(stored, records, redact))
        added = self.store(header, records, usage)
        if self._history.document(header.name):
            self._rearrange(document, lambda stored: rereading.in_reading_order(stored, records))
            if is_whole:
                self._editor.write(replace(self._editor.header(document), adapter=header.adapter), {}, [])
        return added

    def _rearrange(self, document: int, change: Callable[[list[Record]], list[Record]]) -> None:
        """Rewrite a session, if anything changes, so that each turn keeps its number."""
        header = self._editor.header(document)
        stored = list(self._history.file(header.name).records())
        changed = change(stored)
        if changed != stored:
            numbers = numbering.numbers_by_key(header, stored)
            header = numbering.renumbered(header, numbers, [record.key for record in changed])
            self._editor.rewrite(document, header, changed)

    def place(self, name: str, added: Sequence[Record], runs: Sequence[placing.Run]) -> None:
        """Give the records that `store` has just added the order and numbers of another machine."""
        history = self._history
        document = history.document(name)
        if document is None or not added:
            return
        old = self._editor.header(document)
        if placing.is_in_place(old, history.sessions.record_count(document), added, runs):
            return
        stored = list(history.file(name).records())
        keys = {record.key for record in added}
        if keys == {record.key for record in stored[-len(keys) :]}:  # `supersede` places its own.
            header, records = placing.placed(old, stored, keys, runs)
            if (header, records) != (old, stored):
                self._editor.rewrite(document, header, records)

    def _replace_second_hand(
        self, document: int, header: Header, records: Sequence[Record], usage: Sequence[Usage]
    ) -> list[Record]:
        """Replace the rough pieces from another program's export where the client's own turns repeat them."""
        added = self.store(header, records, usage)
        keys = {record.key for record in records}
        stored = list(self._history.file(header.name).records())
        from_client = [record for record in stored if versions.turn_key(record) in keys]
        from_export = [record for record in stored if versions.turn_key(record) not in keys]
        rules = self._editor.header(document).rules
        header = replace(header, info=self.cleaner.info(header.info), rules=rules)
        header = headers.placed(header, self._history.ctx, None)
        self._editor.rewrite(document, header, [*rekey.not_repeated(from_export, records), *from_client])
        return added

    def hide(self, name: str, known: KnownSecrets) -> None:
        """Remove from a session's earlier turns the values that a later one shows to be secrets."""
        history = self._history
        document = history.document(name)
        if document is None or not known:
            return
        known = known.without_names_in(history.file(name).records())
        old = self._editor.header(document)
        header = replace(old, info=known.info(old.info))
        if header != old or any(known.record(record) != record for record in history.file(name).records()):
            if history.sessions.stamp(name):
                history.index.request_purge()
            self._editor.transform(document, header, known.record)

    def redact(self, document: int) -> None:
        """Remove from a session's file what today's rules hide. The user must have agreed."""
        history = self._history
        old = self._editor.header(document)
        header = replace(history.header(document), rules=self.cleaner.rules, redacted_until=time.time())
        history.index.request_purge()
        records = history.shown(old, history.file(old.name).records())
        self._editor.rewrite(document, header, records, history.usage(old.name))

    def redact_like(self, name: str, copy: RedactedCopy) -> None:
        """Remove from a session's file what another machine has removed from its own."""
        history = self._history
        document = history.document(name)
        if document is None:
            return
        old = self._editor.header(document)
        header = copy.header(old)
        if header != old or any(copy.record(record) != record for record in history.file(name).records()):
            history.index.request_purge()
            self._editor.transform(document, header, copy.record)

    def index_again(self, document: int) -> None:
        """Have the index show a session under today's redaction rules."""
        self._editor.register(self._editor.header(document))

    def has_forgotten(self, header: Header) -> bool:
        return self.remover.tombstones.get(header.name) is not None

    def forgotten_details(self, header: Header) -> set[str]:
        """Return what a client still says of a session, but which belongs only to forgotten turns."""
        info = header.info
        document = self._history.document(header.name)
        if document is None and self.has_forgotten(header):
            return {info.cwd, info.main_folder, info.title, info.remote, info.commit, *info.branches}
        if document is None or len(info.branches) < 2:
            return set()
        return set(info.branches) - set(self._history.stored_header(document).info.branches)

    def index_changes(self) -> None:
        self._editor.index_changes()

    def finish(self) -> None:
        self.index_changes()
        self.remover.drop_inherited_labels()
        self.index_changes()
        self._editor.files.sync()
        self.remover.drop_other_traces()
        if not self.postpones_links:
            update_links(self._history)
