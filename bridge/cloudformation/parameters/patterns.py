"""Match a text against an AllowedPattern, without backtracking.

Python's own matcher takes exponential time on patterns as common as `^[a-z]+([a-z-]*[a-z])*$`, and no signal reaches
it in a thread. So Python only parses the pattern and tests single characters. The positions that a part of the pattern
can reach are the bits of one integer, and all of them move together.
"""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from typing import Any

_parser = import_module("re._parser" if sys.version_info >= (3, 11) else "sre_parse")
_compiler = import_module("re._compiler" if sys.version_info >= (3, 11) else "sre_compile")

# CloudFormation's patterns are Java's. These are its ASCII classes, as the inside of a [...].
_JAVA_CLASSES = {
    "Alnum": "A-Za-z0-9",
    "Alpha": "A-Za-z",
    "ASCII": r"\x00-\x7f",
    "Blank": r" \t",
    "Digit": "0-9",
    "Graph": "!-~",
    "Lower": "a-z",
    "Print": " -~",
    "Punct": r"!-/:-@\[-`{-~",
    "Space": r"\s",
    "Upper": "A-Z",
    "XDigit": "0-9A-Fa-f",
}
# To Java these are half of a character, an octal number of up to three more digits, and any line end.
_READ_OTHERWISE = re.compile(r"\\u[Dd][89A-Fa-f]|\\0|\\v")
_JAVA_TOKEN = re.compile(rf"{_READ_OTHERWISE.pattern}|" r"\\p\{\w+\}|\\.|\[\^?\]?|\(\?<(?=[A-Za-z])|&&|--|.", re.DOTALL)
_CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
_MAX_STEPS = 500_000
_MAX_BACKTRACKING = 10_000_000


class _NeedsBacktracking(Exception):
    """A back reference, a conditional or an atomic group depends on how a position was reached."""


class _TooSlow(Exception):
    pass


@lru_cache(maxsize=1024)
def matches_pattern(java: str, text: str) -> bool | None:
    """Whether the whole text matches. None if that cannot be told here, and is left to CloudFormation.

    >>> matches_pattern("^[a-z]+([a-z-]*[a-z])*$", "a" * 40 + ".b")
    False
    """
    if (pattern := _compiled(java)) is None:
        return None
    try:
        tree = _parser.parse(pattern.pattern, pattern.flags)
        return bool(_Matcher(text).sequence(tree, 1, pattern.flags) >> len(text))
    except _NeedsBacktracking:
        with suppress(SystemError):  # Python 3.11 to 3.13 fail at some groups under a possessive repeat
            if _most_paths(tree, len(text) + 1) <= _MAX_BACKTRACKING:
                return bool(pattern.fullmatch(text))
        return None
    except (_TooSlow, RecursionError):
        return None


class _Matcher:
    """Each method takes the positions where a part may start, and gives those where it may end."""

    def __init__(self, text: str) -> None:
        self._text, self._steps = text, 0
        self._masks: dict[int, int] = {}

    def sequence(self, parts: Any, starts: int, flags: int) -> int:
        for part in parts:
            if starts:
                starts = self._part(part, starts, flags)
        return starts

    def _part(self, part: Any, starts: int, flags: int) -> int:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise _TooSlow
        match part[0].name, part[1]:
            case kind, _ if kind in _CHARACTERS:
                return (starts & self._where(part, flags)) << 1
            case "AT", _:
                return starts & self._where(part, flags)
            case "FAILURE", _:
                return 0
            case "SUBPATTERN", (_, added, removed, body):
                return self.sequence(body, starts, (flags | added) & ~removed)
            case "BRANCH", (_, options):
                ends = 0
                for option in options:
                    ends |= self.sequence(option, starts, flags)
                return ends
            case "MAX_REPEAT" | "MIN_REPEAT", (least, most, body):
                return self._repeat(body, starts, flags, least, most)
            case "ASSERT" | "ASSERT_NOT" as kind, (direction, body):
                back = body.getwidth()[0] if direction < 0 else 0
                found = _those(starts, lambda start: self.sequence(body, start >> back, flags))
                return found if kind == "ASSERT" else starts & ~found
        raise _NeedsBacktracking

    def _repeat(self, body: Any, starts: int, flags: int, least: int, most: int) -> int:
        # More rounds than characters can only be empty ones, which change nothing.
        for _ in range(min(least, len(self._text) + 1)):
            starts = self.sequence(body, starts, flags)
        if len(body) == 1 and body[0][0].name in _CHARACTERS and most - least >= len(self._text):
            # The carry of an addition runs to the end of each run of matching characters.
            runs = self._where(body[0], flags)
            return starts | (((starts & runs) + runs) ^ runs)
        reached = starts
        for _ in range(most - least):
            if not (starts := self.sequence(body, starts, flags) & ~reached):
                break
            reached |= starts
        return reached

    def _where(self, part: Any, flags: int) -> int:
        """The positions at which one character or anchor matches."""
        if id(part) not in self._masks:
            alone = _compiler.compile(_parser.SubPattern(_parser.State(), [part]), flags)
            self._masks[id(part)] = sum(1 << found.start() for found in alone.finditer(self._text))
        return self._masks[id(part)]


def _those(positions: int, holds: Callable[[int], int]) -> int:
    found = 0
    while positions:
        lowest = positions & -positions
        found |= lowest if holds(lowest) else 0
        positions ^= lowest
    return found


def _most_paths(parts: Any, size: int) -> int:
    """A bound on the ways that backtracking can try."""
    paths = 1
    for kind, argument in parts:
        if kind.name.endswith("_REPEAT"):
            least, most, body = argument
            paths *= min(most - least + 1, size) * _most_paths(body, size) ** min(most, size, 64)
        elif kind.name == "BRANCH":
            paths *= sum(_most_paths(option, size) for option in argument[1])
        elif kind.name == "GROUPREF_EXISTS":
            paths *= sum(_most_paths(option, size) for option in argument[1:] if option)
        elif kind.name in ("SUBPATTERN", "ASSERT", "ASSERT_NOT", "ATOMIC_GROUP"):
            paths *= _most_paths(argument if kind.name == "ATOMIC_GROUP" else argument[-1], size)
    return min(paths, _MAX_BACKTRACKING + 1)


@lru_cache(maxsize=1024)
def _compiled(java: str) -> re.Pattern[str] | None:
    """The Java pattern compiled; None if Python would read it differently, or not at all."""
    parts, in_class = [], False
    for token in _JAVA_TOKEN.findall(java):
        if _READ_OTHERWISE.match(token):
            return None
        if token.startswith("\\p{"):
            if (characters := _JAVA_CLASSES.get(token[3:-1])) is None:
                return None
            token = characters if in_class else f"[{characters}]"
        elif in_class:
            if token[0] == "[" or token in ("&&", "--"):
                return None
            in_class = token != "]"
            token = f"\\{token}" if token in "|~" else token
        elif token[0] == "[":
            in_class = True
        else:
            token = {"(?<": "(?P<", "\\z": "\\Z"}.get(token, token)
        parts.append(token)
    try:
        return re.compile("".join(parts), re.ASCII)
    except (re.error, ValueError, OverflowError, RecursionError):
        return None
