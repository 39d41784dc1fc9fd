"""Fetch what `choice.py` chose for each of a template's parameters, and fit it to the parameter's type."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from bridge.cloudformation.built_stack import BuildReport, Field
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import UnknownKind
from bridge.cloudformation.parameters.choice import ParameterChoice, choose
from bridge.cloudformation.parsing.template import Parameter, Template, is_list_type, read_template
from bridge.cloudformation.passes import passed_unchanged
from bridge.cloudformation.references.uses import ReferenceUse, written_references
from bridge.manifest.model import Binding
from bridge.manifest.names import is_glob
from bridge.manifest.specs import spec_of
from bridge.manifest.stack import Stack
from bridge.model.address import fold
from bridge.model.dynamic_references import SecretReference, SsmReference, parse_reference
from bridge.model.problems import BridgeError, Position, Problem, error, nearest, raise_any, suggest
from bridge.parameter_files.model import ParameterSetting
from bridge.resolve import Unresolved, Value, Values, Waiting, lists
from bridge.resolve.matching import KeyMatch, ValuePart, check_misspelt_key, check_suffix, part_of
from bridge.resolve.value import literal

_SECTION = "the stack's `parameters`"
_TRIAL_VERSION = "9876543210"


class ParameterInput(NamedTuple):
    """What a parameter is given. `text` is None for a typed SSM parameter that must get `value` and not a name."""

    text: str | None
    field: Field
    at: Position
    value: Value | None = None

    @property
    def is_secret(self) -> bool:
        return self.field == "ref" and self.value is not None and self.value.secret

    @property
    def origin(self) -> str:
        if self.field == "file":
            return str(self.at)
        if self.field in ("default", "literal", "override") or self.value is None:
            return {"default": "its Default", "override": "--set"}.get(self.field, "the manifest")
        return self.value.key + ("" if self.field == "value" else f".{self.field}")


@dataclass(frozen=True, kw_only=True, slots=True)
class ParameterInputs:
    """What all the parameters of a top template are given."""

    bound: dict[str, ParameterInput]
    waiting: set[str]  # their values' publishers are not deployed yet
    unresolved: set[str] = field(default_factory=set)  # their values are not fetched yet, or could not be
    supplied: set[str] = field(default_factory=set)  # the pipeline passes them, so their values are not known


def bind(
    stack: Stack, template: Template, values: Values, overrides: Mapping[str, str], report: BuildReport
) -> ParameterInputs:
    """Give each parameter its text, and report those that can have none.

    BridgeError means that a parameter file cannot be read, so that no parameter's value is certain.
    """
    raise_any(stack.files.problems)
    for name, binding in stack.parameters.items():
        if name not in template.parameters and not stack.cdk:  # an assembly's stacks share their bindings
            message = f"stack {stack.key} binds {name}, but its template has no such parameter"
            report.refuse(binding.at, message, suggest(name, template.parameters))
    for name, setting in stack.parameter_settings.items():
        if name not in template.parameters and not stack.cdk:
            message = f"the file sets {name}, but the template of stack {stack.key} has no such parameter"
            report.refuse(setting.at, message, suggest(name, template.parameters))
    for name, at in stack.supplied.items():
        if name in stack.parameters:
            report.refuse(at, f"stack {stack.key} binds {name}, and lists it under `supplied`", "keep one of the two")
        elif not (name in template.parameters or is_glob(name) or stack.cdk):
            message = f"stack {stack.key} lists {name} under `supplied`, but its template has no such parameter"
            report.refuse(at, message, suggest(name, template.parameters))
    inputs = ParameterInputs(bound={}, waiting=set())
    for name, parameter in template.parameters.items():
        try:
            choice = choose(parameter, stack, values.scope, overrides)
            given: ParameterInput | None = None
            match choice.origin:
                case "override":
                    given = ParameterInput(text=overrides[name], field="override", at=choice.at)
                case "binding":
                    given = _from_binding(parameter, choice, stack.parameters[name], values)
                case "supplied":
                    inputs.supplied.add(name)
                    _check_no_key_is_meant(name, stack, values)
                case "file":
                    setting = stack.parameter_settings[name]
                    given = _key_over_file(parameter, choice, setting, values, report) or _from_file(parameter, setting)
                case "default":
                    given = _by_name(parameter, choice, stack, template, values) or _default(parameter, stack, values)
            if given:
                inputs.bound[name] = given
                warn_of_an_empty_list(parameter, given, report)
        except Waiting:
            inputs.waiting.add(name)
        except Unresolved:
            inputs.unresolved.add(name)
        except BridgeError as cause:
            report.problems += cause.problems
    return inputs


def value_input(parameter: Parameter, value: Value, declared_type: str, at: Position) -> ParameterInput:
    """The value itself, or for a secret its reference."""
    if value.secret or value.text is None:
        return _field_input(parameter, value, "ref", declared_type, at)
    text = _fitted(value.text, value.items, parameter.name, value.key, at, is_list=is_list_type(declared_type))
    return ParameterInput(text=text, field="value", value=value, at=at)


def warn_of_an_empty_list(parameter: Parameter, given: ParameterInput, report: BuildReport) -> None:
    """Warn that CloudFormation makes one item of an empty list. Terraform never sees a Default, so that is let be."""
    is_empty = given.text == "" and not (given.value and given.value.items)
    if is_empty and parameter.is_list and given.field in ("value", "literal"):
        source = given.value.key if given.value else "its value in the manifest"
        report.warnings.append(lists.empty_list_warning(parameter.name, source, parameter.at))


def _fitted(text: str, items: tuple[str, ...] | None, name: str, source: str, at: Position, *, is_list: bool) -> str:
    """The text that gives a parameter the same text, or the same items, as Terraform gets."""
    if items is not None:
        joined = join_items(items, name, source, at, is_list=is_list)
        return joined if is_list else text
    if not is_list or not _needs_rewriting(text):
        return text
    try:
        return join_items(lists.items_of(text), name, source, at, is_list=True)
    except lists.NotAList as cause:
        fix = 'write the items as a,b or as ["a","b"]'
        raise error(f"{name} is a list, but the text of {source} {cause}", at=at, fix=fix) from None


def _needs_rewriting(text: str) -> bool:
    """Whether CloudFormation, which splits at commas and trims spaces, could read other items than Terraform."""
    items = [item.strip(" ") for item in text.split(",")]
    return lists.is_meant_as_json(text) or lists.item_with_space(items) is not None


def _existing_key(choice: ParameterChoice, values: Values) -> KeyMatch | None:
    return next((KeyMatch(key, wanted.part) for wanted in choice.keys if (key := values.find(wanted.key))), None)


def _from_binding(parameter: Parameter, choice: ParameterChoice, binding: Binding, values: Values) -> ParameterInput:
    if choice.keys:
        key, part, _ = choice.keys[0]
        return _input(parameter, values.get(key, at=choice.at), part, choice.at)
    value = literal("its value", "" if binding.literal is None else binding.literal, binding.at)
    is_list, source = parameter.is_split, "its value" if value.items is None else "its list"
    text = _fitted(value.text or "", value.items, parameter.name, source, binding.at, is_list=is_list)
    return ParameterInput(text=text, field="literal", at=binding.at)


def _key_over_file(
    parameter: Parameter, choice: ParameterChoice, setting: ParameterSetting, values: Values, report: BuildReport
) -> ParameterInput | None:
    """The key and the file must agree. The error shows no value, since either may be secret."""
    if (match := _existing_key(choice, values)) is None:
        return None
    given = _input(parameter, values.get(match.key), "value", parameter.at)
    if setting.fault or given.text is None or items_read(parameter, given.text) != items_read(parameter, setting.text):
        report.problems.append(_key_or_file(parameter.name, match.key, setting))
    return given


def _check_no_key_is_meant(name: str, stack: Stack, values: Values) -> None:
    """Refuse a key named like a parameter with UsePreviousValue, unless `supplied` says which is meant."""
    if not any(fnmatchcase(name, glob) for glob in stack.supplied) and (key := values.find(name)):
        raise BridgeError(_key_or_file(name, key, stack.parameter_settings[name]))


def _key_or_file(name: str, key: str, setting: ParameterSetting) -> Problem:
    message = f"this file and the key {key} give {name} different values"
    fix = f"if the key is meant, remove {name} from the file, or write `{name}: {key}` under the stack's `parameters`"
    other = "rename the key"
    if setting.keeps_previous:
        message = f"this file keeps the previous value of {name}, but the key {key} gives it one"
        other = "list it under the stack's `supplied`"
    return Problem(at=setting.at, message=message, fix=f"{fix}; if not, {other}")


def items_read(parameter: Parameter, text: str) -> list[str]:
    """What CloudFormation makes of the text."""
    return [item.strip(" ") for item in text.split(",")] if parameter.is_split else [text]


def _from_file(parameter: Parameter, setting: ParameterSetting) -> ParameterInput:
    """The file's text, unchanged, as the user's deploy tool passed it."""
    if setting.fault:
        raise BridgeError(setting.fault)
    if parameter.no_echo and setting.text == "****":
        message = f"{parameter.name} is ****, which is how a deployed stack hides a NoEcho value"
        raise error(message, at=setting.at, fix="write the value, or store it as a secret and bind its key")
    if setting.items is not None:
        join_items(setting.items, parameter.name, "its list", setting.at, is_list=parameter.is_split)
    return ParameterInput(text=setting.text, field="file", at=setting.at)


def _by_name(
    parameter: Parameter, choice: ParameterChoice, stack: Stack, template: Template, values: Values
) -> ParameterInput | None:
    name, at = parameter.name, parameter.at
    if (match := _existing_key(choice, values)) is None:
        return None
    value = values.get(match.key)
    takes_a_version = match.part == "version" and (
        _goes_to_no_echo(match.key, stack, template) or name in template.derived(_used_as_versions)
    )
    check_suffix(name, match, value, takes_a_version=takes_a_version, at=at, section=_SECTION)
    return _input(parameter, value, match.part, at)


def _goes_to_no_echo(key: str, stack: Stack, template: Template) -> bool:
    """Whether a NoEcho parameter takes the key. It reads back as ****, so only a version shows what it holds."""
    hidden = [name for name, parameter in template.parameters.items() if parameter.no_echo]
    bound = [binding.key for name, binding in stack.parameters.items() if name in hidden and binding.key]
    return fold(key) in map(fold, hidden + bound)


def _default(parameter: Parameter, stack: Stack, values: Values) -> ParameterInput | None:
    if parameter.default is not None:
        if not stack.is_cdk_internal(parameter.default):
            check_misspelt_key(parameter.name, values, at=parameter.at, section=_SECTION)
        return ParameterInput(text=parameter.default, field="default", at=parameter.at)
    if "Default" in parameter.node.values:
        return None  # not text: the template's own fault, which is reported as such
    if stack.cdk:
        return None  # `cdk deploy --parameters` gives it, or it keeps its previous value
    meant = nearest(parameter.name, values.scope.keys)
    fix = (
        f"add the key {parameter.name} to the manifest, map it to a key under the stack's `parameters`, "
        "list it under the stack's `supplied` if your pipeline passes it, or pass --set"
    )
    raise error(
        f"no value is bound to the parameter {parameter.name} of stack {stack.key} in {values.target.env}, "
        "and it has no default",
        at=parameter.at,
        fix=f"{fix}; did you mean {meant}?" if meant else fix,
    )


def _input(parameter: Parameter, value: Value, field: ValuePart, at: Position) -> ParameterInput:
    if parameter.ssm_value_type:
        return _typed_input(parameter, value, field, at)
    if field == "value" and parameter.type == "AWS::SSM::Parameter::Name" and value.name:
        field = "name"
    # CloudFormation would see no change in the reference, so the text goes in its place.
    is_inlined = field == "ref" and value.recreated and value.can_replace_reference and not parameter.no_echo
    if field == "value" or is_inlined:
        return value_input(parameter, value, parameter.type, at)
    return _field_input(parameter, value, field, parameter.type, at)


def _field_input(
    parameter: Parameter, value: Value, field: ValuePart, declared_type: str, at: Position
) -> ParameterInput:
    name, key = parameter.name, value.key
    text = part_of(value, field, name=name, at=at, fix=f"bind {name} to something else under the stack's `parameters`")
    if field == "ref" and declared_type != "String":
        why = "CloudFormation would not split it" if is_list_type(declared_type) else "a reference is text"
        message = f"{name} is of type {declared_type}, so it cannot take a reference to {key}: {why}"
        raise error(message, at=at, fix=f"declare {name} as String" + ("" if value.secret else ", or pass the value"))
    return ParameterInput(text=text, field=field, value=value, at=at)


def _typed_input(parameter: Parameter, value: Value, field: ValuePart, at: Position) -> ParameterInput:
    name, key, address = parameter.name, value.key, value.address
    fix = f"declare {name} as {plain_type(parameter)}"
    if value.type in ("SecureString", "Secret"):
        raise error(f"{name} is of type {parameter.type}, which cannot read the secret {key}", at=at, fix=fix)
    if field not in ("value", "name", "arn"):
        raise error(f"{name} is of type {parameter.type}, which takes a name and not {key}.{field}", at=at, fix=fix)
    if address is None and field == "value":
        return ParameterInput(text=value.text, field="literal", at=at)
    # An output's text could as well be a parameter's name as its value.
    if address and spec_of(address).is_output:
        message = (
            f"{name} is of type {parameter.type}, which takes a parameter's name, but {key} is not an SSM parameter"
        )
        raise error(message, at=at, fix=fix)
    is_rewritten = value.is_rewritten or (parameter.is_list and _needs_rewriting(value.text or ""))
    if address and (not address.is_parameter or address.is_elsewhere or value.name is None or is_rewritten):
        return ParameterInput(text=None, field="value", value=value, at=at)
    return _field_input(parameter, value, "arn" if field == "arn" else "name", parameter.type, at)


def plain_type(parameter: Parameter) -> str:
    """What a typed SSM parameter is declared as once it gets the value and not the name."""
    inner = parameter.ssm_value_type or parameter.type
    return "CommaDelimitedList" if inner == "List<String>" else inner


def join_items(items: tuple[str, ...], name: str, source: str, at: Position, *, is_list: bool) -> str:
    """Join the items, or refuse if CloudFormation would read other items than Terraform gets."""
    if number := lists.item_with_comma(items):
        what = "is a list" if is_list else "gets a list joined by commas"
        raise error(
            f"{name} {what}, and item {number} of {source} holds a comma, which would split it in two",
            at=at,
            fix="CloudFormation cannot escape a comma: pass that item as a parameter of its own",
        )
    if is_list and (number := lists.item_with_space(items)):
        message = f"{name} is a list, and CloudFormation would trim the spaces around item {number} of {source}"
        raise error(message, at=at, fix="remove the spaces, so that Terraform gets the same item")
    return ",".join(items)


def _used_as_versions(template: Template, above: frozenset[Path] = frozenset()) -> frozenset[str]:
    """The parameters that the template, or a local child that gets them, uses as a dynamic reference's version."""
    found = {name for use in written_references(template) for name in _versions_in(use)}
    above |= {template.path.resolve()}
    for child in template.children.values():
        if child.path.resolve() not in above:
            with suppress(BridgeError):  # following the child reports this
                theirs = _used_as_versions(read_template(child.path), above)
                found.update(own for own, name in passed_unchanged(child.resource) if name in theirs)
    return frozenset(found)


def _versions_in(use: ReferenceUse) -> Iterator[str]:
    """The parameters that are the whole of the reference's version. Each is tried with a number in its place."""
    for tried in {piece.unknown for piece in use.pieces}:
        if tried and tried.kind is UnknownKind.PARAMETER:
            parts = (_TRIAL_VERSION if piece.unknown == tried else texts.flat((piece,)) for piece in use.pieces)
            match parse_reference("".join(parts)):
                case SsmReference(version=version) | SecretReference(version_id=version) if version == _TRIAL_VERSION:
                    yield tried.name
