"""Writing another tool's records as notes of the personal vault, so that repeating it doubles nothing."""

import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.projects.places import Place
from agentvault.core.redaction.redactor import Redactor
from agentvault.core.untrusted import one_line, without_wrapped
from agentvault.history.store import History
from agentvault.importers import parts
from agentvault.importers.projects import Projects
from agentvault.importers.records import Record, Store
from agentvault.notes.catalogue.entities import identified_notes
from agentvault.notes.draft import Draft
from agentvault.notes.edits import MAX_TITLE
from agentvault.notes.entries import IMPORTED_FROM
from agentvault.notes.file_names import slug
from agentvault.notes.library import Library
from agentvault.notes.markdown.frontmatter import first_value
from agentvault.notes.new_note import new_body, new_text
from agentvault.notes.statuses import is_finished, is_retired
from agentvault.notes.types import built_in
from agentvault.notes.writer import changing, timestamp
from agentvault.tasks import body as todo_body
from agentvault.tasks.entity import REOPENED
from agentvault.tasks.meta import SHORT_ID
from agentvault.tasks.store.database import State
from agentvault.tasks.store.imported import record_imported, was_imported

STORE = "imported_store"
_BATCH = 250  # Other writers get the vault in between, and an interrupted import keeps what it has done.
_MOST_CHARS = 900_000  # A note may have 4 MB.
_MOST_DEPTH = 6
_MOST_CONFLICTS = 20
_TITLE_FROM_TEXT = 100


class StoreReport(Struct, kw_only=True):
    tool: str
    path: str
    added: dict[str, int] = {}  # By type of note.
    updated: int = 0
    unchanged: int = 0
    retired: int = 0  # They were deleted at the source, and are now cancelled or archived here.
    conflicts: dict[str, list[str]] = {}  # The first notes with parts that both sides have changed.
    left_out: dict[str, int] = {}  # By reason.
    notices: list[str] = []


def _without_cycles(links: Mapping[str, Sequence[str]]) -> set[tuple[str, str]]:
    """The links that close a cycle, found in one depth-first walk."""
    closing: set[tuple[str, str]] = set()
    is_open: dict[str, bool] = {}
    for start in links:
        stack: list[tuple[str, Iterator[str]]] = [] if start in is_open else [(start, iter(links[start]))]
        is_open.setdefault(start, True)
        while stack:
            key, targets = stack[-1]
            target = next(targets, None)
            if target is None:
                is_open[stack.pop()[0]] = False
            elif is_open.get(target):
                closing.add((key, target))
            elif target not in is_open:
                is_open[target] = True
                stack.append((target, iter(links.get(target, ()))))
    return closing


