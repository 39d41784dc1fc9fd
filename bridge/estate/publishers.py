"""Which stack or root of the manifest sets the value of a source."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bridge.estate.estate import Estate, read_estate
from bridge.estate.keys import state_name
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.consumer import Consumer, Publisher
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, nearest
from bridge.model.reads import CURRENT_STAGE, STACK_OUTPUT, TERRAFORM_OUTPUT, Made, account_in
from bridge.model.source_matching import ACCOUNT, plain_names

_MADE_BY_CODE = (SSM, SECRET, EXPORT, STACK_OUTPUT, TERRAFORM_OUTPUT)


class _Account(NamedTuple):
    """What is known of an account. Environments that state nothing may each have their own."""

    id: str | None = None
    profile: str | None = None
    env: str | None = None

    def is_same(self, other: "_Account") -> bool:
        return next(
            (one == two for one, two in zip(self, other, strict=True) if one and two and HOLE not in one), False
        )


class _Place(NamedTuple):
    region: str
    account: _Account

    def is_same(self, other: "_Place") -> bool:
        return self.region == other.region and self.account.is_same(other.account)

    def moved(self, region: str | None, account: str | None) -> "_Place":
        """`account` is an id, or "profile NAME"."""
        profile = account.removeprefix("profile ") if account and account.startswith("profile ") else None
        other = _Account(profile=profile) if profile else _Account(account)
        return _Place(region or self.region, other if account else self.account)


class _Maker(NamedTuple):
    estate: Estate
    owner: Consumer
    made: Made


class Publishers:
    """The publishers of the sources that one target reads.

    A name may be made of locked values, so the answers hold for the estate's lock. Of two publishers, the target's own
    is taken, and then the first in the manifest.
    """

    def __init__(self, estate: Estate, read_lock: Callable[[Target], Lock | None]) -> None:
        self._estate, self._read_lock = estate, read_lock
        self._here = _place_of(estate.scope)
        self._targets: dict[_Place | None, list[Target]] = {}

    def of(self, address: Address) -> Publisher | None:
        """The stack or root whose code sets the value, if there is one."""
        # No resource of either tool moves a label.
        if address.kind not in _MADE_BY_CODE or address.get("version") or address.get("label"):
            return None
        with self._estate.codebase.one_at_a_time:
            find = self._of_output if address.kind in (STACK_OUTPUT, TERRAFORM_OUTPUT) else self._of_value
            return find(address) or self._on_record(address)

    def under(self, path: Address, *, certain: bool = False) -> dict[Address, Publisher]:
        """The parameters below an `ssm_path` that are published, whether or not they exist yet.

        `certain` leaves out those that a condition or a `count` may switch off.
        """
        with self._estate.codebase.one_at_a_time:
            makers = self._makers(Address(SSM, f"{path.name.rstrip('/')}/{HOLE}"), self._read_from(path))
            sources = (maker.made.source for maker in makers if not (certain and maker.made.guard))
            names = {f"/{name}" for source in sources for name in plain_names(source)}
        children = (path.child(name) for name in sorted(names) if path.holds(name) and _is_known(name))
        return {child: publisher for child in children if (publisher := self.of(child))}

    def _of_value(self, address: Address) -> Publisher | None:
        stage, place, is_made = address.get("stage") or CURRENT_STAGE, self._read_from(address), False
        for name in self._names(address):
            for estate, owner, made in () if is_made else self._makers_of(Address(address.kind, name), place):
                if made.sets_value and stage in made.stages:
                    return self._publisher(estate, owner)
                is_made = True
        return None

    def _of_output(self, output: Address) -> Publisher | None:
        here = self._estate
        stack, name = _stack_and_output(output)
        if owner := here.keys.output_owner(output):
            return None if missing_output_fix(here, output) else self._publisher(here, owner)
        if stack:
            makers = self._makers_of(Address(output.kind, stack), self._read_from(output))
        else:  # a state's location says which one it is, in any account
            makers = self._makers_of(Address(output.kind, state_name(here.scope, output.get("state") or "")), None)
        return next((self._publisher(estate, owner) for estate, owner, made in makers if made.has_output(name)), None)

    def _names(self, address: Address) -> list[str]:
        """The names that the source may have, the likelier first. The end of a secret's ARN may be AWS's suffix."""
        names = sorted(plain_names(address), key=len, reverse=True)
        entry = self._estate.lock.entries.get(address) if self._estate.lock else None
        return names[:1] if entry and entry.arn not in (None, address.name) else names

    def _makers_of(self, source: Address, place: _Place | None) -> Iterator[_Maker]:
        makers = self._makers(source, place) if _is_known(source.name) else ()
        return (maker for maker in makers if source.name in plain_names(maker.made.source))

    def _makers(self, source: Address, place: _Place | None) -> Iterator[_Maker]:
        """What is made in a place, of the source's kind. Only the code that may make the source is read."""
        for estate in self._estates(place):
            own = _place_of(estate.scope) if estate is self._estate else self._places[estate.target]
            for owner in estate.outline.may_make(source):
                for made in estate.deployment(owner).makes:
                    if made.source.kind == source.kind and (not place or place.is_same(_made_in(made, own))):
                        yield _Maker(estate, owner, made)

    def _estates(self, place: _Place | None) -> Iterator[Estate]:
        """This target, and then the others that deploy to the place."""
        yield self._estate
        if place not in self._targets:
            self._targets[place] = [other for other, its in self._places.items() if not place or place.is_same(its)]
        codebase = self._estate.codebase
        for target in self._targets[place]:
            account = self._places[target].account.id
            if (target, account) not in codebase.estates:
                try:
                    codebase.estates[target, account] = read_estate(codebase, target, self._read_lock, account)
                except BridgeError:  # its lock is that target's own problem
                    codebase.estates[target, account] = Estate(codebase, target, None, account)
            yield codebase.estates[target, account]

    @cached_property
    def _places(self) -> dict[Target, _Place]:
        """Another environment's account is taken from the manifest alone, since its lock may not be written yet."""
        manifest, own = self._estate.scope.manifest, self._estate.target
        regions = [Target(own.env, region) for region in self._estate.scope.environment.spec.regions]
        places = {target: self._here._replace(region=target.region) for target in regions if target != own}
        others = (target for target in manifest.targets() if target.env != own.env)
        return places | {target: _place_of(Scope(manifest, target)) for target in others}

    def _read_from(self, address: Address) -> _Place:
        profile = address.get("profile")
        account = account_in(address.get("role_arn")) or (profile and f"profile {profile}")
        return _by_arn(address, self._here.moved(address.get("region"), account))

    def _publisher(self, estate: Estate, owner: Consumer) -> Publisher:
        """A root that deploys the stack stands for it, since that is what a pipeline runs."""
        roots = (estate.deployment(Consumer("root", key)) for key in estate.scope.root_keys if owner.kind == "stack")
        deployer = next((root.consumer for root in roots if any(call.key == owner.key for call in root.stacks)), owner)
        return Publisher(deployer, None if estate is self._estate else str(estate.target))

    def _on_record(self, address: Address) -> Publisher | None:
        """The lock's publisher stays while its code cannot be read, as when a CDK app is not synthesized."""
        estate = self._estate
        if not (publisher := estate.lock.publishers.get(address) if estate.lock else None):
            return None
        if publisher.elsewhere:
            found = [other for other in estate.codebase.estates.values() if str(other.target) == publisher.elsewhere]
            return publisher if found and found[0].is_unreadable(publisher.consumer) else None
        return publisher if estate.is_unreadable(publisher.consumer) else None


