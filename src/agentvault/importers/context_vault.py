"""Reading the `vault.db` of context-vault. Agents wrote to it in SQL, so nothing in it is taken on trust."""

import re
import uuid
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Struct

from agentvault.adapters.formats.sqlite import Database, json_object
from agentvault.core.dates import plausible
from agentvault.core.errors import InvalidInput
from agentvault.core.redaction.redactor import Redactor
from agentvault.core.untrusted import one_line
from agentvault.notes.edits import MAX_TITLE
from agentvault.notes.properties import property_name
from agentvault.notes.types import built_in, entity_type
from agentvault.notes.visibility import SECRET
from agentvault.tasks import body, checkpoints
from agentvault.tasks.body import Step
from agentvault.tasks.entity import NUMBER, WORK, Entity
from agentvault.tasks.entity_edits import OWN, Edit
from agentvault.tasks.meta import VALUE_KEYS, text_of
from agentvault.tasks.records import Checkpoint, iso_time
from agentvault.tasks.relations import RELATIONS
from agentvault.tasks.store.imported import record_imported, was_imported

_MAX_DEPTH = 8
_ENTITIES = """
SELECT id, CAST(namespace AS BLOB), CAST(type AS BLOB), CAST(label AS BLOB), CAST(session_origin AS BLOB),
    CAST(sensitivity AS INTEGER), CAST(ts_created AS INTEGER), CAST(ts_updated AS INTEGER),
    CAST(CASE WHEN json_valid(meta, 10) THEN json(meta) ELSE meta END AS BLOB)
FROM entities ORDER BY id"""
_STEPS = "SELECT todo_id, CAST(step AS BLOB), done, required FROM todo_steps ORDER BY rowid"
_RELATIONS = "SELECT DISTINCT from_id, CAST(type AS BLOB), to_id FROM relations ORDER BY rowid"


class EntityCounts(Struct):
    entities: int = 0
    relations: int = 0
    steps: int = 0
    skipped_relations: int = 0  # They led nowhere or in a cycle, or were of an unknown type.


@dataclass(frozen=True)
class _Row:
    """A row of `_ENTITIES`."""

    number: int
    namespace: bytes | None
    type: bytes | None
    label: bytes | None
    session: bytes | None
    sensitivity: int | None
    created: int | None
    updated: int | None
    meta: bytes | None


