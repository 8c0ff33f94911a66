"""Choosing the session to hand over, and the sessions that may have continued its work."""

from collections.abc import Collection
from itertools import islice

from agentvault.adapters.records import Call
from agentvault.core.errors import NotFound
from agentvault.core.git.checkout import Checkout
from agentvault.core.projects.places import checkout_of
from agentvault.history.catalogue.families import folded, observers, subagents_of
from agentvault.history.catalogue.sessions import Catalogue, Filter
from agentvault.history.catalogue.timeline import End, latest_main_sessions
from agentvault.history.summary import origin

_LOOKED_AT = 30
_NEAREST = 3
_MOST_LATER = 10


def _is_asking(catalogue: Catalogue, document: int) -> bool:
    """Whether this is the session that wants the handoff. Few clients tell us which that is."""
    history = catalogue.history
    if history.header(document).info.id == history.ctx.caller.name:
        return True
    total = history.sessions.record_count(document)
    calls = (each for _, each in history.records(document, max(0, total - 4)) if isinstance(each, Call))
    said = (f"{call.tool} {call.command} {call.arguments}" for call in calls)
    return any("vault_handoff" in text or "vault handoff" in text for text in said)


def _nearness(catalogue: Catalogue, document: int, here: Checkout | None) -> int:
    """3 for this branch in this worktree, 2 for this branch elsewhere, 1 for this worktree, or else 0."""
    if here is None:
        return _NEAREST
    history = catalogue.history
    header = history.header(document)
    checkout = checkout_of(header.info.cwd, history.ctx.machine.home)
    # Work that was left on another machine goes on in whichever checkout the user opens here.
    is_in_worktree = bool(header.machine) or (checkout is not None and checkout.folder == here.folder)
    branch = origin(catalogue, document).branch
    # Without a branch to compare, the worktree decides.
    is_on_branch = branch == here.branch() if branch and here.branch() else is_in_worktree
    if is_on_branch:
        return _NEAREST if is_in_worktree else 2
    return 1 if is_in_worktree else 0


def session_at_hand(
    catalogue: Catalogue, documents: Collection[int], source: str | None = None
) -> int | None:
    """Of these sessions, the latest of those nearest to the caller's branch and worktree.

    One that used no tool is taken only if there is no other, and the caller's own never is.
    """
    history = catalogue.history
    here = checkout_of(str(history.ctx.cwd), history.ctx.machine.home)
    if source:
        documents = set(catalogue.select(Filter(source=source))).intersection(documents)
    latest = _main_sessions(catalogue, documents)
    if len(latest) == _LOOKED_AT and here and here.branch():  # The branch may have rested for long.
        on_branch = set(catalogue.select(Filter(branch=here.branch()))).intersection(documents)
        latest = list(dict.fromkeys([*latest, *_main_sessions(catalogue, on_branch)]))
    best, best_rank = None, (False, False, -1)
    for document in latest:
        totals = history.sessions.totals(document)
        rank = (totals.outline.calls > 0, totals.records > 1, _nearness(catalogue, document, here))
        if rank > best_rank and not _is_asking(catalogue, document):
            best, best_rank = document, rank
            if rank == (True, True, _NEAREST):
                break
    return best


def _main_sessions(catalogue: Catalogue, documents: Collection[int]) -> list[int]:
    history = catalogue.history
    listed = (
        each for each in folded(history.index, documents) if history.header(each).info.kind != "subagent"
    )
    return list(islice(listed, _LOOKED_AT))


def latest_session(catalogue: Catalogue, source: str | None) -> int:
    cwd = catalogue.history.ctx.cwd
    project = catalogue.project_at(cwd)
    document = session_at_hand(catalogue, catalogue.documents_of([project] if project else []), source)
    if document is None:
        raise NotFound(f"No earlier session is known for {cwd}. Name one from `agentvault sessions`.")
    return document


def later_sessions(catalogue: Catalogue, document: int, documents: Collection[int]) -> list[End]:
    """Those of `documents` that ended after this one, apart from the caller's own, the newest first."""
    history = catalogue.history
    ended = history.sessions.totals(document).ended
    latest = latest_main_sessions(history.index, documents, history.ctx.caller.name, _MOST_LATER)
    return [each for each in latest if each.time > ended and not _is_asking(catalogue, each.document)]


def follow_ups(catalogue: Catalogue, document: int) -> list[int]:
    """Its subagents, and the next sessions in its folder and on its branch."""
    history = catalogue.history
    header = history.header(document)
    own = header.info
    project = catalogue.projects.get(header.place)
    ended = history.sessions.totals(document).ended
    ours = catalogue.documents_of([project] if project else []) - {document} - observers(history.index)
    later: list[int] = []
    for each in reversed(catalogue.select(Filter(since=ended))):
        if each in ours and len(later) < _MOST_LATER:
            info = history.header(each).info
            is_elsewhere = own.branches and info.branches and set(own.branches).isdisjoint(info.branches)
            if info.cwd == own.cwd and not is_elsewhere and history.header(each).author == header.author:
                later.append(each)
    subagents = subagents_of(history.index, document)
    return subagents[-_MOST_LATER:] + later
