"""Taking history out, and merging it in."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct
from msgspec.structs import asdict

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.files import replacing
from agentvault.history.catalogue import Catalogue
from agentvault.history.ingest import Tally
from agentvault.history.obsidian import update_obsidian
from agentvault.history.sessions import describe
from agentvault.history.transcript import transcript
from agentvault.history.transfer import MARKDOWN_OPENING, import_file, is_export, write_export
from agentvault.operations.intake import Ingested, ingested
from agentvault.operations.keeping_up import take_in
from agentvault.operations.options import Client, Project, Since, Until, Yes, make_filter
from agentvault.operations.registry import Doc, operation
from agentvault.operations.stores import library_beside, open_history
from agentvault.tasks.agents import visiting
from agentvault.tasks.context_vault import Importer, Taken, is_database
from agentvault.tasks.events import wake
from agentvault.tasks.writing import editing


class Exported(Struct, frozen=True, kw_only=True):
    path: str
    format: str
    sessions: int


class Imported(Ingested, frozen=True, kw_only=True):
    forgotten: int  # Sessions removed here because the other archive had forgotten them.
    context_vault: Taken | None = None


@operation(
    command="export",
    on_history=True,
    writes=True,
    examples=("export backup.json", "export report.md --format markdown --project my-saas-app"),
)
def export(
    ctx: Context,
    output: Annotated[str | Path, Doc("The file to write")],
    *,
    format: Annotated[
        Literal["json", "markdown"] | None, Doc("By default markdown for a .md file, else json")
    ] = None,
    project: Project = None,
    source: Client = None,
    since: Since = None,
    until: Until = None,
    force: Annotated[bool, Doc("Replace a file that is not an earlier export")] = False,
) -> Exported:
    """Write sessions to a file: JSON that `import` reads back whole, or Markdown for people."""
    path = ctx.resolve(output).resolve()
    if str(output) == "-" or not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise InvalidInput(f"{path} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not force and not is_export(path):
        raise InvalidInput(
            f"{path} exists and is not an export. Name another file, or replace it with --force."
        )
    format = format or ("markdown" if path.suffix.lower() in (".md", ".markdown") else "json")
    with open_history(ctx) as history:
        take_in(history)
        history.index.hold_still()
        catalogue = Catalogue(history)
        wanted = make_filter(history, project, source, since=since, until=until)
        documents = catalogue.select(wanted)[::-1]
        with replacing(path) as file:
            if format == "json":
                write_export(history, documents, file)
            else:
                file.write(MARKDOWN_OPENING)
                for document in documents:
                    file.writelines(
                        f"{block}\n\n".encode()
                        for block in transcript(catalogue, document, describe(catalogue, document))
                    )
        return Exported(path=str(path), format=format, sessions=len(documents))


@operation(command="import", writes=True, examples=("import backup.json", "import .claude/vault.db"))
def import_(
    ctx: Context,
    file: Annotated[
        str | Path, Doc("A JSON export of Agent Vault or agentvault-memory, or context-vault's vault.db")
    ],
    *,
    yes: Yes = False,
) -> Imported:
    """Merge an export into the archive. Repeating it changes nothing.

    A session that either side has forgotten stays forgotten. If that removes any here, you are asked first.
    The entities of a vault.db become notes of the current project.
    """
    path = ctx.resolve(file)
    if not path.is_file():
        raise NotFound(f"{path} is not a file. Check the path.")
    with open_history(ctx) as history:
        if is_database(path):
            with visiting(ctx) as visit:
                with editing(library_beside(history), visit, "import") as edit:
                    importer = Importer(edit)
                    importer.read(path)
                importer.remember()
            wake()
            return Imported(**asdict(ingested(history, Tally())), forgotten=0, context_vault=importer.taken)
        tally, forgotten = import_file(history, path, yes=yes)
        update_obsidian(history, sweep=bool(forgotten))
        return Imported(**asdict(ingested(history, tally)), forgotten=forgotten)
