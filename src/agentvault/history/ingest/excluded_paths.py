"""Decides whether a path or a project is excluded, following links, worktrees and moved checkouts."""

import os
import re
from collections import defaultdict
from functools import cached_property
from itertools import islice
from pathlib import Path

from agentvault.adapters.tools import absolute
from agentvault.core.context import Context
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.automatic import Identity
from agentvault.core.projects.corrections.identity import CorrectedIdentity
from agentvault.core.projects.identity import identity_of, place_of_session
from agentvault.core.projects.places import Place, checkout_of
from agentvault.history.extract.shell_paths import expand
from agentvault.history.ingest.exclusion_rules import Rule, is_rooted

_LONGEST_PATH = 4096
_MOST_CACHED = 100_000
_MOST_ENTRIES = 2000
_PLAINLY_RELATIVE = re.compile(r"([^/\\~$%:\0]+)(?!.*\.\.)[/\\].*")


class ExcludedPaths:
    def __init__(self, ctx: Context, rules: list[Rule]) -> None:
        self._ctx = ctx
        self.rules = rules
        self.matched: set[str] = set()  # The entries that have matched something.
        self._paths: dict[str, bool] = {}
        self._allowed: defaultdict[str, set[str]] = defaultdict(set)  # By working folder.
        self._folders: dict[str, bool] = {}
        self._checkouts: dict[str, bool] = {}
        self._has_links: dict[str, bool] = {}
        # Most paths are ruled out by this one search.
        names = {name for rule in rules for name in rule.pattern_names}
        self._has_pattern_name = re.compile("|".join(map(re.escape, names))).search

    def _count_matches(self, rules: list[Rule]) -> bool:
        self.matched.update(rule.entry for rule in rules)
        return bool(rules)

    def _rules_for(self, place: Place, identity: CorrectedIdentity) -> list[Rule]:
        """A name holds for its whole project.

        A folder holds for the checkout that has been in it, and for what the user has merged with that.
        It also holds for that project's checkouts on other machines.
        """
        roots = {place.root, *(each.root for each in identity.plain_folders.all_places(place))}
        for known in identity.owners(place):
            roots.update(each.root for each in known.sightings)
            roots.update(each.root for each in known.adopted)
            if known.id in identity.elsewhere:
                roots.update(identity.folders_of(place))
        roots.update(each.root for each in identity.merged_with(place))
        naming = self.entries_naming(place, identity)
        return [rule for rule in self.rules if rule.entry in naming or any(map(rule.covers, roots))]

    def entries_naming(self, place: Place, identity: Identity) -> set[str]:
        """Those that are a name or a remote of its project. A submodule's do not reach its holder."""
        parts = "", identity.submodule_of(place)
        places = [each for each in identity.places_of(place) if identity.submodule_of(each) in parts]
        return {rule.entry for rule in self.rules if any(map(rule.names, places))}

    def covers_place(self, place: Place, identity: CorrectedIdentity | None = None) -> bool:
        return self._count_matches(self._rules_for(place, identity or identity_of(self._ctx)))

    def covers_any(self, written: set[str], cwd: str) -> bool:
        """Whether any of these paths is excluded, as they were written in this working folder."""
        allowed = self._allowed[cwd]
        for each in written - allowed:
            if not self._leads_nowhere(each, cwd):
                path = absolute(expand(each.replace("\\\\", "\\"), self._ctx.machine), cwd)
                if self.covers_path(path):
                    return True
            allowed.add(each)
        return False

    def _leads_nowhere(self, written: str, cwd: str) -> bool:
        """Whether it is plainly relative, its first folder does not exist, and no entry can match it.

        That holds for most words with a slash in code, and is much quicker to see than where they lead.
        """
        plain = _PLAINLY_RELATIVE.fullmatch(written)
        if not plain or self._has_pattern_name(f"{cwd}/{written}".casefold()):
            return False
        return not self._is_folder(f"{cwd}/{plain[1]}")

    def covers_path(self, path: str) -> bool:
        covered = self._paths.get(path)
        if covered is None:
            if len(self._paths) > _MOST_CACHED:
                for cache in (self._paths, self._allowed, self._folders, self._has_links):
                    cache.clear()
            covered = is_rooted(path) and len(path) < _LONGEST_PATH and self._covers_path(path)
            self._paths[path] = covered
        return covered

    def _covers_path(self, path: str) -> bool:
        if self._has_pattern_name(path.casefold()) and self._matches_rule(path):
            return True
        if not os.path.isabs(path) or "\0" in path:
            return False
        parent = os.path.dirname(path)
        if parent != path and not self._is_folder(parent):
            return self.covers_path(parent)
        if os.path.islink(path):
            real = os.path.realpath(path)
            if real != path and not os.path.islink(real):
                return self.covers_path(real)
        if not self._is_folder(path):
            return parent != path and self.covers_path(parent)
        return self._covers_folder(os.path.realpath(path))

    def _matches_rule(self, path: str) -> bool:
        return self._count_matches([rule for rule in self.rules if rule.covers(path)])

    def _is_folder(self, path: str) -> bool:
        if path not in self._folders:
            self._folders[path] = os.path.isdir(path)
        return self._folders[path]

    def _covers_folder(self, real: str) -> bool:
        if self._matches_rule(real):
            return True
        home = self._ctx.machine.home
        if checkout := checkout_of(real, home):
            return self._covers_checkout(checkout, real)
        places = [Place(real), *(Place(str(each)) for each in Path(real).parents if home in each.parents)]
        identity = identity_of(self._ctx)
        if any(self.covers_place(place) for place in places if identity.number_of(place) is not None):
            return True
        return self._count_matches([rule for rule in self.rules if any(map(rule.names, places))])

    def _covers_checkout(self, checkout: Checkout, folder: str) -> bool:
        place = place_of_session(self._ctx, str(checkout.folder))
        if place.checkout not in self._checkouts:
            self._checkouts[place.checkout] = self.covers_place(place)
        if self._checkouts[place.checkout]:
            return True
        # An excluded folder inside a repository follows it to its worktrees, and wherever it moves.
        inside = Path(folder).relative_to(checkout.folder)
        roots = {each.root for known in identity_of(self._ctx).owners(place) for each in known.sightings}
        paths = [str(root / inside) for root in map(Path, roots)]
        return self._count_matches([rule for rule in self.rules if any(map(rule.covers, paths))])

    @cached_property
    def _known_folders(self) -> set[str]:
        """The excluded folders that the settings name, and the known checkouts that they exclude."""
        folders = {folder for rule in self.rules for folder in rule.folders}
        folders.update(target for rule in self.rules for target in rule.targets)
        folders.update(known.last.root for known in identity_of(self._ctx).checkouts.values())
        folders.update(place.root for place in identity_of(self._ctx).replay.numbers)
        return set(filter(self.covers_path, folders))

    @cached_property
    def _parents(self) -> set[str]:
        return {str(parent) for folder in self._known_folders for parent in Path(folder).parents}

    @cached_property
    def _names(self) -> set[str]:
        folders = self._known_folders
        names = {Path(folder).name for folder in folders if str(Path(folder).parent) not in folders}
        names.update(rule.literal_name for rule in self.rules)
        return {name.lower() for name in names}

    def is_named_in(self, text: str) -> bool:
        """Whether a text has the name of an excluded folder, as any path that leads straight into one has."""
        lowered = text.lower()
        return any(map(lowered.__contains__, self._names))

    def has_excluded_below(self, folder: str) -> bool:
        """Whether a folder holds an excluded one, or has a link to one among its entries."""
        if folder in self._parents:
            return True
        if folder not in self._has_links:
            links = _links_in(folder) if self._is_folder(os.path.dirname(folder)) else []
            self._has_links[folder] = any(map(self.covers_path, links))
        return self._has_links[folder]


def _links_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.path for entry in islice(entries, _MOST_ENTRIES) if entry.is_symlink()]
    except (OSError, ValueError):
        return []
