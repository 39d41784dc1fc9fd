"""What reaches Terraform's variables: by `extra_arguments`, and from `inputs` through TF_VAR_ variables."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position
from bridge.terraform.evaluation.module_scope import partial_text
from bridge.terraform.evaluation.values import HclValue, UnknownValue, as_text
from bridge.terraform.hcl.native_syntax import parse_expression
from bridge.terraform.hcl.nodes import Array, Block, Expression, FunctionCall
from bridge.terraform.terragrunt.config import ScopedBlock, UnitConfig
from bridge.terraform.terragrunt.merging import MAX_MEMBERS, PartlyKnown, is_too_large, merged, split_object, wholly
from bridge.terraform.terragrunt.scope import constant, constants, exists, optional_text
from bridge.terraform.terragrunt.working_folder import WorkingFolder
from bridge.terraform.variables import declared_variable

# Each of these takes in plan and apply alike.
_FOR_PLAN_AND_APPLY = {f"get_terraform_commands_that_need_{x}" for x in ("vars", "locking", "input", "parallelism")}
_MAX_DIGITS = 15  # some versions of Terragrunt pass a number through a float


@dataclass(frozen=True, kw_only=True, slots=True)
class VarArgument:
    """One -var-file or -var."""

    values: dict[str, HclValue] | UnknownValue  # an unknown one may set any variable
    is_text: bool = False  # as -var gives it: Terraform reads it by the variable's type


def env_vars_of(config: UnitConfig) -> HclValue:
    parts: list[HclValue] = []
    for section, doubt in _sections(config):
        values = section.get("env_vars")
        members, rest = split_object(values)
        doubted: dict[str, HclValue] = dict.fromkeys(members, doubt)
        parts.append(values if not doubt else PartlyKnown(doubted, rest) if rest else doubted)
    return merged([*parts, config.unread])


def var_arguments_of(config: UnitConfig, folder: WorkingFolder) -> Iterator[VarArgument]:
    """The -var and -var-file arguments in Terraform's order: each overrides those before it."""
    for section, doubt in _sections(config):
        for argument in (*_flags(section, folder), *_var_files(section, folder)):
            if doubt and isinstance(argument.values, dict):
                argument = VarArgument(values=dict.fromkeys(argument.values, doubt))
            yield argument
        for name, value in split_object(section.get("env_vars"))[0].items():
            if name.startswith("TF_CLI_ARGS") and not (isinstance(value, str) and "-var" not in value):
                yield VarArgument(values=UnknownValue(f"{name} at {section.block.at} may set any variable"))
    if hook := hook_naming(config, "tfvars"):
        yield VarArgument(values=UnknownValue(f"the hook at {hook} may write a .tfvars file"))
    if unread := config.unread:
        yield VarArgument(values=unread)


def hook_naming(config: UnitConfig, word: str) -> Position | None:
    """A hook whose command has this word in it, and which may run before a plan."""
    for terraform in config.sections("terraform"):
        for hook in (*terraform.inner("before_hook"), *terraform.inner("after_hook")):
            if (command := hook.block.attributes.get("execute")) and word in command.source:
                commands = hook.get("commands")
                is_later = isinstance(commands, list) and all(command in ("apply", "destroy") for command in commands)
                if hook.block.kind == "before_hook" or not is_later:
                    return hook.block.at
    return None


def _sections(config: UnitConfig) -> Iterator[tuple[ScopedBlock, UnknownValue | None]]:
    """The `extra_arguments` for plan or apply, each with the reason why it may not hold for both."""
    merged_in: dict[tuple[str, ...], ScopedBlock] = {}
    for terraform in config.sections("terraform"):
        merged_in |= {extra.block.labels: extra for extra in terraform.inner("extra_arguments")}
    for section in merged_in.values():
        written = section.block.attributes.get("commands")
        is_for_both = isinstance(written, FunctionCall) and written.function in _FOR_PLAN_AND_APPLY
        commands: HclValue = ["plan", "apply"] if is_for_both else section.get("commands")
        listed = commands if isinstance(commands, list) else [commands]
        if "plan" in listed and "apply" in listed:
            yield section, None
        elif any(command in ("plan", "apply") or isinstance(command, UnknownValue) for command in listed):
            yield section, UnknownValue(f"it is set at {section.block.at}, perhaps not for both plan and apply")


