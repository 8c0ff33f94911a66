"""Teammates' decisions. The server sends the statements of their sessions, and none of the turns."""

import dataclasses

from agentvault.history.catalogue.sessions import Filter
from agentvault.history.decision_log import Rated, rated_decisions, topic_terms
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.teammates.borrowing import MOST_STATEMENTS, Borrower


def teammates_decisions(scope: TeamScope, wanted: Filter, topic: str | None) -> list[Rated]:
    borrower = Borrower(scope)

    def fetch(server: Server) -> list[str]:
        terms = topic_terms(topic or "")
        if not borrower.take_statements(server, server.projects, wanted.since or 0, wanted.until, terms):
            scope.freshness.mark_incomplete(
                f"Only teammates' latest {MOST_STATEMENTS:,} decisions were looked at. "
                "Name a project, or use `until` for earlier ones."
            )
        return server.authors

    authors = {author for found in scope.ask(fetch) for author in found}
    catalogue = borrower.catalogue
    documents = catalogue.select(dataclasses.replace(wanted, project=None))
    documents = [each for each in documents if catalogue.history.header(each).author in authors]
    return rated_decisions(
        catalogue,
        documents,
        wanted,
        topic,
        lambda each: borrower.surroundings[each.document, each.position],
        overruled_also_by=scope.catalogue,
    )
