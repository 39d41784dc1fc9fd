"""Problems as data: where, what, and how to mend it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

_NAMED_ENVIRONMENTS = 10


@dataclass(frozen=True, slots=True)
class Position:
    """A place in a user's file. Lines and columns start at 1."""

    file: Path
    line: int | None = None
    column: int | None = None

    @property
    def order(self) -> tuple[int, int]:
        """A key that sorts the positions of one file."""
        return self.line or 0, self.column or 0

    def __str__(self) -> str:
        return shown(self.file) if self.line is None else f"{shown(self.file)}:{self.line}"


class FailedTarget(NamedTuple):
    env: str
    region: str
    account: str | None  # None where it is not known


@dataclass(frozen=True, kw_only=True, slots=True)
class Problem:
    """An error or a warning."""

    message: str
    at: Position | None = None
    fix: str | None = None
    targets: tuple[FailedTarget, ...] = ()  # those that it stopped, in a run over several
    quote: str = ""  # the part of the message that shows a value

    @property
    def summary_without_value(self) -> str:
        """For a report that cannot tell whether the value has become secret."""
        return self.summary.replace(self.quote, "", 1)

    @property
    def summary(self) -> str:
        message = f"{self.message} [{_listed(self.targets)}]" if self.targets else self.message
        return f"{self.at}: {message}" if self.at else message

    def __str__(self) -> str:
        return f"{self.summary}\n  fix: {self.fix}" if self.fix else self.summary


class BridgeError(Exception):
    """Every problem that stopped the job."""

    def __init__(self, *problems: Problem) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__("\n".join(map(str, self.problems)))

    def __reduce__(self) -> tuple[object, ...]:
        """To cross between processes, whatever arguments a subclass takes."""
        return type(self).__new__, (type(self), *self.args), vars(self)


def _listed(targets: Iterable[FailedTarget]) -> str:
    """Each environment once, with its regions and account, and past the first few only a count."""
    regions: dict[tuple[str, str | None], list[str]] = {}
    for env, region, account in targets:
        regions.setdefault((env, account), []).append(region)
    named = [
        f"{env} in {', '.join(its_regions)}" + (f", account {account}" if account else "")
        for (env, account), its_regions in regions.items()
    ]
    if len(named) > _NAMED_ENVIRONMENTS:
        named[3:] = [f"and {sum(map(len, [*regions.values()][3:]))} more targets"]
    return "; ".join(named)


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


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that a mistyped word most likely meant."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    return next((by_folded[match] for match in get_close_matches(word.casefold(), by_folded, n=1)), None)


def suggest(word: str, choices: Iterable[str]) -> str:
    """A fix for a mistyped name: the nearest choice, or else the first few."""
    names = sorted({choice.casefold(): choice for choice in choices}.values())
    if meant := nearest(word, names):
        return f"did you mean {meant}?"
    if not names:
        return "there are none to choose from"
    return "choose from " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
