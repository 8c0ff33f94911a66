"""`agentvault search` and the `vault_search` tool."""

from typing import Annotated, Literal

from agentvault.answers.budget import MOST_TOKENS, default_tokens
from agentvault.answers.filters import SearchFilter
from agentvault.answers.find import find_matches
from agentvault.answers.listing import is_no_query, list_sessions, period_asked_about
from agentvault.answers.matches import Matches
from agentvault.core.context import Context
from agentvault.core.tokens import CHARS_PER_TOKEN
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.options import (
    AllSessions,
    AsOf,
    Author,
    Branch,
    File,
    Limit,
    MachineName,
    Project,
    Query,
    Since,
    Source,
    Until,
    make_filter,
    moment,
)
from agentvault.workspace.workspace import open_workspace


@operation(
    command="search",
    tool="vault_search",
    examples=(
        'search "why did we switch to GraphQL"',
        'search "auth bug" --project my-saas-app --since 30d',
        "search '\"connection refused\" redis' --source codex",
        'search "rate limiter" --author ann',
        "search --since yesterday --until yesterday",
    ),
)
def search(
    ctx: Context,
    query: Query = "",
    *,
    project: Project = None,
    author: Author = None,
    source: Source = None,
    branch: Branch = None,
    file: File = None,
    machine: MachineName = None,
    type: Annotated[str | None, Doc("Only notes of this type", metavar="TYPE", also=("kind",))] = None,
    tag: Annotated[str | None, Doc("Only notes with this tag", metavar="TAG", plain=True)] = None,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    speaker: Annotated[Literal["user", "agent"] | None, Doc("Only what they said", plain=True)] = None,
    max_tokens: Annotated[
        int | None,
        Doc(
            "Size of the reply; 1200 by default",
            metavar="N",
            bounds=(200, 100_000),
            most_in_tools=MOST_TOKENS,
        ),
    ] = None,
    all: AllSessions = False,
    limit: Limit = 5,
) -> Matches:
    """Search notes and the past sessions of every coding agent, by keyword and meaning.

    With filters and no query, lists sessions, newest first: what was done yesterday.
    """
    now = moment(as_of)
    with open_workspace(ctx) as workspace:
        knowledge = workspace.knowledge(with_client_files=True, offer_ingest=True)
        conditions = make_filter(workspace.history, project, source, branch, file, since, until, now, machine)
        wanted = SearchFilter(conditions, type or None, tag or None, all_sessions=all, author=author or None)
        room = max_tokens or (ctx.reply_chars and ctx.reply_chars // CHARS_PER_TOKEN)
        if is_no_query(query, wanted):
            return list_sessions(workspace, knowledge.catalogue, wanted, limit, room, now)
        if not (ctx.vault or speaker) and (period := period_asked_about(query, wanted, now)):
            listed = list_sessions(workspace, knowledge.catalogue, period, limit, room, now)
            if listed.matches:
                return listed
        tokens = max_tokens or default_tokens(limit)
        return find_matches(
            workspace, knowledge, query, wanted, limit, speaker=speaker, max_tokens=tokens, now=now
        )
