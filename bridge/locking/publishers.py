"""Ask the code who publishes the next lock's entries, and whether those that wait can ever be made."""

from collections.abc import Collection, Mapping
from functools import partial

from bridge.estate.consumers import consumers
from bridge.estate.estate import Codebase, Estate
from bridge.estate.graph import waiting_cycles
from bridge.estate.publishers import Publishers
from bridge.lock import Lock
from bridge.locking.published import Published
from bridge.locking.request import LockRequest
from bridge.manifest import Target
from bridge.model.address import Address
from bridge.model.consumer import Publisher
from bridge.model.problems import Problem
from bridge.model.source_matching import is_same_source
from bridge.run.session import Session


def find_publishers(
    session: Session,
    request: LockRequest,
    target: Target,
    lock: Lock,
    addresses: Collection[Address],
    named_by: Mapping[Address, Collection[Address]],
) -> tuple[Published, set[Address]]:
    """Return the publishers of `lock`, with what the code now says of these addresses and of what is under them.

    The set has the parameters that their publisher still makes, but now leaves to people to fill in.
    A maker's name may depend on a value, so `lock` is the next one.
    """
    paths, found = [address for address in addresses if address.is_path], dict[Address, Publisher]()
    # An entry that this run does not read, such as a pin that takes --set, can gain a publisher too.
    asked = {*addresses, *lock.entries} if request.chosen.is_all else addresses
    # What a plain run finds comes last, so that --set changes nothing that `lock --check` compares.
    for overrides in (request.overrides, {}) if request.overrides else ({},):
        estate = _estate(session, target, lock, overrides)
        publishers = Publishers(estate, session.lock)
        for address in asked:
            if publisher := publishers.of_named(address, named_by.get(address, ())):
                found[address] = publisher
        for path in paths:
            found |= publishers.under(path)
    kept = {
        address: publisher
        for address, publisher in lock.publishers.items()
        if not (request.chosen.is_all and (address in addresses or any(map(address.is_under, paths))))
    }
    left = lock.publishers.keys() - kept.keys() - found.keys()
    return kept | found, {address for address in left if _still_makes(estate, lock.publishers[address], address)}


def cycles(session: Session, target: Target, lock: Lock) -> list[Problem]:
    return waiting_cycles(_estate(session, target, lock, {}))


def doubts(session: Session, target: Target, lock: Lock) -> list[Problem]:
    return Publishers(_estate(session, target, lock, {}), session.lock).doubts(lock)


def fixes_from_code(session: Session, target: Target, lock: Lock, missing: Collection[Address]) -> dict[Address, str]:
    """What the code says to do about sources that do not exist."""
    publishers = Publishers(_estate(session, target, lock, {}), session.lock)
    return {address: fix for address in missing if (fix := publishers.missing_source_fix(address))}


def _still_makes(estate: Estate, publisher: Publisher, address: Address) -> bool:
    if publisher.elsewhere or publisher.consumer not in consumers(estate.scope):
        return False
    return any(is_same_source(made.source, address) for made in estate.deployment(publisher.consumer).makes)


def _estate(session: Session, target: Target, lock: Lock, overrides: Mapping[str, str]) -> Estate:
    new = partial(Codebase, manifest=session.manifest, templates=session.templates, command="lock", overrides=overrides)
    return Estate(session.aws.once(("code for lock", bool(overrides)), new), target, lock)
