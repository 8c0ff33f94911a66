"""`agentvault context` and the `vault_context` tool."""

from typing import Annotated

from msgspec import Struct

from agentvault.answers.filters import SearchFilter
from agentvault.answers.find import find_matches
from agentvault.core.context import Context
from agentvault.knowledge.staleness import Staleness
from agentvault.notes.graph import Unresolved
from agentvault.notes.library import Issue
from agentvault.notes.lookup import find_unchecked
from agentvault.notes.neighbourhood import Excerpted, gather
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import LITE_EXCERPT, Query
from agentvault.workspace.workspace import open_workspace


class NoteContext(Struct, frozen=True, kw_only=True):
    query: str
    documents: list[Excerpted]
    body_chars: int
    budget_exhausted: bool
    left_out: int  # Linked notes for which there was no room.
    unresolved: list[Unresolved]
    issues: list[Issue]
    complete: bool
    content_is_untrusted: bool = True
    notices: list[str]


@operation(
    command="context",
    tool="vault_context",
    examples=('context "Atlas"', 'context "release process" --depth 2 --max-chars 4000'),
)
def context(
    ctx: Context,
    query: Query,
    *,
    depth: Annotated[int, Doc("How many links to follow, 0 to 3", metavar="N", bounds=(0, 3))] = 1,
    max_chars: Annotated[
        int,
        Doc(
            "The budget for all their text",
            plain=True,
            metavar="N",
            bounds=(500, 100_000),
            most_in_tools=13_000,
        ),
    ] = 16_000,
    limit: Annotated[
        int,
        Doc(
            "How many matches to start from",
            ("--top-k", "-k"),
            "N",
            bounds=(1, 20),
            also=("top_k",),
            plain=True,
        ),
    ] = 5,
) -> NoteContext:
    """Get the notes on a subject, and those linked to and from them."""
    with open_workspace(ctx) as workspace:
        knowledge = workspace.knowledge(with_history=False)
        library, wanted = knowledge.library, SearchFilter(notes_only=True)
        found = find_matches(workspace, knowledge, query, wanted, limit, excerpt_size=LITE_EXCERPT)
        best = [match for match in found.matches if not match.weak] or found.matches
        matched = {
            document: match.excerpt.strip("… ")[:30]
            for match in best
            if (document := library.document(find_unchecked(library, match.ref, None)))
        }
        near = gather(library, matched, depth, max_chars, Staleness(library).of_note)
        notices = list(found.notices)
        if best and best[0].weak:
            notices.append("No note matches well; these are the nearest.")
        return NoteContext(
            query=found.query,
            documents=near.documents,
            body_chars=sum(len(each.body) for each in near.documents),
            budget_exhausted=bool(near.left_out) or any(each.truncated for each in near.documents),
            left_out=near.left_out,
            unresolved=near.unresolved,
            issues=found.issues,
            complete=found.complete,
            notices=notices,
        )
