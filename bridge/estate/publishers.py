"""Which stack or root of the manifest sets the value of a source."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from bridge.cloudformation.makes import generated_names
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.estate.consumers import consumers
from bridge.estate.estate import Estate, read_estate
from bridge.estate.keys import state_name
from bridge.estate.outline import Outline
from bridge.estate.places import Place, place_of
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import ABSENT, EXPORT, SECRET, SSM, Address
from bridge.model.consumer import Consumer, Publisher
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Problem, nearest
from bridge.model.reads import CURRENT_STAGE, STACK_OUTPUT, TERRAFORM_OUTPUT, Made
from bridge.model.source_matching import ACCOUNT, is_same_source, may_be_same_source, plain_names

_MADE_BY_CODE = (SSM, SECRET, EXPORT, STACK_OUTPUT, TERRAFORM_OUTPUT)
_MAX_NAMES = 3  # in one warning


class _Maker(NamedTuple):
    estate: Estate
    owner: Consumer
    made: Made
    place: Place


class Publishers:
    """The publishers of the sources that one target reads.

    A name may be made of locked values, so the answers hold for the estate's lock. Of two publishers, the target's own
    is taken, and then the first in the manifest.
    """

    def __init__(self, estate: Estate, read_lock: Callable[[Target], Lock | None]) -> None:
        self._estate, self._read_lock = estate, read_lock
        self._here = place_of(estate.scope)
        self._targets: dict[tuple[str, Place | None, bool], dict[Target, Place]] = {}

    def of(self, address: Address) -> Publisher | None:
        """The stack or root whose code sets the value, if there is one."""
        if not _may_follow(address):
            return None
        with self._estate.codebase.one_at_a_time:
            find = self._of_output if address.kind in (STACK_OUTPUT, TERRAFORM_OUTPUT) else self._of_value
            return find(address) or self._on_record(address)

    def of_named(self, address: Address, namers: Collection[Address]) -> Publisher | None:
        """The same, for a source whose name is made from these values, which the estate's lock has.

        Where only a deploy knows a maker's name, its publisher has to hand out the name, or the part that is not known.
        """
        lock = self._estate.lock
        if (found := self.of(address)) or not (lock and _may_follow(address)) or address.get("stage"):
            return found
        with self._estate.codebase.one_at_a_time:
            for namer in sorted(lock.publishers.keys() & namers):
                publisher, value = lock.publishers[namer], lock.entries.get(namer, ABSENT).value
                if isinstance(value, str) and self._sets_by_late_name(publisher, address, value):
                    return publisher
        return None

    def under(self, path: Address, *, certain: bool = False) -> dict[Address, Publisher]:
        """The parameters below an `ssm_path` that are published, whether or not they exist yet.

        `certain` leaves out those that a condition or a `count` may switch off.
        """
        with self._estate.codebase.one_at_a_time:
            below = Address(SSM, f"{path.name.rstrip('/')}/{HOLE}")
            makers = self._makers(below, self._here.of_read(path))
            sources = (maker.made.source for maker in makers if not (certain and maker.made.guard))
            names = {f"/{name}" for source in sources for name in plain_names(source)}
        children = (path.child(name) for name in sorted(names) if path.holds(name) and _is_known(name))
        return {child: publisher for child in children if (publisher := self.of(child))}

    def doubts(self, lock: Lock) -> list[Problem]:
        """A warning for each maker that may set parameters which stay locked. No run would see that they are old."""
        locked = (
            address for address in sorted(lock.entries) if not (address in lock.publishers or address in lock.held)
        )
        names: dict[tuple[Publisher, Made, str, str], list[str]] = {}
        with self._estate.codebase.one_at_a_time:
            for address in (address for address in locked if address.kind == SSM and _may_follow(address)):
                place = self._here.of_read(address)
                for maker in self._makers(Address(SSM, min(plain_names(address))), place, by_locks=True):
                    is_met = may_be_same_source(address, maker.made.source) and place.may_be_same(maker.place)
                    if is_met and maker.made.sets_value and (doubt := self._doubt(maker, place)):
                        names.setdefault((self._publisher(maker), maker.made, *doubt), []).append(address.name)
                        break
        return [
            Problem(
                at=made.at, message=f"{who} may set {_some(its)}, but {why}, so the lock does not follow it", fix=fix
            )
            for (who, made, why, fix), its in names.items()
        ]

    def missing_source_fix(self, address: Address) -> str | None:
        """What to do about a source that does not exist and does not wait, where the code tells."""
        if address.kind not in (SSM, SECRET) or address.get("stage") or not _may_follow(address):
            return self._missing_output_fix(address)
        with self._estate.codebase.one_at_a_time:
            if not (makers := self._makers_of_value(address)) or any(maker.made.sets_value for maker in makers):
                return None
            who = self._publisher(makers[0])
        fix = f"deploy {who}, which makes it as a placeholder, and fill it in"
        if not who.elsewhere:
            kind, key = who.consumer
            fix += f"; for that deploy, run `lock` with `--{kind} {key}`"
            if kind == "root" and self._estate.scope.manifest.roots[key].spec.keys is None:
                fix += ", once the root has `keys` that leave this one out"
        return fix

    def _of_value(self, address: Address) -> Publisher | None:
        return self._setter(self._makers_of_value(address), address.get("stage") or CURRENT_STAGE)

    def _setter(self, makers: Sequence[_Maker], stage: str) -> Publisher | None:
        setters = (maker for maker in makers if maker.made.sets_value and stage in maker.made.stages)
        return next((self._publisher(maker) for maker in setters if not _may_be_placeholder(maker.made, makers)), None)

    def _sets_by_late_name(self, publisher: Publisher, address: Address, value: str) -> bool:
        place = self._here.of_read(address)
        makers = [
            maker
            for maker in self._makers_with_late_names(publisher)
            if place.is_same(maker.place) and _is_completed_by(value, maker.made.source, address)
        ]
        return self._setter(makers, CURRENT_STAGE) is not None

    def _makers_with_late_names(self, publisher: Publisher) -> Iterator[_Maker]:
        """What it makes, itself or by a stack that it deploys, under a name that the code does not give in full."""
        if (estate := self._estate_of(publisher)) is None or publisher.consumer not in consumers(estate.scope):
            return
        place, calls = self._places[estate.target], estate.deployment(publisher.consumer).stacks
        for owner in (publisher.consumer, *(Consumer("stack", call.key) for call in calls)):
            makes = [made for made in estate.deployment(owner).makes if HOLE in made.source.name]
            if owner.kind == "stack" and not estate.is_unreadable(owner):
                stack = estate.stack(owner.key)
                for _, template in every_template(stack, estate.codebase.templates, []):
                    makes += (Made(source=source, at=stack.at) for source in generated_names(template))
            yield from (_Maker(estate, owner, made, place.of_made(made)) for made in makes)

    def _of_output(self, output: Address) -> Publisher | None:
        here, (stack, name) = self._estate, _stack_and_output(output)
        if owner := here.keys.output_owner(output):
            return None if self._missing_output_fix(output) else Publisher(_deployer(here, owner))
        if stack:
            makers = self._makers_of(Address(output.kind, stack), self._here.of_read(output))
        else:  # a state's location says which one it is, in any account
            makers = self._makers_of(Address(output.kind, state_name(here.scope, output.get("state") or "")), None)
        return next((self._publisher(maker) for maker in makers if maker.made.has_output(name)), None)

    def _missing_output_fix(self, output: Address) -> str | None:
        """No deploy makes an output that the code of its stack or root lacks."""
        owner, (_, name) = self._estate.keys.output_owner(output), _stack_and_output(output)
        for made in self._estate.deployment(owner).makes if owner else ():
            if made.source.kind == output.kind and not made.has_output(name):
                fix, meant = f"add the output {name} to {owner}, whose code lacks it", nearest(name, made.outputs or ())
                return f"{fix}, or did you mean {meant}?" if meant else fix
        return None

    def _makers_of_value(self, address: Address) -> list[_Maker]:
        """The end of a secret's ARN may be AWS's suffix, unless the lock has a longer ARN or the whole name is made."""
        names = sorted(plain_names(address), key=len, reverse=True)
        entry = self._estate.lock.entries.get(address) if self._estate.lock else None
        for name in names[:1] if entry and entry.arn not in (None, address.name) else names:
            if makers := list(self._makers_of(Address(address.kind, name), self._here.of_read(address))):
                return makers
        return []

    def _makers_of(self, source: Address, place: Place | None) -> Iterator[_Maker]:
        for maker in self._makers(source, place) if _is_known(source.name) else ():
            if source.name in plain_names(maker.made.source) and (not place or place.is_same(maker.place)):
                yield maker

    def _makers(self, source: Address, place: Place | None, *, by_locks: bool = False) -> Iterator[_Maker]:
        """What this target and the others of the place's account make of the source's kind.

        Only the code that may make the source is read. A root may write to any region, and a stack only to its own.
        """
        for target, its in self._targets_to_read(source.kind, place, by_locks).items():
            estate = self._estate if target == self._estate.target else self._other_estate(target)
            stacks = estate.outline.stacks_making(source) if not place or place.is_same(its) else []
            roots = [Consumer("root", key) for key in estate.scope.root_keys if source.kind != EXPORT]
            for owner in (*stacks, *roots):
                makes = (made for made in estate.deployment(owner).makes if made.source.kind == source.kind)
                yield from (_Maker(estate, owner, made, its.of_made(made)) for made in makes)

    def _targets_to_read(self, kind: str, place: Place | None, by_locks: bool) -> dict[Target, Place]:
        """This target, and those of the place's account that may make the kind. Each entry of a lock asks this."""
        if (kind, place, by_locks) not in self._targets:
            self._targets[kind, place, by_locks] = {
                target: its
                for target, its in (self._places_by_locks if by_locks else self._places).items()
                if target == self._estate.target
                or ((not place or place.account.is_same(its.account)) and self._may_make(target, its, kind))
            }
        return self._targets[kind, place, by_locks]

    def _may_make(self, target: Target, place: Place, kind: str) -> bool:
        codebase, account = self._estate.codebase, place.account.id
        if (target, account, kind) not in codebase.may_make:
            scope = Scope(codebase.manifest, target, account)
            outline = Outline(scope, codebase.templates, codebase.kinds_made_in)
            codebase.may_make[target, account, kind] = bool(
                scope.root_keys or outline.stacks_making(Address(kind, HOLE))
            )
        return codebase.may_make[target, account, kind]

    def _other_estate(self, target: Target) -> Estate:
        codebase, account = self._estate.codebase, self._places[target].account.id
        if (target, account) not in codebase.estates:
            try:
                codebase.estates[target, account] = read_estate(codebase, target, self._read_lock, account)
            except BridgeError:  # its lock is that target's own problem
                codebase.estates[target, account] = Estate(codebase, target, None, account)
        return codebase.estates[target, account]

    @cached_property
    def _places(self) -> dict[Target, Place]:
        """Every target's, this one first.

        Another environment's account is taken from the manifest alone, since its lock may not be written yet.
        """
        manifest, own = self._estate.scope.manifest, self._estate.target
        regions = (own.region, *self._estate.scope.environment.spec.regions)
        places = {Target(own.env, region): self._here._replace(region=region) for region in regions}
        others = (target for target in manifest.targets() if target.env != own.env)
        return places | {target: place_of(Scope(manifest, target)) for target in others}

    @cached_property
    def _places_by_locks(self) -> dict[Target, Place]:
        places = dict(self._places)
        for target, place in places.items():
            if place.account.id is None and (account := self._account_in_lock(target)):
                places[target] = place._replace(account=place.account._replace(id=account))
        return places

    def _account_in_lock(self, target: Target) -> str | None:
        accounts = self._estate.codebase.lock_accounts
        if target not in accounts:
            accounts[target] = None
            with suppress(BridgeError):  # its lock is that target's own problem
                accounts[target] = lock.account if (lock := self._read_lock(target)) else None
        return accounts[target]

    def _doubt(self, maker: _Maker, place: Place) -> tuple[str, str] | None:
        """Why a maker that may set a parameter is not its publisher, and how to settle that."""
        made, target = maker.made, maker.estate.target
        if not _is_known(made.source.name):
            doubt = f"its name {made.shown} is not all known", "give the name a value in the manifest or in the code"
            return doubt if maker.estate is self._estate else None
        if HOLE in maker.place.region:
            return "its region is not known", "give the region a value in the manifest or in the code"
        if not place.account.id:
            return "the account that is read is not known", "read it by a `role_arn`"
        if not place.is_same(maker.place):
            return "its provider's account is not known", "name that one account in its `allowed_account_ids`"
        if not place.is_same(self._places[target].of_made(made)):
            return f"the manifest does not give the account of {target.env}", f"give {target.env} its `account`"
        return "it may be a placeholder", "give its condition or its `count` a value in the manifest or in the code"

    def _publisher(self, maker: _Maker) -> Publisher:
        estate = maker.estate
        return Publisher(_deployer(estate, maker.owner), None if estate is self._estate else str(estate.target))

    def _on_record(self, address: Address) -> Publisher | None:
        """The lock's publisher stays while its code cannot be read, as when a CDK app is not synthesized."""
        estate = self._estate
        if not (publisher := estate.lock.publishers.get(address) if estate.lock else None):
            return None
        its = self._estate_of(publisher)
        return publisher if its and its.is_unreadable(publisher.consumer) else None

    def _estate_of(self, publisher: Publisher) -> Estate | None:
        if not publisher.elsewhere:
            return self._estate
        return next((self._other_estate(target) for target in self._places if str(target) == publisher.elsewhere), None)


