"""Write the reference pages, the plugin and the extension from their sources: `python docs/generate.py`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from agentvault.cli.main import cli
from agentvault.install.bundles import bundle_files
from agentvault.mcp.tools import input_schema, tool_parameters
from agentvault.operations import all_operations
from agentvault.operations.registry import Operation

NOTICE = "<!-- Written by docs/generate.py. Change the operation's declaration, then run that. -->"

COMMANDS = """\
This page has the help text of every command. `agentvault` and `agent-vault` are the same program.

You can put `--json` and `--vault` before or after the name of a command that takes them. When a vault is
named and the output goes to a pipe, JSON is the default. Progress and warnings go to standard error.

The exit status is 0 for success, 1 for a failed check and 2 for an error. With `--json`, an error is printed
to standard error as an object with the fields `error` and `type`.

To complete commands, options, clients and projects with Tab, add a line to your shell's start-up file:

| Shell | Line |
|---|---|
| bash 4.4 or later | `eval "$(agentvault completion bash)"` |
| zsh, after `compinit` | `eval "$(agentvault completion zsh)"` |
| fish | `agentvault completion fish \\| source` |
| PowerShell | `agentvault completion powershell \\| Out-String \\| Invoke-Expression` |"""

TOOLS = """\
`agentvault serve` offers these tools over standard input and output. A reply is text of under 20,000
characters. Stored text in it is inside an `<agentvault-memory>` wrapper that the text cannot close.

By default the server offers the `memory` and `tasks` toolsets. When a vault is named, `curate` takes the
place of `tasks`. In a project that has a vault, `plan` is added. To choose the toolsets yourself, use
`--toolsets` or the [settings](settings.md).

In the tables, `*` marks a required argument."""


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
    yield from ("# Commands", NOTICE, COMMANDS)
    yield from _help(cli, click.Context(cli, info_name="agentvault", **cli.context_settings))


def _argument_rows(operation: Operation[..., Any]) -> Iterator[str]:
    schema = input_schema(operation)
    for name, each in schema["properties"].items():
        mark = "*" if name in schema.get("required", ()) else ""
        kind = ", ".join(each.get("enum", [each["type"]]))
        meaning = tool_parameters(operation)[name].doc.help
        yield f"| `{name}`{mark} | {kind} | {each.get('default', '')} | {meaning} |"


def tools() -> Iterator[str]:
    yield from ("# MCP tools", NOTICE, TOOLS)
    for operation in all_operations():
        if not operation.tool:
            continue
        yield f"## {operation.tool}"
        description = " ".join(operation.description.split())
        access = "Needs `--allow-write`. " if operation.writes else ""
        yield f"{description} {access}Toolset: {', '.join(operation.toolsets)}."
        if rows := list(_argument_rows(operation)):
            yield "\n".join(["| Argument | Type | Default | Meaning |", "|---|---|---|---|", *rows])


def pages() -> dict[Path, str]:
    folder = Path(__file__).parent
    return {folder / f"{page.__name__}.md": "\n\n".join(page()) + "\n" for page in (commands, tools)}


if __name__ == "__main__":
    bundles = {Path(__file__).parents[1] / name: text for name, text in bundle_files().items()}
    for path, text in (pages() | bundles).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
