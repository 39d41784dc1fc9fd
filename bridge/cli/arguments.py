"""Checks of the command line before click reads it. A stray word that may be the rest of a --set is never printed."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import click

from bridge.model.problems import nearest

_WORDS = "bridge.words"  # in the context's `meta`
_PAIR = re.compile(r"[\w-]+=")
_HOW_TO_SET = "Give each pair its own --set, and quote a value that has spaces."


def add_argument_checks(command: click.Command) -> None:
    """Make a command refuse a stray word before click, whose error quotes it, and count a repeated value once."""
    if isinstance(command, click.Group):
        for subcommand in command.commands.values():
            add_argument_checks(subcommand)
        return
    command.parse_args = partial(_parse, command)  # type: ignore[method-assign]
    for parameter in command.params:
        # A pair OLD NEW may name one file twice.
        if parameter.multiple or (parameter.nargs == -1 and (parameter.metavar or "").endswith("...")):
            parameter.callback = partial(_distinct, parameter.callback)


def _distinct(callback: Any, context: click.Context, parameter: click.Parameter, given: tuple[Any, ...]) -> Any:
    values = tuple(dict.fromkeys(given))
    return callback(context, parameter, values) if callback else values


class StrayWord(NamedTuple):
    """A word of the command line that is neither an option nor an option's value."""

    text: str
    follows_set: bool  # with no other option between them
    is_after_set: bool


def words_of_this_run() -> list[StrayWord]:
    context = click.get_current_context(silent=True)
    return list(context.meta.get(_WORDS, ())) if context else []


def word_after_set(advice: str = "") -> click.UsageError:
    message = "A stray word follows --set. It is not shown, since it may be part of a password."
    return click.UsageError(f"{message} {advice or _HOW_TO_SET}", click.get_current_context(silent=True))


def key_after_set() -> click.UsageError:
    return word_after_set(f"{_HOW_TO_SET} Put the name of a source before the options.")


def _parse(command: click.Command, context: click.Context, arguments: list[str]) -> list[str]:
    parameters = command.get_params(context)
    declared = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    options = {name: option for option in declared for name in (*option.opts, *option.secondary_opts)}
    takes = {parameter.name for parameter in parameters if isinstance(parameter, click.Argument)}
    words = context.meta[_WORDS] = list(_words(arguments, options))
    if "--env" in options and not context.resilient_parsing and not {"-h", "--help"} & set(arguments):
        try:
            _refuse(words, takes, list(options))
        except click.UsageError as cause:
            raise click.UsageError(cause.message, context) from None
    return type(command).parse_args(command, context, arguments)


def _refuse(words: Sequence[StrayWord], takes: Collection[str | None], options: Sequence[str]) -> None:
    """Raise a usage error for the first stray word.

    `takes` names the command's arguments. A KEY may follow --set, so it is checked once the manifest is read.
    """
    for word in words:
        if word.follows_set and word.text.startswith("-"):
            meant = nearest(word.text.partition("=")[0], options)
            raise word_after_set(f"Did you mean {meant}?" if meant else "")
        if word.text.startswith("-") and word.text != "-":
            return  # click names the unknown option, and leaves out its value
        if word.is_after_set and "keys" not in takes:
            raise word_after_set()
        if _PAIR.match(word.text) and "files" not in takes:
            advice = _HOW_TO_SET if "--set" in options else "This command takes none."
            raise click.UsageError(f"Got a NAME=VALUE with no --set. {advice}")
    if words and not takes:
        text = words[0].text
        raise click.UsageError(f"Got unexpected extra argument ({text}). For an environment, write `--env {text}`.")


def _words(arguments: Sequence[str], options: dict[str, click.Option]) -> Iterator[StrayWord]:
    """Yield all but the known options and their values."""
    rest, follows_set, is_after_set = iter(arguments), False, False
    for text in rest:
        name, equals, _ = text.partition("=")
        if text == "--":
            yield from (StrayWord(word, follows_set, is_after_set) for word in rest)
        elif option := options.get(name):
            follows_set = name == "--set"
            is_after_set |= follows_set
            if not (option.is_flag or equals):
                next(rest, None)
        elif re.fullmatch(r"-v*j[0-9]*|-v+", text):  # short options that are written together
            follows_set = False
            if text.endswith("j"):
                next(rest, None)
        else:
            yield StrayWord(text, follows_set, is_after_set)
