"""The values that one consumer reads in one target, by their keys."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import compress
from typing import TypeVar

from bridge.manifest.model import Declared
from bridge.manifest.specs import (
    CloudFormationSpec,
    Decodable,
    Defaultable,
    SecretSpec,
    Spec,
    SsmPathSpec,
    SsmSpec,
    UserDataSpec,
    ValueSpec,
)
from bridge.model.address import ABSENT, Address, Entry, fold
from bridge.model.consumer import Publisher
from bridge.model.credentials import why_credential
from bridge.model.problems import BridgeError, Position, Problem, error, suggest
from bridge.resolve.lists import is_meant_as_json
from bridge.resolve.resolver import Resolver, Script, Unresolved, Waiting
from bridge.resolve.source_names import PathKey, child_keys, key_collision
from bridge.resolve.source_values import SourceValues, recording
from bridge.resolve.value import Value, damage_problem, from_entry, literal, may_be_damaged
from bridge.sources.protocol import ReadFailure

T = TypeVar("T")
R = TypeVar("R")
_MAX_USER_DATA_DEPTH = 50


def resolve_each(resolve: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Try every item before raising Unresolved, so that one round fetches them together."""
    results, failures = [], set()
    for item in items:
        try:
            results.append(resolve(item))
        except Unresolved as cause:
            failures.add(type(cause))
    if failures:
        raise Waiting if failures == {Waiting} else Unresolved
    return results


