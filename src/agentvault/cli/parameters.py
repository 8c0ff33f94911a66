"""Turning an operation's parameters into arguments and options, and what was typed into their values."""

import typing
from typing import Any, Literal

import click

from agentvault.cli.suggestions import completer_for
from agentvault.operations.registry import Parameter


def _choices(annotation: Any) -> tuple[str, ...]:
    return typing.get_args(annotation) if typing.get_origin(annotation) is Literal else ()


def _click_type(parameter: Parameter) -> Any:
    if choices := _choices(parameter.type):
        return click.Choice(choices, case_sensitive=False)
    if parameter.is_list:
        return str
    return click.Path() if parameter.is_path else parameter.type


def option_for(parameter: Parameter) -> click.Option:
    doc = parameter.doc
    name = parameter.name.replace("_", "-")
    flags = [doc.flag or f"--{name}", *doc.flags, parameter.name]
    if parameter.type is bool:
        if parameter.default:
            flags[0] += f"/--no-{name}"
        return click.Option(flags, is_flag=True, default=parameter.default, help=doc.help)
    if parameter.is_list or parameter.is_mapping:
        choices = _choices(typing.get_args(parameter.type)[0])
        return click.Option(
            flags,
            type=click.Choice(choices) if choices else None,
            multiple=True,
            shell_complete=completer_for(parameter),
            metavar=doc.metavar,
            help=f"{doc.help}; may be repeated",
        )
    settings: dict[str, Any] = {"type": _click_type(parameter), "metavar": doc.metavar, "help": doc.help}
    if parameter.required:
        settings.update(required=True)
    else:
        settings.update(default=parameter.default, show_default=True)
    if doc.bare is not None:
        settings.update(is_flag=False, flag_value=doc.bare)
    return click.Option(flags, shell_complete=completer_for(parameter), **settings)


def argument_for(parameter: Parameter, *, optional: bool, is_last: bool) -> click.Argument:
    name = parameter.name.upper()
    # Click fills arguments from the left, so an optional one before the last must take any number of words.
    takes_many = parameter.doc.words or parameter.is_list or (optional and not is_last)
    if parameter.is_list:
        name += "..."
    return click.Argument(
        [parameter.name],
        required=not optional,
        type=_click_type(parameter),
        nargs=-1 if takes_many else 1,
        metavar=f"[{name}]" if optional else name,
        shell_complete=completer_for(parameter),
    )


def argument_help(parameter: Parameter) -> str:
    label = parameter.name.upper()
    if choices := _choices(parameter.type):
        label += f" ({', '.join(choices)})"
    return f"{label}: {parameter.doc.help}."


def value_of(parameter: Parameter, given: Any) -> Any:
    """The value to call the operation with. Click gives repeated options and several words as a tuple."""
    if isinstance(given, str) and not parameter.is_path:
        # In an ASCII locale, Python hands over UTF-8 bytes as surrogates.
        return given.encode(errors="surrogateescape").decode(errors="replace")
    if not isinstance(given, tuple):
        return given
    if parameter.is_list:
        return [value_of(parameter, item) for item in given]
    if parameter.is_mapping:
        if malformed := [pair for pair in given if "=" not in pair]:
            raise click.UsageError(f"{malformed[0]!r} is not of the form KEY=VALUE.")
        return dict(value_of(parameter, pair).split("=", 1) for pair in given)
    # `search --force` looks for that text. Beside other words it is more likely a misspelt option.
    options = [word for word in given if word.startswith("--") and " " not in word]
    if options and len(given) > 1:
        raise click.UsageError(
            f"No such option: {options[0]}. If it is part of the text, put all of that in quotes."
        )
    return value_of(parameter, " ".join(given)) if given else None