def _may_follow(address: Address) -> bool:
    """No resource of either tool moves a label."""
    return address.kind in _MADE_BY_CODE and not (address.get("version") or address.get("label"))


def _is_completed_by(value: str, made: Address, address: Address) -> bool:
    """Whether the address fits the made name, and the value is its whole name or ARN, or the part that is not known."""
    given = (made._replace(name=name) for name in (value, made.name.replace(HOLE, value)))
    return may_be_same_source(made, address) and any(is_same_source(source, address) for source in given)


def _may_be_placeholder(made: Made, makers: Iterable[_Maker]) -> bool:
    """`ignore_changes` takes no variable, so modules have one resource with it and one without, and a switch."""
    twins = (other.made for other in makers if other.made.is_version == made.is_version)
    return made.guard is not None and not all(twin.sets_value for twin in twins)


def _deployer(estate: Estate, owner: Consumer) -> Consumer:
    """A root that deploys the stack stands for it, since that is what a pipeline runs."""
    roots = (estate.deployment(Consumer("root", key)) for key in estate.scope.root_keys if owner.kind == "stack")
    return next((root.consumer for root in roots if any(call.key == owner.key for call in root.stacks)), owner)


def _stack_and_output(output: Address) -> tuple[str, str]:
    return output.name.rpartition(".")[::2] if output.kind == STACK_OUTPUT else ("", output.name)


def _is_known(name: str) -> bool:
    return HOLE not in name and ACCOUNT not in name


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MAX_NAMES
    return ", ".join(names[:_MAX_NAMES]) + (f" and {more} more" if more > 0 else "")