class Values(SourceValues):
    """Gives one consumer its values, and records them in `usage`. Each public method may raise Unresolved."""

    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self._children: dict[str, dict[str, PathKey]] = {}
        self._building: list[str] = []
        self._scripts: dict[str, Value | None] = {}  # None where the usage says why there is none

    @recording
    def find(self, name: str) -> str | None:
        """The key that matches, whatever its case and underscores."""
        key = self.scope.by_folded.get(fold(name))
        if key is not None:
            return None if isinstance(self.scope.keys[key].spec, SsmPathSpec) else key
        child = self._child(name)
        return child.key if child else None

    @recording
    def get(self, key: str, *, at: Position | None = None) -> Value:
        """Return a key's value. `at` is where the key was named."""
        if declared := self.scope.keys.get(key) or self.scope.keys.get(self.scope.by_folded.get(fold(key), "")):
            value = self._declared(declared, at)
        elif child := self._child(key):
            declared, value = child.path, self._under_path(child)
        else:
            known = [*self.scope.keys, *(child.key for path in self._children.values() for child in path.values())]
            message = f"there is no key named {key} in {self.target.env}"
            raise error(message, at=at or Position(self.scope.manifest.path), fix=suggest(key, known))
        if value.name and value.items and not value.is_rewritten and is_meant_as_json(value.text or ""):
            message = f"{value.key} looks like JSON but is not a list of texts, and a StringList is split at its commas"
            fix = f'store {value.name} as a,b or as ["a","b"], or as a String if it is no list'
            self._fail(Problem(at=value.at, message=message, fix=fix), value.address)
        if isinstance(declared.spec, Decodable) and declared.spec.decode:
            from bridge.resolve.user_data import decoded

            value, warnings = decoded(value)
            self.usage.warnings += warnings
        return replace(value, may_be_credential=True) if self.check_credential(value) else value

    def unless_waiting(self, key: str, *, only_for: Publisher | None = None) -> Value | None:
        """Return a key's value, or None if it only waits: for any publisher, or for the given one."""
        waits, count = self.usage.waits, len(self.usage.waits)
        try:
            return self.get(key)
        except Waiting:
            if only_for and any(wait.publisher != only_for for wait in waits[count:]):
                raise
            self.usage.left_out += (wait._replace(name=key) for wait in waits[count:])
            del waits[count:]
            return None

    def check_credential(self, value: Value, *names: str, hidden_in: str | None = None) -> bool:
        """Whether a key's text may be a credential, given what it feeds. If so, no lock can be written."""
        address, credentials = value.address, self.credentials
        if address is None or value.is_default:  # the manifest holds it in clear
            return False
        if not value.may_be_credential:
            if not (reason := credentials.why(address, value.text, value.key, *names, hidden_in=hidden_in)):
                return False
            if self._resolver.writes_lock and value.key in self.usage.keys:
                question = credentials.question(value.key, address, reason, self._declaration(value.key))
                self.usage.problems[question] = None
        self.usage.credentials.add(address)
        return True

    @recording
    def children(self, path_key: str) -> dict[str, PathKey]:
        """The parameters under an `ssm_path`, by folded key."""
        if path_key not in self._children:
            path, address = self.scope.keys[path_key], self.scope.address(path_key)
            assert isinstance(path.spec, SsmPathSpec)
            listed = self._keyed(path_key, address, path.at).value or ()
            # Once a path has parameters, one that a condition may have switched off could wait for ever.
            names = sorted({*listed, *self._resolver.published_under(address, certain=bool(listed))})
            if not (names or path.spec.allow_empty):
                message = f"{path_key}: there is no parameter under {address.name} in {self.target.region}"
                fix = f"correct the path, or give {path_key} `allow_empty: true`"
                if self._resolver.is_from_lock(address):
                    fix += f"; if it has parameters now, {self.fixes.update(path_key)}"
                self._fail(Problem(at=path.at, message=message, fix=fix), address)
            self._children[path_key] = self._keys_under(path, names)
        return self._children[path_key]

    def _declared(self, declared: Declared[Spec], named_at: Position | None) -> Value:
        key, spec, at = declared.name, declared.spec, declared.at
        if isinstance(spec, ValueSpec):
            self.usage.literals.append(key)
            return literal(key, self.scope.expand_each(spec.value, at), at)
        if isinstance(spec, SsmPathSpec):
            fix = f"name one of its parameters, such as {key}Name for .../name"
            raise error(f"{key} is a path, and has no value of its own", at=named_at or at, fix=fix)
        address = self.scope.address(key)
        self.usage.asked[key] = address
        if isinstance(spec, UserDataSpec):
            return self._user_data(key, spec, address, at)
        default = spec.default if isinstance(spec, Defaultable) else None
        entry = self._keyed(key, address, at, optional=default is not None)
        if isinstance(spec, SsmSpec) and spec.min_version:
            self._check_min_version(declared, self.scope.expand(spec.min_version, at), address, entry)
        if default is not None and entry.is_absent:
            self._warn(at, f"{key} takes its default in {self.target}: {self._absence(address)}")
            value = literal(key, self.scope.expand_each(default, at), at)
            no_reference = f"{self._absence(address)}, so it has its default"
            return replace(value, address=address, is_default=True, no_reference=no_reference)
        if isinstance(spec, CloudFormationSpec) and not spec.allow_question_marks and may_be_damaged(str(entry.value)):
            self._fail(damage_problem(key, at), address)
        if not isinstance(spec, SecretSpec):
            return self._value(key, address, entry, at)
        if entry.version is None and spec.pin is None and not entry.rotates:
            message = f"{key} is not pinned, because another key of the secret {address.name} has `pin: false`"
            self._warn(at, message, f"a secret has one version: give {key} `pin: true`, or `pin: false` to accept this")
        return from_entry(key, address, entry, at, secret=True, json_key=spec.key and self.scope.expand(spec.key, at))

    def _check_min_version(self, declared: Declared[Spec], minimum: str, address: Address, entry: Entry) -> None:
        key, at = declared.name, declared.at_field("min_version")
        if not (minimum.isascii() and minimum.isdigit()):
            raise error(f"min_version of {key} must be a whole number, not {minimum!r}", at=at, fix="correct it")
        if int(entry.version or 0) < int(minimum):
            self.usage.too_old.add(address)
            state = f"at version {entry.version}" if entry.version else "absent"
            if self._resolver.is_from_lock(address):
                message = f"{key} is locked {state if entry.version else 'as absent'}, below min_version {minimum}"
                self._fail(Problem(at=at, message=message, fix=self.fixes.update(key)), address)
            message = f"{key} is {state} in {self.target}, below min_version {minimum}"
            self._fail(Problem(at=at, message=message, fix="choose a newer version, or lower min_version"), address)

    def _user_data(self, key: str, spec: UserDataSpec, address: Address, at: Position) -> Value:
        """Return a key's user data, which is built once however many placeholders name it."""
        if key in self._building:
            raise error(f"the user data {key} includes itself", at=at, fix="remove one {{ bridge.* }} from the circle")
        if len(self._building) == _MAX_USER_DATA_DEPTH:
            message = f"user data includes other user data more than {_MAX_USER_DATA_DEPTH} levels deep"
            raise error(message, at=self.scope.keys[self._building[0]].at, fix="join some of the scripts")
        if key not in self._scripts:
            self._scripts[key] = None
            try:
                self._scripts[key] = self._build_user_data(key, spec, address, at)
            except Waiting:
                del self._scripts[key]  # each reader must record its own wait
                self.usage.entries[address] = ABSENT
                self._record(key, address, at)
                raise
        if (value := self._scripts[key]) is None:
            raise Unresolved
        return value

    def _build_user_data(self, key: str, spec: UserDataSpec, address: Address, at: Position) -> Value:
        from bridge.resolve import user_data

        parts: list[Value] = []

        def fill(use: tuple[str, Position]) -> Value:
            parts.append(self.get(use[0], at=use[1]))
            return parts[-1]

        self._building.append(key)
        try:
            text = user_data.filled_text(self.scope, spec, at, lambda uses: resolve_each(fill, uses))
        finally:
            self._building.pop()
        script = Script(address, user_data.digest(text), [part.address for part in parts if part.address])
        answer = self._resolver.user_data(script, lambda: user_data.build_entry(text, spec, at))
        entry = self._accept(answer, address, at, key=key)
        self._record(key, address, at)
        return replace(
            self._value(key, address, entry, at),
            base64=user_data.encoded(entry, text),
            may_be_credential=any(part.may_be_credential for part in parts),
        )

    def _under_path(self, child: PathKey) -> Value:
        at, answer = child.path.at, None
        self.usage.asked[child.key] = child.address
        if not self._resolver.stops_at_gaps:
            answer = self._resolver.answer(child.address, with_value=True)
        # Only an update of its path takes a deleted parameter out of the lock.
        if isinstance(answer, ReadFailure) and answer.is_absent and not answer.waits_for:
            self._accept(replace(answer, fix=self.fixes.update(child.path.name)), child.address, at, key=child.key)
        return self._value(child.key, child.address, self._keyed(child.key, child.address, at), at)

    def _child(self, name: str) -> PathKey | None:
        folded = fold(name)
        paths = [path.name for path in self.scope.of_kind(SsmPathSpec) if folded.startswith(fold(path.name))]
        found = [under[folded] for under in resolve_each(self.children, paths) if folded in under]
        found = found or [child for path in paths if (child := self._unlisted_child(path, folded))]
        if len(found) > 1:
            raise BridgeError(key_collision(found[0], found[1].address.name))
        return found[0] if found else None

    def _unlisted_child(self, path_key: str, folded: str) -> PathKey | None:
        """A parameter that its publisher makes under a condition. No Default may stand in for it."""
        names = self._resolver.published_under(self.scope.address(path_key))
        if child := self._keys_under(self.scope.keys[path_key], names).get(folded):
            self._children[path_key] = {**self._children[path_key], folded: child}
        return child

    def _keys_under(self, path: Declared[Spec], names: Iterable[str]) -> dict[str, PathKey]:
        """A path lacks what the reader itself has yet to make under it. The lock has that, for its next deploy."""
        found = child_keys(self.scope, path, names)
        are_own = resolve_each(self._waits_for_reader, [child.address for child in found.values()])
        for child in compress(list(found.values()), are_own):
            self.usage.entries[child.address] = ABSENT
            self._record(child.key, child.address, path.at)
            del found[fold(child.key)]
        return found

    @recording
    def _waits_for_reader(self, address: Address) -> bool:
        resolver, own = self._resolver, self.reader and Publisher(self.reader)
        # A lock names the publisher for free, and the value takes a call. In a live run it is the other way round.
        if own is None or (resolver.stops_at_gaps and resolver.publisher(address) != own):
            return False
        return resolver.is_missing(address) and resolver.publisher(address) == own

    def _declaration(self, key: str) -> Declared[Spec]:
        """Return a key's declaration, or that of the path that it is under."""
        under = (children[fold(key)].path for children in self._children.values() if fold(key) in children)
        return self.scope.keys.get(key) or next(under)

    def _keyed(self, key: str, address: Address, at: Position, *, optional: bool = False) -> Entry:
        lock = self._resolver.lock
        if self._resolver.stops_at_gaps and lock and (before := lock.keys.get(key, address)) != address:
            message = f"{key} now reads {address}, but is locked from {before}"
            fix = f"run `{self.fixes.lock_command}`; if the value differs, it will ask for `update {key}`"
            self._fail(Problem(at=at, message=message, fix=fix), address)
        entry = self._entry(address, at, key=key, optional=optional)
        if entry.withheld and not self._resolver.secrecy.covers(address):
            reason = why_credential(key, address.name) or "a template reads it as one"
            self._fail(self.credentials.question(key, address, reason, self._declaration(key)), None)
        self._record(key, address, at)
        return entry

    def _warn(self, at: Position, message: str, fix: str | None = None) -> None:
        self.usage.warnings.append(Problem(at=at, message=message, fix=fix))
