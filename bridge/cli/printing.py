"""Print data to stdout and messages to stderr, with users' text escaped.

Every run imports this, and an `external` with no warning uses none of it. So click and the patterns wait for their use.
"""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bridge.model.problems import Problem

if TYPE_CHECKING:
    from rich.status import Status

    from bridge.run.session import Session

# Control characters other than tab and line feed, and invisible ones that reorder or break a line.
_UNPRINTABLE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
# CI runners obey `::name::` at the start of a line, and `##[name]` or `##vso[name]` anywhere in one.
_CI_COMMAND = r"(?m)^[^\S\n]*:(?=:)|#(?=#(?:vso)?\[)"
_MARKDOWN_SYNTAX = r"[\\`*_\[\]<>|~&#$!@]"
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def printable(text: str) -> str:
    """Text that cannot drive a terminal or a CI runner. Line feeds stay."""
    text = re.sub(_UNPRINTABLE, lambda match: match[0].encode("unicode_escape").decode(), text)
    return re.sub(_CI_COMMAND, lambda match: match[0] + "\\", text)


def one_line(text: str) -> str:
    if text.isprintable() and "::" not in text and "##" not in text:  # a large report has 300,000 cells
        return text
    return printable(text.replace("\n", "\\n").replace("\t", "\\t"))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def say(text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    """Print escaped text, in colour on a terminal."""
    import click

    click.secho(printable(text), fg=colour, bold=bold or None, err=err)


def print_json(data: object) -> None:
    import click

    click.echo(json.dumps(data, indent=2).replace("##", "#\\u0023"))


def print_problems(level: str, problems: Iterable[Problem]) -> None:
    """Print each problem once, to stderr. `level` is "error" or "warning"."""
    for problem in dict.fromkeys(problems):
        import click

        label = click.style(f"{level}:", fg="red" if level == "error" else "yellow", bold=True)
        click.echo(f"{label} {one_line(problem.summary)}", err=True)
        if problem.fix:
            click.echo(f"  fix: {one_line(problem.fix)}", err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, indent: str = "  ") -> None:
    """Print aligned columns that are never cut or wrapped, so that commands in them can be copied."""
    from rich.cells import cell_len

    def padded(column: Iterable[str]) -> list[str]:
        cells = list(map(one_line, column))
        lengths = [len(cell) if cell.isascii() else cell_len(cell) for cell in cells]
        width = max(lengths)
        return [cell + " " * (width - length) for cell, length in zip(cells, lengths, strict=True)]

    columns = map(padded, zip(header, *rows, strict=True))
    first, *rest = (indent + "  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
    say(first, bold=True)
    if rest:
        say("\n".join(rest))


def print_diff(lines: Iterable[str], *, indent: str = "") -> None:
    """Print the lines of a unified diff, which come without their line ends."""
    for line in lines:
        say(indent + line, colour=_DIFF_COLOURS.get(line[:1]))


def markdown_text(text: str) -> str:
    """Plain text for a Markdown paragraph or table cell."""
    return re.sub(_MARKDOWN_SYNTAX, r"\\\g<0>", one_line(text))


def markdown_code(text: str) -> str:
    """A code span for a table cell."""
    if not text:
        return ""
    text = one_line(text)
    if "\\|" in text:  # no spelling of this survives both the table and the span
        return markdown_text(text)
    fence, pad = _fence(text, 1), " " if "`" in text else ""
    return fence + pad + text.replace("|", "\\|") + pad + fence


def markdown_block(text: str, language: str = "") -> str:
    fence = _fence(text, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table. Cells are Markdown already: pass users' text through `markdown_text` or `markdown_code`."""
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def version_label(version: str | None, value: object) -> str:
    """Return `v7`, or the start of a secret's version id. An image's id, which is also its value, gets no label."""
    if not version or (version == value and not version.isdecimal()):
        return ""
    return f"v{version}" if version.isdecimal() else version[:8]


@contextmanager
def spinner(text: str) -> Iterator["Status | None"]:
    """Show on a terminal that a long run is under way. A pipe gets nothing."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console

    with Console(stderr=True).status(text) as status:
        yield status


@contextmanager
def target_progress(session: "Session") -> Iterator[None]:
    with spinner("reading") as status:
        if status:
            session.aws.while_asking = lambda: _paused(status)
            session.on_progress = lambda done, total: status.update(f"{done} of {total} targets done")
        yield


@contextmanager
def _paused(status: "Status") -> Iterator[None]:
    status.stop()
    yield
    status.start()
