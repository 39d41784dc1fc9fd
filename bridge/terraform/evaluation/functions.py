"""Call one of Terraform's functions or operators. Those over scalars, files, JSON and YAML are here."""

import json
import os
import posixpath
import re
from collections.abc import Callable
from decimal import Decimal
from math import ceil, floor
from pathlib import Path
from types import EllipsisType
from typing import NoReturn

import yaml

from bridge.document import read_bytes
from bridge.model.problems import BridgeError
from bridge.terraform.evaluation import collection_functions, operators, text_functions
from bridge.terraform.evaluation.conversion import UNCLEAR_TYPE
from bridge.terraform.evaluation.values import (
    SURROGATE,
    AbsolutePath,
    CallingScope,
    Cause,
    HclValue,
    InvalidValue,
    ListValue,
    UnknownValue,
    as_bool,
    as_integer,
    as_number,
    as_text,
    is_normalized,
    known,
    unsupported,
)

# These can have a value though an argument has none.
TAKE_UNKNOWN = ("lookup", "coalesce")
_REFUSE_NULL = {"length", "keys", "values", "lower", "upper", "regex", "regexall", "split", "jsondecode", "element"}
_MAX_RANGE = 1024  # Terraform's own limit
_MAX_BYTES = 2**20
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_JSON_START = re.compile(r'\s*[-0-9"\[\]{}tfn]')
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_YAML_SPECIAL_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}
_YAML_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_YAML_TEXT = re.compile(r"[A-Za-z/]|[0-9]+(\.[0-9]+){2}")


