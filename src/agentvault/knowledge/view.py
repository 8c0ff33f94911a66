"""The notes that a caller can see, joined with the projects that history knows."""

from collections.abc import Collection
from functools import cached_property

from agentvault.core.projects.places import Project
from agentvault.history.catalogue.places import sessions_at
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.notes.entries import Entry
from agentvault.notes.library import Library
from agentvault.notes.supersession import is_current, successor_ref
from agentvault.notes.types import type_name


class Knowledge:
    def __init__(self, library: Library, catalogue: Catalogue) -> None:
        self.library = library
        self.catalogue = catalogue

    @cached_property
    def current_project(self) -> Project | None:
        return self.catalogue.project_at(self.library.ctx.cwd)

    def notes_of(self, projects: Collection[Project]) -> set[int]:
        """The personal notes about these projects, and for the current one, its vault's notes too."""
        found = self.library.about_places([place for project in projects for place in project.places])
        if self.current_project in projects:
            found |= self.library.in_project_vaults()
        return found

    def in_current_project(self, documents: Collection[int]) -> set[int]:
        """Those of some sessions and notes that belong to it."""
        if self.current_project is None:
            return set()
        places = self.current_project.places
        notes = self.library.of_current_project(places, documents)
        return notes | sessions_at(self.library.index, places, documents)

    def select(self, project: str | None = None, type: str | None = None, tag: str | None = None) -> set[int]:
        """The notes of this project, type and tag. A tag also matches the tags that are nested in it."""
        found = self.library.with_type_and_tag(
            type_name(type) if type else None,
            tag.removeprefix("#") if tag else None,
            self.notes_of(self.catalogue.projects_named(project)) if project else None,
        )
        return found - self.library.left_out()

    def project_of(self, note: int) -> str | None:
        if self.current_project and self.library.address(note).vault.role == "project":
            return self.current_project.name
        return self.catalogue.project_name(self.library.place_of(note))

    def superseded_by(self, note: int) -> str | None:
        """The ref of the newest note that has taken its place."""
        return successor_ref(self.library, note)

    def is_current(self, note: int, entry: Entry) -> bool:
        """Whether the note is neither superseded nor retired by its status."""
        return is_current(self.library, note, entry)
