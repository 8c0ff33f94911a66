"""Teammates' sessions for a search that has filters and no query."""

from dataclasses import dataclass

from agentvault.history.catalogue.sessions import Filter
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.search.asking import SECONDS, scope_on
from agentvault.remote.team.search.results import TeamResults, TeamSession, is_time
from agentvault.remote.team.store import search as store


@dataclass(frozen=True)
class TeamEntry:
    session: TeamSession
    started: float  # Both are within the period.
    ended: float


def newest_of_team(
    team: TeamScope, wanted: Filter, all_sessions: bool, limit: int
) -> tuple[list[TeamEntry], int]:
    """The newest `limit` of each server, and how many pass in all."""

    def newest(server: Server) -> tuple[list[TeamEntry], int]:
        connection, projects, results = server.connection, list(server.projects), TeamResults()
        scope = scope_on(team.catalogue.history.ctx, server, projects, wanted, all_sessions)
        with connection.transaction():
            store.limit_time(connection, SECONDS)
            listed = store.newest_sessions(connection, scope, limit)
            rows = store.sessions_with_heads(connection, projects, [each.session for each in listed])
        numbers = results.add_sessions(team, server, rows)
        entries = [
            TeamEntry(results.sessions[numbers[each.session]], each.started, each.ended)
            for each in listed
            if each.session in numbers and is_time(each.started) and is_time(each.ended)
        ]
        return entries, listed[0].total if listed else 0

    answers = team.ask(newest)
    return [entry for entries, _ in answers for entry in entries], sum(total for _, total in answers)
