"""Which entry of another environment's lock stands for the same thing as one of ours."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bridge.lock import Lock
from bridge.locking.reading import Outcomes, combined
from bridge.manifest.scope import entry_of
from bridge.manifest.specs import AmiSpec, LambdaLayerSpec
from bridge.model.address import Address, Entry, fold
from bridge.model.dynamic_references import HOLE

_Place = tuple[object, ...]


def counterparts(ours: Outcomes, theirs: Outcomes, their_lock: Lock) -> dict[Address, set[Address]]:
    """For each address that we use, theirs: by key, else by being the same, else by its place in a template."""
    usage, their_keys = combined(ours), {fold(key): address for key, address in their_lock.keys.items()}
    by_key: dict[Address, set[Address]] = {}
    for key, address in usage.keys.items():
        by_key.setdefault(address, set()).update(filter(None, [their_keys.get(fold(key))]))
    by_place = counterparts_by_place(ours, theirs)
    known = their_lock.entries.keys()
    return {
        address: (by_key.get(address) or {address} & known or by_place.get(address, set())) & known
        for address in usage.entries
    }


def counterparts_by_place(ours: Outcomes, theirs: Outcomes) -> dict[Address, set[Address]]:
    """For each address that a template of ours pins, what theirs pins in the same place."""
    our_places, their_places = _places(ours), _places(theirs)
    by_place: dict[Address, set[Address]] = {}
    for place, addresses in our_places.items():
        others = their_places.get(place, set())
        # A place with several names, as in a loop, does not tell which is which.
        if len(addresses) == len(others) == 1:
            by_place.setdefault(min(addresses), set()).update(others)
    return by_place


def _places(outcomes: Outcomes) -> Mapping[_Place, set[Address]]:
    found: dict[_Place, set[Address]] = {}
    for place, address in _each_place(outcomes):
        found.setdefault(place, set()).add(address)
    return found


def _each_place(outcomes: Outcomes) -> Iterator[tuple[_Place, Address]]:
    """Where each pin is written. Where each environment has its own text, its property and its name have to do."""
    for consumer, outcome in outcomes.items():
        if consumer and (built := outcome.result):
            # A CDK app has a stage for each environment, with stacks of the same names.
            stack = (entry_of(consumer.key), consumer.key.rpartition("/")[2])
            for pin in built.pins:
                yield (*stack, pin.path, pin.destination, pin.at), pin.address
                in_any_env = re.sub(re.escape(built.env), HOLE, pin.address.name, flags=re.IGNORECASE)
                yield (*stack, pin.path, pin.destination, in_any_env), pin.address
            for value in built.startup_values:
                yield (*stack, value.path, value.task, value.at), value.address


class TargetEntry(NamedTuple):
    """An entry, with what is needed to compare it with another target's."""

    address: Address
    entry: Entry
    region: str  # the target's
    is_held: bool = False


def have_one_source(one: TargetEntry, other: TargetEntry) -> bool:
    """One name in two accounts or regions is two sources, whose version numbers have nothing in common."""
    kind = one.address.kind
    if kind != other.address.kind:
        return False
    if kind == AmiSpec.kind:  # an image has one id in its region, in every account that can see it
        return (one.address.get("region") or one.region) == (other.address.get("region") or other.region)
    if not (one.entry.arn and other.entry.arn):
        return False
    is_layer = kind == LambdaLayerSpec.kind
    return len({arn.rpartition(":")[0] if is_layer else arn for arn in (one.entry.arn, other.entry.arn)}) == 1
