"""Turning the project that a user names into entries of `exclude_projects`, and editing that setting."""

import glob
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from agentvault.core.config import Config, edit_config
from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.identity import identity_of, place_at
from agentvault.core.projects.places import Place, Project
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.catalogue.submodules import parts_named
from agentvault.history.extract.shell_paths import expand, variable_in
from agentvault.history.ingest.exclusion_rules import is_rooted


def current_entries(ctx: Context, places: Iterable[Place]) -> list[str]:
    """List the places' present folders and remotes. One that a repository has left may be another's now."""
    identity = identity_of(ctx)
    entries = []
    for place in sorted(places):
        current = [Place(owner.last.root, owner.last.remote) for owner in identity.owners(place)]
        for each in current or [place]:
            entries += [each.root, each.remote]
    # A session begun in the home folder must not exclude everything below it.
    return [entry for entry in entries if not ctx.machine.home.is_relative_to(entry)]


def _distinct(entries: Iterable[str]) -> list[str]:
    return [entry for entry in dict.fromkeys(entries) if entry]


def entries_for_project(catalogue: Catalogue, project: str) -> list[str]:
    """List every folder and remote by which a project is known, so that none of its sessions is missed."""
    ctx = catalogue.history.ctx
    written = expand(project.strip(), ctx.machine)
    variable = variable_in(written)
    if variable and not os.path.exists(written):
        raise InvalidInput(f"{variable} is not set. Write the folder in full.")
    folder = Path(os.path.abspath(ctx.cwd / written))
    try:
        named = {place for found in parts_named(catalogue, written) for place in _outermost(ctx, found)}
    except NotFound:
        named = set()
    is_path = bool(re.match(r"\.\.?(?:[/\\]|$)|[/\\]|\w:[/\\]", written))
    if not is_path and (named or not (folder.is_dir() or glob.glob(str(folder)))):
        return _distinct([written, *current_entries(ctx, named)])
    real = folder.resolve()
    if real.drive and re.match("/[^/]", written) and not real.exists():
        return [posixpath.normpath(written)]  # On Windows, it is a folder of WSL or of another machine.
    if not Checkout.at(real):
        return [str(real)]
    place = place_at(ctx, real)
    known = catalogue.project_at(real)
    places = _same_part(ctx, place, known.places if known else [])
    return _distinct([place.root, place.remote, *current_entries(ctx, places)])


def _outermost(ctx: Context, project: Project) -> list[Place]:
    """A submodule needs no entry beside its holder's, and one would exclude it in other repositories too."""
    identity = identity_of(ctx)
    return [place for place in project.places if not identity.submodule_of(place)] or list(project.places)


def _same_part(ctx: Context, place: Place, places: Iterable[Place]) -> list[Place]:
    """A submodule and its holder are one project, but each has entries of its own."""
    identity = identity_of(ctx)
    return [each for each in places if identity.submodule_of(each) == identity.submodule_of(place)]


def entries_to_remove(catalogue: Catalogue, project: str) -> list[str]:
    """List the entry as it is written, and all others that name the project, by its earlier names too."""
    ctx = catalogue.history.ctx
    entries = catalogue.history.config.history.exclude_projects
    if project in entries and variable_in(project):
        return [project]
    given = [project, *entries_for_project(catalogue, project)]
    for root in [entry for entry in given if os.path.isabs(entry) and Checkout.at(Path(entry))]:
        place = place_at(ctx, Path(root))
        for each in _same_part(ctx, place, identity_of(ctx).places_of(place)):
            given += _distinct([each.root, each.remote])
    same_folder = [entry for entry in entries if os.path.realpath(expand(entry, ctx.machine)) in given]
    return [*given, *same_folder, *_names_of_only(catalogue, project)]


def _names_of_only(catalogue: Catalogue, project: str) -> list[str]:
    """List the entries that are a name of this project and of no other, such as its name before a rename."""

    def projects_named(text: str) -> set[Project]:
        try:
            return parts_named(catalogue, text)
        except NotFound:
            return set()

    wanted = projects_named(project)
    entries = catalogue.history.config.history.exclude_projects
    names = [entry for entry in entries if not is_rooted(expand(entry, catalogue.history.ctx.machine))]
    return [name for name in names if wanted and projects_named(name) == wanted]


def edit_exclusions(ctx: Context, projects: list[str], sources: list[str], *, remove: bool) -> None:
    """Add these entries to the settings, or remove them."""

    def changes(config: Config) -> dict[tuple[str, ...], object]:
        found: dict[tuple[str, ...], object] = {}
        for key, given in (("exclude_projects", projects), ("exclude_sources", sources)):
            old = list(getattr(config.history, key))
            if remove:
                new = [entry for entry in old if entry not in given]
                if given and new == old:
                    raise NotFound(f"{given[0]!r} is not excluded. `agentvault exclude` lists what is.")
            else:
                new = list(dict.fromkeys([*old, *given]))
            if new != old:
                found["history", key] = new
        return found

    edit_config(ctx.config_path, changes)
