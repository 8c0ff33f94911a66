"""A project's entities as their notes are now, and what each waits for."""

import uuid
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, get_args

import msgspec

from agentvault.core.errors import NotFound
from agentvault.core.projects import Place, Project
from agentvault.core.redaction import Redactor
from agentvault.notes.entries import Entry, entry_of, is_hidden, place_fields, place_of, sensitivity_of
from agentvault.notes.frontmatter import strings
from agentvault.notes.library import Address, Library
from agentvault.notes.note import Note
from agentvault.notes.vaults import Vault
from agentvault.plans.settings import is_trusted
from agentvault.search.index import AMONG, as_json
from agentvault.tasks import checkpoints
from agentvault.tasks.agents import Visit
from agentvault.tasks.checkpoints import Checkpoint
from agentvault.tasks.meta import SECRET, SHORT_ID, chosen_by_id

EntityType = Literal[
    "todo", "mission", "decision", "constraint", "checkpoint", "pattern", "function",
    "type", "package", "file", "api", "dependency", "credential",
]  # fmt: skip
Status = Literal["open", "in_progress", "blocked", "done"]
Priority = Literal["high", "normal", "low"]
RelationType = Literal["depends_on", "blocks", "subtask_of"]

RELATIONS: tuple[str, ...] = get_args(RelationType)
WORK = ("todo", "mission")
NUMBER = "imported_id"
_RANKS = {"high": 0, "low": 2}
RETIRED = ("superseded", "rejected", "deprecated")
_DONE = ("done", "completed", "complete", "closed", "cancelled", "resolved")


def status_word(text: str) -> str:
    word = text.strip().lower().replace("-", "_").replace(" ", "_")
    return "done" if word in _DONE else word


@dataclass(frozen=True)
class Entity:
    id: str
    type: str
    label: str
    sensitivity: int
    time: float
    fields: Mapping[str, Any]
    address: Address | None = None  # A checkpoint has none.
    superseded: bool = False

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Entity":
        fields = checkpoint.meta | {
            "namespace": checkpoint.namespace,
            "session": checkpoint.source,
            "created": checkpoint.created,
            "updated": checkpoint.updated,
            "status": "done" if checkpoint.answer else "open",
            NUMBER: checkpoint.number,
        }
        time = datetime.fromisoformat(checkpoint.updated).timestamp()
        return cls(checkpoint.id, "checkpoint", checkpoint.label, checkpoint.sensitivity, time, fields)

    def get(self, key: str) -> str:
        return next(iter(strings(self.fields.get(key))), "")

    @property
    def number(self) -> int | None:
        return int(number) if (number := self.get(NUMBER)).isdecimal() and len(number) < 20 else None

    @property
    def name(self) -> str:
        """For messages, which must not give away a secret label."""
        return f"{self.type.capitalize()} {self.id[:SHORT_ID]}"

    @property
    def ref(self) -> str | None:
        return self.address.ref if self.address else None

    @property
    def is_secret(self) -> bool:
        return self.sensitivity == SECRET

    @cached_property
    def status(self) -> str:
        word = "done" if self.superseded else status_word(self.get("status"))
        return word if word in get_args(Status) else "open"

    @property
    def is_pending(self) -> bool:
        """Whether what depends on it must wait. A fact, such as a decision, holds nothing up."""
        return self.type in (*WORK, "checkpoint") and self.status != "done"

    @property
    def is_current(self) -> bool:
        """Work that is not done, or a fact that still holds."""
        if self.type in (*WORK, "checkpoint"):
            return self.is_pending
        return not self.superseded and self.get("status").lower() not in RETIRED

    @property
    def urgency(self) -> tuple[int, str, float]:
        return _RANKS.get(self.get("priority").lower(), 1), self.get("deadline") or "~", -self.time

    def fits(self, namespace: str | None, session: str | None) -> bool:
        wanted = {"namespace": namespace, "session": session}
        return not self.is_secret and all(self.get(key) == each for key, each in wanted.items() if each)


def _entries(
    library: Library, vault: Vault, types: set[str], behind: list[Note]
) -> Iterator[tuple[Entry, Place, bool]]:
    """Each with its project, and whether it is superseded. Of hidden notes, only the secret ones."""
    query = f"""SELECT document, path, root, remote, hidden, entry FROM notes
    WHERE vault = ? AND type IN {AMONG}"""
    newer, superseded = {note.path for note in behind}, set()
    for document, path, root, remote, hidden, stored in library.index.rows(
        query, library.numbers.get(vault), as_json(types)
    ):
        if document in library.successors:
            superseded.add(path)
        entry = msgspec.json.decode(stored, type=Entry)
        if path not in newer and (not hidden or sensitivity_of(entry.fields) == SECRET):
            yield entry, Place(root, remote), path in superseded
    for note in behind:
        entry = entry_of(note, library.kinds, library.listings[vault].notes.get(note.path, (0, 0))[1] / 1e9)
        if entry.summary.type in types and (not is_hidden(note) or sensitivity_of(note.fields) == SECRET):
            yield entry, place_of(note, library.ctx.machine), note.path in superseded


