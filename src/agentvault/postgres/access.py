"""The server's projects, who was granted them, and who shares them."""

from typing import TYPE_CHECKING

from msgspec import Struct

from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.untrusted import one_line, printable

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection

LONGEST_NAME = 200


class ServerProject(Struct, frozen=True):
    id: int
    name: str
    remote: str
    root_commit: str


def granted_projects(connection: "Connection") -> list[ServerProject]:
    rows = connection.execute("SELECT id, name, remote, root_commit FROM projects ORDER BY id")
    return [
        ServerProject(id, printable(one_line(name, LONGEST_NAME)), printable(one_line(remote, 1000)), commit)
        for id, name, remote, commit in rows
    ]


def who_am_i(connection: "Connection") -> tuple[str, bool]:
    """The role, and whether it owns the schema."""
    [(role, is_owner)] = connection.execute("SELECT author(), is_owner()")
    return role, is_owner


def add_project(connection: "Connection", name: str, remote: str, root_commit: str) -> ServerProject:
    query = "INSERT INTO projects (name, remote, root_commit) VALUES (%s, %s, %s) RETURNING id"
    [(id,)] = connection.execute(query, [name, remote, root_commit])
    return ServerProject(id, name, remote, root_commit)


def identify_project(connection: "Connection", project: int, remote: str, root_commit: str) -> None:
    connection.execute("SELECT identify_project(%s, %s, %s)", [project, remote, root_commit])


def _role_id(connection: "Connection", role: str) -> int:
    row = connection.execute("SELECT oid FROM pg_roles WHERE rolname = %s::text", [role]).fetchone()
    if row is None:
        raise NotFound(f"The server has no role {role!r}. Create it first, with `createuser --pwprompt`.")
    return int(row[0])


def add_member(connection: "Connection", project: int, role: str) -> None:
    query = "INSERT INTO members VALUES (%s, %s::oid) ON CONFLICT DO NOTHING"
    connection.execute(query, [project, _role_id(connection, role)])


def remove_member(connection: "Connection", project: ServerProject, role: str) -> None:
    query = "DELETE FROM members WHERE project = %s AND member = %s::oid"
    if not connection.execute(query, [project.id, _role_id(connection, role)]).rowcount:
        granted = ", ".join(members(connection, project.id)) or "no role"
        raise InvalidInput(
            f"{role!r} has no grant of its own for {project.name}. It is granted to {granted}."
        )


def members(connection: "Connection", project: int) -> list[str]:
    query = "SELECT rolname FROM members JOIN pg_roles ON oid = member WHERE project = %s ORDER BY rolname"
    return [printable(one_line(name, 63)) for (name,) in connection.execute(query, [project])]


def my_shares(connection: "Connection") -> set[int]:
    return {id for (id,) in connection.execute("SELECT project FROM shares WHERE author = author()")}


def add_share(connection: "Connection", project: int) -> None:
    connection.execute("INSERT INTO shares (project) VALUES (%s) ON CONFLICT DO NOTHING", [project])


def remove_share(connection: "Connection", project: int) -> None:
    """All that the user has sent to the project goes with it."""
    connection.execute("DELETE FROM shares WHERE project = %s AND author = author()", [project])