def call(
    function: str, arguments: list[HclValue], context: CallingScope, root: Path, may_read: Callable[[Path], bool]
) -> HclValue:
    if function in _REFUSE_NULL and None in arguments:
        raise InvalidValue(f"{function}() is given null")
    context.spend(sum(len(argument) for argument in arguments if isinstance(argument, list | dict)) // 10)
    for group in (operators.call, text_functions.call, collection_functions.call, _scalar):
        if (result := group(function, arguments, context)) is not ...:
            return known(result)
    if (result := _file_function(function, arguments, context, root, may_read)) is not ...:
        return result
    for argument in arguments:
        known(argument)
    raise unsupported(f"{function}{'()' if function[0].isalpha() else ''}")


def _scalar(function: str, arguments: list[HclValue], context: CallingScope) -> HclValue | EllipsisType:
    match function, arguments:
        case "tostring" | "tonumber" | "tobool" | "tolist" | "toset" | "tomap", [None]:
            context.may_fail(UNCLEAR_TYPE)  # a null has a type too
            return None
        case "tostring", [value]:
            return as_text(value)
        case "tonumber", [value]:
            return as_number(context.filled(value) if isinstance(value, str) else value)
        case "tobool", [str() | bool() as value]:
            if context.filled(value) not in ("true", "false", "1", "0"):
                raise InvalidValue("tobool() is given other text than true or false")
            return as_bool(context.filled(value))
        case "nonsensitive", [value]:
            context.may_fail(unsupported("nonsensitive(), which older versions refuse for a plain value"))
            return value
        case "min" | "max", [_, *_]:
            return (min if function == "min" else max)(map(as_number, arguments))
        case "abs", [number]:
            return abs(as_number(number))
        case "ceil" | "floor", [number]:
            return Decimal((ceil if function == "ceil" else floor)(as_number(number)))
        case "sum", [[_, *_] as items] if all(isinstance(item, Decimal) for item in items):
            return Decimal(sum(map(as_integer, items)))
        case "range", [_] | [_, _] | [_, _, _]:
            return _range(*map(as_integer, arguments))
        case "jsondecode" | "yamldecode", [str(written)] if is_normalized(written):
            text = context.filled(written) if SURROGATE.search(written) else written
            context.spend(len(text) // 100)
            return decoded_json(text) if function == "jsondecode" else decoded_yaml(text, context)
    return ...


def _range(*numbers: int) -> HclValue:
    start, end = (0, *numbers) if len(numbers) == 1 else numbers[:2]
    step = numbers[2] if len(numbers) == 3 else -1 if end < start else 1
    if step == 0 or (end - start) * step < 0 or len(range(start, end, step)) > _MAX_RANGE:
        raise unsupported("range() and a step that does not reach its end")
    return ListValue(map(Decimal, range(start, end, step)))


def _file_function(
    function: str, arguments: list[HclValue], context: CallingScope, root: Path, may_read: Callable[[Path], bool]
) -> HclValue | EllipsisType:
    """The functions over paths and files. Terraform runs in `root`."""
    match function, arguments:
        case "abspath", [path]:
            return AbsolutePath(_located(path, context, root))
        case "dirname", [AbsolutePath(path=absolute)]:
            return AbsolutePath(absolute.parent)
        case "basename", [AbsolutePath(path=absolute)] if may_read(absolute.parent):  # a checkout may have any name
            return absolute.name
        case "basename", [str(path)] if "\\" not in path:
            return posixpath.basename(context.filled(path).rstrip("/")) or ("/" if path else ".")
        case "dirname", [str(path)] if "\\" not in path and not path.startswith("//"):
            return posixpath.normpath(posixpath.dirname(context.filled(path)))
        case "file" | "fileexists", [path]:
            file = _located(path, context, root)
            refusal = UnknownValue(f"it depends on the file {file.name}, which init does not read", cause=Cause.FILE)
            try:
                if may_read(file) and may_read(Path(os.path.realpath(file))):
                    if file.is_file():
                        return function == "fileexists" or _content(file, context)
                    if not os.path.lexists(file) and not any(map(Path.is_file, file.parents)):
                        if function == "file":
                            raise InvalidValue(f"it reads the file {file.name}, which does not exist")
                        return False
            except (OSError, BridgeError, UnicodeError):
                raise refusal from None
            raise refusal
    return ...


def _located(path: HclValue, context: CallingScope, root: Path) -> Path:
    if isinstance(path, AbsolutePath):
        return path.path
    if (text := context.filled(path)).startswith(("~", "/")) or "\\" in text:
        raise UnknownValue("it depends on a path that differs between machines", cause=Cause.FILE)
    return Path(os.path.normpath(root.absolute() / text))


def _content(file: Path, context: CallingScope) -> str:
    data = read_bytes(file, limit=_MAX_BYTES)
    context.spend(len(data) // 100)
    return data.decode()


def decoded_json(text: str) -> HclValue:
    if not _JSON_START.match(text):
        raise InvalidValue("jsondecode() is given text that is not JSON")
    if _ESCAPED_SURROGATE.search(text):
        _refuse_json(text)
    try:
        value: HclValue = json.loads(
            text, parse_int=Decimal, parse_float=Decimal, parse_constant=_refuse_json, object_pairs_hook=_object
        )
    except (ValueError, ArithmeticError):
        _refuse_json(text)
    return value


def _refuse_json(_: str) -> NoReturn:
    raise unsupported("JSON that Terraform may read in another way")


def _object(pairs: list[tuple[str, HclValue]]) -> dict[str, HclValue]:
    if len(members := dict(pairs)) < len(pairs) or not all(map(is_normalized, members)):
        raise unsupported("a document that gives a key twice")
    return members


def decoded_yaml(text: str, context: CallingScope) -> HclValue:
    """The value of YAML that has no tag, no alias, and no bare word that YAML's versions read differently."""
    refusal = unsupported("YAML that Terraform may read in another way")
    context.spend(len(text) // 10)
    context.may_fail(refusal)
    try:
        if any(isinstance(token, yaml.TagToken | yaml.AliasToken) for token in yaml.scan(text, yaml.BaseLoader)):
            raise refusal
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, ValueError, OverflowError):
        raise refusal from None

    def read(node: yaml.Node | None) -> HclValue:
        match node:
            case yaml.SequenceNode():
                return [read(item) for item in node.value]
            case yaml.MappingNode():
                return _object([(as_text(read(key)), read(member)) for key, member in node.value])
            case yaml.ScalarNode(value=str(written)) if not SURROGATE.search(written):
                if node.style or (_YAML_TEXT.match(written) and written.lower() not in _YAML_SPECIAL_WORDS):
                    return written
                return Decimal(written) if _YAML_INTEGER.fullmatch(written) else _YAML_WORDS.get(written, refusal)
        return refusal

    return read(root)
