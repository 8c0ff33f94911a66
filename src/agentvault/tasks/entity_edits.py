"""Making, changing, relating and deleting the notes of entities."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from agentvault.core.errors import InvalidInput
from agentvault.core.projects.places import checkout_of
from agentvault.notes.draft import Draft
from agentvault.notes.edits import save, without_local_paths
from agentvault.notes.entries import place_fields
from agentvault.notes.file_names import slug
from agentvault.notes.library import Address, Library
from agentvault.notes.markdown.frontmatter import strings
from agentvault.notes.new_note import new_body, new_fields, new_text, retitled
from agentvault.notes.note import Note
from agentvault.notes.team_vaults import CHANGED_BY, SHARED_WITH, TEAM
from agentvault.notes.vaults import Vault
from agentvault.notes.visibility import SECRET, Withheld
from agentvault.notes.writer import changing
from agentvault.notes.yaml.edit import REMOVE, set_fields
from agentvault.plans.transaction import changing_plan
from agentvault.postgres.projects import team_project_at
from agentvault.tasks import body
from agentvault.tasks.entities import Entities
from agentvault.tasks.entity import NUMBER, WORK, Entity
from agentvault.tasks.meta import SHORT_ID, merged, text_of
from agentvault.tasks.relations import RELATIONS, Edge
from agentvault.tasks.team import Team

BLOBS = ("blob_plus", "blob_minus")
# Properties that say what a note is and where it belongs, so `meta` cannot set them.
OWN = frozenset(
    [
        *("id", "title", "type", "note_type", "created", "updated", "generator"),
        *("project", "repository", "checkout", SHARED_WITH, CHANGED_BY),
        *("namespace", "sensitivity", "session", NUMBER, *RELATIONS),
    ]
)
DERIVED = ("todos", "assigned_session", "locked_by")  # From relations and claims.


def _is_shared(team: Team) -> bool:
    found = team_project_at(team.ctx, team.place)
    return found is not None and found[1].shared


@dataclass(frozen=True)
class Edit:
    """Changes to entities, which are written together when `editing` ends."""

    entities: Entities
    draft: Draft  # Of the personal vault, or the one that is named.
    shared_draft: Callable[[Vault], Draft]  # Locks the project's or the team's vault on the first call.

    @property
    def team(self) -> Team:
        return self.entities.team

    def draft_of(self, entity: Entity) -> Draft:
        if entity.address is None:
            raise InvalidInput(f"{entity.name} is not a note. Relate the other entity to it instead.")
        if entity.address.vault == self.draft.vault:
            return self.draft
        if entity.type not in WORK:
            raise InvalidInput(f"{entity.address.ref} is in the project vault. Edit it as a note.")
        if entity.author and not _is_shared(self.team):
            raise InvalidInput(
                f"{entity.name} belongs to {entity.author}, and you do not share this project with the team. "
                "The user can do that with `agentvault remote share`."
            )
        return self.shared_draft(entity.address.vault)

    def note(self, entity: Entity) -> Note:
        draft = self.draft_of(entity)
        return draft.read(entity.address.path if entity.address else "")

    def save(self, entity: Entity, text: str | None = None, fields: Mapping[str, Any] | None = None) -> None:
        note = self.note(entity)
        if text is not None and text != note.text and note.vault.role == "project":
            text = without_local_paths(text, note.vault.root.parent, self.team.ctx.machine.home)
        fields = dict(fields or {})
        if not note.field("id"):
            fields = {"id": entity.id} | fields
        save(self.draft_of(entity), note, text, fields)

    def _refuse_in_git(self, draft: Draft, path: str) -> None:
        """The writer has git ignore a secret note. One that git may track already is refused."""
        vault = draft.vault
        may_be_tracked = draft.exists(path) or not vault.private
        if may_be_tracked and checkout_of(str(vault.root), self.team.ctx.machine.home):
            raise InvalidInput(
                f"{vault.root} is in a git repository, where no secret entity goes. "
                "Keep the vault outside one, or use sensitivity 1."
            )

    def sharing_at_birth(self) -> dict[str, str]:
        """The property that puts new work on the team's board, if the project is shared."""
        return {SHARED_WITH: TEAM} if self.draft.vault.role == "personal" and _is_shared(self.team) else {}

    def add(self, type: str, label: str, own: Mapping[str, Any], meta: Mapping[str, Any]) -> Entity:
        """Create an entity. `own` has properties from `OWN`, and at least `sensitivity`."""
        vault, sensitivity = self.draft.vault, own["sensitivity"]
        kind = self.entities.library.types.get(type)
        fields = new_fields(label, kind, (), ())
        # A type that is secret by default has to state a sensitivity of 0.
        fields |= {key: value for key, value in own.items() if value or (kind.secret and value == 0)}
        if vault.role == "personal":
            fields |= place_fields(self.team.place, self.team.ctx)
        fields |= merged({}, {key: each for key, each in meta.items() if key not in (*BLOBS, *DERIVED)})
        id = str(fields["id"])
        text = new_body(label, "")
        for key in BLOBS:
            text = body.with_blob(text, key, text_of(meta.get(key)))
        stem = f"{vault.folder_for(kind)}/{id[:SHORT_ID] if sensitivity == SECRET else slug(label)}"
        path = self._free_path(stem, id)
        if sensitivity == SECRET:
            self._refuse_in_git(self.draft, path)
        self.draft.write(path, new_text(fields, text))
        entity = Entity(id, type, label, sensitivity, 0.0, fields, Address(vault, path))
        self.entities.by_id[id] = entity
        return entity

    def _free_path(self, stem: str, id: str) -> str:
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        names = itertools.chain([stem, f"{stem}-{id[:SHORT_ID]}"], numbered)
        return next(f"{name}.md" for name in names if not self.draft.exists(f"{name}.md"))

    def update(
        self, entity: Entity, label: str | None, own: Mapping[str, Any], meta: Mapping[str, Any]
    ) -> Entity:
        note = self.note(entity)
        fields = dict(own)
        text = retitled(note, note.title, label) if label else note.text
        if label and label != note.title:
            fields["title"] = label
        if own.get("sensitivity") == SECRET and not entity.is_secret:
            self._refuse_in_git(self.draft_of(entity), note.path)
        for key, value in meta.items():
            if key in BLOBS:
                text = body.with_blob(text, key, text_of(value))
            elif key not in DERIVED:
                fields[key] = merged(note.fields, {key: value}).get(key, REMOVE)
        self.save(entity, text, fields)
        return replace(entity, label=label or entity.label)

    def relate(self, source: Entity, kind: str, target: Entity) -> bool:
        """Add a relation, and return whether it is new."""
        edge = Edge(source.id, kind, target.id)
        if edge in self.entities.relations.edges:
            return False
        if cycle := self.entities.relations.cycle_with(edge):
            ids = " -> ".join(each[:SHORT_ID] for each in cycle)
            raise InvalidInput(f"That would make work wait for itself: {ids}. Drop one of these relations.")
        if source.address is None and kind == "blocks":
            return self.relate(target, "depends_on", source)
        self.save(source, None, {kind: [*strings(self.note(source).fields.get(kind)), target.id]})
        if target.address and not target.get("id"):
            self.save(target)
        self.entities.relations.add(edge)
        return True

    def unrelate(self, source: Entity, kind: str, target: Entity) -> bool:
        """Remove a relation, and return whether there was one."""
        known = strings(self.note(source).fields.get(kind))
        left = [each for each in known if self.entities.resolve(source, each) != target]
        if left != known:
            self.save(source, None, {kind: left or REMOVE})
        return left != known

    def delete(self, entity: Entity) -> None:
        note = self.note(entity)
        for id, kind, target in self.entities.relations.edges:
            source = self.entities.by_id[id]
            is_editable = source.address and (source.address.vault == note.vault or source.type in WORK)
            if target == entity.id and is_editable and not source.author:
                # A relation that is left in a secret note leads nowhere, and holds nothing up.
                with suppress(Withheld), self.draft_of(source).following():
                    self.unrelate(source, kind, entity)
        self.draft_of(entity).delete(note.path)