class Merger:
    def __init__(self, library: Library, history: History, state: State, store: Store) -> None:
        self._library, self._ctx, self._state, self._store = library, library.ctx, state, store
        self._vault = library.vaults[0]
        if self._vault.role == "project":
            raise InvalidInput("An import is private, so it goes into the personal vault. Leave out --vault.")
        if store.path.is_relative_to(self._vault.root) or self._vault.root.is_relative_to(store.path):
            raise InvalidInput(
                f"{store.path} overlaps the vault {self._vault.root}, so nothing was imported."
            )
        self._redact = Redactor(library.config.redaction.patterns).redact
        self._projects = Projects(history)
        indexed = identified_notes(library.index, library.numbers.get(self._vault))
        self._notes = {each.entry.summary.id: each for each in indexed}
        home = self._ctx.machine.home
        is_in_home = store.path.is_relative_to(home)
        self._origin = f"~/{store.path.relative_to(home).as_posix()}" if is_in_home else str(store.path)
        self._scopes: dict[Place, list[str]] = {}
        self._ids: dict[str, str] = {}  # By key.
        self._cycles: set[tuple[str, str]] = set()
        self._refused: set[str] = set()
        self._conflicts = self._undated = 0
        self.report = StoreReport(tool=store.tool, path=str(store.path), notices=store.notices)

    def _id_of(self, keys: Sequence[str], place: Place) -> str:
        """The ID under which it was imported before, or else the one that any machine would give it."""
        if place not in self._scopes:
            self._scopes[place] = self._projects.names_of(place) if self._store.is_of_one_project else [""]
        names = (f"{self._store.tool}/{scope}/{key}" for scope in self._scopes[place] for key in keys if key)
        ids = [str(uuid.uuid5(uuid.NAMESPACE_URL, name)) for name in names]
        id = next(filter(self._is_known, ids), ids[0])
        if self._store.is_one_of_many:
            apart = str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self._store.tool}/{self._origin}/{keys[0]}"))
            if self._is_known(apart) or self._is_of_another_store(id):
                return apart
        return id

    def _is_known(self, id: str) -> bool:
        return id in self._notes or was_imported(self._state, id)

    def _is_of_another_store(self, id: str) -> bool:
        """A store that is gone has been moved here."""
        origin = first_value(self._notes[id].entry.fields.get(STORE)) if id in self._notes else ""
        return origin not in ("", self._origin) and self._ctx.machine.expand(origin).exists()

    def run(self) -> StoreReport:
        store = self._store
        wanted: list[tuple[Record, Place]] = []
        present = set()
        for record in store.records:
            place = self._projects.place_of(record)
            id = self._id_of((record.key, record.former_key), place or Place())
            if place is None:
                store.left_out["of an excluded project"] += 1
            elif not (record.title or without_wrapped(record.body)):
                store.left_out["empty"] += 1
            elif id in present:
                store.left_out["with the ID of another record"] += 1
            else:
                self._ids[record.key] = id
                wanted.append((record, place))
            present.add(id)
        links = {record.key: list(chain(*record.relations.values())) for record, _ in wanted}
        self._cycles = _without_cycles(links)
        with self._ctx.reporter.progress(f"Importing {store.tool}", len(wanted)) as advance:
            for start in range(0, len(wanted), _BATCH):
                batch = wanted[start : start + _BATCH]
                with changing(self._vault, "import", self._ctx) as draft:
                    for record, place in batch:
                        self._merge(draft, record, place)
                ids = (self._ids[record.key] for record, _ in batch)
                record_imported(self._state, [id for id in ids if id not in self._refused])
                advance(len(batch))
        self._retire(present)
        store.left_out[f"deleted in {store.tool}"] += len(store.deleted)
        self.report.left_out = dict((+store.left_out).most_common())
        if self._undated:
            self.report.notices.append(f"{self._undated:,} have no date that can be read, and got today's.")
        if self._conflicts > _MOST_CONFLICTS:
            self.report.notices.append(f"{self._conflicts - _MOST_CONFLICTS:,} more differ on both sides.")
        return self.report

    def _clean(self, value: Any, key: str = "", depth: int = 0) -> Any:
        if isinstance(value, dict | list) and depth > _MOST_DEPTH:
            return None
        if isinstance(value, dict):
            return {self._redact(name): self._clean(each, name, depth + 1) for name, each in value.items()}
        if isinstance(value, list):
            return [self._clean(each, key, depth + 1) for each in value if each != ""]
        if not (isinstance(value, str) and value):
            return value
        return self._redact(f"{key}: {value}").removeprefix(
            f"{key}: "
        )  # Some secrets are known by their name.

    def _relations(self, record: Record) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, keys in record.relations.items():
            for key in dict.fromkeys(keys):
                if key not in self._ids:
                    self._store.left_out["links to records that were not imported"] += 1
                elif (record.key, key) in self._cycles:
                    self._store.left_out["links that would form a cycle"] += 1
                else:
                    found.setdefault(name, []).append(self._ids[key])
        return {name: sorted(ids) for name, ids in found.items()}

    def _parts(self, record: Record, place: Place) -> dict[str, Any]:
        text = self._redact(without_wrapped(record.body))
        if len(text) > _MOST_CHARS:
            self._store.left_out[f"the ends of texts of over {_MOST_CHARS:,} characters"] += 1
        whole_title = self._redact(record.title)
        first_line = next(
            (line.strip("#*- ") for line in text[:2000].splitlines() if line[:2] not in ("", "##")), ""
        )
        title = one_line(whole_title, MAX_TITLE) or one_line(first_line, _TITLE_FROM_TEXT) or "Untitled"
        if len(whole_title) > MAX_TITLE:
            text = f"{whole_title}\n\n{text}"
        fields = self._clean(dict(record.fields))
        tags = (re.sub(r"[^\w/-]+", "-", tag).strip("-") for tag in fields.get("tags", ()))
        fields["tags"] = list(dict.fromkeys(filter(None, tags)))
        body = new_body(title, text[:_MOST_CHARS])
        if built_in(record.type).is_work and not is_finished(fields.get("status")):
            fields[REOPENED] = todo_body.is_complete(body) or None  # Ticked boxes do not finish it there.
        if self._vault.role == "personal":
            fields |= self._clean(self._projects.fields_of(place))
        found = {"title": title, "type": record.type} | fields | self._relations(record) | {parts.BODY: body}
        return {name: value for name, value in found.items() if value not in (None, "", [])}

    def _merge(self, draft: Draft, record: Record, place: Place) -> None:
        id, new = self._ids[record.key], self._parts(record, place)
        known = self._notes.get(id)
        if known is None and was_imported(self._state, id):
            self._store.left_out["deleted here, or moved to another vault"] += 1
        elif known is None:
            self._create(draft, id, record, new)
        elif first_value(known.entry.fields.get(parts.PARTS)) == parts.checksums(new):
            self.report.unchanged += 1
        else:
            self._update(draft, known.path, record, new)

    def _create(self, draft: Draft, id: str, record: Record, new: dict[str, Any]) -> None:
        created = record.created or record.updated or timestamp()
        fields = {"id": id} | new | {"created": created, "updated": record.updated or created}
        fields |= {IMPORTED_FROM: self._store.tool, STORE: self._origin, parts.PARTS: parts.checksums(new)}
        body = fields.pop(parts.BODY)
        folder = self._vault.folder_for(self._library.types.get(record.type))
        name = "secret" if "sensitivity" in new else slug(new["title"][:60])
        path = f"{folder}/{self._store.tool}/{name}-{id[:SHORT_ID]}.md"
        if draft.exists(path):  # Another import has just made it, or its properties can no longer be read.
            self.report.unchanged += 1
            return
        try:
            draft.write(path, new_text(fields, body))
        except InvalidInput as error:
            self._store.damaged(f"{one_line(new['title'], 80)}:", str(error))
            self._refused.add(id)
            return
        if not (record.created or record.updated):
            self._undated += 1
        self.report.added[record.type] = self.report.added.get(record.type, 0) + 1

    def _update(self, draft: Draft, path: str, record: Record, new: dict[str, Any]) -> None:
        try:
            note = draft.read(path)
            text, conflicts = parts.merged(note, new, {"updated": record.updated or timestamp()})
        except (NotFound, InvalidInput):
            self._store.left_out["whose note here cannot be edited"] += 1
            return
        draft.write(path, text)
        if text != note.text:
            self.report.updated += 1
        elif not conflicts:
            self.report.unchanged += 1
        if conflicts:
            self._conflicts += 1
            if self._conflicts <= _MOST_CONFLICTS:
                self.report.conflicts[note.ref] = conflicts

    def _retire(self, present: set[str]) -> None:
        """No note is deleted. If most records are missing, the store has probably been started afresh."""
        store = self._store
        places = list(self._scopes) or [Place()]
        gone = {self._id_of([key], places[0]) for key in store.deleted}
        own = {id for id, each in self._notes.items() if each.entry.fields.get(STORE) == self._origin}
        current = {id for id in own if not is_finished(self._notes[id].entry.status)}
        missing = current - present - gone
        if store.is_whole and not (store.is_of_one_project and store.left_out["of an excluded project"]):
            if len(missing) * 2 <= len(current):
                gone.update(filter(None, missing))
            else:
                self.report.notices.append(
                    f"{len(missing):,} notes from this store are no longer in it, and stay as they are."
                )
        with changing(self._vault, "import", self._ctx) as draft:
            for known in (self._notes[id] for id in gone if id in self._notes):
                is_work = built_in(known.entry.summary.type).is_work
                if not (is_finished if is_work else is_retired)(known.entry.status):
                    note = draft.read(known.path)
                    draft.write(note.path, parts.retired(note, "cancelled" if is_work else "archived"))
                    self.report.retired += 1
