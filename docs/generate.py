"""Write the reference pages from the operations' declarations: `python docs/generate.py`."""

from collections.abc import Iterator
from pathlib import Path

import click

from agentvault.cli.main import cli
from agentvault.mcp.tools import input_schema, tool_parameters
from agentvault.operations import OPERATIONS

NOTICE = "<!-- Written by docs/generate.py. Change the operation's declaration, then run that. -->"

COMMANDS = """\
`agentvault` and `agent-vault` are the same program. `--json` and `--vault` may stand before or after any
command. With a vault named, JSON is the default in a pipe.
Progress and warnings go to standard error. The exit status is 0 for success, 1 for a failed check and 2 for
an error; with `--json`, an error is `{"error", "type"}` on standard error."""

TOOLS = """\
`agentvault serve` offers these over standard input and output. A reply is text of under 20,000 characters,
inside an `<agentvault-memory>` wrapper that stored text cannot close. `*` marks a required argument.

The `memory` toolset is always on, `curate` when a vault is named and `tasks` otherwise, and `plan` in a
project with a vault.
`--toolsets` or the settings choose otherwise."""


def _help(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command
        ctx = click.Context(command, parent, name, terminal_width=100)
        yield f"## {ctx.command_path.removeprefix('agentvault ')}"
        yield f"```text\n{command.get_help(ctx)}\n```"
        if isinstance(command, click.Group):
            yield from _help(command, ctx)


def commands() -> Iterator[str]:
    yield from ("# Commands", NOTICE, COMMANDS, *_help(cli, click.Context(cli, info_name="agentvault")))


def tools() -> Iterator[str]:
    yield from ("# MCP tools", NOTICE, TOOLS)
    for operation in OPERATIONS:
        if operation.tool:
            access = "Needs `--allow-write`. " * operation.writes
            yield f"## {operation.tool}"
            description = " ".join(operation.description.split())
            yield f"{description} {access}Toolset: {', '.join(operation.toolsets)}."
            schema = input_schema(operation)
            rows = [
                f"| `{name}`{'*' * (name in schema.get('required', ()))} "
                f"| {', '.join(each.get('enum', ())) or each['type']} "
                f"| {each.get('default', '')} | {tool_parameters(operation)[name].doc.help} |"
                for name, each in schema["properties"].items()
            ]
            if rows:
                yield "\n".join(["| Argument | Type | Default | Meaning |", "|---|---|---|---|", *rows])


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    return {folder / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, tools)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_bytes(text.encode())
