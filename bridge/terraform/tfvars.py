"""Bind a root's variables: as its `variables` say, or else by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from bridge.manifest.model import Binding
from bridge.manifest.root import Root
from bridge.model.address import fold
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError, Position, Problem, error, suggest
from bridge.resolve import Unresolved, Value, Values
from bridge.resolve.lists import item_with_comma
from bridge.resolve.matching import KeyMatch, ValuePart, check_misspelt_key, check_suffix, is_selected, part_of
from bridge.resolve.value import literal
from bridge.terraform.binding import VariableChoice, choose_key
from bridge.terraform.external import nfc_warnings, value_from, write_only_version
from bridge.terraform.variables import Variable, typed

_Given = str | tuple[str, ...]
_SECTION = "the root's `variables`"
# The fields that only a root can bind, each with what a key needs to have it.
_SECRET_FIELDS: dict[str, tuple[Callable[[Value], str | None], str]] = {
    "wo_version": (write_only_version, "only a secret with a pinned version has one"),
    "value_from": (value_from, "only a secret has one, and no parameter that a label or a version selects"),
}


class _Source(NamedTuple):
    """What a variable gets, and where that is decided."""

    value: Value
    part: str
    at: Position


@dataclass(kw_only=True, slots=True)
class BoundVariables:
    """The values that a root's variables get."""

    values: dict[str, object] = field(default_factory=dict)
    texts: dict[str, Value] = field(default_factory=dict)  # the variables that get a value's own text
    parts: list[tuple[Value, str]] = field(default_factory=list)  # each value, and what a variable gets of it


def bind_variables(root: Root, declared: Mapping[str, Variable], values: Values) -> BoundVariables:
    usage, bound = values.usage, BoundVariables()
    values.reader = Consumer("root", root.key)
    for name, binding in root.variables.items():
        if name not in declared:
            message = f"root {root.key} binds {name}, but declares no such variable"
            usage.problems[Problem(at=binding.at, message=message, fix=suggest(name, declared))] = None
    for name, variable in sorted(declared.items()):
        try:
            choice = choose_key(root, name, values.find, lambda key: is_selected(values, key, root.keys))
            if choice and choice.binding:
                source: _Source | None = _explicit(variable, choice.binding, values)
            else:
                source = _by_name(root, variable, choice, declared, values)
            if source:
                bound.values[name] = typed(variable, _given(variable, source, values), bound_at=source.at)
                bound.parts.append((source.value, source.part))
                if source.part in ("value", "base64"):
                    bound.texts[name] = source.value
        except Unresolved:
            continue
        except BridgeError as cause:
            usage.problems |= dict.fromkeys(cause.problems)
    if not bound.values and root.keys != ():
        message = f"no variable of root {root.key} gets a value from a key, so its file is empty"
        fix = f"name a variable after one of the root's keys, or bind it under {_SECTION}"
        usage.warnings.append(Problem(at=root.at, message=message, fix=fix))
    return bound


def _explicit(variable: Variable, binding: Binding, values: Values) -> _Source:
    name, at = variable.name, binding.at
    if binding.key is None:
        value = literal(name, "" if binding.literal is None else binding.literal, at)
    else:
        value = values.get(binding.key, at=at)
    if value.text is None and not binding.field:
        message = f"{name} cannot take {value.key}: it is a secret, and its value is never read"
        raise error(message, at=at, fix=f"bind one of its fields, such as {value.key}.arn or {value.key}.version")
    return _Source(value, binding.field or "value", at)


def _by_name(
    root: Root, variable: Variable, choice: VariableChoice | None, declared: Mapping[str, Variable], values: Values
) -> _Source | None:
    name, at = variable.name, variable.at
    if choice is None or choice.key is None:
        if variable.has_default and root.keys != ():
            check_misspelt_key(name, values, at=at, section=_SECTION, root=root.key)
        return None
    key, match = choice.key, KeyMatch(choice.key, cast(ValuePart, choice.part))
    if not choice.is_selected:
        if root.keys is None and match.part == "value":
            why = f"{key} is another deployment's output, and must be named"
            _leave_out(variable, why, f"give root {root.key} `keys`, with {key} among them if it is meant", values)
        return None
    # With no `keys`, a root must be able to make its own first value. It stops for another's, as a default is not that.
    own = Publisher(Consumer("root", root.key))
    if (value := values.unless_waiting(key, only_for=own) if root.keys is None else values.get(key)) is None:
        values.usage.warnings.append(
            Problem(at=at, message=f"{name} is left out: {own.consumer} has yet to make {key}")
        )
        return None
    if match.part != "value":
        # As beside a NoEcho parameter: only a version shows which value a sensitive variable got.
        is_hidden = any(
            other.sensitive and fold(other.name.replace("-", "_")) == fold(key) for other in declared.values()
        )
        check_suffix(name, match, value, takes_a_version=is_hidden, at=at, section=_SECTION)
    elif value.text is None:
        fix = f"pass it to Terraform in another way, and leave {key} out of the `keys` of root {root.key}"
        _leave_out(variable, f"{key} is a secret, and its value is never read", fix, values)
        return None
    return _Source(value, match.part, at)


def _leave_out(variable: Variable, why: str, fix: str, values: Values) -> None:
    """Terraform asks for a variable that has no value, unless it has a default."""
    if variable.has_default:
        raise error(f"{variable.name} would keep its default: {why}", at=variable.at, fix=f"{fix}; or drop the default")
    values.usage.warnings.append(Problem(at=variable.at, message=f"{variable.name} is left out: {why}", fix=fix))


def _given(variable: Variable, source: _Source, values: Values) -> _Given:
    (value, part, at), name = source, variable.name
    if part == "value":
        return _own_value(variable, value, values)
    fix = f"bind {name} to something else under {_SECTION}"
    if part not in _SECRET_FIELDS:
        return part_of(value, cast(ValuePart, part), name=name, at=at, fix=fix)
    read, needs = _SECRET_FIELDS[part]
    if (text := read(value)) is not None:
        return text
    if part == "wo_version" and value.type == "Secret":
        fix = f"add `pin: true` to {value.key}"
    raise error(f"{name} asks for the {part} of {value.key}, which has none: {needs}", at=at, fix=fix)


def _own_value(variable: Variable, value: Value, values: Values) -> _Given:
    text = value.text or ""
    values.usage.warnings += nfc_warnings(value.key, text, value.at)
    if value.items is None or (variable.type.takes_text and not item_with_comma(value.items)):
        return text
    return value.items
