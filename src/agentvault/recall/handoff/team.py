"""Choosing between the user's latest session here and a teammate's."""

import time
from contextlib import suppress

from agentvault.core.dates import age
from agentvault.core.errors import NotFound
from agentvault.core.projects.places import COMMON_BRANCHES, checkout_of
from agentvault.history.catalogue.sessions import Catalogue
from agentvault.history.refs import ref
from agentvault.history.summary import origin
from agentvault.recall.handoff.sessions import latest_session
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.store import sessions_read
from agentvault.remote.team.store.sessions_read import SessionKey
from agentvault.remote.team.teammates.borrowing import Borrower
from agentvault.remote.team.teammates.reading import borrow_for_handoff
from agentvault.workspace.freshness import Freshness

_LOOKED_AT = 10
_SHORTEST_WORK = 3  # Records: with fewer, no tool was used.


def session_to_continue(
    own: Catalogue, freshness: Freshness, source: str | None, author: str | None
) -> tuple[Catalogue, int]:
    """Without an author it is the user's own, unless there is none."""
    ctx = own.history.ctx
    scope = TeamScope(own, freshness, ctx.cwd, author)
    if not scope:
        return own, latest_session(own, source)
    checkout = checkout_of(str(ctx.cwd), ctx.machine.home)
    branch = checkout.branch() if checkout else None
    if scope.includes_me:
        with suppress(NotFound):
            document = latest_session(own, source)
            if branch:
                _mention_later_work(scope, document, branch, source)
            return own, document
    borrower = Borrower(scope)

    def fetch(server: Server) -> int | None:
        # Everybody has worked on `main` at some time, so that says nothing of which work is meant.
        key = _latest(scope, server, source, branch) if branch and branch not in COMMON_BRANCHES else None
        key = key or _latest(scope, server, source, None)
        if key is None:
            return None
        borrow_for_handoff(borrower, server, key)
        document = borrower.document(key)
        return document if document in borrower.catalogue.whole else None

    found = list(filter(None, scope.ask(fetch, required=bool(scope.author))))
    if found:
        if not scope.author:
            freshness.notices.append("No earlier session of yours fits, so this is a teammate's.")
        return borrower.catalogue, found[0]
    try:
        if scope.includes_me:
            return own, latest_session(own, source)
        raise NotFound(f"No session of {scope.author!r} is known for {ctx.cwd}.")
    except NotFound as error:
        raise NotFound(" ".join([str(error), *freshness.notices])) from None


def _latest(scope: TeamScope, server: Server, source: str | None, branch: str | None) -> SessionKey | None:
    listed = Borrower(scope)
    return next(iter(_candidates(listed, server, source, branch)), None)


def _candidates(listed: Borrower, server: Server, source: str | None, branch: str | None) -> list[SessionKey]:
    """The latest come first, but one that used no tool comes after the others."""
    projects, history = list(server.projects), listed.catalogue.history
    keys = sessions_read.latest_main(server.connection, projects, server.authors, _LOOKED_AT, source, branch)
    listed.take_listed(server, keys)
    sizes = {
        key: history.sessions.record_count(document)
        for key in keys
        if (document := listed.document(key)) and not history.header(document).info.observer
    }
    return sorted(sizes, key=lambda key: sizes[key] < _SHORTEST_WORK)


def _mention_later_work(scope: TeamScope, document: int, branch: str, source: str | None) -> None:
    """A notice is outside the wrapper for stored text, so it has nothing that the teammate wrote."""
    own, listed = scope.catalogue, Borrower(scope)
    since = own.history.sessions.totals(document).ended if origin(own, document).branch == branch else 0
    for keys in scope.ask(lambda server: _candidates(listed, server, source, branch)):
        for theirs in filter(None, map(listed.document, keys[:1])):
            ended = listed.catalogue.history.sessions.totals(theirs).ended
            if ended > since:
                name = ref(listed.catalogue.history.header(theirs).name)
                scope.freshness.notices.append(
                    f"A teammate was the last to work on this branch ({age(ended, time.time())}). "
                    f"To continue that work instead, ask for the handoff of {name}."
                )
