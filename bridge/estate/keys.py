"""One target's keys and their sources, as far as the manifest and the lock tell."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bridge.manifest.names import is_glob, matches, may_match_child
from bridge.manifest.root import StateFile
from bridge.manifest.scope import Scope, with_account_variable
from bridge.manifest.specs import SsmPathSpec
from bridge.model.address import SSM, Address, fold
from bridge.model.consumer import Consumer
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, Problem, suggest
from bridge.model.reads import STACK_OUTPUT, TERRAFORM_OUTPUT, How, Read, account_in
from bridge.model.source_matching import NameIndex, may_be_same_source, source_names
from bridge.resolve import Unresolved, Values
from bridge.resolve.resolver import Resolver


class TargetKeys:
    """The manifest's keys in one target, with those of the parameters that its lock lists under each `ssm_path`."""

    def __init__(self, resolver: Resolver) -> None:
        self.resolver, self.scope = resolver, resolver.scope
        self.addresses = self.scope.addresses()
        self.paths = [declared.name for declared in self.scope.of_kind(SsmPathSpec)]
        self.parents: dict[str, str] = {}  # the key of the path that each parameter's key comes from
        self.unlisted = set(self.paths)  # those whose parameters only AWS knows
        for path in self.paths:
            with suppress(Unresolved):
                for child in Values(resolver).children(path).values():
                    self.addresses[child.key], self.parents[child.key] = child.address, path
                self.unlisted.discard(path)
        self.names = [*self.scope.keys, *self.parents]
        self._by_folded = {fold(key): key for key in self.names}
        self._by_source = NameIndex(
            self.addresses, lambda key: None if key in self.unlisted else source_names(self.addresses[key])
        )
        self._unaddressed = [key for key in self.scope.keys if key not in self.addresses]

    def reads(self, patterns: Sequence[str] | None, how: How, at: Position, written: str = "") -> Iterator[Read]:
        """One read for each of the manifest's keys that these keys and globs select. No value is needed to tell.

        None selects every key but outputs and exports. A pattern that selects nothing gives a read of that name.
        """
        read = Read(how=how, at=at, written=written, is_implied=patterns is None)
        if patterns is None:
            patterns = [key for key, declared in self.scope.keys.items() if not declared.spec.is_output]
        for pattern in patterns:
            yield from self.with_sources(read, pattern)

    def with_sources(self, read: Read, pattern: str) -> list[Read]:
        """The same read of each key that a key or a glob selects, with that key's source."""
        if exact := self.scope.by_folded.get(fold(pattern)):
            return [self._read_of(read, exact, "*")]
        keys = [key for key in self.scope.keys if matches(key, pattern)] if is_glob(pattern) else []
        found = [self._read_of(read, key, "*") for key in keys]
        paths = (path for path in self.paths if may_match_child(path, pattern))
        found += (self._read_of(read, key, pattern) for key in paths if key not in keys)
        return found or [replace(read, key=pattern)]

    def problems_of(self, read: Read) -> Sequence[Problem]:
        """Why a read through a key has no source, unless the key needs none."""
        if read.key is None or read.key in self.addresses:
            return ()
        if read.key not in self.scope.keys:
            what = "key that matches" if is_glob(read.key) else "key named"
            message = f"there is no {what} {read.key} in {self.scope.target.env}"
            return [Problem(at=read.named_at or read.at, message=message, fix=suggest(read.key, self.scope.keys))]
        try:
            if self.scope.keys[read.key].spec.has_address:
                self.scope.address(read.key)
        except BridgeError as cause:
            return cause.problems
        return ()

    def read_by(self, read: Read) -> list[str]:
        """The keys that a read through a key gets. A path that the lock lists gives way to its parameters' keys."""
        if read.key is None or not (read.key in self.scope.keys or read.key in self.parents):
            return []
        if read.key in self.unlisted or read.key not in self.paths:
            return [read.key]
        children = [child for child, path in self.parents.items() if path == read.key]
        if not children and read.child_keys == "*":
            return [read.key]
        return [child for child in children if matches(child, read.child_keys)]

    def _read_of(self, read: Read, key: str, child_keys: str) -> Read:
        address = self.addresses.get(key)
        if address is None or address.is_user_data:
            return replace(read, key=key, child_keys=child_keys)
        maker = self.output_owner(address)
        if HOLE in str(address):
            selectors = {name: with_account_variable(text) for name, text in address.selectors}
            address = Address.of(address.kind, with_account_variable(address.name), **selectors)
        if (state := address.get("state")) is not None:
            address = address.changed(state=state_name(self.scope, state))
        profile = address.get("profile")
        return replace(
            read,
            key=key,
            source=address,
            shown=address.name,
            region=address.get("region"),
            account=account_in(address.get("role_arn")) or (profile and f"profile {profile}"),
            maker=maker,
            child_keys=child_keys,
        )

    def output_owner(self, address: Address) -> Consumer | None:
        """The target's stack or root that an output is of, where the manifest alone tells."""
        if address.kind == STACK_OUTPUT and not address.is_elsewhere:
            return self._stacks_by_name.get(address.name.rpartition(".")[0])
        if address.kind != TERRAFORM_OUTPUT:
            return None
        return (
            Consumer("root", root) if (root := address.get("root")) else self._roots_by_state.get(address.get("state"))
        )

    @cached_property
    def _stacks_by_name(self) -> dict[str, Consumer]:
        found: dict[str, Consumer] = {}
        for key in self.scope.stack_keys:
            with suppress(BridgeError):  # that is the stack's own problem
                found.setdefault(self.scope.stack(key).name, Consumer("stack", key))
        return found

    @cached_property
    def _roots_by_state(self) -> dict[str | None, Consumer]:
        found: dict[str | None, Consumer] = {}
        for key in self.scope.root_keys:
            with suppress(BridgeError):  # that is the root's own problem
                if isinstance(state := self.scope.root(key).state, StateFile):
                    found.setdefault(state.location, Consumer("root", key))
        return found

    def named(self, name: str) -> str | None:
        """The key of this name, or the path that it may be under."""
        under = (path for path in self.paths if path in self.unlisted and fold(name).startswith(fold(path)))
        return self._by_folded.get(fold(name)) or next(under, None)

    def reading(self, source: Address) -> list[str]:
        """The keys that read a source which a template or a root names, whichever version each takes."""
        found = []
        for key in self._by_source.candidates(source_names(source)):
            address = self.addresses[key]
            if region := source.get("region"):
                if region != address.get("region"):
                    continue
            elif address.is_elsewhere and not source.name.startswith(("arn:", HOLE)):
                continue
            if key in self.unlisted and source.is_parameter:
                address = Address(SSM, f"{address.name.rstrip('/')}/{HOLE}")
            if may_be_same_source(address, source):
                found.append(key)
        return found

    def without_address(self, kind: str) -> list[str]:
        """The keys whose source, which may be of this kind, cannot be worked out."""
        return [key for key in self._unaddressed if self.scope.keys[key].spec.kind.startswith(kind)]

    def is_pinned(self, key: str) -> bool | None:
        """Whether a lock, or the manifest itself, fixes what the key gives."""
        declared, lock = self.scope.keys.get(key), self.resolver.lock
        address = self.addresses.get(key)
        if (declared and not declared.spec.has_address) or (address and address.get("version")):
            return True
        if not (lock or self.scope.environment.spec.locked):
            return False
        entry = lock.entries.get(address) if lock and address else None
        return None if entry is None else not (entry.type == "Secret" and entry.version is None)


def state_name(scope: Scope, location: str) -> str:
    """One spelling for a state, whoever names it."""
    location = with_account_variable(location)
    return location if "://" in location else os.path.realpath(scope.manifest.folder / location)
