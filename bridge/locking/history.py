"""The versions of a value in one target, and which of them each lock holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from bridge.estate.consumers import EVERY_CONSUMER
from bridge.lock import Lock
from bridge.locking.changes import diff_of, is_encoded_key, keys_by_address
from bridge.locking.counterparts import TargetEntry, have_one_source
from bridge.locking.moves import has_other_version
from bridge.locking.reading import combined, fetch_or_stop, read_consumers
from bridge.locking.request import UpdatePatterns
from bridge.locking.sides import side_of
from bridge.locking.versions import Versions, source_of
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.model.address import ABSENT, Address, Entry
from bridge.model.consumer import Publisher
from bridge.model.problems import Problem, error
from bridge.run.session import Session
from bridge.sources.versions import SourceVersion, is_listed, list_versions


class Mark(NamedTuple):
    """One lock's entry for the source."""

    target: Target
    entry: Entry  # without its text
    is_held: bool
    publisher: Publisher | None
    is_live: bool  # only a run with --frozen reads this lock
    is_kept: bool  # AWS still has that very version


@dataclass(frozen=True, kw_only=True, slots=True)
class SourceHistory:
    target: Target
    source: Address
    keys: Sequence[str]
    versions: Sequence[SourceVersion]  # newest first
    diffs: Mapping[str | None, Sequence[str]]  # by version, against the one before, for texts of several lines
    marks: Sequence[Mark]


class TargetHistory(NamedTuple):
    lock: Lock  # all that the target reads
    sources: list[SourceHistory]
    warnings: list[Problem]


def target_history(session: Session, target: Target, pattern: str, locks: Mapping[Target, Lock]) -> TargetHistory:
    """`locks` are those of every target."""
    lock = _what_is_read(session, target)
    scope = Scope(session.manifest, target, lock.account)
    patterns = UpdatePatterns(scope, [pattern])
    named = sorted(filter(patterns.matched_by, lock.entries))
    sources: dict[Address, list[Address]] = {}
    for address in filter(is_listed, named):
        sources.setdefault(source_of(address), []).append(address)
    if not sources:
        if named:
            message = f"{pattern} reads {named[0]}, of which AWS lists no versions"
            raise error(message, fix="name a parameter, a secret or a layer; git has the history of the lock")
        return TargetHistory(lock, [], [])
    session.accounts.source(target, lock).account()
    found = {source: list_versions(session.aws, session.accounts.connection(target), source) for source in sources}
    newest = {address: found[source][0] for source in sources if found[source] for address in sources[source]}
    versions = Versions(session, side_of(session, target, _readable(lock, newest)))
    versions.ask_readers(newest)
    keys_of, histories = keys_by_address(lock), []
    for source, addresses in sources.items():
        keys = sorted(key for address in addresses for key in keys_of.get(address, ()))
        listed = versions.listed(addresses, found[source])
        is_encoded = any(is_encoded_key(scope, key) for key in keys)
        diffs = {new.version: diff_of(old, new, is_encoded=is_encoded) for new, old in pairwise(listed)}
        marks = _marks(session, target, source, listed, lock, locks)
        histories.append(
            SourceHistory(target=target, source=source, keys=keys, versions=listed, diffs=diffs, marks=marks)
        )
    return TargetHistory(lock, histories, versions.warnings)


def _what_is_read(session: Session, target: Target) -> Lock:
    """The target's lock, or what a first one would hold. It has an entry for each key of the manifest."""
    lock = session.lock(target)
    if not (lock and session.uses_lock(target)):
        account = session.accounts.source(target, lock).account()
        resolver = session.first_lock_resolver(target, lock)
        usage = combined(read_consumers(session, resolver, EVERY_CONSUMER.jobs(resolver.scope), {}))
        missing = dict.fromkeys(filter(None, usage.problems.values()), ABSENT)
        lock = Lock(account=account, region=target.region, entries=missing | usage.entries, keys=usage.keys)
    keys = Scope(session.manifest, target, lock.account).addresses()
    return replace(lock, entries={**dict.fromkeys(keys.values(), ABSENT), **lock.entries}, keys={**lock.keys, **keys})


def _readable(lock: Lock, newest: Mapping[Address, Entry]) -> Lock:
    """A reader that stops at a missing value would never tell what the value feeds."""
    keyed = set(lock.keys.values())
    lacking = {
        address: entry
        for address, entry in newest.items()
        if lock.entries[address].is_absent or (address in keyed and lock.entries[address].value is None)
    }
    return replace(lock, entries={**lock.entries, **lacking})


def _marks(
    session: Session,
    target: Target,
    source: Address,
    listed: Sequence[SourceVersion],
    read: Lock,
    locks: Mapping[Target, Lock],
) -> list[Mark]:
    fetcher = session.accounts.source(target, read)
    present = fetch_or_stop(fetcher, [source])[source] if source.is_parameter else next(iter(listed), None)
    ours = TargetEntry(source, present if isinstance(present, Entry) else ABSENT, target.region)
    locked = [
        (owner, lock, address, entry)
        for owner, lock in locks.items()
        for address, entry in sorted(lock.entries.items())
        if (owner == target and source_of(address) == source)
        or have_one_source(ours, TargetEntry(address, entry, lock.region))
    ]
    kept: Sequence[Entry] = listed
    if source.is_parameter:  # a lock's time is compared with that of the call which gave it
        exact = {source.at_version(entry.version) for *_, entry in locked if entry.version}
        kept = [answer for answer in fetch_or_stop(fetcher, exact).values() if isinstance(answer, Entry)]
    marks = (
        Mark(
            target=owner,
            entry=Entry(type=entry.type, version=entry.version, modified=entry.modified),
            is_held=address in lock.held,
            publisher=lock.publishers.get(address),
            is_live=not session.manifest.environments[owner.env].spec.locked,
            is_kept=bool(entry.version) and any(not has_other_version(source, entry, each) for each in kept),
        )
        for owner, lock, address, entry in locked
    )
    return list(dict.fromkeys(marks))
