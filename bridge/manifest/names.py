"""How the manifest's keys, regions, parameter names and `${variables}` are spelled, and how they are matched."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache

from bridge.model.address import SSM, SSM_PATH, fold
from bridge.model.problems import Problem

REGION = re.compile(r"[a-z]{2,}(-[a-z]+)+-[0-9]+")
KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")
_WORD = re.compile(r"[A-Za-z0-9]+")

_MAX_LEVELS = 15
_MAX_LENGTH = 1011

_ARN_START = re.compile(r"arn:[a-z-]+:ssm:[a-z0-9-]+:(?:[0-9]{12})?:parameter(?=/)")
_FOREIGN_CHARACTER = re.compile(r"[^A-Za-z0-9_./-]")
_SECRET_REFERENCE = re.compile(r"/?aws/reference/secretsmanager(?:/(.*))?", re.DOTALL)
_LEVELS = f"up to {_MAX_LEVELS} levels of letters, digits and _ . -, each after one /"

BUILT_IN_VARIABLES = ("env", "region", "account")
_VARIABLE = re.compile(r"\$\$\{|\$\{([^}]*)\}|(\$\{)")


def child_key(path_key: str, path: str, name: str) -> str:
    """Return the key of a parameter under an `ssm_path`.

    >>> child_key("Flags", "/shop/flags", "/shop/flags/a/b-c")
    'FlagsABC'
    """
    return path_key + "".join(word[0].upper() + word[1:] for word in _WORD.findall(name.removeprefix(path)))


def is_glob(pattern: str) -> bool:
    return any(character in pattern for character in "*?[")


def matches(key: str, pattern: str) -> bool:
    return fnmatchcase(fold(key), fold(pattern))


def may_match_child(path_key: str, pattern: str) -> bool:
    """Tell whether a path has to be read to tell what the pattern matches."""
    path, fixed = fold(path_key), re.split(r"[*?\[]", fold(pattern))[0]
    return fixed.startswith(path) or (is_glob(pattern) and path.startswith(fixed))


def parameter_name_problem(kind: str, name: str) -> Problem | None:
    """Return why the name of an `ssm` or `ssm_path` address cannot be read. Other kinds have no problem here."""
    if kind not in (SSM, SSM_PATH):
        return None
    is_path = kind == SSM_PATH
    arn = None if is_path else _ARN_START.match(name)
    bare = name[arn.end() :] if arn else name
    if secret := _SECRET_REFERENCE.fullmatch(bare):
        message = f"{name!r} is in Secrets Manager, and Parameter Store gives it only decrypted"
        if is_path or not secret[1]:
            return Problem(message=message, fix="use one key with `secret: NAME` for each secret")
        return Problem(message=message, fix=f"use `secret: {secret[1]}` in the manifest")
    if (is_path and name == "/") or not (fault := _parameter_name_fault(bare, needs_slash=is_path or "/" in bare)):
        return None
    if is_path:
        return Problem(message=f"{name!r} is not a parameter path: {fault}", fix=f"write {_LEVELS}, as in /a/b")
    fix = f"write {_LEVELS}, as in /a/b/c; one level needs no /, and a shared parameter takes its ARN"
    if ":" in bare and not bare.startswith("arn:"):
        fix += "; a version or a label goes in `version:` or `label:`"
    return Problem(message=f"{name!r} is not a parameter name: {fault}", fix=fix)


def _parameter_name_fault(name: str, *, needs_slash: bool) -> str | None:
    levels = name.removeprefix("/").split("/")
    if not name:
        return "it is empty"
    if name.startswith("arn:"):
        return "an ARN here must name one parameter, as arn:aws:ssm:REGION:ACCOUNT:parameter/NAME"
    if foreign := _FOREIGN_CHARACTER.search(name):
        return f"it holds {'a space' if foreign[0] == ' ' else repr(foreign[0])}"
    if needs_slash and not name.startswith("/"):
        return "it does not start with /"
    if name.endswith("/"):
        return "it ends with /"
    if "" in levels:
        return "it has an empty level"
    if len(levels) > _MAX_LEVELS:
        return f"it has {len(levels)} levels"
    if len(name) > _MAX_LENGTH:
        return f"it is longer than {_MAX_LENGTH:,} characters"
    return None


@cache
def split_variables(text: str) -> tuple[str, ...]:
    """Split text into literal parts, at even indexes, and variable names. Raise ValueError if a `${` is never closed.

    >>> split_variables("/a/${env}/$${b}")
    ('/a/', 'env', '/${b}')
    """
    parts = _VARIABLE.split(text)
    found = parts[:1]
    for index in range(1, len(parts), 3):
        name, unclosed, after = parts[index : index + 3]
        if unclosed:
            raise ValueError("${ is never closed")
        if name is None:
            found[-1] += "${" + after
        else:
            found += (name, after)
    return tuple(found)


def substitute(text: str, lookup: Callable[[str], str]) -> str:
    if "${" not in text:
        return text
    filled = list(split_variables(text))
    filled[1::2] = map(lookup, filled[1::2])
    return "".join(filled)
