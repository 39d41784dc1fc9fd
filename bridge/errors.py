"""Problems as data: where, what, and how to mend it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a user's file. Lines and columns start at 1."""

    file: Path
    line: int | None = None
    column: int | None = None

    def __str__(self) -> str:
        return shown(self.file) if self.line is None else f"{shown(self.file)}:{self.line}"


@dataclass(frozen=True, kw_only=True, slots=True)
class Problem:
    """An error or a warning."""

    message: str
    at: Position | None = None
    fix: str | None = None

    @property
    def summary(self) -> str:
        return f"{self.at}: {self.message}" if self.at else self.message

    def __str__(self) -> str:
        return f"{self.summary}\n  fix: {self.fix}" if self.fix else self.summary


class BridgeError(Exception):
    """Every problem that stopped the job."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))


def error(message: str, *, at: Position | None = None, fix: str | None = None) -> BridgeError:
    """An error of one problem."""
    return BridgeError(Problem(message=message, at=at, fix=fix))


def raise_any(problems: Iterable[Problem]) -> None:
    if found := tuple(problems):
        raise BridgeError(*found)


def shown(path: Path) -> str:
    """A path as messages name it: from the working directory, unless the two share only the root."""
    here = Path.cwd()
    if path.is_absolute() and path.parts[:2] == here.parts[:2]:
        path = Path(os.path.relpath(path, here))
    return path.as_posix()


def suggest(word: str, choices: Iterable[str]) -> str:
    """A fix for a mistyped name: the nearest choice, or else the first few."""
    by_folded = {choice.casefold(): choice for choice in choices}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]}?"
    names = sorted(by_folded.values())
    if not names:
        return "there are none to choose from"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
