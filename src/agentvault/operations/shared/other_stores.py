"""Importing other memory tools' stores, for `import` and `init`."""

from agentvault.core.context import Context
from agentvault.importers.merge import Merger, StoreReport
from agentvault.importers.records import Store
from agentvault.tasks.team import open_team
from agentvault.workspace.workspace import open_workspace


def import_stores(ctx: Context, stores: list[Store]) -> list[StoreReport]:
    reports = []
    with open_workspace(ctx) as workspace, open_team(ctx) as team:
        workspace.index_archive()  # Its projects are matched by name.
        for store in stores:
            reports.append(Merger(workspace.notes, workspace.history, team.state, store).run())
        workspace.notes.refresh()  # Otherwise the next search or hook would have to.
        team.backend.events.notify()
    return reports
