"""What waits for a team's server, found without contacting it."""

import shlex

from agentvault.core.context import Context
from agentvault.core.plural import plural
from agentvault.core.projects.identity import identity_of
from agentvault.core.remotes import Remote
from agentvault.history.catalogue.stamps import Stamped, stamped_sessions
from agentvault.postgres.projects import TeamProject, known_projects
from agentvault.remote.team.ledger import Settled, read_ledger
from agentvault.remote.team.screening.outgoing import Outgoing
from agentvault.remote.team.sessions.holds import read_holds
from agentvault.workspace.workspace import open_workspace


def waiting(ctx: Context, remote: Remote, *, only_sent: bool = False) -> int:
    """Count the sessions that have changed here since the last exchange, and the unshares.

    With `only_sent`, only what is on the server counts, since a change to that may be a removal.
    """
    projects, ledger = known_projects(ctx.data, remote), read_ledger(ctx.data, remote)
    count = sum(project.leaving for project in projects)
    active = [each for each in projects if each.shared or (ledger.sessions.get(each.id) and not each.leaving)]
    if not active:
        return count
    with open_workspace(ctx) as workspace:
        sessions = stamped_sessions(workspace.index)
        for project in active:
            outgoing = Outgoing(workspace.history, project, sessions, read_holds(ctx.data))
            settled = ledger.sessions.get(project.id, {})
            names = {name for name, last in settled.items() if last.digest}
            if project.shared and project.granted and not only_sent:
                names.update(name for name in outgoing.names() if not outgoing.is_held(name))
            count += sum(settled.get(name, Settled()).stamp != outgoing.stamp(name) for name in names)
    return count


def unagreed(ctx: Context, project: TeamProject, sessions: dict[str, Stamped]) -> list[str]:
    """The faults of a shared project that is not sent whole."""
    if not project.shared or project.place is None:
        return []
    if not project.granted:
        return [
            f"Your grant for {project.name} was revoked, so nothing new is sent. "
            f"`agentvault remote unshare {shlex.quote(project.name)}` removes what you have sent."
        ]
    identity = identity_of(ctx)
    places = {session.place for session in sessions.values()}
    joined = {
        each for each in places if identity.same(project.place, each) and not project.covers(identity, each)
    }
    if not joined:
        return []
    count = plural(sum(session.place in joined for session in sessions.values()), "session")
    return [
        f"{count} joined {project.name} after you shared it, and will not be sent. "
        "To send them, run `agentvault remote share` for it again."
    ]
