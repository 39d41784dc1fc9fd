"""Refuse a default where a key that nobody reads was plainly meant for the parameter or variable."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from bridge.manifest.names import matches
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SsmPathSpec, UserDataSpec
from bridge.model.address import fold
from bridge.model.problems import BridgeError, Position, error
from bridge.resolve.matching import possible_keys
from bridge.resolve.values import Values

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_ROOT_FILES = (".tf", ".tofu", ".tf.json", ".tofu.json", ".hcl")
_SHORTEST_WORD = 4  # in a shorter one, another letter makes another word: AlbArn and NlbArn, SubnetA and SubnetB


def check_misspelt_key(name: str, values: Values, *, at: Position, section: str, root: str | None = None) -> None:
    """`name` has a default, and nothing binds it. `section` is where the manifest binds names.

    `root` is the one that declares the variable. Its own `keys` only offer it a key, and do not show that it reads it.
    """
    scope = values.scope
    for key, declared in scope.keys.items():
        if is_a_slip(name, key) and not isinstance(declared.spec, SsmPathSpec) and not _is_named(key, scope, root):
            raise error(
                f"{name} would take its default, though nothing reads the key {key} ({declared.at}), "
                "which is spelled nearly the same",
                at=at,
                fix=f"rename the key to {name}; if the default is meant, remove the key, "
                f"or write `{name}: {{value: ...}}` under {section}",
            )


def is_a_slip(name: str, key: str) -> bool:
    """Whether the two differ by one wrong, missing or swapped letter, or by a plural.

    >>> [is_a_slip("DbHost", key) for key in ("DbHots", "db_hst", "DbHosts", "DbPort", "DbHost2", "RbHost")]
    [True, True, True, False, False, False]
    """
    if abs(len(one := fold(name.replace("-", "_"))) - len(other := fold(key))) > 1 or one == other:
        return False
    if len(one) < len(other):
        name, one, other = key, other, one
    at = next(index for index, letter in enumerate(one) if letter != other[index : index + 1])
    if not (one[at] + (other[at] if len(one) == len(other) else "")).isalpha():
        return False
    if one == f"{other}s":
        return True
    if len(one) > len(other):
        return one[at + 1 :] == other[at:] and len(_word_at(name, at)) >= _SHORTEST_WORD
    if one[at + 1 :] == other[at + 1 :]:
        return len(_word_at(name, at)) >= _SHORTEST_WORD
    return one[at : at + 2] == other[at : at + 2][::-1] and one[at + 2 :] == other[at + 2 :]


def _word_at(name: str, index: int) -> str:
    """The word that holds this character of the folded name."""
    for word in _WORD.findall(name):
        if index < len(word):
            return str(word)
        index -= len(word)
    return ""


def _is_named(key: str, scope: Scope, own_root: str | None) -> bool:
    """Whether the manifest, a template, a root's code or a script names the key, in whichever environment."""
    named: list[str | None] = []
    for stack in scope.manifest.stacks.values():
        named += (each.partition(".")[0] for each in stack.spec.parameters.values() if isinstance(each, str))
    for name, root in scope.manifest.roots.items():
        named += (each.partition(".")[0] for each in root.spec.variables.values() if isinstance(each, str))
        if name != own_root:
            named += (*(root.spec.keys or ()), *root.spec.optional_keys)
    if any(matches(key, _filled(scope, pattern)) for pattern in named if pattern):
        return True
    for path in _files(scope):
        with suppress(OSError, ValueError):  # whoever needs the file reports this
            names = set(_NAME.findall(path.read_text("utf-8", errors="replace")))
            if any(fold(key) in possible_keys(name) for name in names):
                return True
    return False


def _files(scope: Scope) -> Iterator[Path]:
    folder = scope.manifest.folder
    for stack in scope.manifest.stacks.values():
        path = folder / _filled(scope, stack.spec.template or stack.spec.cdk or "")
        yield from path.rglob("*.template.json") if stack.spec.cdk else [path]
    for root in scope.manifest.roots.values():
        yield from (
            each for each in (folder / _filled(scope, root.spec.dir)).glob("*") if each.name.endswith(_ROOT_FILES)
        )
    for script in scope.of_kind(UserDataSpec):
        yield from (folder / name for name in script.spec.files(partial(_filled, scope)))


def _filled(scope: Scope, text: str) -> str:
    """A consumer of another environment may use a variable that this one lacks."""
    try:
        return scope.expand(text, Position(scope.manifest.path))
    except BridgeError:
        return text