def is_database(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _time(seconds: int | None) -> str:
    return iso_time(seconds if seconds and plausible(seconds) else 0)


class Importer:
    def __init__(self, edit: Edit) -> None:
        self._edit, self._team = edit, edit.team
        self.counts = EntityCounts()
        self._redactor = Redactor(edit.entities.library.config.redaction.patterns)
        self._by_number: dict[int, Entity] = {}
        self._new_ids: set[str] = set()

    def _text(self, data: bytes | None) -> str:
        return self._redactor.redact((data or b"").decode(errors="replace").replace("\0", ""))

    def _clean(self, value: Any, without: frozenset[str], key: str = "", depth: int = 0) -> Any:
        """Redact a JSON value, and drop the keys in `without` at any depth."""
        if isinstance(value, dict | list) and depth >= _MAX_DEPTH:
            # Too deep for a property, so it is kept as text. A credential's could hold a value.
            return None if without else self._text(text_of(value).encode())
        if isinstance(value, dict):
            return {
                self._text(name.encode()): self._clean(each, without, name, depth + 1)
                for name, each in value.items()
                if name.lower() not in without
            }
        if isinstance(value, list):
            return [self._clean(each, without, key, depth + 1) for each in value]
        if not isinstance(value, str):
            return value
        # Some secrets are known only by the name before them.
        named = self._text(f"{key}: {value}".encode())
        return named.removeprefix(f"{key}: ")

    def _meta(self, data: bytes | None, type: str) -> dict[str, Any]:
        found = json_object(data)
        if found is None:
            is_prose = type != "credential" and data and data != b"null"
            return {"blob_plus": self._text(data)} if is_prose else {}
        meta = self._clean(found, VALUE_KEYS if type == "credential" else frozenset())
        meta = {property_name(key): value for key, value in meta.items()}
        if type in WORK:
            meta["status"] = text_of(meta.get("status")) or "open"
        return {f"meta_{key}" if key in OWN or not key else key: value for key, value in meta.items()}

    def _import_row(self, row: _Row, steps: list[Step]) -> None:
        type = re.sub(r"[^a-z0-9]+", "-", self._text(row.type).lower()).strip("-")[:64] or "note"
        # The original gives a deleted entity's number to the next, so the number alone is not unique.
        place = self._team.place
        name = f"context-vault/{place.remote or place.root}/{row.number}/{row.created}/{type}"
        id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        entities = self._edit.entities
        if id in entities.by_id:
            self._by_number[row.number] = entities.by_id[id]
        elif not entities.library.with_id(id) and not was_imported(self._team.state, id):
            self._by_number[row.number] = self._create(id, entity_type(type), row, steps)
            self._new_ids.add(id)
            self.counts.entities += 1

    def _create(self, id: str, type: str, row: _Row, steps: list[Step]) -> Entity:
        whole_label, session = self._text(row.label), self._text(row.session)
        label = one_line(whole_label, MAX_TITLE) or f"Entity {row.number}"
        meta = self._meta(row.meta, type)
        if len(whole_label) > MAX_TITLE:
            meta["blob_plus"] = f"{whole_label}\n\n{text_of(meta.get('blob_plus'))}"
        own: dict[str, Any] = {
            "id": id,
            "created": _time(row.created),
            "updated": _time(row.updated),
            "namespace": self._text(row.namespace),
            "sensitivity": SECRET if built_in(type).secret else min(max(row.sensitivity or 0, 0), SECRET),
        }
        if type == "checkpoint":
            checkpoint = Checkpoint(label=label, source=session, meta=meta, number=row.number, **own)
            with self._team.backend.transaction():
                self._team.backend.checkpoints.save(checkpoint)
                if not checkpoint.answer:
                    checkpoints.announce(self._team, checkpoint)
            return Entity.of(checkpoint)
        entity = self._edit.add(type, label, own | {"session": session, NUMBER: row.number}, meta)
        note = self._edit.note(entity)
        self._edit.draft.write(note.path, body.with_steps(note.text, steps))
        self.counts.steps += len(steps)
        return entity

    def _relate(self, source: Entity | None, kind: str, target: Entity | None) -> bool:
        """Returns False if the relation cannot be made."""
        if source is None or target is None or kind not in RELATIONS:
            return False
        if self._new_ids.isdisjoint((source.id, target.id)):
            return True  # Both were imported before, and the relation may have been removed on purpose.
        try:
            if self._edit.relate(source, kind, target):
                self.counts.relations += 1
            if source.id in self._new_ids and source.address:
                self._edit.save(source, None, {"updated": source.get("updated")})
        except InvalidInput:
            return False
        return True

    def read(self, path: Path) -> None:
        with Database(path) as database:
            tables = database.tables()
            if not {"entities", "relations"} <= tables:
                raise InvalidInput(f"{path} is not a database of context-vault, claude-mem, beads or engram.")
            rows = [_Row(*row) for row in database.rows(_ENTITIES)]
            relations = database.rows(_RELATIONS)
            step_rows = database.rows(_STEPS) if "todo_steps" in tables else []
        steps = defaultdict(list)
        for number, step, done, required in step_rows:
            if text := self._text(step).strip():
                steps[number].append(Step(text, bool(done), required != 0))
        for row in rows:
            self._import_row(row, steps[row.number])
        for source, kind, target in relations:
            is_related = self._relate(
                self._by_number.get(source), self._text(kind), self._by_number.get(target)
            )
            if not is_related and self._new_ids:
                self.counts.skipped_relations += 1

    def remember(self) -> None:
        """Call this once the notes are written. Until then, a second attempt goes by the notes themselves."""
        record_imported(self._team.state, [entity.id for entity in self._by_number.values()])
