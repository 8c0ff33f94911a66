"""The `agentvault` command itself, and how an error becomes a message and an exit status."""

import gc
import io
import sys

import click

from agentvault import __version__
from agentvault.cli.commands import examples, shared_options, to_json
from agentvault.cli.completion import VARIABLE, complete, completion
from agentvault.cli.demo import demo
from agentvault.cli.groups import SUBGROUPS, show_help_without_command, subgroup
from agentvault.cli.overview import HELP_ALL, MainGroup
from agentvault.cli.serve import serve
from agentvault.cli.shell import Shell
from agentvault.cli.ui import ui
from agentvault.core.errors import AlreadyApplied, Conflict, VaultError
from agentvault.core.passwords import without_passwords
from agentvault.core.untrusted import printable
from agentvault.render import render_details
from agentvault.render.style import Style

# Only its help is shown from here. `launch` runs it, so that no error of parsing can stop an agent.
hook = click.Command(
    "hook",
    params=[click.Argument(["client"]), click.Option(["--data"], metavar="DIR", help="The data folder")],
    help="Answer a client's event on standard input. `install` sets this up. It always exits 0.",
)


@click.group(
    "agentvault",
    cls=MainGroup,
    commands=[*map(subgroup, SUBGROUPS), ui, serve, hook, demo, completion],
    params=[*shared_options(), HELP_ALL],
    invoke_without_command=True,
    epilog=examples(("demo", "init", 'search "how did we handle auth?"')),
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)
@click.version_option(__version__, message="agentvault %(version)s")
def cli() -> None:
    """One local, durable memory for all of your coding agents."""
    show_help_without_command()


def _fail(error: VaultError, shell: Shell) -> int:
    if shell.wants_json:
        fields: dict[str, object] = {
            "error": str(error).encode(errors="replace").decode(),
            "type": "VaultError",
        }
        if isinstance(error, Conflict):
            fields |= {"type": "Conflict", **error.details}
        text = to_json(fields)
    else:
        text = f"Error: {printable(str(error))}"
        if details := render_details(error, Style()):
            text += f"\n{details}"
    shell.print(text, error=True)
    return 2


def run(arguments: list[str], shell: Shell) -> int:
    """Run one command, in this process or in the daemon, and return its exit status."""
    try:
        if shell.machine.env.get(VARIABLE, "").endswith("_complete"):
            complete(cli, shell)
            return 0
        return cli.main(arguments, "agentvault", standalone_mode=False, obj=shell) or 0
    except click.UsageError as error:
        shell.json = shell.json or "--json" in arguments  # Parsing may not have got that far.
        command = error.ctx.command_path if error.ctx else "agentvault"
        message = without_passwords(error.format_message())  # It quotes what was typed.
        return _fail(VaultError(f"{message} See `{command} --help`."), shell)
    except AlreadyApplied as done:
        shell.print(to_json({"already_applied": done.refs}) if shell.wants_json else printable(str(done)))
        return 0
    except VaultError as error:
        return _fail(error, shell)
    except click.Abort:
        shell.warn("Stopped. The next run carries on from here.")
        return 130


def main(unanswered: str | None = None) -> None:
    """`unanswered` is the ID of a request that a daemon may have begun before it died."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    gc.freeze()  # What was imported stays, so the collector need not walk it again and again.
    sys.exit(run(sys.argv[1:], Shell.here(unanswered)))
