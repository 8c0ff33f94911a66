"""The `vault_cross_reference` tool."""

from agentvault.answers.budget import default_tokens
from agentvault.answers.filters import SearchFilter
from agentvault.answers.find import find_matches
from agentvault.answers.matches import Matches
from agentvault.core.context import Context
from agentvault.operations.registry import operation
from agentvault.operations.shared.options import Limit, Query
from agentvault.workspace.workspace import open_workspace


@operation(tool="vault_cross_reference")
def cross_reference(ctx: Context, query: Query, *, limit: Limit = 5) -> Matches:
    """Was this solved in another project? Searches all but the current one."""
    with open_workspace(ctx) as workspace:
        knowledge, wanted = workspace.knowledge(with_client_files=True), SearchFilter(elsewhere=True)
        return find_matches(workspace, knowledge, query, wanted, limit, max_tokens=default_tokens(limit))
