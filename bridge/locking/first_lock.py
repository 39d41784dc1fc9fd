"""Stop a first lock that would take another environment's values if it were given that one's credentials."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from bridge.estate.consumers import EVERY_CONSUMER
from bridge.lock import Lock
from bridge.locking.published import waiting_in
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.manifest.specs import AmiSpec, TerraformOutputSpec
from bridge.model.address import Address, bare_parameter_name
from bridge.model.problems import BridgeError, error
from bridge.resolve import run_in_rounds
from bridge.resolve.resolver import FrozenResolver
from bridge.run.building import read_consumer
from bridge.run.session import Session
from bridge.sources.protocol import Answer

# By the key that reads them, or by None for the templates.
_Sources = Mapping[str | None, Collection[Address]]


def check_first_lock(session: Session, target: Target, stored: Lock | None, made: Lock) -> None:
    # A value that waits would be missing from any account, so it tells none apart, but it can be the other's too.
    found, waiting = _found(made), _sources(waiting_in(made))
    if (stored and _found(stored)) or _is_told_apart_by_manifest(session, target) or not (found or waiting):
        return
    manifest, names = session.manifest, session.manifest.names
    previews = (name for glob in names.globs for name in names.samples(glob)[:1])
    others = [
        Target(env, target.region)
        for env in (*names.exact, *previews)
        if names.entry(env) != names.entry(target.env) and target.region in manifest.environments[env].spec.regions
    ]
    # Keys are compared first, because they need no template.
    for read in (_keyed, _read):
        if not others:
            return
        ours = {place: found.intersection(its) for place, its in read(session, target, made.account).items()}
        others = [other for other in others if not _tells_apart(target.env, ours, read(session, other, made.account))]
    ours = {place: (found | waiting).intersection(its) for place, its in _read(session, target, made.account).items()}
    shared = ((other, _shared(ours, _read(session, other, made.account))) for other in others)
    twin, example = next(((names.entry(other.env), min(its)) for other, its in shared if its), (None, None))
    if example is None or _is_locked_in_another_region(session, target, made.account):
        return
    environment = manifest.environments[target.env]
    raise error(
        f"{target.env} reads the same sources in {target.region} as {twin}, such as {example.name}, so with "
        f"the credentials of {twin} it would lock the values of {twin}",
        at=environment.at,
        fix=f'add `account: "{made.account}"` to {environment.name} if that is its account, as it is of these '
        "credentials; if not, write its own id there, and sign in to that",
    )


def _tells_apart(env: str, ours: _Sources, theirs: _Sources) -> bool:
    """Whether one of our sources is named for our environment, so that the other's account would not have it.

    It is not enough that the other does not read it, since two accounts are often filled alike.
    """
    word = re.compile(rf"(?<![a-z0-9]){re.escape(env)}(?![a-z0-9])", re.IGNORECASE)
    all_ours, all_theirs = _all(ours), _all(theirs)
    return any(
        not _overlaps(source, all_theirs)
        and (word.search(source.name) or any(not _overlaps(address, all_ours) for address in theirs.get(place, ())))
        for place, sources in ours.items()
        for source in sources
    )


def _shared(ours: _Sources, theirs: _Sources) -> list[Address]:
    all_theirs = _all(theirs)
    return [address for address in _all(ours) if _overlaps(address, all_theirs)]


def _all(sources: _Sources) -> set[Address]:
    return {address for its in sources.values() for address in its}


def _overlaps(one: Address, others: Collection[Address]) -> bool:
    return one in others or any(
        path.is_path and path.holds(below.name) for other in others for path, below in ((one, other), (other, one))
    )


def _is_told_apart_by_manifest(session: Session, target: Target) -> bool:
    spec, settings = session.manifest.environments[target.env].spec, session.settings
    # --no-profile takes the shell's credentials, and one --profile gives all the targets of a run the same.
    has_profile = spec.profile and (settings.profile is None or (settings.profile and not settings.has_several_targets))
    return bool(not spec.locked or spec.account or spec.role_arn or has_profile)


def _is_locked_in_another_region(session: Session, target: Target, account: str) -> bool:
    for sibling in session.manifest.targets_of([target.env]):
        with suppress(BridgeError):  # that is its own target's problem
            lock = session.lock(sibling) if sibling != target else None
            if lock and lock.account == account and _found(lock):
                return True
    return False


def _found(lock: Lock) -> set[Address]:
    """A source that may be absent does not show whose account this is."""
    return _sources([address for address, entry in lock.entries.items() if not entry.is_absent and entry.value != ()])


def _sources(addresses: Collection[Address]) -> set[Address]:
    """Without what only chooses a version, as a label does."""
    return {
        Address.of(address.kind, address.name, region=address.get("region"))
        for address in addresses
        if _depends_on_credentials(address)
    }


def _depends_on_credentials(address: Address) -> bool:
    """False where the credentials of any account would be given the same value."""
    if address.is_user_data or address.name.startswith("arn:") or address.get("profile") or address.get("role_arn"):
        return False
    if address.kind == AmiSpec.kind:
        return "self" in (address.get("owners") or "").split(",")
    is_public = (address.is_parameter or address.is_path) and bare_parameter_name(address.name).startswith("aws/")
    return not is_public and address.kind != TerraformOutputSpec.kind


def _keyed(session: Session, target: Target, account: str) -> _Sources:
    def addresses() -> _Sources:
        scope = Scope(session.manifest, target, account)
        return {key: _sources([address]) for key, address in scope.addresses().items()}

    return session.aws.once(("sources of keys", target, account), addresses)


def _read(session: Session, target: Target, account: str) -> _Sources:
    """What the target's keys and templates ask for before they know any value. It takes no call."""

    def addresses() -> set[Address]:
        scope = Scope(session.manifest, target, account)
        recorder = _Recorder(session, scope)
        jobs = {
            consumer: partial(read_consumer, session, consumer, overrides={}) for consumer in EVERY_CONSUMER.jobs(scope)
        }
        run_in_rounds(recorder, jobs)
        return _sources(recorder.asked)

    keyed = _keyed(session, target, account)
    return {**keyed, None: session.aws.once(("sources read", target, account), addresses) - _all(keyed)}


class _Recorder(FrozenResolver):
    """Has no value, and notes what it is asked for."""

    def __init__(self, session: Session, scope: Scope) -> None:
        super().__init__(scope, session.secrecy, Lock(account=scope.account(), region=scope.target.region))
        self.asked: set[Address] = set()

    def find(self, address: Address, *, with_value: bool) -> Answer:
        self.asked.add(address)
        return super().find(address, with_value=with_value)
