"""Name the invisible characters that keep a manifest from being read, such as a no-break space from a web page."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from bridge.model.problems import Position, Problem

_MAX_LINES_TRIED = 20  # each costs a reading of the whole manifest
_SPACES = "\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u2800\u3000\u3164\uffa0"
_NO_WIDTH = "\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe00-\ufe0f\ufeff"
# These are slow to compile, and most manifests need neither.
_SPACE = f"[{_SPACES}]"
_INVISIBLE = f"[{_SPACES}{_NO_WIDTH}]"


def has_invisible(text: str) -> bool:
    return not text.isascii() and re.search(_INVISIBLE, text) is not None


def blame_invisible(
    text: str, path: Path, problems: Sequence[Problem], problems_of: Callable[[str], Sequence[Problem]]
) -> list[Problem]:
    """Return the `problems` of `text`, with those that invisible characters cause replaced by the characters' names.

    Such a character is valid in a value or comment, so a line is blamed only if it adds a problem to the cleaned text.
    """
    lines = text.split("\n")
    suspects = [index for index, line in enumerate(lines) if has_invisible(line)]
    suspects.sort(key=lambda index: lines[index].lstrip().startswith("#"))
    if not suspects:
        return list(problems)
    # An odd space may stand for an ordinary one, or be one too many. Take the reading with fewer problems.
    readings = [re.sub(_INVISIBLE, "", re.sub(_SPACE, space, text)) for space in (" ", "")]
    known, cleaned = min(
        ((set(map(_line_and_message, problems_of(reading))), reading) for reading in readings),
        key=lambda pair: len(pair[0]),
    )
    visible = cleaned.split("\n")
    blamed = [
        _invisible_problem(lines[index], path, index + 1)
        for index in suspects[:_MAX_LINES_TRIED]
        if set(map(_line_and_message, problems_of("\n".join([*visible[:index], lines[index], *visible[index + 1 :]]))))
        - known
    ]
    if not blamed:
        return list(problems)
    if untried := len(suspects[_MAX_LINES_TRIED:]):
        message = f"there are invisible characters on {untried:,} more of its lines"
        blamed.append(Problem(at=Position(path), message=message, fix="replace them throughout the file"))
    return [*blamed, *(problem for problem in problems if _line_and_message(problem) in known)]


def _line_and_message(problem: Problem) -> tuple[int | None, str]:
    return problem.at.line if problem.at else None, problem.message


def _invisible_problem(line: str, path: Path, number: int) -> Problem:
    columns: dict[str, int] = {}
    for found in re.finditer(_INVISIBLE, line):
        columns.setdefault(found[0], found.start() + 1)
    names = " and ".join(
        f"{unicodedata.name(character, 'control character').lower()} (U+{ord(character):04X}) at column {column}"
        for character, column in columns.items()
    )
    return Problem(
        at=Position(path, number, min(columns.values())),
        message=f"the line holds an invisible character: {names}",
        fix="type an ordinary space in its place, or remove it" if re.search(_SPACE, line) else "remove it",
    )
