"""Making the index agree with the archive after an interruption or an outside change.

On an empty index, that is a rebuild. Files of an older format are upgraded on the way.
"""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from agentvault.core.errors import VaultError
from agentvault.core.files import remove_partial_files
from agentvault.history.archive import damaged
from agentvault.history.archive.editor import SessionEditor
from agentvault.history.archive.frames import FORMAT, Header, SessionFile, encode, session_name
from agentvault.history.archive.removal import Remover
from agentvault.history.archive.upgrade import Upgrader
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue import usage as usage_table
from agentvault.history.catalogue.cursors import read_everything_again
from agentvault.history.catalogue.problems import record_problem
from agentvault.history.catalogue.reset import reset_session
from agentvault.history.ingest.known_secrets import KnownSecrets
from agentvault.history.store import History

_SESSIONS_PER_COMMIT = 500
_LOSS = "was damaged or missing; what could be read is kept, and `agentvault doctor` says what else to do"


class Reconciler:
    def __init__(self, history: History, editor: SessionEditor, remover: Remover) -> None:
        self._history = history
        self._editor = editor
        self._remover = remover
        self._upgrader = Upgrader(history.ctx)

    def run(self) -> None:
        history = self._history
        remove_partial_files(history.folder, "*")
        remove_partial_files(history.folder)
        self._remover.tombstones.repair()
        self._editor.files.mark_missing()

        indexed = history.sessions.stamps()
        names = SessionFile.names(history.folder)
        changed = [name for name in names if history.file(name).stamp() != indexed.get(name)]
        for name in indexed.keys() - set(names):
            self._drop_session(name)
        for name in indexed.keys() & set(changed):
            if document := history.document(name):
                ownership.release(history, document)
        self._remover.apply_stored_tombstones()

        with history.ctx.reporter.progress("Indexing the archive", len(changed)) as advance:
            for number, name in enumerate(changed, 1):
                self._index_file(name)
                self._editor.index_changes()
                advance(1)
                if number % _SESSIONS_PER_COMMIT == 0:
                    history.index.commit()
        for path in damaged.leftovers(history.folder / "sessions"):
            record_problem(history, path.name, "archive", path, _LOSS)

    def _drop_session(self, name: str) -> None:
        """Take a session whose file is gone out of the index."""
        history = self._history
        if document := history.document(name):
            if self._remover.tombstones.get(name):  # A `forget` was interrupted.
                history.index.request_purge()
            read_everything_again(history)  # The client may still have it.
            self._editor.unregister(document)

    @cached_property
    def _relatives(self) -> dict[str, set[str]]:
        """By name, a session's parent and children. It reads the files, as the index is incomplete."""
        related = defaultdict(set)
        for name in SessionFile.names(self._history.folder):
            header = None
            with suppress(VaultError, OSError):  # A damaged file is repaired in its turn.
                header = next((frame.header for frame in self._history.file(name).frames()), None)
            if header and header.info.parent:
                parent = session_name(header.source, header.info.parent)
                related[name].add(parent)
                related[parent].add(name)
        return related

    def _family(self, name: str) -> set[str]:
        family, unseen = {name}, [name]
        while unseen:
            found = self._relatives.get(unseen.pop(), set()) - family
            family |= found
            unseen += found
        return family - {name}

    def _hide_in_relatives(self, name: str, known: KnownSecrets) -> None:
        history = self._history
        for relative in sorted(self._family(name)):
            file = history.file(relative)
            old = self._repaired(relative) if file.path.exists() else None
            if old is None:
                continue
            records = list(file.records())
            header, hidden = replace(old, info=known.info(old.info)), known.records(records)
            if (header, hidden) == (old, records):
                continue
            self._editor.files.rewrite(header, map(encode, hidden), file.usage())
            if header.format == FORMAT and (
                document := history.document(relative)
            ):  # Others are yet to come.
                ownership.release(history, document)
                history.index.request_purge()
                self._index_file(relative)

    def _repaired(self, name: str) -> Header | None:
        """Make a file whole, and return its header if anything is left."""
        history = self._history
        document = history.document(name)
        known_header = history.stored_header(document) if document else None
        header, was_damaged = self._editor.files.repair(name, known_header)
        if was_damaged:
            history.ctx.reporter.warn(f"{history.file(name).path} {_LOSS}.")
            read_everything_again(history)
        return header if header and header.name == name else None

    def _index_file(self, name: str) -> None:
        """Repair and register a file that is new to the index, or that something else has changed."""
        history = self._history
        file = history.file(name)
        header = self._repaired(name) if file.path.exists() else None
        if header is None:
            self._drop_session(name)
            return
        if header.format < FORMAT:
            header, records = self._upgrader.upgraded(header, file.records())
            # This comes first, because only the old file has the values.
            for _, known in self._upgrader.take_private():
                self._hide_in_relatives(name, known)
            self._editor.files.rewrite(header, map(encode, records), file.usage())

        document = self._editor.register(history.with_rules_checked(header))
        reset_session(history, document)
        with_unowned: set[int] = set()
        for frame in file.frames():
            comparison = ownership.compare(history, header.info, document, frame.records)
            ownership.claim(history, document, comparison.new.values())
            with_unowned |= comparison.former_owners
            if comparison.last_shared:
                with_unowned.add(document)
        calls = usage_table.compare(history, header.info, document, file.usage())
        usage_table.claim(history, document, calls.new)
        with_unowned |= calls.former_owners
        if calls.has_shared:
            with_unowned.add(document)
        for each in with_unowned:
            self._remover.remove_unowned(each)
