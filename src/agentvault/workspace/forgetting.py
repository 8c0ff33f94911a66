"""Removing what the other stores still say of sessions that were forgotten."""

from collections.abc import Collection

from agentvault.core.projects.identity import forget_places
from agentvault.core.projects.places import Place
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.ingest.exclusions import Exclusions
from agentvault.history.obsidian.pages import update_obsidian
from agentvault.workspace.workspace import Workspace


def after_forgetting(workspace: Workspace, gone: Collection[Place]) -> None:
    """A project's folder and remote stay known only while a session, a note or a setting needs them."""
    history = workspace.history
    excluded = Exclusions(history)
    kept = list(Catalogue(history, workspace.notes.places()).projects)
    kept += map(Place, history.config.notes.trusted)
    kept += [place for place in set(gone) if excluded.covers_place(place)]
    forget_places(history.ctx, gone, kept)
    update_obsidian(history, sweep=True)
