"""Terraform's conversions between types. A member whose type is in doubt becomes unknown."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import islice

from bridge.terraform.evaluation.values import (
    CallingScope,
    HclValue,
    ListValue,
    MapValue,
    SecretId,
    SetValue,
    UnknownValue,
    as_bool,
    as_number,
    as_text,
    known,
    unsupported,
)
from bridge.terraform.hcl.nodes import Expression
from bridge.terraform.variables import VariableType

UNCLEAR_TYPE = unsupported("values whose common type is not known")


class _EmptySequence(ListValue):
    """An empty list whose type is not known, so that it may be a set."""


def as_set(items: Sequence[HclValue], context: CallingScope) -> SetValue:
    """The set of items of one type. Terraform documents the order only of texts and of numbers."""
    context.spend(len(items))
    if all(isinstance(known(item), str) for item in items):
        texts = {context.filled(item): item for item in items}
        return SetValue(texts[text] for text in sorted(texts))
    if all(isinstance(known(item), Decimal) for item in items):
        return SetValue(sorted(set(map(as_number, items))))
    if len(items) == 1:
        return SetValue(items)
    raise unsupported("a set of something other than texts or numbers")


def converted(
    value: HclValue, type: VariableType, context: CallingScope, evaluate: Callable[[Expression], HclValue]
) -> HclValue:
    """The value as a variable of that type holds it. `evaluate` is for the defaults of optional attributes."""

    def convert(value: HclValue, type: VariableType) -> HclValue:
        context.spend()
        if value is None and type.default:
            value = evaluate(type.default)
        if value is None or isinstance(value, SecretId) or type.kind == "any":
            return value
        try:
            return shaped(known(value), type)
        except UnknownValue as unknown:
            return unknown.plain()

    def alike(items: Sequence[HclValue], type: VariableType) -> list[HclValue]:
        items = [convert(item, type) for item in items]
        return unified(items, context) if _has_any(type) else items

    def shaped(value: HclValue, type: VariableType) -> HclValue:
        match type.kind, value:
            case "string", _:
                return as_text(value)
            case "bool", _:
                return as_bool(value)
            case "number", _:
                return as_number(value)
            case "list", list(items):
                return ListValue(alike(items, type.members[0]))
            case "set", list(items):
                return as_set(alike(items, type.members[0]), context)
            case "tuple", list(items) if len(items) == len(type.members):
                return list(map(convert, items, type.members))
            case "map", dict(members):
                return MapValue(zip(members, alike([*members.values()], type.members[0]), strict=True))
            case "object", dict(members):
                declared = dict(zip(type.names, type.members, strict=True))
                if all(name in members or member.optional for name, member in declared.items()):
                    return {name: convert(members.get(name), member) for name, member in declared.items()}
        raise UnknownValue(f"it depends on a value that init cannot convert to {type}")

    return known(convert(value, type))


def _has_any(type: VariableType) -> bool:
    return type.kind == "any" or any(map(_has_any, type.members))


def unified(values: Sequence[HclValue], context: CallingScope, *, is_sure: bool = True) -> list[HclValue]:
    """The values in the one type that takes them all, as the arms of a conditional or the items of a list are.

    Without `is_sure`, Terraform may not convert them at all. An unknown value or a null may be of any type.
    """
    context.spend(len(values))
    if len(values) < 2:
        return list(values)
    present = [value for value in values if value is not None and not isinstance(value, UnknownValue)]
    if is_open := len(present) < len(values):
        context.may_fail(next((value for value in values if isinstance(value, UnknownValue)), UNCLEAR_TYPE))
    doubt = next((value.plain() for value in values if isinstance(value, UnknownValue)), UNCLEAR_TYPE)
    results: Sequence[HclValue]
    if all(isinstance(value, str | SecretId) for value in present):
        results = present
    elif all(isinstance(value, str | SecretId | Decimal | bool) for value in present):
        types = set(map(type, present))
        if is_open or (len(types) > 1 and not (is_sure and str in types)):
            context.may_fail(doubt)
            results = [value if isinstance(value, str | SecretId) else doubt for value in present]
        else:
            results = present if len(types) == 1 else [as_text(value) for value in present]
    elif len(maps := [value for value in present if isinstance(value, dict)]) == len(present):
        results = _unified_maps(maps, context, doubt if is_open else None, is_sure)
    elif len(lists := [value for value in present if isinstance(value, list)]) < len(present):
        raise UNCLEAR_TYPE.plain()
    elif is_open or any(isinstance(sequence, _EmptySequence) for sequence in lists):
        context.may_fail(doubt)
        results = [doubt if sequence else _EmptySequence() for sequence in lists]
    else:
        results = _unified_lists(lists, context, is_sure)
    remaining = iter(results)
    return [
        None if value is None else value.plain() if isinstance(value, UnknownValue) else next(remaining)
        for value in values
    ]


def _unified_maps(
    maps: list[dict[str, HclValue]], context: CallingScope, doubt: UnknownValue | None, is_sure: bool
) -> Sequence[HclValue]:
    are_objects = doubt is None and not any(isinstance(mapping, MapValue) for mapping in maps)
    if are_objects and all(mapping.keys() == maps[0].keys() for mapping in maps):
        columns = {name: unified([mapping[name] for mapping in maps], context, is_sure=is_sure) for name in maps[0]}
        return [{name: column[row] for name, column in columns.items()} for row in range(len(maps))]
    if any(isinstance(mapping, MapValue) and not mapping for mapping in maps):
        doubt = doubt or UNCLEAR_TYPE
    if doubt:  # the other may be an object with the same names, whose members need not be alike
        return [MapValue({name: unified([m, doubt], context)[0] for name, m in mapping.items()}) for mapping in maps]
    members = iter(unified([m for mapping in maps for m in mapping.values()], context, is_sure=is_sure and are_objects))
    return [MapValue({name: next(members) for name in mapping}) for mapping in maps]


def _unified_lists(lists: list[list[HclValue]], context: CallingScope, is_sure: bool) -> Sequence[HclValue]:
    types = set(map(type, lists))
    if types == {list} and len(set(map(len, lists))) == 1:
        columns = [unified(column, context, is_sure=is_sure) for column in zip(*lists, strict=True)]
        return [[column[row] for column in columns] for row in range(len(lists))]
    if SetValue in types and len(types) > 1 and (ListValue in types or not is_sure):
        context.may_fail(UNCLEAR_TYPE)
        return [UNCLEAR_TYPE if sequence else _EmptySequence() for sequence in lists]
    if SetValue in types and len(types) > 1:  # a set's items are not always converted to suit a tuple's
        context.may_fail(UNCLEAR_TYPE)
    hidden = [UNCLEAR_TYPE for sequence in lists if not sequence and type(sequence) is not list]  # the type of no items
    pool = [*(item for sequence in lists for item in sequence), *hidden]
    items = iter(unified(pool, context, is_sure=is_sure and ListValue not in types))
    results = [ListValue(islice(items, len(sequence))) for sequence in lists]
    return [as_set(result, context) for result in results] if SetValue in types else results
