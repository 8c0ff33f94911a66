"""Keeps excluded clients, projects and folders out of the archive.

`exclusion_rules.py` reads the entries of the setting, `excluded_paths.py` applies them to a path, and
`excluded_turns.py` picks the turns to withhold from a session that began elsewhere. `excluded_clones.py`
follows an excluded project into folders that only git's output ties to it.
"""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from agentvault.adapters.records import Record
from agentvault.adapters.usage import Usage
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.corrections.identity import CorrectedIdentity
from agentvault.core.projects.identity import identity_of, known_checkout, place_of_session
from agentvault.core.projects.paths import is_within, repository_near
from agentvault.core.projects.places import Place
from agentvault.history.archive.frames import Header, session_name
from agentvault.history.archive.usage import of_kept_turns, without_turns
from agentvault.history.archive.writer import ArchiveWriter
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.excluded_clones import ExcludedClones
from agentvault.history.ingest.excluded_paths import ExcludedPaths
from agentvault.history.ingest.excluded_turns import Progress, TurnFilter
from agentvault.history.ingest.exclusion_rules import Rule
from agentvault.history.ingest.own_learning import is_learning_run
from agentvault.history.store import History


def drop_progress(history: History, name: str) -> None:
    """Remove the folders and branches from a session's progress, once the session is forgotten."""
    if stored := history.index.meta(f"withheld {name}"):
        progress = msgspec.json.decode(stored, type=Progress)
        kept = Progress(withheld=progress.withheld, has_looked=progress.has_looked)
        history.index.set_meta(f"withheld {name}", msgspec.json.encode(kept).decode())


