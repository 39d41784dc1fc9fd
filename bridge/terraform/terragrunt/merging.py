"""Merge objects of which only a part is known."""

from collections.abc import Iterable, Iterator
from enum import Enum

from bridge.terraform.evaluation.values import HclValue, UnknownValue

MAX_MEMBERS = 100_000  # a few locals that each repeat the last can stand for billions


class NotSet(Enum):
    NOT_SET = "not set"


NOT_SET = NotSet.NOT_SET


class PartlyKnown(UnknownValue):
    """An object that has these members, and perhaps others. Code that does not know this class sees an unknown."""

    def __init__(self, members: dict[str, HclValue], rest: UnknownValue) -> None:
        super().__init__(rest.reason, rest.fix, cause=rest.cause)
        self.members = members

    def plain(self) -> UnknownValue:
        return self


def wholly(unknown: UnknownValue) -> UnknownValue:
    """An unknown with the same reason, which says nothing more of the value."""
    return UnknownValue.plain(unknown)


def member(value: HclValue, name: str) -> HclValue | NotSet:
    members, rest = split_object(value)
    return members.get(name, rest or NOT_SET)


def split_object(value: HclValue) -> tuple[dict[str, HclValue], UnknownValue | None]:
    """The members that are known to be there, and why there may be more."""
    match value:
        case None:
            return {}, None
        case dict():
            return value, None
        case PartlyKnown():
            return value.members, wholly(value)
        case UnknownValue():
            return {}, wholly(value)
    return {}, UnknownValue("it is taken from something that is not an object")


def nested_values(value: HclValue) -> Iterator[HclValue]:
    """The value, and its members at every depth."""
    waiting = [value]
    while waiting:
        yield (found := waiting.pop())
        waiting += found.values() if isinstance(found, dict) else found if isinstance(found, list) else ()


def is_too_large(value: HclValue) -> bool:
    return any(number > MAX_MEMBERS for number, _ in enumerate(nested_values(value)))


def merged(parts: Iterable[HclValue]) -> HclValue:
    """As `merge()`: an unknown part may replace any member before it."""
    members: dict[str, HclValue] = {}
    rest = None
    for part in parts:
        more, unknown = split_object(part)
        if unknown:
            members, rest = {}, unknown
        members |= more
    return PartlyKnown(members, rest) if rest else members


def deep_merged(parent: HclValue, child: HclValue) -> HclValue:
    """Two objects, as `merge_strategy = "deep"` merges them: lists are joined, and objects are merged in turn."""
    under = {name: _deep_member(member(parent, name), value) for name, value in split_object(child)[0].items()}
    return merged([parent, child, under])


def _deep_member(parent: HclValue | NotSet, child: HclValue) -> HclValue:
    if parent is NOT_SET or parent is None or not isinstance(child, dict | list | PartlyKnown):
        return child
    if is_too_large(child):
        return UnknownValue(f"it has more than {MAX_MEMBERS:,} members")
    if isinstance(parent, list) and isinstance(child, list):
        return parent + child
    if isinstance(parent, dict | PartlyKnown) and not isinstance(child, list):
        return deep_merged(parent, child)
    if isinstance(parent, UnknownValue):
        return wholly(parent)
    return UnknownValue("a deep merge joins values of different types")
