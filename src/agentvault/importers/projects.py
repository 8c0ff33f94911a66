"""Which of our projects a record is about, and whether the user has excluded it."""

import os
from collections import defaultdict
from pathlib import Path

from agentvault.core.projects.identity import identity_of, place_of_session
from agentvault.core.projects.places import Place
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.store import History
from agentvault.importers.records import Record
from agentvault.notes.entries import place_fields


class Projects:
    def __init__(self, history: History) -> None:
        self._ctx = history.ctx
        self._exclusions = Exclusions(history)
        self._found: dict[tuple[str, str], Place | None] = {}
        self._fields: dict[Place, dict[str, str]] = {}
        here = place_of_session(self._ctx, str(self._ctx.cwd))
        checkouts = identity_of(self._ctx).checkouts.values()
        places = [Place(each.last.root, each.last.remote, each.id) for each in checkouts]
        self._by_name: dict[str, list[Place]] = defaultdict(list)
        for place in dict.fromkeys([*places, *Catalogue(history).projects, *([here] if here.remote else [])]):
            if place.remote or os.path.isabs(place.root):
                for name in {place.name.casefold(), Place(place.root).name.casefold()}:
                    self._by_name[name].append(place)

    def place_of(self, record: Record) -> Place | None:
        """None if it is excluded."""
        key = record.project, record.folder
        if key not in self._found:
            self._found[key] = self._find(*key)
        is_covered = any(map(self._exclusions.covers_path, record.files))
        return None if is_covered else self._found[key]

    def _find(self, name: str, folder: str) -> Place | None:
        if self._exclusions.covers_path(folder) or (name and self._exclusions.may_cover_name(name)):
            return None
        if os.path.isabs(folder) and os.path.isdir(folder) and Path(folder) != self._ctx.machine.home:
            places = [place_of_session(self._ctx, folder)]
        else:
            places = self._by_name.get(name.casefold(), []) if name else []
        if any(map(self._exclusions.covers_place, places)):
            return None
        same = identity_of(self._ctx).same
        if places and all(same(each, places[0]) for each in places[1:]):
            return places[0]
        return Place(name)  # A note may give only a name, which then stands for any project that has it.

    def fields_of(self, place: Place) -> dict[str, str]:
        if place not in self._fields:
            is_known = place.remote or os.path.isabs(place.root)
            self._fields[place] = place_fields(place, self._ctx) if is_known else {"project": place.root}
        return self._fields[place]

    def names_of(self, place: Place) -> list[str]:
        """Every remote and folder that the project has had, its lasting name first."""
        places = identity_of(self._ctx).places_of(place)
        names = [*(each.remote for each in places), *(each.root for each in places)]
        return [name for name in dict.fromkeys(names) if name] or [""]
