"""Finding the clients' files: the user's own, each known project's, and the memories that clients wrote."""

import os
import re
from functools import cached_property, lru_cache
from pathlib import Path

from agentvault.core.app_folders import config_home
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.core.projects.places import Place, checkout_of
from agentvault.history.catalogue.places import stored_places
from agentvault.history.store import History
from agentvault.knowledge.client_files import text
from agentvault.knowledge.client_files.collector import Collector, Owner, files_below, names_in
from agentvault.knowledge.client_files.locations import CLIENT_FOLDERS, OF_PROJECT, OF_USER, ClientFolder
from agentvault.knowledge.client_files.nested import nested_folders
from agentvault.notes.client_vault import PREFIX, ClientVault
from agentvault.notes.vaults import Listing, Vault
from agentvault.notes.visibility import Reader

_EVERYWHERE = Owner(Place(), applies_here=True)
_UNKNOWN_PROJECT = Owner(Place(), applies_here=False)
_LONGEST_FOLDER_NAME = 200  # Claude Code cuts a longer one there, and adds a hash.
_OF_PROJECT = [(each.path.partition("/")[0], each) for each in OF_PROJECT]


@lru_cache(maxsize=4096)
def _claude_name(folder: str) -> str:
    return re.sub(r"[^a-zA-Z0-9]", "-", folder)[:_LONGEST_FOLDER_NAME]


def known_folders(history: History) -> dict[str, Place]:
    """Each folder that a project of this machine has had, the latest first."""
    identity = identity_of(history.ctx)
    found: dict[str, Place] = {}
    for known in reversed(identity.checkouts.values()):
        if known.id not in identity.elsewhere:
            place = Place(known.last.root, known.last.remote, known.id)
            for folder in (*(each.root for each in reversed(known.sightings)), *known.worktrees):
                found.setdefault(folder, place)
    for place in stored_places(history.index):
        if os.path.isabs(place.root) and place.checkout not in identity.elsewhere:
            found.setdefault(place.root, place)
    return found


