"""Stop a first lock that would take another environment's values if it were given that one's credentials."""

from collections.abc import Collection
from contextlib import suppress
from functools import partial

from bridge.commands.chosen_consumers import EVERY_CONSUMER
from bridge.commands.consumers import read_consumer
from bridge.commands.session import Session
from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.manifest.specs import AmiSpec, TerraformOutputSpec
from bridge.model.address import Address, bare_parameter_name
from bridge.model.problems import BridgeError, error
from bridge.resolve import run_in_rounds
from bridge.resolve.frozen import FrozenResolver
from bridge.sources.protocol import Answer


def check_first_lock(session: Session, target: Target, stored: Lock | None, made: Lock) -> None:
    """One source that the other environment does not read tells them apart: its account would not have it."""
    if (stored and _found(stored)) or _is_told_apart_by_manifest(session, target) or not (found := _found(made)):
        return
    manifest = session.manifest
    others = [
        other
        for other in manifest.targets_of(manifest.names.exact)
        if other.region == target.region and other.env != target.env
    ]
    keyed = found & _keyed(session, target, made.account)
    # Keys are compared first, because they need no template.
    others = [each for each in others if keyed <= _keyed(session, each, made.account)]
    own = found & _read(session, target, made.account) if others else set()
    twin = next((each for each in others if own and own <= _read(session, each, made.account)), None)
    if twin is None or _is_locked_in_another_region(session, target, made.account):
        return
    environment = manifest.environments[target.env]
    raise error(
        f"{target.env} reads the same sources in {target.region} as {twin.env}, such as {min(own).name}, so with "
        f"the credentials of {twin.env} it would lock the values of {twin.env}",
        at=environment.at,
        fix=f'add `account: "{made.account}"` to {environment.name} if that is its account, as it is of these '
        "credentials; if not, write its own id there, and sign in to that",
    )


def _is_told_apart_by_manifest(session: Session, target: Target) -> bool:
    spec, settings = session.manifest.environments[target.env].spec, session.settings
    # One --profile or --no-profile gives all the targets of a run the same credentials.
    has_profile = spec.profile and (settings.profile is None or not settings.has_several_targets)
    return bool(not spec.locked or spec.account or spec.role_arn or has_profile)


def _is_locked_in_another_region(session: Session, target: Target, account: str) -> bool:
    for sibling in session.manifest.targets_of([target.env]):
        with suppress(BridgeError):  # that is its own target's problem
            if sibling != target and (lock := session.lock(sibling)) and lock.account == account and _found(lock):
                return True
    return False


def _found(lock: Lock) -> set[Address]:
    """A source that may be absent does not show whose account this is."""
    return _sources([address for address, entry in lock.entries.items() if not entry.is_absent and entry.value != ()])


def _sources(addresses: Collection[Address]) -> set[Address]:
    return {each.without_restart.changed(version=None) for each in addresses if _depends_on_credentials(each)}


def _depends_on_credentials(address: Address) -> bool:
    """False where the credentials of any account would be given the same value."""
    if address.is_user_data or address.name.startswith("arn:") or address.get("profile") or address.get("role_arn"):
        return False
    if address.kind == AmiSpec.kind:
        return "self" in (address.get("owners") or "").split(",")
    is_public = (address.is_parameter or address.is_path) and bare_parameter_name(address.name).startswith("aws/")
    return not is_public and address.kind != TerraformOutputSpec.kind


def _keyed(session: Session, target: Target, account: str) -> set[Address]:
    def addresses() -> set[Address]:
        return _sources(Scope(session.manifest, target, lambda: account).addresses().values())

    return session.aws.once(("sources of keys", target, account), addresses)


def _read(session: Session, target: Target, account: str) -> set[Address]:
    """What the target's keys and templates ask for before they know any value. It takes no call."""

    def addresses() -> set[Address]:
        scope = Scope(session.manifest, target, lambda: account)
        recorder = _Recorder(session, scope)
        jobs = {each: partial(read_consumer, session, each, overrides={}) for each in EVERY_CONSUMER.jobs(scope)}
        run_in_rounds(recorder, jobs)
        return _sources(recorder.asked)

    return session.aws.once(("sources read", target, account), addresses) | _keyed(session, target, account)


class _Recorder(FrozenResolver):
    """Has no value, and notes what it is asked for."""

    def __init__(self, session: Session, scope: Scope) -> None:
        super().__init__(scope, session.secrecy, Lock(account=scope.account(), region=scope.target.region))
        self.asked: set[Address] = set()

    def find(self, address: Address, *, with_value: bool) -> Answer:
        self.asked.add(address)
        return super().find(address, with_value=with_value)
