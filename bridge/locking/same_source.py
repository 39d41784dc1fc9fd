"""Whether two targets read the very same source."""

from typing import NamedTuple

from bridge.manifest.specs import AmiSpec, LambdaLayerSpec
from bridge.model.address import Address, Entry


class TargetEntry(NamedTuple):
    address: Address
    entry: Entry
    region: str  # the target's


def is_same_source(one: TargetEntry, other: TargetEntry) -> bool:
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
