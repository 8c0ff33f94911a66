"""A team on a real server: a database that is set up, and teammates who each have a machine of their own."""

import os
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from agentvault import Memory
from agentvault.core.projects.identity import place_at
from agentvault.core.remotes import Remote, save_remote
from agentvault.postgres.idle import close_all
from agentvault.postgres.projects import TeamProject, save_team_projects
from agentvault.postgres.schema import migrate
from agentvault.remote.outcome import Outcome
from agentvault.remote.team.exchange import exchange
from tests.making import Chat, repository
from tests.servers import OWNER


@cache
def _template(server):
    name = server.new_database()
    with server.connect(OWNER, name) as connection:
        migrate(connection)
    return name


def address_of(project):
    return f"https://git.example/acme/{project}.git"


class Team:
    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.database = server.new_database(_template(server))

    def url(self, role=OWNER):
        return self.server.url(role, self.database)

    def connect(self, role=OWNER):
        """For plain SQL. Our tables need no schema in front of their names."""
        self.server.add_role(role)
        connection = self.server.connect(role, self.database)
        connection.execute("SET search_path = agentvault, public")
        return connection

    def sql(self, query, *values, role=OWNER):
        with self.connect(role) as connection:
            cursor = connection.execute(query, values or None)
            return cursor.fetchall() if cursor.description else cursor.rowcount

    @contextmanager
    def offline(self, role):
        """A role cannot connect, which is quicker than stopping the server."""
        close_all()
        with self.server.connect("admin", "postgres") as connection:
            connection.execute(f"ALTER ROLE {role} NOLOGIN")
            try:
                yield
            finally:
                connection.execute(f"ALTER ROLE {role} LOGIN")

    def everything(self):
        """The text of every row of every table, as the owner can read it."""
        with self.connect() as connection:
            tables = connection.execute(
                "SELECT tablename FROM pg_tables WHERE schemaname = 'agentvault'"
            ).fetchall()
            return repr([connection.execute(f"SELECT * FROM {table}").fetchall() for (table,) in tables])

    def grant(self, project, *roles):
        """Return the project's ID on the server."""
        self.sql("INSERT INTO projects (name) VALUES (%s) ON CONFLICT DO NOTHING", project)
        [(number,)] = self.sql("SELECT id FROM projects WHERE name = %s", project)
        for role in roles:
            self.server.add_role(role)
            self.sql("INSERT INTO members VALUES (%s, %s::regrole) ON CONFLICT DO NOTHING", number, role)
        return number

    def join(self, role, project="shop", *, machine=None, share=True, model=False):
        """A teammate who has added the server, and has a clone of a project that they were granted."""
        number = self.grant(project, role)
        mate = Teammate(self, role, self.folder / (machine or role), project, model=model)
        save_remote(mate.data, mate.remote)
        known = TeamProject(id=number, name=project, place=place_at(mate.ctx), shared=share)
        save_team_projects(mate.data, mate.remote, [known])
        if share:
            self.sql("INSERT INTO shares VALUES (%s) ON CONFLICT DO NOTHING", number, role=role)
        return mate


class Teammate:
    """One machine. `memory` and `ctx` work in its clone, and `env` is for commands and hooks."""

    def __init__(self, team, role, folder, project="shop", *, model=False):
        self.role, self.home, self.data = role, folder / "home", folder / "data"
        self.remote = Remote(kind="team", address=team.url(role))
        self.env = {"HOME": str(self.home), "USERPROFILE": str(self.home), "AGENTVAULT_HOME": str(self.data)}
        self.clone = repository(self.home / f"{folder.name}-code" / project, address_of(project))
        self.data.mkdir()
        if not model:
            (self.data / "config.toml").write_text('[search]\nmodel = ""\n', encoding="utf-8")
        self.memory = self.memory_in(self.clone)
        self.ctx = self.memory._ctx

    def memory_in(self, folder):
        with patch.dict(os.environ, self.env):
            return Memory(cwd=folder)

    def chat(self, name, **options):
        path = self.home / ".claude" / "projects" / "-work" / f"{name}.jsonl"
        return Chat(name, **{"cwd": self.clone, "path": path} | options)

    def sync(self, deadline=None):
        """Read new history, and exchange with the server."""
        self.memory.ingest()
        outcome = Outcome()
        exchange(self.ctx, self.remote, outcome, deadline)
        return outcome
