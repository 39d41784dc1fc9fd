"""The order of binding: which key, literal, file value or `--set` each parameter takes. No value is fetched."""

from collections.abc import Container, Iterator
from typing import Literal, NamedTuple, cast

from bridge.cloudformation.parsing.template import Parameter
from bridge.manifest.names import may_match_child
from bridge.manifest.scope import Scope
from bridge.manifest.specs import SsmPathSpec
from bridge.manifest.stack import Stack
from bridge.model.address import fold
from bridge.model.problems import Position
from bridge.resolve.matching import ValuePart, possible_keys


class KeyChoice(NamedTuple):
    """A key that a parameter takes if it exists."""

    key: str  # as the manifest declares it; otherwise as it is asked for
    part: ValuePart
    paths: tuple[str, ...] = ()  # the `ssm_path` keys that it may be under, if the manifest does not declare it


class ParameterChoice(NamedTuple):
    """A parameter takes the first of `keys` that exists. If none does, it takes what `origin` names.

    The origins are `--set`, the stack's `parameters`, the pipeline, the stack's `parameter_file`, and the template's
    Default, which may be missing. A binding's key may not exist at all, which is an error.
    """

    origin: Literal["override", "binding", "supplied", "file", "default"]
    at: Position  # of the binding, or else of the parameter
    keys: tuple[KeyChoice, ...] = ()  # all but the last are under a path, so only a lock or AWS tells if they exist


def choose(parameter: Parameter, stack: Stack, scope: Scope, overrides: Container[str] = ()) -> ParameterChoice:
    """Choose for a parameter of the stack's top template. `overrides` are the names that `--set` gives."""
    name, at = parameter.name, parameter.at
    if name in overrides:
        return ParameterChoice("override", at)
    if binding := stack.parameters.get(name):
        part = cast(ValuePart, binding.field or "value")
        return ParameterChoice("binding", binding.at, () if binding.key is None else (_key(binding.key, part, scope),))
    if stack.is_supplied(name):
        return ParameterChoice("supplied", at)
    if name in stack.parameter_settings:  # only a key of the very same name outranks the file
        return ParameterChoice("file", at, tuple(_keys_by_name({fold(name): "value"}, scope)))
    if parameter.ssm_value_type and stack.is_cdk_internal(parameter.default or ""):
        return ParameterChoice("default", at)
    return ParameterChoice("default", at, tuple(_keys_by_name(possible_keys(name), scope)))


def _keys_by_name(wanted: dict[str, ValuePart], scope: Scope) -> Iterator[KeyChoice]:
    for name, part in wanted.items():
        choice = _key(name, part, scope)
        if choice.paths:
            yield choice
        elif choice.key in scope.keys and not isinstance(scope.keys[choice.key].spec, SsmPathSpec):
            yield choice
            return


def _key(name: str, part: ValuePart, scope: Scope) -> KeyChoice:
    if declared := scope.by_folded.get(fold(name)):
        return KeyChoice(declared, part)
    paths = (path.name for path in scope.of_kind(SsmPathSpec) if may_match_child(path.name, name))
    return KeyChoice(name, part, tuple(paths))