def _noted(library: Library, place: Place) -> Iterator[Entity]:
    """Those about this project or about none, and what a trusted project vault knows."""
    here, ctx, behind = Project(place.name, frozenset([place])), library.ctx, library.glance()
    repository = place_fields(place, ctx.machine)["repository"]
    for vault in library.vaults:
        types = set(get_args(EntityType)) - {"checkpoint"} | {"task"}
        if vault != library.vaults[0]:
            if vault.prefix != "project:" or not is_trusted(ctx, library.config, vault):
                continue
            types -= {"task", *WORK}
        for entry, about, superseded in _entries(library, vault, types, behind.get(vault, [])):
            summary = entry.summary
            # A note that was written by hand may name its project and no repository.
            is_ours = (
                vault.role != "personal" or about in (Place(), Place(place.name)) or here.includes(about)
            )
            if is_ours or entry.fields.get("repository") == repository:
                yield Entity(
                    # One without an ID is given this when it is first changed.
                    id=summary.id
                    or str(uuid.uuid5(uuid.NAMESPACE_URL, (vault.root / summary.path).as_uri())),
                    type="todo" if summary.type == "task" else summary.type,
                    label=summary.title,
                    sensitivity=sensitivity_of(entry.fields),
                    time=entry.time,
                    fields=entry.fields,
                    address=Address(vault, summary.path),
                    superseded=superseded,
                )


class Entities:
    """As they are when it is made, secret ones included."""

    def __init__(self, library: Library, visit: Visit) -> None:
        self.library, self.visit = library, visit
        self.all = [*_noted(library, visit.place), *map(Entity.of, checkpoints.listed(visit, answered=True))]
        self.by_id = {entity.id: entity for entity in self.all}
        self._by_address = {entity.address: entity for entity in self.all if entity.address}
        self._redactor = Redactor(library.config.redaction.patterns)
        self.relations: list[tuple[str, str, str]] = []  # From, type and to.
        self._awaited: dict[str, list[tuple[str, bool]]] = defaultdict(list)
        for entity in self.all:
            for kind in RELATIONS:
                for other in filter(None, (self.named(entity, each) for each in self.targets(entity, kind))):
                    self.relate(entity.id, kind, other.id)

    @cached_property
    def _indexed(self) -> Library:
        return self.library.refresh()

    @staticmethod
    def targets(entity: Entity, kind: str) -> list[str]:
        return strings(entity.fields[kind]) if kind in entity.fields else []

    def named(self, owner: Entity, target: str) -> Entity | None:
        """What a relation leads to. We write an ID, and a person may write a wikilink."""
        if target.startswith("[[") and (address := owner.address):
            name = target.strip("[]").partition("|")[0].partition("#")[0]
            path = self._indexed.resolver(address.vault).resolve(name, address.path).path
            return self._by_address.get(Address(address.vault, path)) if path else None
        return self.by_id.get(target)

    def relate(self, source: str, kind: str, target: str) -> None:
        self.relations.append((source, kind, target))
        waiter, awaited = (source, target) if kind == "depends_on" else (target, source)
        self._awaited[waiter].append((awaited, kind == "subtask_of"))

    def lookup(self, reference: str) -> Entity | None:
        """By ID, or else by ref or exact label."""
        if found := chosen_by_id(reference, self.all):
            return found
        called = [each for each in self.all if each.ref == reference] or [
            each for each in self.all if not each.is_secret and each.label.casefold() == reference.casefold()
        ]
        return called[0] if len(called) == 1 else None

    def find(self, reference: str) -> Entity:
        if found := self.lookup(reference):
            return found
        raise NotFound(f"This project has no entity {reference!r}. List or search them for its ID.")

    def text(self, entity: Entity) -> str:
        """Its note, without any secret that was typed into it."""
        return self._redactor.redact(entity.address.load().text) if entity.address else ""

    def blockers(self, entity: Entity, *, subtasks: bool = False) -> list[Entity]:
        """What must be done before it starts or, with `subtasks`, before it ends."""
        ids = (other for other, is_subtask in self._awaited.get(entity.id, ()) if subtasks or not is_subtask)
        return [other for each in dict.fromkeys(ids) if (other := self.by_id.get(each)) and other.is_pending]

    def missions(self, entity: Entity) -> list[Entity]:
        return [other for other in self._parents.get(entity.id, ()) if other.type == "mission"]

    @cached_property
    def _parents(self) -> dict[str, list[Entity]]:
        parents = defaultdict(list)
        for source, kind, target in self.relations:
            if kind == "subtask_of" and target in self.by_id:
                parents[source].append(self.by_id[target])
        return parents

    def circle(self, source: str, kind: str, target: str) -> list[str]:
        """The IDs that would wait for one another if this relation were added."""
        waiter, awaited = (source, target) if kind == "depends_on" else (target, source)
        came_from, queue = {awaited: waiter}, deque([awaited])
        while queue and waiter not in came_from:
            for other, _ in self._awaited.get(now := queue.popleft(), ()):
                if other not in came_from:
                    came_from[other] = now
                    queue.append(other)
        if waiter not in came_from:
            return []
        path = [waiter, came_from[waiter]]
        while path[-1] != waiter:
            path.append(came_from[path[-1]])
        return path[::-1]
