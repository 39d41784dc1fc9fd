"""A value that is given twice counts once."""

from functools import partial
from typing import Any

import click


def ignore_repeats(command: click.Command) -> None:
    """Covers each option that repeats and each list of arguments, but not a pair such as OLD NEW."""
    for parameter in command.params:
        if parameter.multiple or (parameter.nargs == -1 and (parameter.metavar or "").endswith("...")):
            parameter.callback = partial(_distinct, parameter.callback)
    for subcommand in command.commands.values() if isinstance(command, click.Group) else ():
        ignore_repeats(subcommand)


def _distinct(callback: Any, context: click.Context, parameter: click.Parameter, given: tuple[Any, ...]) -> Any:
    values = tuple(dict.fromkeys(given))
    return callback(context, parameter, values) if callback else values
