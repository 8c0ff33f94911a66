"""A teammate's connection to the test server, which can be cut at any moment or during a commit."""

import socket
import threading
from contextlib import suppress

from agentvault.core.remotes import Remote, remove_remote, save_remote
from agentvault.postgres.projects import save_team_projects, team_projects


class Wire:
    def __init__(self, team, mate):
        self.sent = b""
        self.attempts = 0
        self._is_cut, self._at_commit = False, None
        self._port, self._sockets = team.server.port, []
        self._listener = socket.create_server(("127.0.0.1", 0))
        projects = team_projects(mate.data, mate.remote)
        remove_remote(mate.data, mate.remote)
        address = mate.remote.address.replace(f":{self._port}/", f":{self._listener.getsockname()[1]}/")
        mate.remote = Remote(kind="team", address=address)
        save_remote(mate.data, mate.remote)
        save_team_projects(mate.data, mate.remote, projects)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._is_cut = True
        self._drop()

    def mend(self):
        self._is_cut = False

    def break_next_commit(self, *, arrives, for_good=False):
        self._at_commit = arrives, for_good

    def close(self):
        self.cut()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _drop(self):
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.attempts += 1
                if self._is_cut:
                    client.close()
                    continue
                server = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += client, server
                threading.Thread(target=self._pass_up, args=(client, server), daemon=True).start()
                threading.Thread(target=self._pass_down, args=(server, client), daemon=True).start()

    def _pass_up(self, client, server):
        with suppress(OSError):
            while data := client.recv(65536):
                self.sent += data
                if self._at_commit and b"COMMIT" in data:
                    (arrives, self._is_cut), self._at_commit = self._at_commit, None
                    client.shutdown(socket.SHUT_RDWR)
                    if arrives:
                        server.sendall(data)
                    break
                server.sendall(data)
            server.shutdown(socket.SHUT_WR)

    def _pass_down(self, server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
