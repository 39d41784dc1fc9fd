"""Read sources by their own names, as a template does, and record each read and each failure."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import wraps
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from bridge.manifest.specs import SecretSpec, secret_address
from bridge.model.address import ABSENT, EXPORT, SECRET, SSM, Address, Entry
from bridge.model.consumer import Consumer, Publisher
from bridge.model.problems import BridgeError, Position, Problem
from bridge.model.source_matching import secret_names
from bridge.resolve.following import FollowingResolver
from bridge.resolve.resolver import Resolver, Unresolved, Waiting
from bridge.resolve.source_names import is_same_secret
from bridge.resolve.unkeyed_secrets import as_locked, denial, one_spelling
from bridge.resolve.usage import Usage, Wait
from bridge.resolve.value import Value, from_entry
from bridge.sources.protocol import Answer, ReadFailure

P = ParamSpec("P")
R = TypeVar("R")
S = TypeVar("S", bound="SourceValues")


def recording(method: Callable[Concatenate[S, P], R]) -> Callable[Concatenate[S, P], R]:
    """Put a method's problems and pending address in the usage, so that its caller sees only Unresolved."""

    @wraps(method)
    def recorded(self: S, /, *args: P.args, **kwargs: P.kwargs) -> R:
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


class SourceValues:
    """The part of `Values` that needs no key. Each public method may raise Unresolved."""

    def __init__(self, resolver: Resolver) -> None:
        self.scope = resolver.scope
        self.target = resolver.scope.target
        self.locked = resolver.stops_at_gaps or resolver.lock is not None
        self.stops_at_gaps = resolver.stops_at_gaps
        self.fixes = resolver.fixes
        self.credentials = resolver.credentials
        self.usage = Usage()
        self.reader: Consumer | None = None  # who reads, where it may be a publisher too
        self.recreated: Mapping[Address, bool] = {}  # as its deployed stack shows, whatever the lock says
        self._resolver = resolver
        self._is_tentative = False
        self._namers: Collection[Address] = ()

    @recording
    def account(self) -> str:
        return self.scope.account()

    def is_sensitive(self, parameter_name: str) -> bool:
        return self._resolver.secrecy.covers(Address(SSM, parameter_name))

    def is_version_locked(self, address: Address) -> bool:
        """Whether the lock that this run started from has a version for it. A secret that is not pinned has none."""
        lock = self._resolver.lock
        return lock is not None and address in lock.entries and lock.entries[address].version is not None

    def same_pin_problem(self, value: Value, at: Position) -> Problem:
        """Return why a stack cannot be given the version of a parameter that was created again."""
        assert value.address is not None
        name, lock = value.address.name, self._resolver.lock
        write = "write it once more" + (", select that version" if value.selected else "")
        if value.address in self.recreated:
            # Behind NoEcho, a new source looks the same as one that was created again.
            fix = f"{write}; if the stack has never read it, skip this check once with --no-verify"
        elif lock and lock.follows(value.address):  # the next version must be above the lock's
            fix = f"{self.fixes.update(name)}, and then {write}"
        else:
            fix = f"{write}, and {self.fixes.update(name)}"
        message = (
            f"{name} was deleted and created again, so CloudFormation may see no change in version {value.version}, "
            "and its value cannot be written here"
        )
        return Problem(at=at, message=message, fix=fix)

    @contextmanager
    def tentatively(self) -> Iterator[None]:
        """Read what is needed only if a waiting value turns out one way. What cannot be read is no problem yet."""
        before, self._is_tentative = self._is_tentative, True
        try:
            yield
        finally:
            self._is_tentative = before

    @contextmanager
    def named_by(self, namers: Collection[Address]) -> Iterator[None]:
        """Read a source whose name is made from these values."""
        before, self._namers = self._namers, namers
        try:
            yield
        finally:
            self._namers = before

    @recording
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

    @recording
    def can_read(self, address: Address, *, with_value: bool = False) -> bool:
        """Whether the source exists or waits, and is in the lock where that is needed. No problem is recorded."""
        answer = self._resolver_of(address).answer(address, with_value=with_value)
        if isinstance(answer, Entry):
            return not answer.is_absent
        return bool(answer.waits_for) or not (answer.is_absent or self.stops_at_gaps)

    @recording
    def peek(self, address: Address) -> Entry | None:
        """The entry, or None if there is none or it cannot be read. Neither is recorded."""
        if (resolver := self._resolver_of(address)).is_missing(address):
            return None
        answer = resolver.answer(address, with_value=False)
        return answer if isinstance(answer, Entry) else None

    @recording
    def is_denied(self, address: Address) -> bool:
        """Whether AWS refuses to give this source. That is not recorded."""
        answer = self._resolver_of(address).find(address, with_value=False)
        return isinstance(answer, ReadFailure) and answer.request_rejected

    @recording
    def export(self, name: str, *, at: Position, optional: bool = False) -> Value:
        """Return an export's value. An `optional` one that does not exist has no text, and is locked as absent."""
        address = Address(EXPORT, name)
        return self._value(name, address, self._entry(address, at, optional=optional), at)

    @recording
    def secret_addresses(self, secret_id: str, stage: str | None) -> dict[Address, str]:
        """The address, at this stage, and the key of each `secret:` entry that may name this secret."""
        found: dict[Address, str] = {}
        for declared in self.scope.of_kind(SecretSpec):
            # The names alone rule out most secrets, without a call.
            if secret_names(secret_id) & secret_names((named := self.scope.address(declared.name)).name):
                found.setdefault(named.changed(stage=secret_address(secret_id, stage).get("stage")), declared.name)
        return found

    @recording
    def secret(self, secret_id: str, *, stage: str | None = None, at: Position) -> Value | None:
        """A secret that a template names; None unless a `secret:` entry names it too."""
        for address, key in self.secret_addresses(secret_id, stage).items():
            entry = self._entry(address, at)
            if (secret_id == address.name and not address.is_elsewhere) or is_same_secret(
                secret_id, entry.arn or "", region=self.target.region, account=self.scope.account
            ):
                return self._value(key, address, entry, at)
        return None

    @recording
    def any_secret(self, secret_id: str, *, stage: str | None = None, at: Position) -> Value:
        """A secret that a template names: as its entry reads it, or by that very name if it has none."""
        if keyed := self.secret(secret_id, stage=stage, at=at):
            return keyed
        address = self.unkeyed_secret(secret_id, stage, at)
        return self._value(secret_id, address, self._entry(address, at), at)

    @recording
    def unkeyed_secret(self, secret_id: str, stage: str | None, at: Position) -> Address:
        """The address of a secret that no key names. One that we may not describe is a problem."""
        address = one_spelling(self._resolver, secret_address(secret_id, stage))
        found = self._resolver_of(address).find(address, with_value=False)
        if problem := denial(self._resolver, found, secret_id, self.reader, at):
            self._fail(problem, address)
        return address

    def as_locked(self, address: Address) -> Address:
        return as_locked(self._resolver, address)

    @recording
    def for_stamp(self, value: Value) -> Value:
        """The value as a stamp takes it: a secret that is not pinned gets its current version."""
        if value.type != "Secret" or value.version or (address := value.address) is None:
            return value
        resolver = self._resolver_of(address)
        if isinstance(version := resolver.current_version(address), ReadFailure):
            if not (isinstance(resolver, FollowingResolver) and version.is_about_target):
                self._accept(version, address, value.at)
            return replace(value, version=self._last_stamped(address, value, version))
        self.usage.stamped[address] = version
        return replace(value, version=version)

    def _last_stamped(self, address: Address, value: Value, failure: ReadFailure) -> str | None:
        """The deploy reads the secret for itself, so a call that fails stops no locked run."""
        seen = self._resolver.last_stamped(address)
        stamp = "have the last version seen" if seen else "leave it out"
        message = f"the stamps of {value.key} {stamp}, so a new version may not reach running code: {failure.message}"
        self.usage.warnings.append(Problem(at=value.at, message=message, fix=failure.fix))
        return seen

    def _resolver_of(self, address: Address) -> Resolver:
        """A key's source is the manifest's to name, whatever else names it too."""
        if self._namers and address not in self.scope.addresses().values():
            self.usage.named_by.setdefault(address, set()).update(self._namers)
        namers = self.usage.named_by.get(address)
        return self._resolver.for_name(address, namers) if namers else self._resolver

    def _value(self, key: str, address: Address, entry: Entry, at: Position) -> Value:
        return from_entry(key, address, entry, at, secret=self._resolver.secrecy.covers(address))

    def _entry(
        self, address: Address, at: Position, *, key: str | None = None, with_value: bool = True, optional: bool = False
    ) -> Entry:
        resolver = self._resolver_of(address)
        if optional and resolver.find(address, with_value=with_value).is_absent:
            return self._accept(ABSENT, address, at, with_value=with_value)
        answer = resolver.answer(address, with_value=with_value)
        if isinstance(answer, ReadFailure) and answer.waits_for:
            self._wait(answer, answer.waits_for, address, at, key)
        if self._is_tentative and (
            answer.is_absent or (isinstance(answer, ReadFailure) and not answer.is_about_target)
        ):
            if answer.is_absent:  # so that the next `lock --check` need not look for it
                self.usage.entries[address] = ABSENT
            raise Waiting
        if isinstance(answer, Entry) and answer.is_absent:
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

    def _record(self, key: str, address: Address, at: Position) -> None:
        if gap := self._resolver.key_missing_from_lock(key, address):
            self._accept(gap, address, at)
        self.usage.keys[key] = address

    def _accept(
        self, answer: Answer, address: Address, at: Position, *, key: str | None = None, with_value: bool = True
    ) -> Entry:
        if isinstance(answer, ReadFailure):
            if answer.is_about_target:
                self._fail(Problem(message=answer.message, fix=answer.fix), None)
            self._fail(
                Problem(at=at, message=f"{key}: {answer.message}" if key else answer.message, fix=answer.fix), address
            )
        if address in self.recreated:
            answer = replace(answer, recreated=self.recreated[address])
        if with_value:
            self.usage.read_with_value.add(address)
        if with_value or address not in self.usage.read_with_value:
            self.usage.entries[address] = answer
        self.usage.places.setdefault(address, at)
        return answer

    def _absence(self, address: Address) -> str:
        what = {SSM: "parameter", SECRET: "secret", EXPORT: "export"}.get(address.kind, "output")
        if self._resolver.is_from_lock(address):
            return f"the {what} {address.name} did not exist when it was locked"
        return f"the {what} {address.name} does not exist"

    def _fail(self, problem: Problem, address: Address | None) -> NoReturn:
        self.usage.problems[problem] = address
        raise Unresolved
