"""Which key a root's variable gets. The choice is made from names alone, and reads no value."""

from collections.abc import Callable
from typing import NamedTuple

from bridge.manifest.model import Binding
from bridge.manifest.root import Root
from bridge.resolve.matching import possible_keys


class VariableChoice(NamedTuple):
    """What a variable is bound to."""

    key: str | None  # None for a literal
    part: str
    binding: Binding | None = None  # its entry in the root's `variables`; None for a match by name
    is_selected: bool = True  # if not, the root's `keys` leave the key out, and the variable gets nothing


def choose_key(
    root: Root, variable: str, find_key: Callable[[str], str | None], is_selected: Callable[[str], bool]
) -> VariableChoice | None:
    """The root's `variables` come first, then the key of the variable's name, then a key and a suffix.

    `find_key` gives the key of a folded name, and `is_selected` says whether the root's `keys` take it.
    """
    if binding := root.variables.get(variable):
        return VariableChoice(binding.key, binding.field or "value", binding)
    for name, part in possible_keys(variable).items():
        if key := find_key(name):
            return VariableChoice(key, part, is_selected=is_selected(key))
    return None