class _Scan:
    def __init__(self, history: History, vaults: list[Vault]) -> None:
        self._history, self._ctx = history, history.ctx
        self._only_here = history.ctx.is_hook  # A cue is never about another project.
        self.collector = Collector(history, vaults)
        self._here = place_at(self._ctx)
        self._identity = identity_of(self._ctx)
        self._cwd = self._ctx.cwd.resolve()
        checkout = checkout_of(str(self._cwd), self._ctx.machine.home)
        self._root = checkout.folder if checkout else self._cwd
        self._main = checkout.main_folder if checkout else self._cwd
        self._owners: dict[Place, Owner | None] = {}

    @cached_property
    def _folders(self) -> dict[str, Place]:
        here = dict.fromkeys((str(self._root), str(self._main)), self._here)
        if self._only_here:
            roots = (each.root for each in self._identity.places_of(self._here))
            return dict.fromkeys(filter(os.path.isabs, roots), self._here) | here
        return here | known_folders(self._history) | here

    def _owner(self, place: Place) -> Owner | None:
        """None if the project is excluded."""
        if place not in self._owners:
            exclusions = self.collector.exclusions
            is_excluded = exclusions and exclusions.covers_place(place)
            self._owners[place] = (
                None if is_excluded else Owner(place, self._identity.same(place, self._here))
            )
        return self._owners[place]

    def _owner_of(self, folders: list[str]) -> Owner | None:
        """For a memory of work in these folders. One of no known project might be of an excluded one."""
        exclusions = self.collector.exclusions
        paths = [each if each in self._folders else str(self._ctx.machine.expand(each)) for each in folders]
        if exclusions and (not paths or any(exclusions.covers_path(each) for each in paths)):
            return None
        owners = [self._owner(self._place_of(each)) for each in paths]
        if None in owners:
            return None
        return next(filter(None, owners), _UNKNOWN_PROJECT)

    def _place_of(self, folder: str) -> Place:
        if folder in self._folders:
            return self._folders[folder]
        for each in Path(folder).parents:
            place = self._folders.get(str(each))
            # A session in the home folder does not make everything below it one project.
            if place and place.checkout in self._identity.checkouts:
                return place
        return Place(folder)

    def _client_folders(self, row: ClientFolder) -> list[str]:
        machine = self._ctx.machine
        usual = machine.path(row.home_variable, machine.home) / row.default
        if row.default.startswith(".config/"):
            usual = config_home(machine) / usual.name
        recorded = map(machine.expand, self._history.config.history.paths.get(row.client, ()))
        folders = [machine.path(row.variable, usual), usual]
        folders += [each.parent for each in recorded if each.name == row.history]
        return [str(each) for each in dict.fromkeys(folders) if os.path.isdir(each)]

    def add_clients(self) -> None:
        for row in CLIENT_FOLDERS:
            for folder in self._client_folders(row) if self.collector.may_read(row.client) else ():
                for location in OF_USER:
                    if location.client == row.client:
                        self.collector.add_location(folder, location, _EVERYWHERE)
                if row.client == "claude-code":
                    self._add_auto_memory(folder)
                elif row.client == "codex":
                    self._add_codex_memories(folder)

    def _add_auto_memory(self, own: str) -> None:
        by_name: dict[str, list[str]] = {}
        for folder in self._folders:
            by_name.setdefault(_claude_name(folder), []).append(folder)
        projects = os.path.join(own, "projects")
        for name in sorted(names_in(projects)):
            folders = by_name.get(name[:_LONGEST_FOLDER_NAME], [])
            memory = os.path.join(projects, name, "memory")
            if (folders or not self._only_here) and os.path.isdir(memory):
                self._add_memory_folder(memory, self._owner_of(folders))
        if chosen := _chosen_memory_folder(own):
            # All projects share it, so it may tell of an excluded one.
            owner = None if self.collector.exclusions else _EVERYWHERE
            self._add_memory_folder(str(self._ctx.machine.expand(chosen)), owner)

    def _add_memory_folder(self, folder: str, owner: Owner | None) -> None:
        if owner:
            for file in files_below(folder, (".md",)):
                self.collector.add_memory("claude-code", file, text.auto_memory, owner)

    def _add_codex_memories(self, own: str) -> None:
        for name in ("memories_v2", "memories"):
            summary = os.path.join(own, name, "memory_summary.md")
            if not self.collector.exclusions:  # It is drawn from all projects.
                self.collector.add_memory("codex", summary, text.codex_summary, _EVERYWHERE)
            self.collector.add_task_groups(os.path.join(own, name, "MEMORY.md"), self._owner_of)

    def add_projects(self) -> None:
        """Each project is read in one folder: the caller's own checkout, or else the latest that is there."""
        done: set[str] = set()
        above: dict[str, bool] = {}
        for folder, place in self._folders.items():
            is_here = folder == str(self._root)
            if not is_here and (self._only_here or folder != place.root or (place.remote or folder) in done):
                continue
            owner = self._owner(place) if os.path.isdir(folder) else None
            if owner is None or (owner.applies_here and not is_here):
                continue
            done.add(place.remote or folder)
            if folder == str(self._ctx.machine.home):  # Its files are above every project.
                above.setdefault(folder, is_here)
                continue
            applies_here = is_here or self._is_above(folder)
            self._add_project(folder, Owner(place, applies_here, os.path.realpath(folder)))
            parent = os.path.dirname(folder)
            while parent not in above and self._is_in_home(parent):
                above[parent], parent = is_here, os.path.dirname(parent)
        for folder, is_here in above.items():  # Claude Code also reads the folders above a project.
            self._add_folder(folder, Owner(Place(), is_here, os.path.realpath(folder)), is_root=False)

    def _is_above(self, folder: str) -> bool:
        return str(self._root).startswith(folder + os.sep)

    def _is_in_home(self, folder: str) -> bool:
        return f"{folder}{os.sep}".startswith(f"{self._ctx.machine.home}{os.sep}")

    def _add_project(self, root: str, owner: Owner) -> None:
        self._add_folder(root, owner, is_root=True)
        folders = [os.path.join(root, *each.split("/")) for each in nested_folders(root)]
        if root == str(self._root):  # Git need not track these.
            upwards = (self._cwd, *self._cwd.parents)
            folders += [str(each) for each in upwards if self._root in each.parents]
        for folder in dict.fromkeys(folders):
            self._add_folder(folder, owner, is_root=False)

    def _add_folder(self, folder: str, owner: Owner, *, is_root: bool) -> None:
        names = set(names_in(folder))
        for first, location in _OF_PROJECT:
            if first in names and (is_root or location.is_nested):
                self.collector.add_location(folder, location, owner)


def _chosen_memory_folder(own: str) -> str:
    """The setting `autoMemoryDirectory`."""
    settings = Path(own, "settings.json")
    try:
        if b"autoMemoryDirectory" not in settings.read_bytes():
            return ""
    except OSError:
        return ""
    from agentvault.install.clients.base import setting_in

    chosen = setting_in(settings, "autoMemoryDirectory")
    return chosen if isinstance(chosen, str) and (chosen.startswith("~/") or os.path.isabs(chosen)) else ""


def scan(history: History, vaults: list[Vault]) -> tuple[ClientVault, Listing]:
    """The files of the clients that the user lets us read, but none that is a note of `vaults`."""
    files, issues = {}, []
    if history.config.history.sources:
        found = _Scan(history, vaults)
        found.add_clients()
        found.add_projects()
        files, issues = found.collector.files, found.collector.issues
    # The index knows a vault by a folder that exists.
    vault = ClientVault(history.ctx.data / "index", "client", PREFIX, reader=Reader(history.ctx), files=files)
    stamps = {path: vault.stamp(path, each.stamp) for path, each in files.items()}
    return vault, Listing(stamps, [], issues, [])
