"""What becomes of a reference under Fn::Split, which CloudFormation runs before it resolves references."""

from enum import Enum, auto

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.references.uses import ReferenceUse
from bridge.document.nodes import walk
from bridge.resolve import Value


class SplitEffect(Enum):
    """What putting the value in the reference's place does to the result of the split."""

    NONE = auto()
    MAKES_LIST = auto()  # a StringList becomes its items, which is what its author meant
    CHANGES = auto()  # the result differs, but the template as written gives no list to speak of
    MAY_BREAK = auto()  # another split, here or in a nested stack, could cut up the item
    BREAKS = auto()  # it would cut up one item of a list that works as written


def is_part_of_a_list(use: ReferenceUse) -> bool:
    return use.is_part_of_a_list


def list_text(value: Value) -> str:
    return value.text or "" if value.items is None else ",".join(value.items)


def effect_of(use: ReferenceUse, value: Value) -> SplitEffect:
    assert use.enclosing is not None
    source, delimiter = texts.flat(use.enclosing.text), use.enclosing.delimiter
    written, text = texts.flat(use.pieces), list_text(value)
    if delimiter:
        items = source.split(delimiter)
        if source.replace(written, text).split(delimiter) == [item.replace(written, text) for item in items]:
            if is_part_of_a_list(use):
                return SplitEffect.MAY_BREAK if use.destination.passed_as or _is_split_again(use) else SplitEffect.NONE
            return SplitEffect.CHANGES if _is_split_again(use) else SplitEffect.NONE
        if value.items is not None and delimiter == "," and written in (item.strip() for item in items):
            return SplitEffect.MAKES_LIST
    return SplitEffect.BREAKS if is_part_of_a_list(use) else SplitEffect.CHANGES


def _is_split_again(use: ReferenceUse) -> bool:
    """Whether its expression has a split around the one that takes it, or beside the list parameter that does."""
    assert use.enclosing is not None
    own, calls = use.enclosing.node, map(call_of, walk(use.expression))
    sources = (call.items[1] for call in calls if call and call.name == "Split" and len(call.items) == 2)
    return any(source is not own and (own in walk(source) or own not in walk(use.expression)) for source in sources)
