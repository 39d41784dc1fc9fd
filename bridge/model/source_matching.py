"""Whether two names of a source are the same, or may be where parts of them are not known."""

from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from bridge.model.address import SECRET, SSM, SSM_PATH, Address, bare_parameter_name
from bridge.model.dynamic_references import HOLE

# Stands in a name for the target's own account, where that is not known. Unlike a HOLE, it equals itself.
ACCOUNT = "${account}"
ARN_SUFFIX_SIZE = len("-AbCdEf")  # what AWS adds to a secret's name in its ARN

T = TypeVar("T")
Names = Collection[str] | None  # all that something goes by; None if part of a name is not known


def may_overlap(one: str, other: str) -> bool:
    """Whether some text fits both, with anything in the place of each HOLE.

    >>> may_overlap(f"/app/{HOLE}", f"{HOLE}/host"), may_overlap(f"/app/{HOLE}", "/db/host")
    (True, False)
    """
    if HOLE not in one:
        one, other = other, one
    if HOLE not in one:
        return one == other
    start, *middle, end = one.split(HOLE)
    if HOLE in other:  # the holes of each can take all that the other has in its middle
        other_start, *_, other_end = other.split(HOLE)
        starts_agree = start.startswith(other_start) or other_start.startswith(start)
        return starts_agree and (end.endswith(other_end) or other_end.endswith(end))
    if not other.startswith(start):
        return False
    rest = other[len(start) :]
    for part in middle:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(end)


def secret_names(secret_id: str) -> set[str]:
    """The names that the secret may have. An ARN may or may not end in the suffix that AWS adds."""
    if not secret_id.startswith("arn:"):
        return {secret_id}
    resource = secret_id.split(":", 6)[-1]
    return {resource, resource[:-ARN_SUFFIX_SIZE]} if resource[-ARN_SUFFIX_SIZE:].startswith("-") else {resource}


def is_named_by(source: Address, glob: str) -> bool:
    """Whether a name or a glob on the command line selects the source. A secret's name selects its ARN too."""
    names = {source.name, *(secret_names(source.name) if source.is_in_secrets_manager else ())}
    return any(fnmatchcase(name, glob) for name in names)


def plain_names(source: Address) -> set[str]:
    """The source's name without the start of an ARN, and a parameter's without its first slash and its version.

    >>> plain_names(Address("ssm", "arn:aws:ssm:eu-west-1:111122223333:parameter/app/host:3"))
    {'app/host'}
    """
    if source.kind in (SSM, SSM_PATH):
        return {bare_parameter_name(source.name).partition(":")[0]}
    return secret_names(source.name) if source.kind == SECRET else {source.name}


def is_same_source(one: Address, other: Address) -> bool:
    """Whether both names are known, and are the same. Versions, regions and accounts are not compared."""
    firsts, seconds = plain_names(one), plain_names(other)
    return one.kind == other.kind and not firsts.isdisjoint(seconds) and HOLE not in "".join(firsts | seconds)


def may_be_same_source(one: Address, other: Address) -> bool:
    """Whether the names are the same, or may be. Versions, regions and accounts are not compared."""
    if one.kind != other.kind:
        return False
    firsts, seconds = ([name.replace(ACCOUNT, HOLE) for name in plain_names(source)] for source in (one, other))
    if one.is_parameter:  # a plain name has lost its first slash, which the other may have after a HOLE
        firsts, seconds = [*firsts, f"/{firsts[0]}"], [*seconds, f"/{seconds[0]}"]
    return any(may_overlap(first, second) for first in firsts for second in seconds)


def source_names(source: Address) -> Names:
    """The names to give a NameIndex: sources that may be the same share one of them."""
    names = plain_names(source)
    return None if any(HOLE in name or ACCOUNT in name for name in names) else names


class NameIndex(Generic[T]):
    """Narrows a search by name, so that many reads need not each be compared with many sources."""

    def __init__(self, items: Iterable[T], names_of: Callable[[T], Names]) -> None:
        self._items = list(items)
        self._by_name: dict[str, list[int]] = {}
        self._unknown: list[int] = []
        for number, item in enumerate(self._items):
            if (names := names_of(item)) is None:
                self._unknown.append(number)
            for name in names or ():
                self._by_name.setdefault(name, []).append(number)

    def candidates(self, names: Names) -> list[T]:
        """The items that may go by one of these names, in their order.

        >>> index = NameIndex(["a", "b", "?", "a"], lambda item: None if item == "?" else [item])
        >>> index.candidates(["a"]), index.candidates(None)
        (['a', '?', 'a'], ['a', 'b', '?', 'a'])
        """
        if names is None:
            return self._items
        named = {number for name in names for number in self._by_name.get(name, ())}
        return [self._items[number] for number in sorted(named.union(self._unknown))]
