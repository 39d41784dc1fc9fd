"""Which keys a name stands for: a root's globs, or the name of a template parameter or a Terraform variable."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from bridge.manifest.names import is_glob, matches, may_match_child
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SsmPathSpec, UserDataSpec
from bridge.model.address import fold
from bridge.model.problems import BridgeError, Position, Problem, error, suggest
from bridge.resolve.resolver import Unresolved, Waiting
from bridge.resolve.value import Value
from bridge.resolve.values import Values, resolve_each

ValuePart = Literal["value", "version", "ref", "name", "arn", "base64"]
# Not `name` or `arn`: bucket_name is far likelier to mean the bucket's name than its parameter's.
_SUFFIXES: tuple[ValuePart, ...] = ("version", "ref", "base64")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_ROOT_FILES = (".tf", ".tofu", ".tf.json", ".tofu.json", ".hcl")
_SHORTEST_WORD = 4  # in a shorter one, another letter makes another word: AlbArn and NlbArn, SubnetA and SubnetB


def all_values(values: Values, *, with_outputs: bool) -> list[Value]:
    """Return every value. Without outputs, those that wait are left out too: who asks may be their publisher."""
    keys = [key for key, declared in values.scope.keys.items() if with_outputs or not declared.spec.is_output]
    get = values.get if with_outputs else values.unless_waiting
    groups = resolve_each(lambda key: resolve_each(get, _keys_of(values, key)), keys)
    return distinct_values([list(filter(None, group)) for group in groups])


def selected_values(values: Values, patterns: Sequence[str] | None, at: Position | None) -> list[Value]:
    """Return the values that the patterns select.

    None selects all but other deployments' outputs, which may not exist, and the values that wait.
    """
    if patterns is None:
        return all_values(values, with_outputs=False)
    return distinct_values(
        resolve_each(lambda text: _globbed(values, text, at) if is_glob(text) else _named(values, text, at), patterns)
    )


def is_selected(values: Values, key: str, patterns: Sequence[str] | None) -> bool:
    """Whether the patterns select a key. `key` is one that `find` gave."""
    declared = values.scope.keys.get(key)
    if patterns is None:
        return not (declared and declared.spec.is_output)
    paths = [] if declared else [path.name for path in values.scope.of_kind(SsmPathSpec) if key.startswith(path.name)]
    names = [key, *(path for path in paths if fold(key) in values.children(path))]
    return any(matches(name, pattern) for name in names for pattern in patterns)


def _named(values: Values, name: str, at: Position | None) -> list[Value]:
    return resolve_each(partial(values.get, at=at), _keys_of(values, name))


def _keys_of(values: Values, name: str) -> list[str]:
    """A path's key stands for the keys of all its parameters."""
    key = name if name in values.scope.keys else values.scope.by_folded.get(fold(name))
    if key and isinstance(values.scope.keys[key].spec, SsmPathSpec):
        return [child.key for child in values.children(key).values()]
    return [name]


def _globbed(values: Values, pattern: str, at: Position | None) -> list[Value]:
    def under(key: str) -> list[Value]:
        if matches(key, pattern):
            return _named(values, key, at)
        return resolve_each(
            values.get, [child.key for child in values.children(key).values() if matches(child.key, pattern)]
        )

    keys = [
        key
        for key, declared in values.scope.keys.items()
        if matches(key, pattern) or (isinstance(declared.spec, SsmPathSpec) and may_match_child(key, pattern))
    ]
    if not keys:
        at = at or Position(values.scope.manifest.path)
        message = f"no key in {values.target.env} matches {pattern}"
        values.usage.problems[Problem(at=at, message=message, fix=suggest(pattern, values.scope.keys))] = None
        raise Unresolved
    waits, count = values.usage.waits, len(values.usage.waits)
    try:
        return distinct_values(resolve_each(under, keys))
    except Waiting:
        # The publisher may be the reader itself, or may have switched that value off.
        hint = f"; if that cannot make it, ask for the keys that you need in place of {pattern}"
        waits[count:] = (
            wait._replace(problem=replace(wait.problem, fix=f"{wait.problem.fix}{hint}")) for wait in waits[count:]
        )
        raise


