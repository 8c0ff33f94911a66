"""`agentvault import`."""

from pathlib import Path
from typing import Annotated

from msgspec import field
from msgspec.structs import asdict, replace

from agentvault.backup.merge import Merged, import_file
from agentvault.core.context import Context
from agentvault.core.errors import NotFound
from agentvault.history.obsidian.pages import update_obsidian
from agentvault.history.store import History
from agentvault.importers.context_vault import EntityCounts, Importer, is_database
from agentvault.importers.merge import StoreReport
from agentvault.importers.stores import read_stores
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.ingested import Ingested, ingested
from agentvault.operations.shared.options import Yes
from agentvault.operations.shared.other_stores import import_stores
from agentvault.recall.rules.forgetting import forget_quotes
from agentvault.tasks.entity_edits import editing
from agentvault.tasks.team import open_team
from agentvault.workspace.workspace import open_workspace


class Imported(Ingested, frozen=True, kw_only=True):
    forgotten: int  # Sessions removed here because the other archive had forgotten them.
    context_vault: EntityCounts | None = None
    stores: list[StoreReport] = field(default_factory=list)  # Of claude-mem, beads, engram or basic-memory.
    notes: int  # New, or brought up to date.
    verdicts: int
    checkpoints: int
    settings: list[str]
    conflicts: dict[str, str]  # Each file that differs here, and where the export's version was put.
    notices: list[str]


def _imported(history: History, merged: Merged, taken: EntityCounts | None = None) -> Imported:
    return Imported(
        **asdict(ingested(history, merged.counts)),
        forgotten=merged.forgotten,
        context_vault=taken,
        notes=merged.notes,
        verdicts=merged.verdicts,
        checkpoints=merged.checkpoints,
        settings=merged.settings,
        conflicts={name: str(copy) for name, copy in merged.conflicts.items()},
        notices=merged.notices,
    )


@operation(
    command="import",
    local=True,
    writes=True,
    examples=("import backup.json", "import backup.json --trust", "import ~/.claude-mem", "import .beads"),
)
def import_(
    ctx: Context,
    file: Annotated[
        str | Path, Doc("An export, or a store of claude-mem, beads, engram, basic-memory or context-vault")
    ],
    *,
    yes: Yes = False,
    trust: Annotated[
        bool,
        Doc("Also take over which clients are read, which projects are trusted and where transcripts go"),
    ] = False,
) -> Imported:
    """Merge an export, or another memory tool's store, into this memory. Repeating it doubles nothing.

    A note or a setting that was changed on both sides stays as it is here, and is reported.
    A session that either side has forgotten stays forgotten. If that removes any here, you are asked first.
    The entities of a vault.db become notes of the current project.
    """
    path = ctx.resolve(file)
    if not (path.is_file() or path.is_dir()):
        raise NotFound(f"{path} is not a file or a folder. Check the path.")
    if stores := read_stores(ctx, path):
        reports = import_stores(ctx, stores)
        notes = sum(sum(each.added.values()) + each.updated for each in reports)
        with open_workspace(ctx) as workspace:
            return replace(_imported(workspace.history, Merged()), stores=reports, notes=notes)
    with open_workspace(ctx) as workspace:
        history = workspace.history
        if is_database(path):
            with open_team(ctx) as team:
                with editing(workspace.notes_for_todos, team, "import") as edit:
                    importer = Importer(edit)
                    importer.read(path)
                importer.remember()
                team.backend.events.notify()
            return _imported(history, Merged(), importer.counts)
        workspace.index_archive()  # A new index does not know yet what is stored.
        merged = import_file(history, path, yes=yes, trust=trust)
        if merged.erased_notes:
            workspace.notes.purge()
    with open_workspace(ctx) as workspace:  # With the settings as they are now.
        history = workspace.history
        forget_quotes(workspace)
        update_obsidian(history, sweep=bool(merged.forgotten))
        return _imported(history, merged)
