"""One exchange with a team's server."""

import time
from typing import TYPE_CHECKING

import msgspec

from agentvault.core.context import Context
from agentvault.core.remotes import Remote
from agentvault.history.catalogue.stamps import stamped_sessions
from agentvault.history.refs import ref
from agentvault.postgres import access
from agentvault.postgres.connection import Refused, connect, translating
from agentvault.postgres.projects import TeamProject
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.backlog import unagreed
from agentvault.remote.team.ledger import Ledger, Settled, read_ledger, save_ledger
from agentvault.remote.team.notes.exchange import exchange_notes
from agentvault.remote.team.project_list import refresh_projects
from agentvault.remote.team.scope import note_answer
from agentvault.remote.team.screening.outgoing import Outgoing
from agentvault.remote.team.search.rows import send_late_vectors
from agentvault.remote.team.sessions.copies import Unreadable
from agentvault.remote.team.sessions.holds import exchange_holds
from agentvault.remote.team.sessions.receiving import copy_some
from agentvault.remote.team.sessions.sending import Sender
from agentvault.remote.team.store import own_sessions, withheld
from agentvault.remote.team.teammates.error_digest import refresh_error_digest, without_digest_if_locked_out
from agentvault.tasks.server.handover import exchange_work
from agentvault.workspace.workspace import Workspace, open_workspace

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def exchange(ctx: Context, remote: Remote, outcome: Outcome, deadline: float | None) -> None:
    ledger = read_ledger(ctx.data, remote)
    save_ledger(ctx.data, remote, ledger)  # The server is about to be told its token.
    with (
        without_digest_if_locked_out(ctx, remote),
        connect(ctx, remote.address) as connection,
        open_workspace(ctx) as workspace,
    ):
        workspace.index_archive(None if deadline is None else max(deadline - time.monotonic(), 0.1))
        try:
            projects = refresh_projects(workspace.history, connection, remote, ledger)
            note_answer(ctx.data, remote)
            granted = [project for project in projects if project.granted]
            try:
                refresh_error_digest(workspace.history, connection, remote)
                exchange_notes(workspace, connection, remote, granted, outcome, deadline)
            except Exception:
                if not connection.closed:  # Removals must not wait until this fault is mended.
                    _exchange_history(workspace, connection, projects, ledger, outcome, deadline)
                raise
            _exchange_history(workspace, connection, projects, ledger, outcome, deadline)
        finally:
            save_ledger(ctx.data, remote, ledger)
        shared = [project for project in projects if project.shared and project.granted]
        exchange_work(ctx, connection, remote, shared)
        ids = [project.id for project in shared]
        outcome.backlog += send_late_vectors(workspace.history, connection, remote, ids, deadline)


def _exchange_history(
    workspace: Workspace,
    connection: "Connection",
    projects: list[TeamProject],
    ledger: Ledger,
    outcome: Outcome,
    deadline: float | None,
) -> None:
    ctx, history = workspace.ctx, workspace.history
    if not projects:
        return
    if history.needs_long_rebuild():  # A session's relatives may be missing.
        outcome.backlog += 1
        return
    held = exchange_holds(history, connection, ledger)
    machine = ledger.machine(ctx.data)
    shares = access.my_shares(connection)
    digests = own_sessions.digests(connection)
    withholding = withheld.digests(connection, machine)
    sessions = stamped_sessions(history.index)
    ledger.sessions = {id: ledger.sessions.get(id, {}) for id in shares}

    work: list[tuple[Outgoing, str, str]] = []
    for project in projects:
        if project.id not in shares:
            continue
        outgoing = Outgoing(history, project, sessions, held)
        outcome.faults += unagreed(ctx, project, sessions)
        names = outgoing.names() if project.shared and project.granted else []
        names += [name for id, name in (*digests, *withholding) if id == project.id]
        settled = ledger.sessions[project.id]
        ledger.sessions[project.id] = {name: settled[name] for name in names if name in settled}
        for name in dict.fromkeys(names):
            last, key = settled.get(name, Settled()), (project.id, name)
            others = withholding.get(key, "")
            if (last.stamp, last.digest, last.others) != (outgoing.stamp(name), digests.get(key, ""), others):
                work.append((outgoing, name, others))

    def urgency(job: tuple[Outgoing, str, str]) -> tuple[bool, bool]:
        """Removing must not wait behind a long first sending."""
        outgoing, name, _ = job
        return (outgoing.project.id, name) not in digests, outgoing.belongs(name) and not outgoing.is_held(
            name
        )

    work.sort(key=urgency)
    if not work:
        return

    sender = Sender(workspace, connection, access.who_am_i(connection)[0], machine, outcome)
    outcome.backlog += len(work)
    absent = {
        name: outgoing
        for outgoing, name, _ in work
        if (outgoing.project.id, name) in digests and name not in sessions and not outgoing.is_held(name)
    }
    with ctx.reporter.progress("Exchanging with the team", len(work)) as advance:
        for number, (outgoing, name, others) in enumerate(work):
            if ctx.cancelled.is_set() or (number and deadline is not None and time.monotonic() > deadline):
                return
            if name in absent:
                outcome.received += copy_some(connection, absent)
            settled = ledger.sessions[outgoing.project.id]
            try:
                with translating():
                    now = sender.settle(outgoing, name, settled.get(name, Settled()))
            except (Refused, Unreadable) as error:
                outcome.faults.append(f"Session {ref(name)} is not in step. {error}")
                now = None
            if now:
                settled[name] = msgspec.structs.replace(now, stamp=outgoing.stamp(name), others=others)
                outcome.backlog -= 1
            advance(1)