def distinct_values(groups: list[list[Value]]) -> list[Value]:
    """Join the groups into one list, with each key once."""
    return list({value.key: value for group in groups for value in group}.values())


class KeyMatch(NamedTuple):
    """The key that a name matches, and the part of its value that the name gets."""

    key: str
    part: ValuePart


def possible_keys(name: str) -> dict[str, ValuePart]:
    """The folded keys that would match this name, the best first, and the part that each would give."""
    folded = fold(name.replace("-", "_"))
    return {folded: "value", **{folded.removesuffix(suffix): suffix for suffix in _SUFFIXES if folded.endswith(suffix)}}


def check_suffix(
    name: str, match: KeyMatch, value: Value, *, takes_a_version: bool, at: Position, section: str
) -> None:
    """Refuse a match by suffix that may be chance, as that of EngineVersion with the key Engine.

    `takes_a_version` says that the consumer's own code shows a key's version to be meant. `section` is where the
    manifest binds names, such as "the stack's `parameters`".
    """
    is_meant = {
        "version": takes_a_version,
        "base64": value.type == "UserData",
        "ref": value.secret,
    }.get(match.part, True)
    if not is_meant:
        what = {"version": "the version of", "base64": "the encoded user data of", "ref": "a reference to"}[match.part]
        other = f"`{name}: {{value: ...}}`"
        choices = other if match.part == "base64" else f"`{name}: {match.key}.{match.part}` or {other}"
        raise error(
            f"by its name {name} would get {what} the key {match.key}, and nothing shows that this is meant",
            at=at,
            fix=f"say what is meant under {section}: {choices}",
        )


def part_of(value: Value, part: ValuePart, *, name: str, at: Position, fix: str) -> str:
    """The text of one part of a value, for the parameter or variable `name`. `fix` is for a value without that part."""
    key = value.key
    if part not in get_args(ValuePart):  # a field that comes from `vars` is not checked when the manifest loads
        raise error(f"{name} asks for {key}.{part}, which is not a field that it can take", at=at, fix=fix)
    if part == "ref":
        if value.reference is not None:
            return str(value.reference)
        fault = f"would get a reference to the secret {key}" if value.secret else f"asks for a reference to {key}"
        raise error(f"{name} {fault}, which has none: {value.no_reference}", at=at, fix=fix)
    if (text := getattr(value, "text" if part == "value" else part)) is not None:
        return str(text)
    if part == "version" and value.type == "Secret":
        message = f"{name} asks for the version of {key}, which has none because the secret is not pinned"
        raise error(message, at=at, fix=f"add `pin: true` to {key}, or pass its reference instead")
    what = "is not user data" if part == "base64" else "has none"
    raise error(f"{name} asks for the {part} of {key}, which {what}", at=at, fix=fix)


def check_misspelt_key(name: str, values: Values, *, at: Position, section: str, root: str | None = None) -> None:
    """Refuse a default where a key that nobody reads was plainly meant for the parameter or variable.

    `name` has a default, and nothing binds it. `section` is where the manifest binds names.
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
        named += (bound.partition(".")[0] for bound in stack.spec.parameters.values() if isinstance(bound, str))
    for name, root in scope.manifest.roots.items():
        named += (bound.partition(".")[0] for bound in root.spec.variables.values() if isinstance(bound, str))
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
            file for file in (folder / _filled(scope, root.spec.dir)).glob("*") if file.name.endswith(_ROOT_FILES)
        )
    for script in scope.of_kind(UserDataSpec):
        yield from (folder / name for name in script.spec.files(partial(_filled, scope)))


def _filled(scope: Scope, text: str) -> str:
    """Fill in a text's variables if it can be done.

    A consumer of another environment may use one that this one lacks.
    """
    try:
        return scope.expand(text, Position(scope.manifest.path))
    except BridgeError:
        return text