def missing_output_fix(estate: Estate, output: Address) -> str | None:
    """What to do about an output that the code of its stack or root does not have, so that no deploy will make it."""
    owner, (_, name) = estate.keys.output_owner(output), _stack_and_output(output)
    for made in estate.deployment(owner).makes if owner else ():
        if made.source.kind == output.kind and not made.has_output(name):
            meant = nearest(name, made.outputs or ())
            return f"add the output {name} to {owner}, whose code lacks it" + (
                f", or did you mean {meant}?" if meant else ""
            )
    return None


def _stack_and_output(output: Address) -> tuple[str, str]:
    return output.name.rpartition(".")[::2] if output.kind == STACK_OUTPUT else ("", output.name)


def _place_of(scope: Scope) -> _Place:
    spec, profile, role = scope.environment.spec, "", ""
    with suppress(BridgeError):  # that target's own run reports it
        profile, role = (scope.expand(text or "", scope.environment.at) for text in (spec.profile, spec.role_arn))
    known = [account for account in (scope.account(), account_in(role)) if account and account.isdecimal()]
    account = _Account(known[0] if known else None, None if role else profile or None, scope.target.env)
    return _Place(scope.target.region, account)


def _made_in(made: Made, target: _Place) -> _Place:
    return _by_arn(made.source, target.moved(made.region, None if made.account == ACCOUNT else made.account))


def _by_arn(source: Address, otherwise: _Place) -> _Place:
    parts = source.name.split(":")
    if source.kind not in (SSM, SECRET) or parts[0] != "arn" or len(parts) < 6:
        return otherwise
    return otherwise.moved(parts[3], None if parts[4] == ACCOUNT else parts[4])


def _is_known(name: str) -> bool:
    return HOLE not in name and ACCOUNT not in name
