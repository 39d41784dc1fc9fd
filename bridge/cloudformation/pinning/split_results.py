"""What becomes of a reference under Fn::Split, which CloudFormation runs before it resolves references.

The copy gives another result than the template only if the manifest says so, or as written it cannot be meant.
"""

from enum import Enum, auto

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of, ref_name
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.references.uses import ReferenceUse
from bridge.document.nodes import walk
from bridge.resolve import Value


class SplitEffect(Enum):
    """What putting the value in the reference's place does to the result of the split."""

    NONE = auto()
    REPAIRS = auto()  # the result differs, but as written the split has nothing to cut, or cuts the reference
    ADDS_ITEMS = auto()  # a StringList becomes its items, in a list that works as written
    MAY_BREAK = auto()  # another split, here or in a nested stack, could cut up the item
    BREAKS = auto()  # it would cut up one item of a list that works as written


def list_text(value: Value) -> str:
    return value.text or "" if value.items is None else ",".join(value.items)


def effect_of(use: ReferenceUse, value: Value) -> SplitEffect:
    assert use.enclosing is not None
    source, delimiter = texts.flat(use.enclosing.text), use.enclosing.delimiter
    written, text = use.flat, list_text(value)
    if delimiter:
        items = source.split(delimiter)
        if source.replace(written, text).split(delimiter) == [item.replace(written, text) for item in items]:
            if use.is_part_of_a_list:
                return SplitEffect.MAY_BREAK if use.destination.passed_as or _is_split_again(use) else SplitEffect.NONE
            return SplitEffect.REPAIRS if _is_split_again(use) else SplitEffect.NONE
    if not use.is_part_of_a_list:
        return SplitEffect.REPAIRS
    return SplitEffect.ADDS_ITEMS if value.items is not None and is_between_commas(use) else SplitEffect.BREAKS


def is_between_commas(use: ReferenceUse) -> bool:
    """Whether the reference is a whole item of a text that is split at its commas."""
    return use.enclosing is not None and use.enclosing.delimiter == "," and use.flat in _items(use)


def items_matter(use: ReferenceUse, template: Template) -> bool:
    """Whether the result depends on how many items stand in the reference's place.

    It does not where the list is joined again as it was, or where Fn::Select takes an earlier item.
    """
    assert use.enclosing is not None
    if use.destination.section == "Parameters":  # each use of the parameter is judged by itself
        return False
    source, items = use.enclosing.node, _items(use)
    first_place = next((place for place, item in enumerate(items) if use.flat in item), 0)
    earlier = [str(place) for place in range(first_place)]
    lists, unharmed = set(), set()
    for node in walk(use.expression):
        if (call := call_of(node)) is None:
            continue
        parameter = template.parameters.get(ref_name(node))
        if (parameter and parameter.node is source) or (call.name == "Split" and call.items[1:] == [source]):
            lists.add(node)
        elif len(call.items) == 2:
            first = text_of(call.items[0])
            if (call.name, first) == ("Join", use.enclosing.delimiter) or (call.name == "Select" and first in earlier):
                unharmed.add(call.items[1])
    return not lists or not lists <= unharmed or _is_split_again(use)


def _items(use: ReferenceUse) -> list[str]:
    assert use.enclosing is not None
    return [item.strip() for item in texts.flat(use.enclosing.text).split(use.enclosing.delimiter or ",")]


def _is_split_again(use: ReferenceUse) -> bool:
    """Whether its expression has a split around the one that takes it, or beside the list parameter that does."""
    assert use.enclosing is not None
    own, calls = use.enclosing.node, map(call_of, walk(use.expression))
    sources = (call.items[1] for call in calls if call and call.name == "Split" and len(call.items) == 2)
    return any(source is not own and (own in walk(source) or own not in walk(use.expression)) for source in sources)