def name_relations_by_id(entities: Entities, draft: Draft, address: Address) -> None:
    """Prepare a note to leave its vault. A wikilink cannot lead from one vault to another, but an ID can."""
    own = [each for each in entities.all if each.address and each.address.vault == draft.vault]
    leaving = next((each for each in own if each.address == address), None)
    if leaving is None:
        return
    for source in own:
        fields: dict[str | tuple[str, ...], object] = {}
        for kind in RELATIONS:
            old = source.targets(kind)
            new = []
            for reference in old:
                target = entities.resolve(source, reference)
                new.append(target.id if target and leaving in (source, target) else reference)
            if new != old:
                fields[kind] = new
        if source is leaving:
            fields["id"] = source.id
        if fields and source.address:
            note = draft.read_unchecked(source.address.path)
            draft.relink(note.path, set_fields(note.text, fields))


@contextmanager
def editing(library: Library, team: Team, action: str) -> Iterator[Edit]:
    """Claims change under the vault's lock too, so no write slips in between a check and a takeover."""
    library.refresh()
    with changing(library.vaults[0], action, team.ctx) as draft, ExitStack() as stack:

        @cache
        def shared_draft(vault: Vault) -> Draft:
            if vault.role == "team":
                return stack.enter_context(changing(vault, action, team.ctx))
            return stack.enter_context(changing_plan(team.ctx, vault, action)).draft

        yield Edit(Entities(library, team, include_untrusted=True), draft, shared_draft)