def _items(section: ScopedBlock, written: Expression | None) -> Iterator[tuple[str, UnknownValue | None, Position]]:
    """The texts of a list. One that is not sure comes with the reason, and has a HOLE for each unknown part."""
    if written is None:
        return
    match written, section.scope.attempt(written):
        case Array(operands=items), _:
            for item in items:
                if isinstance(text := optional_text(section.scope.attempt(item)), UnknownValue):
                    yield partial_text(section.scope, item), text, item.at
                elif text:
                    yield text, None, item.at
        case FunctionCall(function="?", operands=(_, *sides)), UnknownValue() as unknown:
            yield from ((text, wholly(unknown), at) for side in sides for text, _, at in _items(section, side))
        case _, value:
            for text in filter(None, map(optional_text, value if isinstance(value, list) else [value])):
                yield (HOLE, text, written.at) if isinstance(text, UnknownValue) else (text, None, written.at)


def _flags(section: ScopedBlock, folder: WorkingFolder) -> Iterator[VarArgument]:
    items = _items(section, section.block.attributes.get("arguments"))
    for text, unknown, at in items:
        if not text.startswith(("-", HOLE)):
            continue
        flag, has_value, value = text.removeprefix("-").removeprefix("-").partition("=")
        if flag in ("var", "var-file") and not has_value:
            value, unknown, at = next(items, ("", None, at))
        name, _, given = value.partition("=")
        if unknown and (HOLE in flag or flag == "var-file" or (flag == "var" and HOLE in name)):
            yield VarArgument(values=_may_set_any(unknown, at))
        elif flag == "var":
            yield VarArgument(values={name: unknown or given}, is_text=True)
        elif flag == "var-file":
            yield _file(value, at, folder)


def _var_files(section: ScopedBlock, folder: WorkingFolder) -> Iterator[VarArgument]:
    for name in ("required_var_files", "optional_var_files"):
        for path, unknown, at in _items(section, section.block.attributes.get(name)):
            if unknown:
                yield VarArgument(values=_may_set_any(unknown, at))
            elif name == "required_var_files" or (Path(path).is_absolute() and exists(path)):
                yield _file(path, at, folder)
            elif not Path(path).is_absolute() and folder.has(path):
                # Terragrunt looks for it from wherever it was started, and Terraform reads it in the cache.
                values = _file(path, at, folder).values
                doubt = UnknownValue(f"it is set in {path}, which counts only where Terragrunt is started beside it")
                yield VarArgument(values=values if isinstance(values, UnknownValue) else dict.fromkeys(values, doubt))


def _file(path: str, at: Position, folder: WorkingFolder) -> VarArgument:
    return VarArgument(values=constants(folder.file(path, at)))


def _may_set_any(unknown: UnknownValue, at: Position) -> UnknownValue:
    return UnknownValue(f"the argument at {at} may set any variable, and {unknown.reason}", unknown.fix)


def from_input(variable: Block, value: HclValue) -> HclValue:
    """The value that an input gives a variable. Terragrunt passes text as it is, and all else as JSON."""
    if isinstance(value, str):
        return from_text(variable, value)
    if is_too_large(value):
        return UnknownValue(f"var.{variable.labels[0]} has more than {MAX_MEMBERS:,} members")
    value = _through_json(value)
    if isinstance(value, UnknownValue) or not _takes_text(variable):
        return value
    if isinstance(value, list | dict):
        return UnknownValue(f"var.{variable.labels[0]} gets its input as JSON text", "give the variable a type")
    return as_text(value)


def from_text(variable: Block, text: str) -> HclValue:
    """The value that TF_VAR_ or -var gives."""
    if _takes_text(variable):
        return text
    unclear = UnknownValue(f"var.{variable.labels[0]} is given text that is no plain value of its type")
    try:
        return unclear if _has_template(text) else constant(parse_expression(text, variable.at))
    except (BridgeError, RecursionError):
        return unclear


def _takes_text(variable: Block) -> bool:
    """Whether TF_VAR_ is taken as plain text. With no type it is, but with `type = any` it is not."""
    try:
        return "type" not in variable.attributes or declared_variable(variable).type.takes_text
    except BridgeError:
        return True  # ModuleScope gives such a variable no value


def _through_json(value: HclValue) -> HclValue:
    match value:
        case UnknownValue():
            return wholly(value)
        case list():
            return [*map(_through_json, value)]
        case dict() if not any(map(_has_template, value)):
            return {name: _through_json(member) for name, member in value.items()}
        case str() | dict() if isinstance(value, dict) or _has_template(value):
            return UnknownValue("it holds `${` or `%{`, which versions of Terragrunt pass on differently")
        case Decimal() if len(value.as_tuple().digits) > _MAX_DIGITS or not -6 <= value.adjusted() < _MAX_DIGITS:
            return UnknownValue("it is a number that Terragrunt may round or respell")
    return value


def _has_template(text: str) -> bool:
    return "${" in text or "%{" in text
