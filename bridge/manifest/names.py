"""How keys are spelled and matched."""

import re
from fnmatch import fnmatchcase

from bridge.model.address import fold

REGION = re.compile(r"[a-z]{2,}(-[a-z]+)+-[0-9]+")
KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_WORD = re.compile(r"[A-Za-z0-9]+")


def child_key(path_key: str, path: str, name: str) -> str:
    """The key of a parameter under an `ssm_path`.

    >>> child_key("Flags", "/shop/flags", "/shop/flags/a/b-c")
    'FlagsABC'
    """
    return path_key + "".join(word[0].upper() + word[1:] for word in _WORD.findall(name.removeprefix(path)))


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(key: str, pattern: str) -> bool:
    return fnmatchcase(fold(key), fold(pattern))


def may_match_child(path_key: str, pattern: str) -> bool:
    """Whether a path has to be read to tell what the pattern matches."""
    path, fixed = fold(path_key), re.split(r"[*?\[]", fold(pattern))[0]
    return fixed.startswith(path) or (is_glob(pattern) and path.startswith(fixed))
