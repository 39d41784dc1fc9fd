"""Trace a deployed parameter's name or text, or a source, to its key."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial

from bridge.lock import Lock
from bridge.manifest.names import child_key
from bridge.model.address import Address, fold
from bridge.model.problems import Position
from bridge.model.source_matching import NameIndex, may_be_same_source, source_names
from bridge.resolve import Unresolved, Values, run_in_rounds
from bridge.resolve.matching import possible_keys
from bridge.resolve.resolver import Resolver
from bridge.resolve.unkeyed_secrets import as_locked
from bridge.resolve.usage import Usage
from bridge.status.report import Observed, Subject


class KnownKeys:
    """The keys of the manifest, and those that only the lock remembers, which a deployed stack may still use."""

    def __init__(self, resolver: Resolver, lock: Lock | None, usages: Sequence[Usage]) -> None:
        self._resolver, scope = resolver, resolver.scope
        addresses = scope.addresses()
        self._paths = {key: address for key, address in addresses.items() if address.is_path}
        self._current: dict[str, Subject] = {key: address for key, address in addresses.items() if not address.is_path}
        self._current |= {key: key for key, declared in scope.keys.items() if not declared.spec.has_address}
        self._locked = lock.keys if lock else {}
        self._by_folded = {fold(key): subject for key, subject in {**self._locked, **self._current}.items()}
        self._entries = [lock.entries if lock else {}, *(usage.entries for usage in usages)]
        self._current_sources, self._locked_sources = _indexed(self._current), _indexed(self._locked)
        self._keys_by_subject: dict[Subject, list[str]] = {}
        for key, subject in self._current.items():
            self._keys_by_subject.setdefault(subject, []).append(key)

    @cached_property
    def _by_text(self) -> dict[str | None, dict[Address, None]]:
        found: dict[str | None, dict[Address, None]] = {}
        for address, entry in (item for entries in self._entries for item in entries.items()):
            if entry.type != "Path":
                found.setdefault(Observed.of(entry).value, {})[address] = None
        return found

    def with_text(self, text: str) -> list[Address]:
        """List the sources that have this value, in the lock or as they were read."""
        return list(self._by_text.get(text, ()))

    def is_key(self, name: str) -> bool:
        return fold(name) in self._by_folded

    def subject_named(self, parameter: str) -> Subject | None:
        return next((self._by_folded[key] for key in possible_keys(parameter) if key in self._by_folded), None)

    def keys_of(self, address: Address) -> list[str]:
        """List the keys that read this very address."""
        under = (child_key(key, path.name, address.name) for key, path in self._paths.items() if address.is_under(path))
        return [*self._keys_by_subject.get(address, ()), *under]

    def related_keys(self, address: Address) -> list[str]:
        """List the keys that read another version of its source, or that read it when the lock was made."""
        return [
            key
            for sources in (self._current_sources, self._locked_sources)
            for key, subject in sources.candidates(source_names(address))
            if not subject.is_elsewhere and may_be_same_source(subject, address)
        ]

    def as_in_manifest(self, address: Address) -> Address:
        """Spell the address as a key does. A template may spell it otherwise, such as by its ARN."""
        if address.is_in_secrets_manager:
            named = self._secret(address)
            return named.at_version(version) if (version := address.get("version")) else named
        same = (
            subject
            for _, subject in self._current_sources.candidates(source_names(address))
            if subject.selectors == address.selectors
            if may_be_same_source(subject, address)
            and subject.name.startswith("arn:") == address.name.startswith("arn:")
        )
        return address if address in self._keys_by_subject else next(same, address)

    def _secret(self, address: Address) -> Address:
        if address in self._keys_by_subject:
            return address
        at = Position(self._resolver.scope.manifest.path)
        job = partial(Values.secret, secret_id=address.name, stage=address.get("stage"), at=at)
        outcome = run_in_rounds(self._resolver, {address: job})[address]
        if outcome.result and outcome.result.address:
            return outcome.result.address
        # An entry whose secret is gone has no ARN to compare, so its name has to do.
        return next(
            filter(None, outcome.usage.problems.values()), as_locked(self._resolver, address.changed(version=None))
        )


def usage_of_key(resolver: Resolver, key: str) -> Usage:
    """Return what a key that was resolved already reads: its source, and for user data all that goes into it."""
    values = Values(resolver)
    with suppress(Unresolved):
        values.get(key)
    return values.usage


def _indexed(keys: Mapping[str, Subject]) -> NameIndex[tuple[str, Address]]:
    sourced = ((key, subject) for key, subject in keys.items() if isinstance(subject, Address))
    return NameIndex(sourced, lambda item: source_names(item[1]))
