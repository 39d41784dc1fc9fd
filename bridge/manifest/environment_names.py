"""Which entry of `environments` a name means. A preview is a name that fits a glob, as pr-412 fits `pr-*`."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import TypeVar

from bridge.model.address import fold
from bridge.model.problems import BridgeError, Position, error, suggest

V = TypeVar("V")
STAR = "*"
# These names become folders and files, so they hold no dot or slash.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,127}")
NAME_RULE = "letters, digits, - and _, starting with a letter or digit"
NAME_OR_GLOB = re.compile(r"(?!.*\*.*\*)[A-Za-z0-9*][A-Za-z0-9_*-]{0,127}")
MAX_GLOBS = 100


class EnvironmentNames:
    def __init__(self, written: Iterable[str], at: Position) -> None:
        names = list(written)
        self.exact = dict.fromkeys(name for name in names if STAR not in name)
        self.globs = [name for name in names if STAR in name]
        self._by_folded = {fold(name): name for name in self.exact}
        self._at = at

    def entry(self, name: str) -> str:
        """Return the name itself if it is written out, and otherwise the longest glob that it fits."""
        if name in self.exact:
            return name
        if name in self.globs:
            fix = f"name one environment that fits it, such as {name.replace(STAR, '412')}"
            raise error(f"{name} is a glob, not an environment", at=self._at, fix=fix)
        fitting = sorted((glob for glob in self.globs if _fits(name.lower(), glob.lower())), key=len, reverse=True)
        if not fitting:
            raise error(f"there is no environment named {name}", at=self._at, fix=self.suggest(name))
        glob = fitting[0]
        if not NAME.fullmatch(name):
            fix = f"use up to 128 {NAME_RULE}"
            raise error(f"{name!r} fits {glob}, but is not a valid environment name", at=self._at, fix=fix)
        if twin := self._by_folded.get(fold(name)):
            raise error(
                f"{name} and {twin} differ only in case or underscores", at=self._at, fix=f"did you mean {twin}?"
            )
        if rivals := [other for other in fitting[1:] if len(other) == len(glob)]:
            fix = "choose another name, or give this one an entry of its own that `extends` one of them"
            raise error(f"{name} fits both {glob} and {rivals[0]}", at=self._at, fix=fix)
        # Some file systems ignore case, and there pr-A would use the lock of pr-a.
        before, _, after = glob.partition(STAR)
        if name != (spelled := before + name[len(before) : len(name) - len(after)].lower() + after):
            message = f"{name} does not fit {glob}: case counts, and * stands for no capital letter"
            raise error(message, at=self._at, fix=f"did you mean {spelled}?")
        return glob

    def find(self, name: str) -> str | None:
        try:
            return self.entry(name)
        except BridgeError:
            return None

    def suggest(self, name: str) -> str:
        if not self.globs:
            return suggest(name, self.exact)
        previews = f"a name that fits {' or '.join(self.globs)}"
        return f"{suggest(name, self.exact)} (or {previews})" if self.exact else f"choose {previews}"

    def samples(self, glob: str) -> list[str]:
        """Return two of a glob's previews. Whatever differs between them depends on the name."""
        names = (glob.replace(STAR, str(number)) for number in range(1, len(self.exact) + MAX_GLOBS))
        return list(islice((name for name in names if self.find(name) == glob), 2))


class ByEnvironment(dict[str, V]):
    """This mapping holds the entries as written, globs too. Looking up a preview gives what its glob has."""

    def __init__(self, entries: Mapping[str, V], names: EnvironmentNames) -> None:
        super().__init__(entries)
        self._names = names

    def __missing__(self, name: str) -> V:
        if (entry := self._names.find(name)) in (None, name):
            raise KeyError(name)
        return self[str(entry)]


def star_pattern(text: str) -> str:
    """Return a regular expression for text that was expanded with a glob as `${env}`.

    Its group `star` is what * stood for.

    >>> re.fullmatch(star_pattern("/a/pr-*/pr-*.yaml"), "/a/pr-7/pr-7.yaml")["star"]
    '7'
    """
    first, *rest = map(re.escape, text.split(STAR))
    return first + "(?P<star>[a-z0-9_-]{1,128})" + "(?P=star)".join(rest)


def _fits(name: str, glob: str) -> bool:
    before, _, after = glob.partition(STAR)
    return len(name) >= len(glob) and name.startswith(before) and name.endswith(after)
