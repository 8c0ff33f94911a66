"""Changing a session's file and its rows in the catalogue together. `writer.py` decides what to change."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.history.archive.abandoned import with_flag
from agentvault.history.archive.files import SessionFiles
from agentvault.history.archive.frames import Frame, Header
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue import usage as usage_table
from agentvault.history.catalogue.reset import reset_session
from agentvault.history.store import COLLECTION, History

_FRAMES_KEPT = 8  # Of up to a megabyte each.
_RECORDS_PER_CLAIM = 64


class SessionEditor:
    """Files change at once. Their text is indexed by `index_changes`."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.files = SessionFiles(history)
        self._unindexed: set[int] = set()
        self._appended: dict[
            int, list[Frame]
        ] = {}  # The last frames of one session, so as not to read them back.
        self._labels: defaultdict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
        self._flags: defaultdict[int, dict[str, bool]] = defaultdict(dict)

    def header(self, document: int) -> Header:
        """Return a session's stored header, after checking that nothing else has changed its file."""
        header = self._history.stored_header(document)
        self.files.require_unchanged(header.name)
        return header

    def write(
        self,
        header: Header,
        replaced: Mapping[str, Record],
        appended: Sequence[Record],
        usage: Sequence[Usage] = (),
    ) -> None:
        """Replace records by key and append others. With neither, only the header and usage are written."""
        document = self.register(header)
        if replaced:
            self.transform(document, header, lambda record: replaced.get(record.key, record))
        if appended or usage or not replaced:
            lines = ownership.claim(self._history, document, appended)
            usage_table.claim(self._history, document, usage)
            frames = self._appended.get(document, []) + self.files.append(header, appended, lines, usage)
            self._appended = {document: frames[-_FRAMES_KEPT:]}

    def add_labels(self, document: int, labels: Mapping[str, tuple[str, str]]) -> None:
        """Give stored records a branch and a folder, by key. They are held so that one rewrite adds all."""
        self._labels[document].update(labels)

    def set_abandoned(self, document: int, flags: Mapping[str, bool]) -> None:
        """Set or clear `abandoned` on stored records, by key. The flags are held like the labels."""
        self._flags[document].update(flags)

    def holds_flags(self, document: int) -> bool:
        return document in self._flags

    def transform(self, document: int, header: Header, change: Callable[[Record], Record]) -> None:
        self.rewrite(document, header, map(change, self._history.file(header.name).records()))

    def rewrite(
        self, document: int, header: Header, records: Iterable[Record], usage: Sequence[Usage] | None = None
    ) -> None:
        """The usage stays as it is unless it is given, but for what is now forgotten or another session's."""
        if usage is None:
            usage = self._history.file(header.name).usage()
        self._appended.pop(document, None)
        ownership.release(self._history, document)
        usage = usage_table.unowned(self._history, usage)
        usage_table.claim(self._history, document, usage)
        self.files.rewrite(header, self._claim_each(document, records), usage)
        reset_session(self._history, self.register(header))

    def _claim_each(self, document: int, records: Iterable[Record]) -> Iterator[bytes]:
        labels = self._labels.pop(document, {})
        flags = self._flags.pop(document, {})

        def changed(record: Record) -> Record:
            if record.key in labels:
                branch, cwd = labels[record.key]
                record = replace(record, branch=branch, cwd=cwd)
            return with_flag(record, flags) if flags else record

        unclaimed = map(changed, records)
        while some := list(islice(unclaimed, _RECORDS_PER_CLAIM)):
            yield from ownership.claim(self._history, document, some)

    def _records(self, document: int, header: Header) -> Iterator[Record]:
        frames = self._history.file(header.name).frames_ending_with(self._appended.get(document, ()), 0)
        return (record for frame in frames for record in frame.records)

    def register(self, header: Header) -> int:
        """Put a session's header in the catalogue, queue it for indexing, and return its document."""
        history = self._history
        document = history.document(header.name)
        if document is None:
            document = history.index.add_document(COLLECTION)
        elif history.sessions.rules(document) != history.redactor.rules:
            reset_session(history, document)
        history.put_header(document, header)
        self._unindexed.add(document)
        return document

    def unregister(self, document: int) -> None:
        """Take a session out of the index."""
        ownership.release(self._history, document)
        reset_session(self._history, document)
        self._history.sessions.remove(document)
        self._history.index.remove_document(document)
        self._unindexed.discard(document)
        self._labels.pop(document, None)
        self._flags.pop(document, None)

    def index_changes(self) -> None:
        for document in {*self._labels, *self._flags}:
            header = self.header(document)
            flags = self._flags[document]
            # Nothing may keep the half-read file open, or Windows would refuse to replace it.
            if document in self._labels or any(
                with_flag(each, flags) is not each for each in self._records(document, header)
            ):
                self.rewrite(document, header, self._records(document, header))
        self._flags.clear()
        while self._unindexed:
            from agentvault.history.catalogue.indexer import index_session  # Most calls find nothing new.

            document = self._unindexed.pop()
            index_session(self._history, document, self._appended.pop(document, ()))
