"""The locks that a report reads, and which of their entries it may not show. AWS is not asked, so a doubt hides."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from bridge.estate.consumers import consumers
from bridge.lock import Lock
from bridge.locking.reading import Outcomes, read_consumers
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import Address, Entry, bare_parameter_name, fold
from bridge.model.problems import BridgeError, error, shown
from bridge.resolve.secret_tracking import SecretTracker
from bridge.resolve.value import text_and_items
from bridge.run.session import Session
from bridge.sources.protocol import Answer

_SECRET = Entry(type="SecureString")


class Side(NamedTuple):
    scope: Scope
    lock: Lock
    outcomes: Outcomes  # of its consumers, which know what feeds a NoEcho parameter


class _NoAws:
    def account(self) -> str:
        raise AssertionError("diff calls no AWS")

    def fetch(self, addresses: Collection[Address]) -> Mapping[Address, Answer]:
        raise AssertionError("diff calls no AWS")


def hidden_entries(session: Session, sides: Sequence[Side], others: Iterable[Lock]) -> set[Address]:
    """`others` are further locks, which only tell what is secret."""
    names = {source_name(address) for lock in others for address in secrets_in(lock)}.union(*map(_secret_names, sides))
    keys = {
        fold(key)
        for scope, lock, _ in sides
        for key, address in (*lock.keys.items(), *scope.addresses().items())
        if source_name(address) in names or address.is_in_secrets_manager or session.secrecy.covers(address)
    }
    names |= {source_name(address) for _, lock, _ in sides for key, address in lock.keys.items() if fold(key) in keys}
    trackers = []
    for scope, lock, _ in sides:
        known = {address: _SECRET for address in lock.entries if source_name(address) in names and not address.is_path}
        trackers.append((SecretTracker(scope, session.secrecy, lock, _NoAws(), known), lock))
    hidden = {address for tracker, lock in trackers for address in lock.entries if tracker.is_secret(address)}
    texts = [text_and_items(entry)[0] for _, lock, _ in sides for at, entry in lock.entries.items() if at in hidden]
    for tracker, lock in trackers:
        for text in filter(None, texts):
            tracker.add_text(text)
        hidden |= tracker.to_scrub()
        scripts = {address: entry.value for address, entry in lock.entries.items() if address.is_user_data}
        hidden |= {address for address, text in scripts.items() if text is None or tracker.are_in(str(text))}
        # A secret that this lock lacks may have been a `value:`, or part of the script itself.
        if keys - set(map(fold, lock.keys)):
            hidden |= tracker.unverified_user_data()
    return hidden


def _secret_names(side: Side) -> set[tuple[str, str]]:
    credentials = (address for outcome in side.outcomes.values() for address in outcome.usage.credentials)
    return set(map(source_name, (*secrets_in(side.lock), *credentials)))


def secrets_in(lock: Lock) -> Iterable[Address]:
    """A key's entry has no value only if that was taken out as secret."""
    keyed = set(lock.keys.values())
    for address, entry in lock.entries.items():
        is_scrubbed = address in keyed and entry.value is None and entry.type in ("String", "StringList")
        if entry.is_secret or entry.withheld or is_scrubbed:
            yield address


def source_name(address: Address) -> tuple[str, str]:
    """Accounts, regions and versions are not told apart, which errs toward secrecy."""
    return address.kind, bare_parameter_name(address.name) if address.is_parameter else address.name


def required_lock(session: Session, target: Target) -> Lock:
    if (lock := session.lock(target)) is None:
        message = f"{target} has no lock to compare: {shown(session.manifest.lock_path(target))} does not exist"
        raise error(message, fix=f"run `{session.fixes(Scope(session.manifest, target)).lock_command}`")
    return lock


def every_target(session: Session) -> Sequence[Target]:
    return session.manifest.targets_of([*session.manifest.names.exact, *session.manifest.locked_previews()])


def every_lock(session: Session) -> dict[Target, Lock]:
    """Any of them may know that a source has become secret."""
    locks = {}
    for target in every_target(session):
        with suppress(BridgeError):  # a run for that target reports it
            locks[target] = session.lock(target)
    return {target: lock for target, lock in locks.items() if lock}


def side_of(session: Session, target: Target, lock: Lock) -> Side:
    resolver = session.frozen_resolver(target, lock)
    return Side(resolver.scope, lock, read_consumers(session, resolver, consumers(resolver.scope), {}))
