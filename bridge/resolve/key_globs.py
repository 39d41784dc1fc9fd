"""Which keys a list of names and globs stands for."""

from collections.abc import Sequence

from bridge.manifest.names import is_glob, matches, may_match_child
from bridge.manifest.specs import SsmPathSpec
from bridge.model.address import fold
from bridge.model.problems import Position, Problem, suggest
from bridge.resolve.resolver import Unresolved
from bridge.resolve.value import Value
from bridge.resolve.values import Values, every


def all_values(values: Values, *, with_outputs: bool) -> list[Value]:
    keys = [key for key, declared in values.scope.keys.items() if with_outputs or not declared.spec.is_output]
    return _flat(every(lambda key: _named(values, key, None), keys))


def selected_values(values: Values, patterns: Sequence[str] | None, at: Position | None) -> list[Value]:
    """No patterns select every key but other deployments' outputs, which may not exist yet."""
    if patterns is None:
        return all_values(values, with_outputs=False)
    return _flat(
        every(lambda text: _globbed(values, text, at) if is_glob(text) else _named(values, text, at), patterns)
    )


def is_selected(values: Values, key: str, patterns: Sequence[str] | None) -> bool:
    """`key` is one that `find` gave."""
    declared = values.scope.keys.get(key)
    if patterns is None:
        return not (declared and declared.spec.is_output)
    paths = [] if declared else [path.name for path in values.scope.of_kind(SsmPathSpec) if key.startswith(path.name)]
    names = [key, *(path for path in paths if fold(key) in values.children(path))]
    return any(matches(name, pattern) for name in names for pattern in patterns)


def _named(values: Values, name: str, at: Position | None) -> list[Value]:
    """A path's key stands for all its parameters."""
    key = name if name in values.scope.keys else values.scope.by_folded.get(fold(name))
    if key and isinstance(values.scope.keys[key].spec, SsmPathSpec):
        return every(values.get, [child.key for child in values.children(key).values()])
    return [values.get(name, at=at)]


def _globbed(values: Values, pattern: str, at: Position | None) -> list[Value]:
    def under(key: str) -> list[Value]:
        if matches(key, pattern):
            return _named(values, key, at)
        return every(values.get, [child.key for child in values.children(key).values() if matches(child.key, pattern)])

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
    return _flat(every(under, keys))


def _flat(groups: list[list[Value]]) -> list[Value]:
    return list({value.key: value for group in groups for value in group}.values())
