"""Bringing one of the user's sessions into step with the server: copying it here, sending and removing."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from agentvault.history.catalogue import ownership
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.ledger import Settled
from agentvault.remote.team.screening.outgoing import Outgoing, Screened
from agentvault.remote.team.sessions.copies import Copy, combined, decode_header, decode_records, without
from agentvault.remote.team.sessions.derived import SentSession, add_derived_rows
from agentvault.remote.team.sessions.receiving import news_in, take_in
from agentvault.remote.team.store import own_sessions, withheld
from agentvault.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


@dataclass
class Sender:
    workspace: Workspace
    connection: "Connection"
    author: str
    machine: str
    outcome: Outcome

    @cached_property
    def _held_keys(self) -> set[str]:
        return withheld.held_keys(self.connection)

    def settle(self, outgoing: Outgoing, name: str, before: Settled) -> Settled | None:
        """Return None if the session changed meanwhile, here or there, so that it needs another turn."""
        project = outgoing.project
        self.workspace.index.begin_read()
        head = own_sessions.head(self.connection, project.id, name)
        digest = head.digest if head else ""
        settled = Settled(outgoing.stamp(name), "", before.others, before.wrote, tuple(outgoing.exclusions))
        if outgoing.is_held(name):
            return settled if self._write(project.id, name, digest, None, None) else None

        by_machine = withheld.keys_by_machine(self.connection, project.id, name)
        earlier = by_machine.pop(self.machine, set())
        by_others = set().union(*by_machine.values())
        local = outgoing.screened(name)
        there = self._copy(project.id, name, head, local, earlier | by_others) if head else None
        if there and (news := news_in(outgoing, there, local)):
            self.outcome.received += take_in([(outgoing, news)])
            if outgoing.is_held(name):  # It has proved to be a subagent.
                return settled if self._write(project.id, name, digest, None, None) else None
            local = outgoing.screened(name)

        # A record that is not here although the server had it was forgotten, excluded or found to be a copy.
        missing = (earlier | (there.keys if there else set())) - {
            r.key for r in (local.records if local else ())
        }
        if not set(before.exclusions) <= set(outgoing.exclusions):
            missing = ownership.forgotten_among(self.workspace.history, missing) | (missing - earlier)
        by_us = missing | (self._objections(outgoing, name, local, before) if local else set())
        if by_us != earlier:
            withheld.put_keys(self.connection, project.id, name, self.machine, by_us)

        wanted = None
        adds = project.shared and project.granted and outgoing.belongs(name)
        if local:
            blocked = by_us | by_others | {each.key for each in local.records if each.key in self._held_keys}
            leads = adds and before.stamp != settled.stamp
            wanted = combined(there, local, blocked, self.workspace.history.redactor, adds=adds, leads=leads)
        if there and wanted and not project.granted and wanted.digest != there.digest:
            wanted = None  # Without a grant, a session can be deleted but not changed.
        if not self._write(project.id, name, digest, there, wanted):
            return None
        wrote = before.wrote or bool(wanted and wanted.keys - (there.keys if there else set()))
        return replace(settled, digest=wanted.digest if wanted else "", wrote=wrote)

    def _objections(self, outgoing: Outgoing, name: str, local: Screened, before: Settled) -> set[str]:
        """The records that no machine may send. Only one that knows a session's folders judges its paths."""
        if before.wrote and not outgoing.belongs(name):
            return {record.key for record in local.records}
        if outgoing.belongs(name) and (before.wrote or os.path.isdir(local.header.info.cwd)):
            return local.withheld
        return local.excluded

    def _copy(
        self, project: int, name: str, head: own_sessions.Head, local: Screened | None, blocked: set[str]
    ) -> Copy:
        """The server's copy. Usually it is the start of ours, and need not be fetched."""
        header = decode_header(name, head.header)
        if local:
            guess = Copy(header, without(local, blocked)[: head.records])
            if guess.digest == head.digest:
                return guess
        return Copy(header, decode_records(name, own_sessions.bodies(self.connection, project, name)))

    def _write(self, project: int, name: str, digest: str, there: Copy | None, wanted: Copy | None) -> bool:
        """Return False if the server no longer has the `digest` that was read."""
        if (wanted.digest if wanted else "") == digest:
            return True
        connection = self.connection
        with connection.transaction():
            if own_sessions.lock_digest(connection, project, name) != digest:
                return False
            if wanted and withheld.is_held(connection, name):
                return False
            since = len(there.records) if there and wanted and wanted.extends(there) else 0
            if digest and not since:
                own_sessions.remove(connection, project, name)
            if wanted:
                own_sessions.put(connection, wanted.row(project), since, wanted.bodies[since:])
                sent = SentSession(project, self.author, wanted.header, wanted.records, since)
                add_derived_rows(self.workspace, connection, sent)
        self.outcome.sent += 1
        return True
