"""`agentvault suggest` and the `vault_suggest` tool."""

import itertools
from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.notes.library import Issue
from agentvault.notes.mentions import Mention, find_mentions
from agentvault.operations.registry import Doc, operation
from agentvault.workspace.workspace import open_library


class Suggestions(Struct, frozen=True, kw_only=True):
    candidates: list[Mention]
    total: int
    applied: bool = False
    issues: list[Issue]
    complete: bool


@operation(
    command="suggest", tool="vault_suggest", toolsets=("curate", "plan"), examples=("suggest --limit 10",)
)
def suggest(
    ctx: Context,
    *,
    limit: Annotated[
        int, Doc("How many to list", ("--top-k", "-k"), "N", bounds=(1, 100), also=("top_k",))
    ] = 20,
) -> Suggestions:
    """Find notes that mention another note's title or alias without linking to it."""
    with open_library(ctx) as library:
        vaults = [vault for vault in library.vaults if vault.role != "team"]
        mentions = (mention for vault in vaults for mention in find_mentions(library, vault))
        first = list(itertools.islice(mentions, limit))
        total = len(first) + sum(1 for _ in mentions)
        issues = library.issues()
        return Suggestions(candidates=first, total=total, issues=issues, complete=not issues)