class Exclusions:
    def __init__(self, history: History, *, importing: bool = False) -> None:
        """An import keeps its progress to itself, so as not to disturb the reading of a live session."""
        self._history = history
        self._ctx = history.ctx
        self._importing = importing
        self._imported: tuple[str, Progress] = ("", Progress())
        self._has_remembered = False

    @cached_property
    def _rules(self) -> list[Rule]:
        rules = []
        for entry in self._history.config.history.exclude_projects:
            rule = Rule(entry, self._ctx.machine)
            # Clients start their servers and hooks without the variables of the user's shell.
            if rule.unset_variable:
                rule = Rule(entry, self._ctx.machine, self._history.index.meta(f"expanded {entry}"))
            rules.append(rule)
        return rules

    @cached_property
    def _paths(self) -> ExcludedPaths:
        return ExcludedPaths(self._ctx, self._rules)

    @cached_property
    def _clones(self) -> ExcludedClones:
        return ExcludedClones(self._history, self._paths)

    def remember(self) -> None:
        """Note what the entries stand for now, so that they hold after a move. It needs the writer's lock."""
        for rule in self._rules:
            if not rule.unset_variable:
                self._history.index.set_meta(f"expanded {rule.entry}", rule.text)
            for folder in map(Path, rule.folders):
                checkout = Checkout.at(Path(os.path.realpath(folder)))
                if checkout and rule.covers(str(folder)):
                    known_checkout(self._ctx, checkout)

    def covers_place(self, place: Place, identity: CorrectedIdentity | None = None) -> bool:
        """With `identity`, the answer is for projects as they would be."""
        return self._paths.covers_place(place, identity)

    def covers_path(self, path: str) -> bool:
        return bool(self._rules) and self._paths.covers_path(path)

    def may_cover_name(self, name: str) -> bool:
        """For a project of which only the name of its folder is known."""
        for rule in self._rules:
            if rule.literal_name.casefold() == name.casefold() or rule.names(Place(name)):
                return True
            for folder in rule.folders:
                if os.path.basename(folder) == name or os.path.isdir(os.path.join(folder, name, ".git")):
                    return True
        return False

    def covers_session(self, header: Header) -> bool:
        """Whether all of it is kept out, for its client or for where it began."""
        if header.source in self._history.config.history.exclude_sources:
            return True
        if is_learning_run(header.info.cwd, self._ctx.data):
            return True
        if not self._rules:
            return False
        info, place = header.info, self._place_of(header)
        folders = [info.cwd, info.main_folder, repository_near(info.cwd)]
        for known in identity_of(self._ctx).checkouts.values():
            if not place.checkout and any(is_within(info.cwd, worktree) for worktree in known.worktrees):
                folders.append(known.last.root)
        return self.covers_place(place) or any(map(self._paths.covers_path, folders))

    def _place_of(self, header: Header) -> Place:
        info, place = header.info, header.place
        document = self._history.document(header.name)
        if place == Place() and document:
            place = self._history.header(document).place
        if place == Place():
            place = place_of_session(self._ctx, info.cwd, info.remote, info.branches, info.created)
        return place

    def withdraw_late(self, writer: ArchiveWriter, *, ask_git: bool) -> list[str]:
        """Take out the sessions that have only now proved to be excluded, and return their names."""
        return self._clones.withdraw(writer, ask_git=ask_git) if self._rules else []

    def touches(self, document: int) -> bool:
        """Whether a stored session is now excluded, whole or in part."""
        return self.covers_session(self._history.header(document)) or self.covers_turns(document)

    def covers_turns(self, document: int) -> bool:
        """Whether a stored session has turns that would now be kept out."""
        if not self._rules:
            return False
        turns = TurnFilter(self._history.header(document), Progress(), self._ctx.machine, self._paths, 0)
        return not all(turns.keeps(record) for _, record in self._history.records(document))

    def excluded_keys(self, header: Header, records: Sequence[Record]) -> set[str]:
        """Those of a whole stored session's records that would now be kept out."""
        if not self._rules:
            return set()
        turns = TurnFilter(header, Progress(), self._ctx.machine, self._paths, 0)
        return {record.key for record in records if not turns.keeps(record)}

    def kept_turns(self, document: int) -> Iterator[tuple[int, Record]]:
        """A stored session's numbered records, without those that would now be kept out."""
        records = self._history.records(document)
        if not self._rules:
            return records
        turns = TurnFilter(self._history.header(document), Progress(), self._ctx.machine, self._paths, 0)
        return ((position, record) for position, record in records if turns.keeps(record))

    def kept_usage(self, document: int) -> list[Usage]:
        """A stored session's model calls, without those of the turns that would now be kept out."""
        header = self._history.header(document)
        usage = self._history.usage(header.name)
        if not (usage and self._rules):
            return usage
        records = [record for _, record in self._history.records(document)]
        return without_turns(usage, records, self.excluded_keys(header, records))

    def admitted_usage(
        self, name: str, usage: Sequence[Usage], given: Sequence[Record], kept: Sequence[Record]
    ) -> list[Usage]:
        """What may be stored of the calls that came with the records that `admit` was last given."""
        if self._rules and not given and self._progress(name).has_looked:
            return []
        return of_kept_turns(usage, given, kept)

    def admit(self, header: Header, records: Sequence[Record]) -> tuple[Header, list[Record]] | None:
        """What may be stored of a session's next records. It needs the writer's lock."""
        if self._rules and not self._has_remembered:
            self.remember()
            self._has_remembered = True
        is_covered = self.covers_session(header)
        if self._rules and self._clones.covers(header, self._place_of(header), records):
            is_covered = True
        admitted = None if is_covered else self._filtered(header, records)
        if admitted is None and records and self._rules:
            self._mark_parent(header, records[-1])
        while self._paths.matched:
            self._history.index.set_meta(f"matched {self._paths.matched.pop()}", 1)
        return admitted

    def _filtered(self, header: Header, records: Sequence[Record]) -> tuple[Header, list[Record]]:
        if not self._rules:
            return header, list(records)
        index = self._history.index
        progress = self._progress(header.name)
        if records and progress.first_key == records[0].key:
            progress = Progress()
        if records and not progress.first_key:
            progress.first_key = records[0].key
        looked = index.meta(f"subagents looked {header.name}") or 0
        turns = TurnFilter(header, progress, self._ctx.machine, self._paths, looked)
        kept = [record for record in records if turns.keeps(record)]
        if len(kept) < len(records):
            self._mark_parent(header, [each for each in records if each.key in progress.withheld][-1])
        if self._importing:
            self._imported = header.name, progress
        else:
            index.set_meta(f"withheld {header.name}", msgspec.json.encode(progress).decode())
        if progress.withheld:  # A client makes its title from the turns.
            branches = tuple(each for each in header.info.branches if each not in progress.hidden_branches)
            header = replace(header, info=replace(header.info, title="", branches=branches))
        return header, kept

    def _progress(self, name: str) -> Progress:
        if self._importing:
            return self._imported[1] if self._imported[0] == name else Progress()
        return msgspec.json.decode(self._history.index.meta(f"withheld {name}") or "{}", type=Progress)

    def _mark_parent(self, header: Header, withheld: Record) -> None:
        """A subagent's report reaches its parent as a result, which must be withheld there too."""
        if header.info.kind == "subagent" and header.info.parent:
            index = self._history.index
            key = f"subagents looked {session_name(header.source, header.info.parent)}"
            index.set_meta(key, max(index.meta(key) or 0, withheld.time or 1))

    def problems(self) -> list[str]:
        """A sentence for each entry that keeps nothing out."""
        if not self._rules:
            return []
        known = identity_of(self._ctx).checkouts.values()
        places = [Place(each.root, each.remote) for checkout in known for each in checkout.sightings]
        places += Catalogue(self._history).projects
        places += identity_of(self._ctx).given_names()
        problems = []
        for rule in self._rules:
            if rule.unset_variable:
                problems.append(
                    f"The exclusion {rule.entry!r} keeps nothing out, as {rule.unset_variable} is not set. "
                    "Write the folder in full."
                )
            elif not (
                rule.folders
                or self._history.index.meta(f"matched {rule.entry}")
                or any(rule.covers(place.root) or rule.names(place) for place in places)
            ):
                problems.append(
                    f"The exclusion {rule.entry!r} matches no folder and no known project, so it keeps "
                    "nothing out yet. Check its spelling."
                )
        return problems
