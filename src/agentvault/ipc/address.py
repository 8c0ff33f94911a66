"""Reaching the daemon of a data folder."""

import json
import os
import socket
import sys
import time

from agentvault import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from subprocess import Popen
    from typing import Any

ADDRESS_FILE = "daemon.json"
LOG_FILE = "daemon.log"
_START_SECONDS = 10.0


def daemon_allowed(env: "Mapping[str, str]") -> bool:
    return env.get("AGENTVAULT_NO_DAEMON", "") in ("", "0")


def version_key(version: str) -> list[int]:
    """The number that each part starts with, for comparing: `0.2.0rc1` gives `[0, 2, 0]`."""
    numbers = []
    for part in version.split("."):
        suffix = part.lstrip("0123456789")
        numbers.append(int(part.removesuffix(suffix) or 0))
    return numbers


def line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


def terminals() -> list[bool]:
    """Which of the three standard streams are terminals."""
    return [bool(stream and stream.isatty()) for stream in (sys.stdin, sys.stdout, sys.stderr)]


def greeting(kind: str, **more: object) -> "dict[str, Any]":
    """What a daemon needs in order to act as this process would."""
    surroundings = {"cwd": os.getcwd(), "home": os.path.expanduser("~"), "env": dict(os.environ)}
    return {"kind": kind, "pid": os.getpid(), **surroundings, **more}


class Link:
    """An open connection, with the daemon's answer to the greeting."""

    def __init__(
        self,
        folder: str,
        hello: "Mapping[str, Any]",
        answer_seconds: float | None = None,
        connect_seconds: float = 2.0,
    ) -> None:
        """Raises `Unreachable` if nothing was sent, and another `OSError` if no answer came."""
        try:
            with open(os.path.join(folder, ADDRESS_FILE), "rb") as file:
                found = json.load(file)
            is_unix_socket = isinstance(found["address"], str)
            self._socket = socket.socket(socket.AF_UNIX if is_unix_socket else socket.AF_INET)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Unreachable from error
        self.incoming = self._socket.makefile("rb")
        try:
            self._socket.settimeout(connect_seconds)
            self._socket.connect(found["address"] if is_unix_socket else ("127.0.0.1", found["address"]))
            # The daemon speaks first. One that is stuck, or a stranger on an old port, is told nothing.
            if self.incoming.readline(200).strip() != str(found.get("banner")).encode():
                raise ConnectionError
        except OSError as error:
            self.close()
            raise Unreachable from error
        try:
            self._socket.settimeout(answer_seconds)
            self.send(line({**hello, "token": found.get("token"), "version": __version__}))
            self.answer: dict[str, Any] = json.loads(self.incoming.readline())
            self._socket.settimeout(None)
        except (OSError, ValueError) as error:
            self.close()
            raise ConnectionError from error

    def send(self, data: bytes) -> None:
        self._socket.sendall(data)

    def finish(self) -> None:
        self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        self.incoming.close()
        self._socket.close()


class Unreachable(ConnectionError):
    """No daemon took the connection, so nothing was sent to one."""


def ask(folder: str, kind: str) -> "dict[str, Any] | None":
    """The daemon's answer to a greeting that needs no more, or None if there is no daemon."""
    try:
        link = Link(folder, {"kind": kind}, _START_SECONDS)
    except OSError:
        return None
    link.close()
    return link.answer


def daemon_command(*arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "agentvault.daemon", *arguments]


def own_command() -> tuple[str, ...]:
    """How another program starts this one, whatever its PATH. It stays the same across upgrades."""
    name = "agentvault.exe" if os.name == "nt" else "agentvault"
    script = os.path.join(os.path.dirname(sys.executable), name)
    return (script,) if os.path.isfile(script) else (sys.executable, "-P", "-m", "agentvault")


def detach(command: list[str], env: "Mapping[str, str]", log: int | None = None) -> "Popen[bytes]":
    """Start a process that outlives this one, and holds none of its pipes."""
    import subprocess

    def launch(flags: int) -> "Popen[bytes]":
        return subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log or subprocess.DEVNULL,
            stderr=subprocess.STDOUT,
            cwd=os.path.abspath(os.sep),  # Otherwise it would keep somebody's folder in use.
            env={"MALLOC_ARENA_MAX": "1", **env},  # glibc keeps freed memory for each thread.
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform != "win32":
        return launch(0)
    # It gets a hidden console. With none, each git that it runs would open a window.
    flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    try:
        return launch(flags | subprocess.CREATE_BREAKAWAY_FROM_JOB)
    except (
        PermissionError
    ):  # The client's job lets nothing leave. When it ends, the next call starts another.
        return launch(flags)


def start(folder: str, env: "Mapping[str, str]", *, wait: bool) -> bool:
    """Start a daemon, which gives way if there is one. With `wait`, returns whether one then answers."""
    import threading

    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        log = os.open(os.path.join(folder, LOG_FILE), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        try:
            process = detach(daemon_command(folder), env, log)
        finally:
            os.close(log)
    except OSError:
        return False
    threading.Thread(target=process.wait, daemon=True).start()
    deadline = time.monotonic() + _START_SECONDS
    while wait and time.monotonic() < deadline and process.returncode in (None, 0):
        answer = ask(folder, "status")
        if answer and "pid" in answer:
            return True
        time.sleep(0.03)
    return False
