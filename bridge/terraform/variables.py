"""A root's variables, and values typed as they declare."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from bridge import document as nodes
from bridge.document import Node, Sequence
from bridge.document.json_tree import parse_json
from bridge.model.problems import BridgeError, Position, error, raise_any
from bridge.resolve.lists import is_meant_as_json, item_with_comma, split_items
from bridge.terraform.hcl.module import code_files, read_file, read_module
from bridge.terraform.hcl.nodes import Array, Block, Expression, FunctionCall, Literal, Name, Object

_PRIMITIVES = ("string", "number", "bool", "any")
_COLLECTIONS = ("list", "set", "map")
_NUMBER = re.compile(r"-?(?P<whole>[0-9]+)(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?")
_MOST_DIGITS = 150  # Terraform keeps 512 bits
UNIT_FILES = ("terragrunt.hcl", "terragrunt.hcl.json", "terragrunt.stack.hcl")
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True, slots=True)
class VariableType:
    kind: str  # string, number, bool, any, list, set, map, tuple or object
    members: tuple["VariableType", ...] = ()
    names: tuple[str, ...] = ()  # of an object's members
    optional: bool = False
    default: Expression | None = None  # of an optional attribute

    @property
    def takes_text(self) -> bool:
        return self.kind in ("string", "number", "bool")

    def __str__(self) -> str:
        if self.kind in _COLLECTIONS:
            return f"{self.kind}({self.members[0]})"
        return self.kind if self.kind in _PRIMITIVES else f"{self.kind}(...)"


ANY = VariableType("any")


@dataclass(frozen=True, kw_only=True, slots=True)
class Variable:
    name: str
    type: VariableType
    has_default: bool
    sensitive: bool
    at: Position


def is_terragrunt_unit(folder: Path, *, named_at: Position | None) -> bool:
    """Whether Terragrunt fetches all of the folder's code from elsewhere."""
    return not code_files(folder, named_at=named_at) and any((folder / name).is_file() for name in UNIT_FILES)


def read_variables(folder: Path, *, named_at: Position | None) -> dict[str, Variable]:
    """The variables that a root declares. `named_at` is where the user wrote the folder's path."""
    if not code_files(folder, named_at=named_at):
        raise error(f"{Position(folder)} holds no Terraform files", at=named_at, fix="name the root module's folder")
    module = read_module(folder, named_at=named_at, only_variables=True)
    problems = list(module.problems)
    declared = {}
    for block in module.of_kind("variable"):
        try:
            variable = declared_variable(block)
            declared[variable.name] = variable
        except BridgeError as cause:
            problems += cause.problems
    raise_any(problems)
    for block in _hidden_variables(folder):
        with suppress(BridgeError):
            variable = declared_variable(block)
            declared.setdefault(variable.name, variable)
    return declared


def sensitive_variables(folder: Path) -> frozenset[str]:
    """The names of the sensitive variables, in the files that can be read."""
    blocks = [*read_module(folder, only_variables=True).of_kind("variable"), *_hidden_variables(folder)]
    return frozenset(name for block in blocks if is_sensitive(block) for name in block.labels)


def is_sensitive(variable: Block) -> bool:
    """An ephemeral variable hides its value even from the state."""
    marks = (variable.attributes[name] for name in ("sensitive", "ephemeral") if name in variable.attributes)
    return any(not (isinstance(mark, Literal) and mark.value in (False, "false")) for mark in marks)


def _hidden_variables(folder: Path) -> Iterator[Block]:
    """Terraform reads the `x.tf` that `x.tofu` hides from OpenTofu. Both pass over a value that they do not declare."""
    for path in code_files(folder, hidden=True):
        with suppress(BridgeError):  # OpenTofu never reads it, and Terraform would refuse it
            yield from read_file(path, only_variables=True).of_kind("variable")


def declared_variable(block: Block) -> Variable:
    if len(block.labels) != 1:
        raise error("a variable takes one name", at=block.at, fix='write variable "name" { ... }')
    declared = block.attributes.get("type")
    return Variable(
        name=block.labels[0],
        type=_type(declared) if declared else ANY,
        has_default="default" in block.attributes,
        sensitive=is_sensitive(block),
        at=block.at,
    )


def typed(variable: Variable, value: str | tuple[str, ...], *, bound_at: Position | None = None) -> object:
    """The value for a `.tfvars.json`. Numbers are `Decimal`, so write it with `render_tfvars`.

    Text fills a list with the items that a template's list parameter would get.
    """
    try:
        return _fitted(variable.type, _shaped(variable.type, value), "its value")
    except _Mismatch as mismatch:
        message = f"variable {variable.name} is declared {variable.type}, but {mismatch}"
        raise error(message, at=bound_at or variable.at, fix="change the value, or the variable's type") from None


def render_tfvars(values: Mapping[str, object]) -> bytes:
    """JSON sorted by name. `json.dumps` cannot write a number that a float does not hold."""
    return (_json(dict(sorted(values.items())), "") + "\n").encode()


