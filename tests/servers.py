"""A real PostgreSQL server with pgvector, in a temporary folder. The tests and the benchmarks share it."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

from run import postgres_programs

OWNER = "owner"


class Server:
    """It listens on loopback, and trusts every role but those whose name starts with `locked`."""

    def __init__(self, **settings):
        self.programs = postgres_programs()
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-", dir=os.environ.get("PYTEST_DEBUG_TEMPROOT")))
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # It refuses root.
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._numbers = itertools.count(1)
        self._run("initdb", "--no-sync", "--username=admin", "--encoding=UTF8", "--locale=C", "--auth=trust")
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
        } | settings
        with (self.folder / "data" / "postgresql.conf").open("a", encoding="utf-8") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        rules = "host all /^locked 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (self.folder / "data" / "pg_hba.conf").write_text(rules, encoding="utf-8")
        self.start()
        with self.connect("admin", "template1") as connection:
            connection.execute("CREATE EXTENSION vector")
            connection.execute(f"CREATE ROLE {OWNER} LOGIN")

    def _run(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("pg_ctl", "--wait", "--log", self.folder / "log", "start")

    def stop(self, mode="fast"):
        self._run("pg_ctl", "--wait", "--mode", mode, "stop")

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def url(self, role, database):
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def connect(self, role, database):
        return psycopg.connect(self.url(role, database), autocommit=True)

    def add_role(self, name):
        with self.connect("admin", "postgres") as connection:
            if not connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [name]).rowcount:
                connection.execute(
                    psycopg.sql.SQL("CREATE ROLE {} LOGIN").format(psycopg.sql.Identifier(name))
                )

    def new_database(self, template="template1"):
        """Its owner is no superuser, as on a managed server."""
        name = f"team{next(self._numbers)}"
        with self.connect("admin", "postgres") as connection:
            connection.execute(f"CREATE DATABASE {name} OWNER {OWNER} TEMPLATE {template}")
        return name
