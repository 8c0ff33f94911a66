"""Asking a client's model one question, with no tools, and leaving no session behind.

Cursor's command line has no way to turn its tools off, so it is not here.
"""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput, NotFound
from agentvault.core.files import make_private_folder
from agentvault.core.programs import find_program
from agentvault.core.untrusted import HARMLESS_AT
from agentvault.history.ingest.own_learning import RUN_FOLDER
from agentvault.history.store import History
from agentvault.install.clients.registry import CLIENTS
from agentvault.recall.learning.clients import claude_code, codex, gemini, opencode, pi
from agentvault.recall.learning.clients.process import Program

_ASKERS: dict[str, Callable[[Program, str], str]] = {
    "claude-code": claude_code.ask,
    "codex": codex.ask,
    "opencode": opencode.ask,
    "pi": pi.ask,
    "gemini": gemini.ask,
}


@dataclass(frozen=True)
class Lender:
    """An installed client, whose model is borrowed."""

    name: str
    path: str
    search_path: str  # It may need `node` from here.

    @property
    def title(self) -> str:
        title: str = CLIENTS[self.name].title
        return title

    def ask(self, ctx: Context, prompt: str) -> str:
        """The caller must hold the lock of a run, since all runs share one working folder."""
        folder = ctx.data / RUN_FOLDER
        make_private_folder(folder)
        try:
            program = Program(self.title, self.path, self.search_path, folder.resolve(), ctx.machine)
            return _ASKERS[self.name](program, prompt.replace("@", HARMLESS_AT)).replace(HARMLESS_AT, "@")
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def folders(self) -> list[str]:
        """What a scheduler's PATH may lack."""
        programs = filter(None, (self.path, shutil.which("node", path=self.search_path)))
        return list(dict.fromkeys(str(Path(program).parent) for program in programs))


def _installed(history: History, name: str) -> Lender | None:
    folders = [*history.ctx.machine.env.get("PATH", "").split(os.pathsep), *history.config.learning.path]
    search_path = os.pathsep.join(filter(os.path.isabs, folders))
    path = find_program(CLIENTS[name].programs[0], search_path)
    return Lender(name, path, search_path) if path else None


def choose_lender(history: History, name: str | None = None) -> Lender:
    """The client that is named here or in the settings, or else the installed one with the most sessions."""
    if name := name or history.config.learning.client:
        if name not in _ASKERS:
            raise InvalidInput(
                f"`learn` cannot use {name!r}. It can turn the tools off in: {', '.join(_ASKERS)}."
            )
        if lender := _installed(history, name):
            return lender
        raise NotFound(
            f"`{CLIENTS[name].programs[0]}` is not on the PATH. Name another client with --client."
        )
    sessions = {source: each.sessions for source, each in history.sessions.activity_by_source(()).items()}
    for each in sorted(_ASKERS, key=lambda each: -sessions.get(each, 0)):
        if lender := _installed(history, each):
            return lender
    raise NotFound(
        f"None of these clients is on the PATH: {', '.join(_ASKERS)}. "
        "Run the `learn` workflow inside your client, or use --packet and --answer."
    )
