"""Decide which of a root's look-ups are converted: those that a key and the packaged modules can stand in for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.adoption.roots.equivalents import can_be_pinned, has_equivalent
from bridge.adoption.roots.find_roots import AnyRoot
from bridge.adoption.roots.found_root import FoundUnit, FoundUnits
from bridge.adoption.targets import Targets, in_every_region
from bridge.model.address import Address
from bridge.terraform.evaluation.module_scope import ModuleScope, any_instance
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.lookups.find import KeepReason, Lookup, LookupInstance, NotConverted, find_lookups
from bridge.terraform.roots.addresses import has_known_name
from bridge.terraform.roots.environments import RepositoryCode
from bridge.terraform.roots.providers import names_credentials
from bridge.terraform.roots.source_types import lookup_blocks

# A path's names and values go together by position, and an image's attributes belong to one image.
_ALL_OR_NOTHING = ("aws_ssm_parameters_by_path", "aws_ami")


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RootLookups:
    """One root, with the scope of each of its environments and the look-ups that its code reaches."""

    root: AnyRoot
    scopes: Mapping[str, ModuleScope]  # by environment, or by environment/region
    lookups: Sequence[Lookup]

    @property
    def envs(self) -> list[str]:
        return list(dict.fromkeys(scope.env for scope in self.scopes.values()))

    @property
    def converted(self) -> list[Lookup]:
        return [lookup for lookup in self.lookups if not lookup.failure]


def root_lookups(roots: Sequence[AnyRoot], targets: Targets) -> list[RootLookups]:
    found = [_root_lookups(root, targets) for root in roots]
    sharing: dict[Module, list[RootLookups]] = {}
    for lookups in found:
        sharing.setdefault(lookups.root.module, []).append(lookups)
    return [_agreeing(lookups, sharing[lookups.root.module]) for lookups in found]


def unreached(code: RepositoryCode, roots: Sequence[RootLookups]) -> Iterator[Lookup]:
    """The look-ups in modules that no root here calls."""
    reached = {lookup.block for root in roots for lookup in root.lookups}
    fix = "run init in a folder that also holds the caller"
    failure = NotConverted(KeepReason.NOT_CALLED, "it is in a module that no root here calls", fix)
    unknown = UnknownValue("its caller is not known")
    for module in code.modules.values():
        for block in (block for block in lookup_blocks(module) if block not in reached):
            given = {variable.labels[0]: unknown for variable in module.of_kind("variable") if variable.labels}
            is_named = has_known_name(any_instance(replace(code.scope(module, ""), given=given), unknown), block)
            yield Lookup(block=block, module=module, addresses={}, failure=failure, has_known_name=is_named)


def _root_lookups(root: AnyRoot, targets: Targets) -> RootLookups:
    scopes = root.scopes(targets)
    lookups = list(find_lookups(scopes))
    if isinstance(root, FoundUnits):
        lookups = [_by_env(lookup, root.places(targets)) for lookup in lookups]
    return RootLookups(root=root, scopes=scopes, lookups=list(map(with_usable_uses, lookups)))


def not_converted(lookup: Lookup, failure: NotConverted) -> Lookup:
    return replace(lookup, addresses={}, failure=failure)


def _by_env(lookup: Lookup, units: Mapping[str, FoundUnit]) -> Lookup:
    """Merge a look-up's sources in an environment's regions. A key has one source there, so the units must agree."""
    addresses: dict[LookupInstance, dict[str, Address]] = {}
    for instance, by_place in lookup.addresses.items():
        for env in dict.fromkeys(place.partition("/")[0] for place in by_place):
            places = [place for place in units if place.partition("/")[0] == env]
            texts = {
                units[place].region or "": str(_with_iam_role(by_place[place], units[place]))
                for place in places
                if place in by_place
            }
            if len(texts) < len(places) or (text := in_every_region(texts)) is None:
                message = f"the units of {env} differ in it by more than the region's name"
                return not_converted(lookup, NotConverted(KeepReason.SHARED_CODE, message))
            addresses.setdefault(instance, {})[env] = Address.parse(text)
    return replace(lookup, addresses=addresses)


def _with_iam_role(address: Address, unit: FoundUnit) -> Address:
    """Add the unit's `iam_role` where the code names no other credentials, since Terragrunt assumes it first."""
    role, state = unit.unit.iam_role, address.get("state")
    has_own = address.get("role_arn") or address.get("profile") or (not state and names_credentials(unit.provider))
    is_local = state and "://" not in state
    return address.changed(role_arn=role) if isinstance(role, str) and role and not (has_own or is_local) else address


def with_usable_uses(lookup: Lookup) -> Lookup:
    if lookup.failure:
        return lookup
    if not lookup.outputs and not lookup.uses:
        return not_converted(
            lookup, NotConverted(KeepReason.UNUSED, "nothing reads its outputs", "delete the data source")
        )
    without = [use for use in lookup.uses if not has_equivalent(lookup, use)]
    is_whole = len(without) == len(lookup.uses) or lookup.block.labels[0] in _ALL_OR_NOTHING
    if not without or not is_whole or can_be_pinned(lookup):
        return lookup
    use = without[0]
    why = f"{use.at} uses it in a way that has no equivalent"
    if use.output and use.is_in_try:
        why = f"{use.at} allows its output to be missing, and a key's source must exist"
    elif lookup.outputs != [None] and not use.output:
        why = f"{use.at} does not say which output it reads"
    elif lookup.decrypts:
        why = f"{use.at} reads values that it decrypts"
    return not_converted(lookup, NotConverted(KeepReason.USES, why))


def _agreeing(found: RootLookups, sharing: Sequence[RootLookups]) -> RootLookups:
    """Leave unconverted a look-up whose source differs between the roots that share its code: it names one key."""
    if len(sharing) == 1:
        return found
    others = [{(lookup.calls, lookup.block): lookup.addresses for lookup in other.lookups} for other in sharing]
    fix = "add a key for each unit by hand, and pass its name as an input"
    failure = NotConverted(KeepReason.SHARED_CODE, "another unit runs the same code, and reads another source", fix)
    lookups = [
        lookup
        if lookup.failure or all(other.get((lookup.calls, lookup.block)) == lookup.addresses for other in others)
        else not_converted(lookup, failure)
        for lookup in found.lookups
    ]
    return replace(found, lookups=lookups)
