"""Keeping this machine's list of the server's projects in step with the grants and shares there."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentvault.core.projects.identity import identity_of
from agentvault.core.remotes import Remote
from agentvault.history.store import History
from agentvault.postgres import access
from agentvault.postgres.projects import TeamProject, known_projects, save_team_projects
from agentvault.remote.team.ledger import Ledger
from agentvault.remote.team.matching import best_local, best_on_server, local_projects

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def refresh_projects(
    history: History, connection: "Connection", remote: Remote, ledger: Ledger
) -> list[TeamProject]:
    """Carry out waiting unshares. Return the projects that are granted, or still hold something of ours."""
    ctx = history.ctx
    before = known_projects(ctx.data, remote)
    granted = access.granted_projects(connection)
    names = {each.id: each.name for each in granted}
    # In a database that was set up anew, an ID can stand for another project.
    known = {each.id: each for each in before if names.get(each.id, each.name) == each.name}
    for project in known.values():
        if project.leaving:
            access.remove_share(connection, project.id)
    shares = access.my_shares(connection)
    for project in known.values():
        if project.shared and project.id not in shares:
            ctx.reporter.warn(
                f"{project.name} was unshared on another machine, so this one stops sending it."
            )

    kept = {id: each for id, each in known.items() if each.shared and id in shares}
    ours = local_projects(history, ledger.root_commits) if names.keys() - kept.keys() else []
    taken = [each.place for each in kept.values() if each.place]
    projects = []
    for theirs in granted:
        if theirs.id in kept:
            projects.append(replace(kept[theirs.id], remote=theirs.remote, granted=True))
            continue
        local = best_local(theirs, ours)
        place = local.places[0] if local and best_on_server(local, ours, granted) == theirs else None
        if place and any(identity_of(ctx).same(place, each) for each in taken):
            place = None
        projects.append(TeamProject(id=theirs.id, name=theirs.name, remote=theirs.remote, place=place))
    for id in sorted(shares - names.keys()):
        projects.append(replace(known.get(id) or TeamProject(id=id, name=f"#{id}"), granted=False))
    if projects != before:
        save_team_projects(ctx.data, remote, projects)
    return projects
