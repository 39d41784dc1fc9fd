"""A key whose source is switched must not change its value unnoticed."""

from collections.abc import Callable, Mapping

from bridge.lock import Lock
from bridge.manifest.specs import SsmPathSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import Problem
from bridge.resolve.resolver import Resolver
from bridge.resolve.value import text_and_items


def changed_by_switch(
    resolver: Resolver,
    is_secret: Callable[[Address], bool],
    before: Lock,
    entries: Mapping[Address, Entry],
    keys: Mapping[str, Address],
) -> dict[str, Problem]:
    scope, problems = resolver.scope, {}
    for key, source in before.switched(keys).items():
        address = keys[key]
        old, new = before.entries.get(source), entries[address]
        # A renamed script is an edit in the repository like any other.
        if (source.is_user_data and address.is_user_data) or (old and _is_same(source, old, address, new)):
            continue
        is_shown = not (new.is_secret or is_secret(source) or is_secret(address))
        declared = scope.keys.get(key) or next(each for each in scope.of_kind(SsmPathSpec) if key.startswith(each.name))
        problems[key] = Problem(
            at=declared.at,
            message=f"{key} would change with its source in {scope.target}: "
            f"from {_described(source, old, is_shown)} ({source}) "
            f"to {_described(address, new, is_shown)} ({address})",
            fix=f"if that is meant, run `parambridge update {key} {resolver.fixes.target_flags}`",
        )
    return problems


def _is_same(source: Address, old: Entry, address: Address, new: Entry) -> bool:
    if "Path" in (old.type, new.type):
        return old.type == new.type and _below(source, old) == _below(address, new)
    if old.value is None or new.value is None:  # secrets cannot be compared, unless they are the very same one
        return (old.type, old.arn, old.version) == (new.type, new.arn, new.version)
    (old_text, old_items), (new_text, new_items) = text_and_items(old), text_and_items(new)
    return old_items == new_items if old_items is not None and new_items is not None else old_text == new_text


def _below(path: Address, entry: Entry) -> list[str]:
    return [name.removeprefix(path.name) for name in entry.value or ()]


def _described(address: Address, entry: Entry | None, is_shown: bool) -> str:
    if entry is None:
        return "a value that the lock has lost"
    if entry.is_absent:
        return "its default"
    if entry.value is None or not is_shown:
        return "a value that is not shown"
    if isinstance(entry.value, tuple):
        return repr(_below(address, entry) if entry.type == "Path" else list(entry.value))
    return repr(entry.value)
