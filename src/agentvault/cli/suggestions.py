"""The values that shell completion offers for an option or an argument."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import click

from agentvault.adapters.registry import load_adapters
from agentvault.core.context import Context
from agentvault.core.errors import VaultError
from agentvault.operations.registry import Parameter
from agentvault.workspace.workspace import open_workspace

_PLAIN = re.compile(r"\w[\w./-]*")  # Bash puts a suggestion on the command line without quoting it.

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _sources(ctx: Context) -> Iterable[str]:
    return load_adapters(lambda message: None)


def _startable_clients(ctx: Context) -> Iterable[str]:
    from agentvault.recall.resume.programs import STARTABLE

    return STARTABLE


def _projects(ctx: Context) -> Iterable[str]:
    if not ctx.config_path.exists():  # Pressing Tab must not create a data folder.
        return ()
    with open_workspace(ctx) as workspace:
        return {project.name for project in workspace.stored_sessions().projects.values()}


def _values_of(parameter: Parameter) -> Callable[[Context], Iterable[str]] | None:
    if parameter.name == "project":
        return _projects
    if parameter.doc.flag == "--in":
        return _startable_clients
    if parameter.name == "source" and parameter.doc.metavar == "CLIENT":
        return _sources
    return None


def completer_for(parameter: Parameter) -> Completer | None:
    """None leaves it to Click, which knows choices and paths."""
    values = _values_of(parameter)
    if values is None:
        return None

    def complete(click_ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
        with suppress(VaultError, OSError):
            found = values(click_ctx.obj.context())
            return sorted(each for each in found if each.startswith(start) and _PLAIN.fullmatch(each))
        return []

    return complete
