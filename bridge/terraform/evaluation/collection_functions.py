"""Terraform's functions over lists, sets and maps."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import product
from math import prod
from types import EllipsisType

from bridge.terraform.evaluation.conversion import UNCLEAR_TYPE, as_set, unified
from bridge.terraform.evaluation.operators import equal
from bridge.terraform.evaluation.values import (
    CallingScope,
    HclValue,
    InvalidValue,
    ListValue,
    MapValue,
    SetValue,
    UnknownValue,
    as_bool,
    as_integer,
    as_text,
    is_never_a_number,
    known,
    unsupported,
)


def call(function: str, arguments: list[HclValue], context: CallingScope) -> HclValue | EllipsisType:
    lists = [argument for argument in arguments if isinstance(argument, list)]
    if arguments and len(lists) == len(arguments) and (result := _of_lists(function, lists, context)) is not ...:
        return result
    match function, arguments:
        case "length", [dict(members)]:
            return Decimal(len(members))
        case "keys", [dict(members)]:
            return _like(members)(sorted(members))
        case "values", [dict(members)]:
            return _like(members)(members[name] for name in sorted(members))
        case "tomap", [dict(members)]:
            return MapValue(zip(members, unified([*members.values()], context), strict=True))
        case "lookup", [dict(members), key, *default] if len(default) < 2:
            return _lookup(members, context.filled(key), default, context)
        case "merge", _ if all(argument is None or isinstance(argument, dict) for argument in arguments):
            maps = [argument for argument in arguments if isinstance(argument, dict)]
            if None in arguments:  # it may be a null of another type
                context.may_fail(UNCLEAR_TYPE)
            merged = {name: member for mapping in maps for name, member in mapping.items()}
            if maps or not arguments:
                return merged if any(type(mapping) is dict for mapping in maps) else MapValue(merged)
        case "contains", [list(items), value] if value is not None:
            return any(equal(item, value, context) for item in items)
        case "index", [list(items), value] if not isinstance(items, SetValue) and value is not None:
            for index, item in enumerate(items):
                if equal(item, value, context):
                    return Decimal(index)
            raise InvalidValue("index() does not find its item")
        case "element", [list(items), position] if not isinstance(items, SetValue) and as_integer(position) >= 0:
            if not items:
                raise InvalidValue("element() is given an empty list")
            return items[as_integer(position) % len(items)]
        case "slice", [list(items), start, end] if not isinstance(items, SetValue):
            if not 0 <= as_integer(start) <= as_integer(end) <= len(items):
                raise InvalidValue("slice() reaches outside its list")
            return _like(items)(items[as_integer(start) : as_integer(end)])
        case "coalesce", [_, *_] if not any(isinstance(argument, list | dict) for argument in arguments):
            for choice in unified(arguments, context):
                if known(choice) not in (None, ""):
                    return choice
            raise InvalidValue("coalesce() is given only empty values")
    return ...


def _of_lists(function: str, lists: list[list[HclValue]], context: CallingScope) -> HclValue | EllipsisType:
    has_set = any(isinstance(sequence, SetValue) for sequence in lists)
    match function, lists:
        case "length", [items]:
            return Decimal(len(items))
        case "tolist", [items]:
            return ListValue(unified(items, context))
        case "toset", [items]:
            return as_set(unified(items, context), context)
        case "one", [items]:
            if len(items) > 1:
                raise InvalidValue("one() is given several items")
            return items[0] if items else None
        case "flatten", [items]:
            return list(_flattened(items, context))
        case "compact", [items]:
            if None in items:
                context.may_fail(UNCLEAR_TYPE)
            return ListValue(text for item in items if item is not None and (text := as_text(item)))
        case "distinct", [items]:
            first: dict[str, HclValue] = {}
            for item in unified(items, context):
                first.setdefault(context.filled(item), item)
            return ListValue(first.values())
        case "sort", [items]:
            return ListValue(sorted(map(as_text, items), key=context.filled))
        case "reverse", [items]:
            return _like(items)(reversed(items))
        case "alltrue" | "anytrue", [items]:
            return (all if function == "alltrue" else any)([as_bool(item) for item in items])
        case "concat", _ if not has_set:
            joined = [item for sequence in lists for item in sequence]
            if any(type(sequence) is list for sequence in lists):
                return joined
            hidden = [] if all(lists) else [UNCLEAR_TYPE]
            return ListValue(unified([*joined, *hidden], context, is_sure=False)[: len(joined)])
        case "coalescelist", _ if not has_set and any(lists):
            return next(filter(None, lists))
        case "zipmap", [names, items] if len(names) == len(items) and not isinstance(items, SetValue):
            members = dict(zip(map(context.filled, names), items, strict=True))
            return members if type(items) is list else MapValue(members)
        case "setunion" | "setintersection" | "setsubtract", _ if _are_texts(lists):
            head, *rest = ({context.filled(item): item for item in sequence} for sequence in lists)
            if function == "setunion":
                return as_set([item for sequence in lists for item in sequence], context)
            if function == "setintersection":
                return as_set([item for text, item in head.items() if all(text in other for other in rest)], context)
            if len(rest) == 1:
                return as_set([item for text, item in head.items() if text not in rest[0]], context)
        case "setproduct", [_, _, *_] if not has_set and _are_texts(lists) and all(lists):
            context.spend(prod(map(len, lists)))
            return ListValue(map(list, product(*lists)))
    return ...


def _like(collection: HclValue) -> type[list[HclValue]]:
    """A tuple or an object gives a tuple, and the others a list."""
    return list if type(collection) in (list, dict) else ListValue


def _are_texts(lists: list[list[HclValue]]) -> bool:
    return all(isinstance(known(item), str) for sequence in lists for item in sequence)


def _flattened(items: list[HclValue], context: CallingScope) -> Iterator[HclValue]:
    context.spend(len(items))
    for item in items:
        if known(item) is None:
            raise unsupported("flatten() and a null")
        if isinstance(item, list):
            yield from _flattened(item, context)
        else:
            yield item


def _lookup(members: dict[str, HclValue], name: str, default: list[HclValue], context: CallingScope) -> HclValue:
    if default and isinstance(members, MapValue):
        default = [_as_member(default[0], members, context)]
    if name in members:
        return members[name]
    if not default:
        raise InvalidValue(f'lookup() does not find "{name}"')
    return default[0]


def _as_member(default: HclValue, members: MapValue, context: CallingScope) -> HclValue:
    """Terraform converts the default to the type of a map's members."""
    is_alike = isinstance(default, str | Decimal | bool) and {type(default)} == set(map(type, members.values()))
    if is_alike:
        return default
    context.may_fail(UNCLEAR_TYPE)
    if isinstance(default, str):
        return default if is_never_a_number(default) and default not in ("true", "false") else UNCLEAR_TYPE
    return default if isinstance(default, UnknownValue) else unified([default, UNCLEAR_TYPE], context)[0]
