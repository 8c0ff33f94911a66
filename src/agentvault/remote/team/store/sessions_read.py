"""Reading teammates' sessions from the server."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection


def authors_in(connection: "Connection", projects: list[int]) -> tuple[str, list[str]]:
    """The user's role, and the others that share one of these projects."""
    query = """SELECT author(), ARRAY(
        SELECT DISTINCT author FROM shares WHERE project = ANY (%s) AND author != author() ORDER BY author
    )"""
    [(me, others)] = connection.execute(query, [projects])
    return me, others
