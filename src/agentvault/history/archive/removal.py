"""Removing records from sessions' files, because they were forgotten or another session now owns them."""

import time
from collections.abc import Mapping

from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.core.open_files import remove_file
from agentvault.history import recall_log
from agentvault.history.archive import damaged, headers, numbering, versions
from agentvault.history.archive.active_minutes import minute_key
from agentvault.history.archive.editor import SessionEditor
from agentvault.history.archive.forgotten import NO_ADAPTER, Forgotten, Tombstone
from agentvault.history.archive.fork_titles import without_inherited_title
from agentvault.history.archive.frames import SECOND_HAND, Header
from agentvault.history.archive.usage import without_turns
from agentvault.history.catalogue import ownership
from agentvault.history.catalogue import usage as usage_table
from agentvault.history.catalogue.cursors import drop_cursors
from agentvault.history.catalogue.schema import FORGOTTEN, key_number
from agentvault.history.store import History


class Remover:
    def __init__(self, history: History, editor: SessionEditor) -> None:
        self._history = history
        self._editor = editor
        self.tombstones = Forgotten(history.folder)
        self._affected: set[str] = set()  # The names of the sessions that have forgotten turns.
        self._has_erased = False

    def forget(self, document: int) -> None:
        if not self._history.sessions.exists(document):
            return  # Another process has just done it.
        header = self._editor.header(document)
        # Another program's export has only rough times, and a damaged file may have lost some keys.
        # So all that was said until now counts.
        was_damaged = self._editor.files.was_damaged(header.name)
        is_rough = header.adapter == SECOND_HAND or was_damaged
        # The transcript of logged prompts may yet turn up, with other keys.
        until = time.time() if is_rough or header.info.logged else 0.0
        minutes: set[str] = set()
        keys: list[str] = []
        for record in self._history.file(header.name).records():
            keys += {record.key, versions.turn_key(record)}
            until = max(until, record.time or 0)
            minutes.add(minute_key(record.time or 0))
        keys += [each.key for each in self._history.file(header.name).usage()]
        if not is_rough:
            keys += {*minutes, minute_key(until)}
        adapter = NO_ADAPTER if was_damaged or header.info.logged else header.adapter
        self._history.index.set_meta(f"forgot {header.name}", time.time())  # For the user's other machines.
        self.apply_tombstone(Tombstone(session=header.name, keys=keys, adapter=adapter, until=until))

    def withdraw(self, document: int) -> None:
        """Remove a session without a tombstone, so that it can be read from its client again."""
        name = self._editor.header(document).name
        self._history.index.request_purge()
        self._editor.files.drop_leftovers(name)
        self._editor.files.remove(name)
        self._editor.unregister(document)
        self._affected.add(name)

    def apply_tombstone(self, tombstone: Tombstone) -> None:
        """Record what is forgotten before removing it, so that a crash cannot bring it back."""
        tombstone = self._with_unlisted(tombstone)
        self.tombstones.add(tombstone)
        documents = self._mark_forgotten(tombstone)
        own_document = self._history.document(tombstone.session)
        if own_document and not ownership.owned(self._history, own_document):
            documents.add(own_document)
        for document in documents:
            self.remove_unowned(document, forgetting=True)

    def _with_unlisted(self, tombstone: Tombstone) -> Tombstone:
        """An imported tombstone lacks the records that a newer adapter has found among the forgotten ones."""
        history = self._history
        document = history.document(tombstone.session)
        if document is None or document not in ownership.sessions_with(history, tombstone.keys):
            return tombstone
        is_read_again = history.header(document).adapter > tombstone.adapter
        keys = set(tombstone.keys)
        passed: list[str] = []
        for record in history.file(tombstone.session).records():
            if versions.whole_of(record) in keys:
                keys.add(record.key)
            elif is_read_again and record.key in keys:
                keys.update(passed)
                passed.clear()
            elif is_read_again and record.time and record.time <= tombstone.until:
                keys.add(record.key)
            else:
                passed.append(record.key)
        return replace(tombstone, keys=sorted(keys))

    def apply_stored_tombstones(self) -> None:
        """Finish a `forget` that was interrupted, and tell a new index what was forgotten."""
        documents: set[int] = set()
        for tombstone in self.tombstones:
            documents |= self._mark_forgotten(tombstone)
        for document in documents:
            self.remove_unowned(document, forgetting=True)

    def _mark_forgotten(self, tombstone: Tombstone) -> set[int]:
        self._affected.add(tombstone.session)
        with_usage = usage_table.sessions_with(self._history, tombstone.keys)
        return with_usage | ownership.mark_forgotten(self._history, tombstone.keys)

    def drop_damaged_copies(self) -> None:
        """Remove what is left of sessions that could not be read. Only forgetting all history may do that."""
        for path in damaged.leftovers(self._history.folder / "sessions"):
            if not self._history.document(path.name.partition(".")[0]):
                remove_file(path)

    def remove_unowned(self, document: int, *, forgetting: bool = False) -> None:
        """Rewrite a session without the records that are now another's, or forgotten."""
        history, editor = self._history, self._editor
        header = editor.header(document)
        kept_keys, leaving = self._split_by_owner(document, header)
        owners = ownership.owners(history, leaving)
        is_forgotten = self.tombstones.get(header.name) is not None
        if forgetting or FORGOTTEN in owners.values():
            history.index.request_purge()
            self._affected.add(header.name)
            self._has_erased = True
            if is_forgotten:
                editor.files.drop_leftovers(header.name)
        numbers = numbering.numbers_by_key(header, history.file(header.name).records())
        for owner in sorted(set(owners.values()) - {FORGOTTEN, document}):
            moving = [record for record in leaving if owners.get(record.key) == owner]
            self._hand_over(owner, moving)
            header = self._with_moved(header, numbers, owner)

        if is_forgotten and not kept_keys:
            editor.files.remove(header.name)
            editor.unregister(document)
            return
        if is_forgotten:
            header = headers.untitled(header)
        elif leaving:
            header = headers.as_fork(header, versions.whole_of(leaving[-1]) or leaving[-1].key)
            header = without_inherited_title(history, header, self.tombstones)
        header = numbering.renumbered(header, numbers, [key for key in numbers if key in kept_keys])
        file = history.file(header.name)
        # A tombstone from a machine that had not read the usage names only the turns.
        erased = {key for key, owner in owners.items() if owner == FORGOTTEN}
        usage = without_turns(file.usage(), file.records(), erased)
        kept = (record for record in file.records() if record.key in kept_keys)
        editor.rewrite(document, header, kept, usage)

    def replace_logged(self, document: int, copies: Mapping[str, str]) -> None:
        """Drop logged prompts, by key. A transcript's copy of one, if it is named, takes over its number."""
        header = self._editor.header(document)
        stored = list(self._history.file(header.name).records())
        kept = [record for record in stored if record.key not in copies]
        if not kept:
            self._editor.files.remove(header.name)
            self._editor.unregister(document)
            return
        if any(record.logged for record in kept):
            # The transcript's turns keep their order, between the prompts from before it and after it.
            start = min((record.time for record in kept if record.time and not record.logged), default=0)
            before = [record for record in kept if record.logged and (record.time or 0) < start]
            after = [record for record in kept if record.logged and (record.time or 0) >= start]
            kept = [*before, *(record for record in kept if not record.logged), *after]
        else:
            header = replace(header, info=replace(header.info, logged=False))
        if kept != stored:
            numbers = numbering.numbers_by_key(header, stored)
            numbers |= {copy: numbers[key] for key, copy in copies.items() if copy in numbers}
            header = numbering.renumbered(header, numbers, [record.key for record in kept])
            self._editor.rewrite(document, header, kept)

    def _with_moved(self, header: Header, numbers: dict[str, int], owner: int) -> Header:
        """Have the refs of the turns that go to another session lead to them there."""
        theirs = self._editor.header(owner)
        there = numbering.numbers_by_key(theirs, self._history.file(theirs.name).records())
        pairs = [(numbers[key], there[key]) for key in numbers.keys() & there.keys()]
        return numbering.with_moved(header, theirs.name, pairs)

    def _split_by_owner(self, document: int, header: Header) -> tuple[set[str], list[Record]]:
        """Return the keys of the records that stay in a session's file, and the records that leave it."""
        file = self._history.file(header.name)
        owned = ownership.owned(self._history, document)
        # A later version of a turn goes wherever the first one does.
        turn_owners = ownership.owners(self._history, [record for record in file.records() if record.revises])
        forgotten = ownership.forgotten_among(
            self._history, filter(None, map(versions.whole_of, file.records()))
        )
        kept_keys: set[str] = set()
        leaving: list[Record] = []
        for record in file.records():
            is_own = key_number(record.key) in owned and turn_owners.get(record.revises, document) == document
            if is_own and versions.whole_of(record) not in forgotten:
                kept_keys.add(record.key)
            else:
                leaving.append(versions.as_first_version(record))
        return kept_keys, leaving

    def _hand_over(self, owner: int, records: list[Record]) -> None:
        """A copy of a turn may have other text than its new owner has. That text moves to the owner."""
        header = self._editor.header(owner)
        stored = self._history.file(header.name).records()
        replaced, appended = versions.merge(stored, records, header, is_copy=True)
        if replaced or appended:
            self._editor.write(header, replaced, appended)

    def drop_inherited_labels(self) -> None:
        """A fork's title and branches may come from the turns that it copied, which may now be forgotten."""
        history = self._history
        if not self._affected:
            return
        of_forgotten = set(ownership.forks_of_forgotten(history))
        for document in of_forgotten.union(ownership.titled_forks(history)):
            old = self._editor.header(document)
            file = history.file(old.name)
            header = without_inherited_title(history, old, self.tombstones)
            if document in of_forgotten and len(old.info.branches) > 1:
                header = headers.with_only_branches(header, headers.branches_of(file.records(), old.info))
            if header != old:
                history.index.request_purge()
                self._has_erased = True
                self._editor.rewrite(document, header, file.records())

    def drop_other_traces(self) -> None:
        """The reading cursors and the recall log may still describe what was forgotten."""
        if self._has_erased:
            drop_cursors(self._history)
        recall_log.forget_sessions(self._history.ctx.data, self._affected)
