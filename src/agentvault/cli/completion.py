"""`agentvault completion`, and the answers that its scripts ask for."""

import re
from pathlib import PurePath
from typing import TYPE_CHECKING

import click

from agentvault.cli.commands import examples
from agentvault.cli.shell import Shell
from agentvault.core.errors import InvalidInput

if TYPE_CHECKING:
    from click.shell_completion import ShellComplete

VARIABLE = "_AGENTVAULT_COMPLETE"
_SHELLS = ("bash", "zsh", "fish", "powershell")


def _completer(root: click.Command, name: str, shell: Shell) -> "ShellComplete":
    from click.shell_completion import get_completion_class  # No other command needs it.

    kind = get_completion_class(re.sub(r"^pwsh$", "powershell", name))
    if kind is None:
        raise InvalidInput(f"Name your shell: {', '.join(_SHELLS)}.")
    return kind(root, {"obj": shell}, "agentvault", VARIABLE)


def complete(root: click.Command, shell: Shell) -> None:
    """Click would read this process's variables, which in the daemon are not the caller's."""
    from click.shell_completion import split_arg_string

    env = shell.machine.env
    completer = _completer(root, env[VARIABLE].partition("_")[0], shell)
    words, position = split_arg_string(env.get("COMP_WORDS", "")), env.get("COMP_CWORD", "")
    if completer.name == "fish":  # It sends the unfinished word in place of its position.
        at = len(words) - 1 if position else len(words)
    else:
        at = int(position) if position.isdecimal() else len(words)
    items = completer.get_completions(words[1:at], "".join(words[at : at + 1]))
    shell.print("\n".join(map(completer.format_completion, items)))


@click.command(epilog=examples(("completion bash >> ~/.bashrc", "completion fish | source")))
@click.argument("name", metavar="[SHELL]", type=click.Choice(_SHELLS), required=False)
@click.pass_context
def completion(click_ctx: click.Context, name: str | None) -> None:
    """Print the script that completes commands, options and values in your shell.

    SHELL is bash, zsh, fish or powershell; by default the one that you log in with.
    """
    shell: Shell = click_ctx.obj
    shell.require_own_process()
    name = name or PurePath(shell.machine.env.get("SHELL", "")).stem
    shell.print(_completer(click_ctx.find_root().command, name, shell).source())
