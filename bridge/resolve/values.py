"""The values that one consumer reads in one target, with a record of what it used and what went wrong."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Concatenate, NamedTuple, NoReturn, ParamSpec, TypeVar

from bridge.manifest.model import Declared
from bridge.manifest.specs import (
    CloudFormationSpec,
    Decodable,
    SecretSpec,
    Spec,
    SsmPathSpec,
    SsmSpec,
    UserDataSpec,
    ValueSpec,
    secret_address,
)
from bridge.model.address import ABSENT, EXPORT, RESTART, SSM, Address, Entry, fold
from bridge.model.consumer import Publisher
from bridge.model.credentials import why_credential
from bridge.model.problems import BridgeError, Position, Problem, error, suggest
from bridge.model.source_matching import secret_names
from bridge.resolve.lists import is_meant_as_json
from bridge.resolve.resolver import Resolver, Script, Unresolved, Waiting
from bridge.resolve.source_names import PathKey, child_keys, is_same_secret, key_collision
from bridge.resolve.value import Value, damage_problem, from_entry, literal, may_be_damaged
from bridge.sources.protocol import Answer, ReadFailure

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
_MAX_USER_DATA_DEPTH = 50


class Wait(NamedTuple):
    """One read of a value that its publisher has yet to deploy."""

    address: Address
    publisher: Publisher
    name: str  # its key, or else its source's name
    problem: Problem


@dataclass(kw_only=True, slots=True)
class Usage:
    """What one consumer has read, and what went wrong."""

    entries: dict[Address, Entry] = field(default_factory=dict)
    read_with_value: set[Address] = field(default_factory=set)  # the other entries are used only for their versions
    keys: dict[str, Address] = field(default_factory=dict)
    asked: dict[str, Address] = field(default_factory=dict)  # like `keys`, but with those that failed too
    literals: list[str] = field(default_factory=list)  # `value:` keys
    too_old: set[Address] = field(default_factory=set)  # below a min_version
    credentials: set[Address] = field(default_factory=set)  # may be ones, and the manifest does not say
    withheld: set[Address] = field(default_factory=set)  # those of them that a template reads with no key
    problems: dict[Problem, Address | None] = field(default_factory=dict)  # with the address at fault, if one is
    warnings: list[Problem] = field(default_factory=list)
    pending: set[Address] = field(default_factory=set)  # asked for, and not fetched yet
    waits: list[Wait] = field(default_factory=list)  # once the job is over, each is among the problems too
    left_out: list[Wait] = field(default_factory=list)  # those that a query with no keys does without


def _recording(method: Callable[Concatenate["Values", P], R]) -> Callable[Concatenate["Values", P], R]:
    """Put a method's problems and pending address in the usage, so that its caller sees only Unresolved."""

    @wraps(method)
    def recorded(self: "Values", /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return method(self, *args, **kwargs)
        except Waiting:
            raise
        except Unresolved as cause:
            if cause.pending:
                self.usage.pending.add(cause.pending)
        except BridgeError as cause:
            self.usage.problems |= dict.fromkeys(cause.problems)
        raise Unresolved

    return recorded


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


class Values:
    """Gives one consumer its values, and records them in `usage`. Each public method may raise Unresolved."""

    def __init__(self, resolver: Resolver) -> None:
        self.scope = resolver.scope
        self.target = resolver.scope.target
        self.locked = resolver.stops_at_gaps or resolver.lock is not None
        self.stops_at_gaps = resolver.stops_at_gaps
        self.fixes = resolver.fixes
        self.credentials = resolver.credentials
        self.usage = Usage()
        self._resolver = resolver
        self._children: dict[str, dict[str, PathKey]] = {}
        self._building: list[str] = []
        self._scripts: dict[str, Value | None] = {}  # None where the usage says why there is none

    @_recording
    def account(self) -> str:
        return self.scope.account()

    def is_sensitive(self, parameter_name: str) -> bool:
        return self._resolver.secrecy.covers(Address(SSM, parameter_name))

    def is_version_locked(self, address: Address) -> bool:
        """Whether the lock that this run started from has a version for it. A secret that is not pinned has none."""
        lock = self._resolver.lock
        return lock is not None and address in lock.entries and lock.entries[address].version is not None

    @_recording
    def find(self, name: str) -> str | None:
        """The key that matches, whatever its case and underscores."""
        key = self.scope.by_folded.get(fold(name))
        if key is not None:
            return None if isinstance(self.scope.keys[key].spec, SsmPathSpec) else key
        child = self._child(name)
        return child.key if child else None

    @_recording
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

    def unless_waiting(self, key: str) -> Value | None:
        """Return a key's value, or None if it only waits for its publisher."""
        waits, count = self.usage.waits, len(self.usage.waits)
        try:
            return self.get(key)
        except Waiting:
            self.usage.left_out += waits[count:]
            del waits[count:]
            return None

    def check_credential(self, value: Value, *names: str, hidden_in: str | None = None) -> bool:
        """Whether a key's text may be a credential, given what it feeds. If so, no lock can be written."""
        address, credentials = value.address, self.credentials
        # With no name of its own, a parameter has its `default`, which the manifest holds in clear.
        if address is None or (address.is_parameter and value.name is None):
            return False
        if not value.may_be_credential:
            if not (reason := credentials.why(address, value.text, value.key, *names, hidden_in=hidden_in)):
                return False
            if self._resolver.writes_lock and value.key in self.usage.keys:
                question = credentials.question(value.key, address, reason, self._declaration(value.key))
                self.usage.problems[question] = None
        self.usage.credentials.add(address)
        return True

    @_recording
    def children(self, path_key: str) -> dict[str, PathKey]:
        """The parameters under an `ssm_path`, by folded key."""
        if path_key not in self._children:
            path, address = self.scope.keys[path_key], self.scope.address(path_key)
            assert isinstance(path.spec, SsmPathSpec)
            names = self._keyed(path_key, address, path.at).value or ()
            if not (names or path.spec.allow_empty):
                message = f"{path_key}: there is no parameter under {address.name} in {self.target.region}"
                fix = f"correct the path, or give {path_key} `allow_empty: true`"
                if self._resolver.is_from_lock(address):
                    fix += f"; if it has parameters now, {self.fixes.update(path_key)}"
                self._fail(Problem(at=path.at, message=message, fix=fix), address)
            self._children[path_key] = child_keys(self.scope, path, names)
        return self._children[path_key]

    @_recording
    def parameter(
        self,
        name: str,
        *,
        label: str | None = None,
        version: str | None = None,
        with_value: bool = False,
        feeds: str | None = None,
        no_echo: bool = False,
        at: Position,
    ) -> Value:
        """A parameter that a template names. With no key to settle it, what may be a credential is a secret.

        `feeds` is the template's parameter or property that gets it.
        """
        address, hidden_in = Address.of(SSM, name, label=label, version=version), feeds if no_echo else None
        entry = self._entry(address, at, with_value=with_value)
        if self.credentials.is_read_as_one(address, entry, feeds or "", hidden_in=hidden_in):
            self.usage.credentials.add(address)
            self.usage.withheld.add(address)
            entry = replace(entry, value=None, withheld=with_value)
            if with_value:
                self.usage.entries[address] = entry
        return self._value(name, address, entry, at)

    @_recording
    def can_read(self, address: Address, *, with_value: bool = False) -> bool:
        """Whether the source exists and, in a frozen run, is in the lock. If not, no problem is recorded."""
        answer = self._resolver.answer(address, with_value=with_value)
        return isinstance(answer, Entry) or bool(answer.waits_for) or not (answer.is_absent or self.stops_at_gaps)

    @_recording
    def peek(self, address: Address) -> Entry | None:
        """The entry, or None for any failure. Neither is recorded."""
        answer = self._resolver.answer(address, with_value=False)
        return answer if isinstance(answer, Entry) else None

    @_recording
    def export(self, name: str, *, at: Position, optional: bool = False) -> Value:
        """Return an export's value. An `optional` one that does not exist has no text, and is locked as absent."""
        address = Address(EXPORT, name)
        return self._value(name, address, self._entry(address, at, optional=optional), at)

    @_recording
    def secret_addresses(self, secret_id: str, stage: str | None) -> dict[Address, str]:
        """The address, at this stage, and the key of each `secret:` entry that may name this secret."""
        found: dict[Address, str] = {}
        for declared in self.scope.of_kind(SecretSpec):
            # The names alone rule out most secrets, without a call.
            if secret_names(secret_id) & secret_names((named := self.scope.address(declared.name)).name):
                found.setdefault(named.changed(stage=secret_address(secret_id, stage).get("stage")), declared.name)
        return found

    @_recording
    def secret(self, secret_id: str, *, stage: str | None = None, at: Position) -> Value | None:
        """A secret that a template names; None unless a `secret:` entry names it too."""
        for address, key in self.secret_addresses(secret_id, stage).items():
            entry = self._entry(address, at)
            if (secret_id == address.name and not address.is_elsewhere) or is_same_secret(
                secret_id, entry.arn or "", region=self.target.region, account=self.scope.account
            ):
                return self._value(key, address, entry, at)
        return None

    @_recording
    def any_secret(self, secret_id: str, *, stage: str | None = None, at: Position) -> Value:
        """A secret that a template names: as its entry reads it, or by that very name if it has none."""
        address = secret_address(secret_id, stage)
        return self.secret(secret_id, stage=stage, at=at) or self._value(
            secret_id, address, self._entry(address, at), at
        )

    @_recording
    def secret_for_restart(self, secret_id: str, *, stage: str | None = None, at: Position) -> Value:
        """A secret that a container reads when it starts. It has a version even if the secret is not pinned."""
        named, lock = self.secret(secret_id, stage=stage, at=at), self._resolver.lock
        address = (named and named.address) or secret_address(secret_id, stage)
        apart = address.changed(**RESTART)
        if (lock and apart in lock.entries) or ((entry := self.peek(address)) and entry.version is None):
            address = apart
        return self._value(named.key if named else secret_id, address, self._entry(address, at), at)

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
        if isinstance(spec, SsmSpec):
            return self._ssm(declared, spec, address)
        entry = self._keyed(key, address, at)
        if isinstance(spec, CloudFormationSpec) and not spec.allow_question_marks and may_be_damaged(str(entry.value)):
            self._fail(damage_problem(key, at), address)
        if not isinstance(spec, SecretSpec):
            return self._value(key, address, entry, at)
        if entry.version is None and spec.pin is None and entry.rotates:
            message = f"{key} is not pinned, because the secret {address.name} rotates and AWS drops its old versions"
            self._warn(at, message, "add `pin: true` to pin it all the same, or `pin: false` to accept this")
        elif entry.version is None and spec.pin is None:
            message = f"{key} is not pinned, because another key of the secret {address.name} has `pin: false`"
            self._warn(at, message, f"a secret has one version: give {key} `pin: true`, or `pin: false` to accept this")
        return from_entry(key, address, entry, at, secret=True, json_key=spec.key and self.scope.expand(spec.key, at))

    def _ssm(self, declared: Declared[Spec], spec: SsmSpec, address: Address) -> Value:
        key, at = declared.name, declared.at
        entry = self._keyed(key, address, at, optional=spec.default is not None)
        if spec.min_version:
            self._check_min_version(declared, self.scope.expand(spec.min_version, at), address, entry)
        if spec.default is None or not entry.is_absent:
            return self._value(key, address, entry, at)
        self._warn(at, f"{key} takes its default in {self.target}: {self._absence(address)}")
        default = literal(key, self.scope.expand_each(spec.default, at), at)
        return replace(default, address=address, no_reference=f"{self._absence(address)}, so it has its default")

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
        if len(found) > 1:
            raise BridgeError(key_collision(found[0], found[1].address.name))
        return found[0] if found else None

    def _declaration(self, key: str) -> Declared[Spec]:
        """Return a key's declaration, or that of the path that it is under."""
        under = (children[fold(key)].path for children in self._children.values() if fold(key) in children)
        return self.scope.keys.get(key) or next(under)

    def _value(self, key: str, address: Address, entry: Entry, at: Position) -> Value:
        return from_entry(key, address, entry, at, secret=self._resolver.secrecy.covers(address))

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

    def _record(self, key: str, address: Address, at: Position) -> None:
        if gap := self._resolver.key_missing_from_lock(key, address):
            self._accept(gap, address, at)
        self.usage.keys[key] = address

    def _entry(
        self, address: Address, at: Position, *, key: str | None = None, with_value: bool = True, optional: bool = False
    ) -> Entry:
        answer = self._resolver.answer(address, with_value=with_value)
        if isinstance(answer, ReadFailure):
            if answer.is_absent and optional:
                answer = ABSENT
            elif answer.waits_for:
                self._wait(answer, answer.waits_for, address, at, key)
        elif answer.is_absent and not optional:
            answer = ReadFailure(message=self._absence(address), fix=self.fixes.update(key or address.name))
        return self._accept(answer, address, at, key=key, with_value=with_value)

    def _wait(
        self, failure: ReadFailure, publisher: Publisher, address: Address, at: Position, key: str | None
    ) -> NoReturn:
        """The lock gets an entry and a key for the value, so that no commit is needed once it exists."""
        self.usage.entries[address] = ABSENT
        if key:
            self._record(key, address, at)
        problem = Problem(at=at, message=f"{key}: {failure.message}" if key else failure.message, fix=failure.fix)
        self.usage.waits.append(Wait(address, publisher, key or address.name, problem))
        raise Waiting

    def _accept(
        self, answer: Answer, address: Address, at: Position, *, key: str | None = None, with_value: bool = True
    ) -> Entry:
        if isinstance(answer, ReadFailure):
            if answer.is_about_target:
                self._fail(Problem(message=answer.message, fix=answer.fix), None)
            self._fail(
                Problem(at=at, message=f"{key}: {answer.message}" if key else answer.message, fix=answer.fix), address
            )
        if with_value:
            self.usage.read_with_value.add(address)
        if with_value or address not in self.usage.read_with_value:
            self.usage.entries[address] = answer
        return answer

    def _absence(self, address: Address) -> str:
        if self._resolver.is_from_lock(address):
            what = "export" if address.kind == EXPORT else "parameter"
            return f"the {what} {address.name} did not exist when it was locked"
        return f"the parameter {address.name} does not exist"

    def _warn(self, at: Position, message: str, fix: str | None = None) -> None:
        self.usage.warnings.append(Problem(at=at, message=message, fix=fix))

    def _fail(self, problem: Problem, address: Address | None) -> NoReturn:
        self.usage.problems[problem] = address
        raise Unresolved
