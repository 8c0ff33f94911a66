"""Acting for a thin client, in its folder, with its environment and its permissions."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import click
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream

from agentvault.cli.main import cli, run
from agentvault.cli.shell import NeedsOwnProcess, Shell
from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.core.machine import Machine
from agentvault.hooks import contexts  # noqa: F401 - `answer` would import it late, perhaps after an upgrade.
from agentvault.hooks.answer import answer
from agentvault.hooks.events import parse_event
from agentvault.ipc.address import line
from agentvault.mcp.server import CallPool, Connection, serve_lines
from agentvault.recall.cues.settled import cue  # noqa: F401 - As for `contexts`.

_LONGEST_LINE = 64 << 20


class Lines:
    """A socket as the SDK's stdio transport wants it: lines in, and text out."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._buffered = BufferedByteReceiveStream(stream)

    def __aiter__(self) -> "Lines":
        return self

    async def __anext__(self) -> str:
        try:
            return (await self._buffered.receive_until(b"\n", _LONGEST_LINE)).decode(errors="replace")
        except (anyio.IncompleteRead, anyio.BrokenResourceError):
            raise StopAsyncIteration from None

    async def write(self, text: str) -> None:
        # If the client has gone, the reading side is about to see that.
        with suppress(anyio.BrokenResourceError):
            await self._stream.send(text.encode())

    async def flush(self) -> None:
        pass


class _RemoteShell(Shell):
    """Gathers what would be printed. What needs the person's own terminal is sent back to run there."""

    def __init__(self, host: Context, hello: dict[str, Any]) -> None:
        machine = Machine(Path(hello["home"]), hello["env"])
        terminals = hello.get("terminals", (False, False, False))
        super().__init__(machine, Path(hello["cwd"]), host.data, terminals, hello.get("request"))
        self.is_remote = True
        self.listings = host.listings
        self.shortcuts = host.shortcuts
        self.pid = hello.get("pid", self.pid)
        self.printed = {"out": "", "err": ""}

    def print(self, text: str, *, error: bool = False) -> None:
        self.printed["err" if error else "out"] += f"{text}\n"

    def confirm(self, question: str, default: bool = False) -> bool | None:
        if self.can_ask:
            raise NeedsOwnProcess
        return None

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        yield lambda amount: None


def run_command(host: Context, hello: dict[str, Any]) -> dict[str, Any]:
    """An answer without a status tells the client to run the command itself."""
    if hello["env"].get("TZ") != os.environ.get("TZ"):
        return {}  # A process has one time zone.
    shell = _RemoteShell(host, hello)
    try:
        return {"status": run(hello["arguments"], shell), **shell.printed}
    except NeedsOwnProcess:
        return {}


def run_hook(host: Context, hello: dict[str, Any], save: Callable[[Machine], None]) -> dict[str, str]:
    ctx = _RemoteShell(host, hello).context()
    try:
        event = parse_event(hello["client"], hello["event"])
        if event and event.moment in ("save", "reset"):
            save(ctx.machine)
        return {"out": answer(ctx, event) if event else ""}
    except (VaultError, OSError) as error:
        return {"out": "", "err": str(error)}


def _parse_serve(host: Context, hello: dict[str, Any]) -> Connection | None:
    """What `serve` was asked for, or None if that is an error, which the client then finds for itself."""
    shell = _RemoteShell(host, hello)
    shell.connection = hello["connection"]
    shell.pid = hello["pid"]
    try:
        connection: Connection = cli.main(hello["arguments"], "agentvault", standalone_mode=False, obj=shell)
    except (click.ClickException, VaultError, NeedsOwnProcess):
        return None
    return connection


async def serve_client(
    host: Context, hello: dict[str, Any], lines: Any, calls: CallPool, output: Any = None
) -> None:
    connection = _parse_serve(host, hello)
    output = output or lines
    await output.write(line({"serving": connection is not None}).decode())
    await output.flush()
    if connection:
        await serve_lines(connection, calls, lines, output)


def serve_privately(folder: Path) -> None:
    """Serve the one client that has started this process, because no daemon could be."""
    incoming = open(os.dup(0), encoding="utf-8", errors="replace", newline="\n")  # noqa: SIM115
    # On Windows, a library or a child that so much as looks at a pipe waits for the read that is under way.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    outgoing = open(sys.stdout.fileno(), "w", encoding="utf-8", newline="\n")  # noqa: SIM115
    host = Context(Machine.current(), folder, folder)
    hello = json.loads(incoming.readline())

    async def main() -> None:
        await serve_client(host, hello, anyio.wrap_file(incoming), CallPool(), anyio.wrap_file(outgoing))

    anyio.run(main)
    os._exit(0)