def _json(value: object, indent: str) -> str:
    inner = indent + "  "
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, dict) and value:
        lines = (f"{inner}{json.dumps(name)}: {_json(member, inner)}" for name, member in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value:
        return "[\n" + ",\n".join(inner + _json(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value)


def _type(expression: Expression) -> VariableType:
    match expression:
        case Name(name=kind) | Literal(value=str(kind)) if kind in _PRIMITIVES:
            return VariableType(kind)
        case Name(name=kind) | Literal(value=str(kind)) if kind in ("list", "map"):
            return VariableType(kind, (ANY,))
        case FunctionCall(function=kind, operands=(element,)) if kind in _COLLECTIONS:
            return VariableType(kind, (_type(element),))
        case FunctionCall(function="tuple", operands=(Array(operands=items),)):
            return VariableType("tuple", tuple(map(_type, items)))
        case FunctionCall(function="object", operands=(Object() as members,)):
            names = tuple(key.source.strip('"') for key, _ in members.pairs)
            return VariableType("object", tuple(_type(member) for _, member in members.pairs), names)
        case FunctionCall(function="optional", operands=(member, *default)):
            return replace(_type(member), optional=True, default=next(iter(default), None))
    fix = "use string, number, bool, any, list(...), set(...), map(...), tuple([...]) or object({...})"
    raise error(f"{expression.source} is not a type", at=expression.at, fix=fix)


class _Mismatch(Exception):
    """Why a value does not fit its type. It never quotes the value."""


class _Bare(str):
    """A JSON number or boolean, as it was typed."""


_Data = str | list["_Data"] | dict[str, "_Data"] | None


def _shaped(type: VariableType, value: str | tuple[str, ...]) -> _Data:
    if isinstance(value, str):
        return value
    if type.kind != "string":
        return list(value)
    if item_with_comma(value):
        raise _Mismatch("its value is a list with a comma in an item, so it cannot be joined by commas")
    return ",".join(value)


def _parsed(text: str, where: str) -> _Data:
    try:
        root, duplicates = parse_json(text, Path())
    except BridgeError:
        raise _Mismatch(f"{where} is not valid JSON") from None
    if duplicates:
        raise _Mismatch(f'{where} has the key "{duplicates[0][1].text}" twice')
    return _data(root)


def _data(node: Node) -> _Data:
    if isinstance(node, Sequence):
        return [_data(item) for item in node.items]
    if isinstance(node, nodes.Mapping):
        return {name: _data(member) for name, member in node.values.items()}
    return node.text if node.style else None if node.is_null else _Bare(node.text)


def _fitted(type: VariableType, data: _Data, where: str) -> object:
    if data is None:
        return None
    if type.kind == "any":
        if isinstance(data, _Bare):
            return _fitted(VariableType("bool" if data in ("true", "false") else "number"), data, where)
        if isinstance(data, str):
            return data
        type = VariableType("list" if isinstance(data, list) else "map", (ANY,))
    if type.kind in _PRIMITIVES:
        return _primitive(type.kind, data, where)
    is_mapping = type.kind in ("map", "object")
    if isinstance(data, str) and not isinstance(data, _Bare):
        data = _parsed(data, where) if is_mapping or is_meant_as_json(data) else list(split_items(data))
        # A template's list cannot hold a null either.
        if type.kind in ("list", "set") and type.members[0].takes_text and isinstance(data, list) and None in data:
            raise _Mismatch(f"{where} is not a list of texts")
    return _members(type, data, where) if is_mapping else _items(type, data, where)


def _primitive(kind: str, data: _Data, where: str) -> object:
    if not isinstance(data, str):
        raise _Mismatch(f"{where} is a {'list' if isinstance(data, list) else 'map'}")
    if kind == "string":
        return str(data)
    if kind == "bool":
        if data not in _BOOLEANS:
            raise _Mismatch(f"{where} is neither true nor false")
        return _BOOLEANS[data]
    if not (number := _NUMBER.fullmatch(data)):
        raise _Mismatch(f"{where} is not a number")
    if len(number["whole"]) > 1 and number["whole"].startswith("0"):
        raise _Mismatch(f"{where} starts with a zero, which a number would lose")
    if len(Decimal(data).as_tuple().digits) > _MOST_DIGITS:
        raise _Mismatch(f"{where} has more than {_MOST_DIGITS} digits, which Terraform would round")
    return Decimal(data)


def _items(type: VariableType, data: _Data, where: str) -> list[object]:
    if not isinstance(data, list):
        raise _Mismatch(f"{where} is not a list")
    members = type.members if type.kind == "tuple" else type.members * len(data)
    if len(members) != len(data):
        raise _Mismatch(f"{where} has {len(data)} items, not {len(members)}")
    pairs = enumerate(zip(members, data, strict=True), 1)
    return [_fitted(member, item, f"item {number} of {where}") for number, (member, item) in pairs]


def _members(type: VariableType, data: _Data, where: str) -> dict[str, object]:
    if not isinstance(data, dict):
        raise _Mismatch(f"{where} is not a JSON object")
    if type.kind == "map":
        declared = dict.fromkeys(data, type.members[0])
    else:
        declared = dict(zip(type.names, type.members, strict=True))
    if missing := [name for name, member in declared.items() if name not in data and not member.optional]:
        raise _Mismatch(f"{where} lacks {', '.join(missing)}")
    return {name: _fitted(declared.get(name, ANY), item, f'"{name}" in {where}') for name, item in data.items()}
