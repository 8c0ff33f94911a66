"""Where a command was typed: its surroundings, its output, and the person who may be there."""

import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from agentvault.core.context import Caller, Context, Reporter, Shortcuts
from agentvault.core.errors import VaultError
from agentvault.core.folders import data_folder
from agentvault.core.listing_cache import ListingCache
from agentvault.core.machine import Machine
from agentvault.core.untrusted import printable
from agentvault.ipc import address

_BAR_DELAY_SECONDS = 0.4  # Work that ends sooner shows no bar.


class NeedsOwnProcess(Exception):
    """The daemon cannot run this command, and has changed nothing. The client must run it itself."""


class Shell(Reporter):
    def __init__(
        self, machine: Machine, cwd: Path, data: Path, terminals: Sequence[bool], request: str | None = None
    ) -> None:
        self.machine = machine
        self._cwd = cwd
        self._data = data
        self._request = request
        self._input_is_terminal, self._output_is_terminal, self._errors_is_terminal = terminals
        self.is_remote = False  # The daemon is running the command for another process.
        self.is_retry = False
        self.listings = ListingCache()
        self.shortcuts = Shortcuts()
        self.connection = os.urandom(16).hex()
        self.pid = os.getpid()
        # The options that may stand before or after any command.
        self.json = False
        self.vault: str | None = None

    @classmethod
    def here(cls, unanswered: str | None = None) -> "Shell":
        """`unanswered` is a request that a daemon may have begun before it died."""
        shell = cls(Machine.current(), Path.cwd(), Path(data_folder()), address.terminals(), unanswered)
        shell.is_retry = unanswered is not None
        return shell

    def context(self) -> Context:
        cwd = self._cwd / self.machine.path("PROJECT_DIR", Path())
        return replace(
            Context.of(self.machine, cwd, self._data, self.vault),
            caller=Caller(shell_pid=self.pid),
            listings=self.listings,
            shortcuts=self.shortcuts,
            reporter=self,
            request=self._request,
            is_retry=self.is_retry,
        )

    def require_own_process(self) -> None:
        if self.is_remote:
            raise NeedsOwnProcess

    @property
    def wants_json(self) -> bool:
        """A program that names a vault and reads from a pipe expects JSON without asking."""
        names_vault = bool(self.vault or self.machine.env.get("AGENT_VAULT"))
        return self.json or (names_vault and not self._output_is_terminal)

    @property
    def can_ask(self) -> bool:
        return self._input_is_terminal and self._errors_is_terminal

    def takes_colour(self, *, error: bool = False) -> bool:
        env = self.machine.env
        is_terminal = self._errors_is_terminal if error else self._output_is_terminal
        return is_terminal and not env.get("NO_COLOR") and env.get("TERM") != "dumb"

    def print(self, text: str, *, error: bool = False) -> None:
        click.echo(text, err=error, color=True)

    def warn(self, message: str) -> None:
        text = printable(message)
        self.print(click.style(text, fg="yellow") if self.takes_colour(error=True) else text, error=True)

    def confirm(self, question: str, default: bool = False) -> bool | None:
        return click.confirm(printable(question), default, err=True) if self.can_ask else None

    def choose(self, question: str, choices: Sequence[str]) -> str | None:
        if not (self.can_ask and self._output_is_terminal) or self.wants_json:
            return None
        self.print(printable(question), error=True)
        by_letter = {choice[0]: choice for choice in choices}
        prompt = ", ".join(f"[{choice[0]}]{choice[1:]}" for choice in choices)
        letters = click.Choice(list(by_letter), case_sensitive=False)
        return by_letter[click.prompt(prompt, type=letters, show_choices=False, err=True)]

    def ask_secret(self, question: str) -> str | None:
        return str(click.prompt(printable(question), hide_input=True, err=True)) if self.can_ask else None

    def edit(self, text: str) -> str | None:
        try:
            return click.edit(text, extension=".md")
        except click.ClickException as error:
            raise VaultError(f"{error.message}. Set EDITOR to your editor's command.") from None

    def hand_over(self, command: Sequence[str], folder: Path) -> None:
        import signal
        import subprocess

        env = {**self.machine.env, "PWD": str(folder)}
        if sys.platform == "win32":  # It has no exec. Ctrl-C reaches the client too, and is for it alone.
            signal.signal(signal.SIGINT, lambda *_: None)
            sys.exit(subprocess.call(command, cwd=folder, env=env))
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on.
        os.chdir(folder)
        os.execve(command[0], list(command), env)

    @contextmanager
    def progress(self, label: str, total: int) -> Iterator[Callable[[int], None]]:
        started = time.monotonic()
        done = 0
        show: Callable[[int], None] | None = None
        with ExitStack() as stack:

            def advance(amount: int) -> None:
                nonlocal done, show
                done += amount
                if (
                    show is None
                    and self._errors_is_terminal
                    and time.monotonic() - started > _BAR_DELAY_SECONDS
                ):
                    show = stack.enter_context(_bar(label, total))
                if show:
                    show(done)

            yield advance


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=total or None)
        yield lambda done: progress.update(task, completed=done)
