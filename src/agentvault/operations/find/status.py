"""`agentvault status` and the `vault_status` tool."""

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.dates import iso
from agentvault.history.catalogue.families import folded_subagents, observers
from agentvault.history.catalogue.problems import Problem, open_problems
from agentvault.history.catalogue.sessions import Catalogue, SessionCounts
from agentvault.history.catalogue.unknown_records import unknown_counts
from agentvault.history.ingest.bookmarks import last_sync
from agentvault.operations.registry import operation
from agentvault.operations.shared.remotes import RemoteStatus, describe_all
from agentvault.search.embedding import count_pending
from agentvault.search.model_files import find_model
from agentvault.workspace.followed import followed_roots
from agentvault.workspace.workspace import CATCH_UP_SECONDS, open_workspace

_MOST_PROBLEMS = 50


class Status(Struct, frozen=True, kw_only=True):
    sessions: int  # As `sessions` lists them, so without the next two.
    subagents: int
    observers: int
    notes: int
    sources: dict[str, int]
    projects: dict[str, int]
    pending_vectors: int
    model: str | None  # None until it has been downloaded.
    last_success: str | None
    last_failure: Problem | None
    problems: list[Problem]  # The newest, with one of each file before any file's second.
    total_problems: int
    unknown_records: dict[str, int]  # By client: the rows that were skipped because their kind is unknown.
    following: list[str]
    folder: str
    vaults: list[str]
    remotes: list[RemoteStatus]


@operation(command="status", tool="vault_status", examples=("status --json",))
def status(ctx: Context) -> Status:
    """Show what is stored, by client and project, and whether anything failed."""
    remotes = [] if ctx.vault else describe_all(ctx)
    with open_workspace(ctx) as workspace:
        history = workspace.history
        workspace.index_archive(CATCH_UP_SECONDS)
        followed_roots(history)  # A misspelt client in the settings is a failure too.
        library = workspace.notes_for_reading()
        counts = SessionCounts({}, {}) if ctx.vault else Catalogue(history).counts()
        files, problems = find_model(ctx, history.config.search.model), open_problems(history)
        success = last_sync(ctx.data)
        return Status(
            sessions=sum(counts.by_source.values()),
            subagents=0 if ctx.vault else len(folded_subagents(history.index)),
            observers=0 if ctx.vault else len(observers(history.index)),
            notes=library.count(),
            sources=counts.by_source,
            projects=counts.by_project,
            pending_vectors=count_pending(history.index, files) if history.config.search.model else 0,
            model=files.name if files else None,
            last_success=iso(success) if success else None,
            last_failure=problems[0] if problems else None,
            problems=_each_file_first(problems)[:_MOST_PROBLEMS],
            total_problems=len(problems),
            unknown_records={} if ctx.vault else unknown_counts(history),
            following=list(history.config.history.sources),
            folder=str(ctx.data),
            vaults=[str(vault.root) for vault in library.vaults],
            remotes=remotes,
        )


def _each_file_first(problems: list[Problem]) -> list[Problem]:
    """So that the bad lines of a few files do not keep the other files from being named."""
    firsts: dict[str, Problem] = {}
    others = [problem for problem in problems if firsts.setdefault(problem.path, problem) is not problem]
    return [*firsts.values(), *others]
