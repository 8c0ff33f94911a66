"""The `vault_search_lite` tool."""

from agentvault.answers.filters import SearchFilter
from agentvault.answers.find import find_matches
from agentvault.answers.matches import Matches
from agentvault.core.context import Context
from agentvault.history.catalogue.sessions import Filter
from agentvault.operations.registry import operation
from agentvault.operations.shared.options import LITE_EXCERPT, Limit, Project, Query
from agentvault.workspace.workspace import open_workspace


@operation(tool="vault_search_lite")
def search_lite(ctx: Context, query: Query, *, project: Project = None, limit: Limit = 5) -> Matches:
    """Search notes and past sessions, one line per result. vault_read opens a ref."""
    wanted = SearchFilter(Filter(project or None))
    with open_workspace(ctx) as workspace:
        knowledge = workspace.knowledge(with_client_files=True)
        return find_matches(workspace, knowledge, query, wanted, limit, excerpt_size=LITE_EXCERPT)
