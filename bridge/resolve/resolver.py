"""Addresses in, entries out, for one target: from AWS, from a lock, or from both."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from bridge.lock import Lock
from bridge.manifest import Target
from bridge.manifest.scope import Scope
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import SecretSpec
from bridge.model.address import Address, Entry
from bridge.model.problems import BridgeError, shown
from bridge.sources.protocol import Answer, Failure, Source

VERSIONED = ("ssm", "secret", "lambda_layer", "ami")
FixFlags = Callable[[Target, Collection[str]], str]  # repeats the run's flags for a command over these stacks


class Pending(Exception):
    """The address is noted, and the next `fetch_pending` reads it."""


class Resolver:
    """With a source alone it is live, and with a lock alone frozen. With both, the lock holds what does not move."""

    def __init__(
        self,
        scope: Scope,
        secrecy: Secrecy,
        *,
        source: Source | None,
        lock: Lock | None,
        moves: Callable[[Address], bool] = lambda _: False,
        to_version: str | None = None,
        lock_flags: str = "",
        exporter: Callable[[Scope, str], str | None] = lambda scope, name: None,
        fix_flags: FixFlags | None = None,
    ) -> None:
        """`lock_flags` are the run's --stack and --root. `exporter` names the stack that makes an export.

        A session's source brings that session's `fix_flags` with it.
        """
        self._lock_flags = lock_flags
        self._fix_flags: FixFlags = fix_flags or getattr(source, "fix_flags", None) or (lambda target, stacks: "")
        self._exporter = exporter
        self.scope = scope
        self.secrecy = secrecy
        self.source = source
        self.lock = lock
        self._moves = moves
        self._to_version = to_version
        self._fetched: dict[Address, Answer] = {}
        self._pending: set[Address] = set()
        self._built: dict[Address, Entry] = {}

    @property
    def is_frozen(self) -> bool:
        return self.source is None

    @cached_property
    def target_flags(self) -> str:
        """What makes a command act on this target and no other, with this run's manifest, profile and --set."""
        return self._env_and_region + self._fix_flags(self.scope.target, self.scope.stack_keys)

    def stack_flags(self, key: str) -> str:
        """The same for one stack of the target, so without a --set that this stack would refuse."""
        return f"{self._env_and_region}{self._fix_flags(self.scope.target, [key])} --stack {key}"

    @cached_property
    def lock_command(self) -> str:
        """The command that locks what this run reads here. It names no stack or root that this target lacks."""
        here, words = {"--stack": self.scope.stack_keys, "--root": self.scope.root_keys}, self._lock_flags.split()
        chosen = [(flag, key) for flag, key in zip(words[::2], words[1::2], strict=True) if key in here[flag]]
        stacks = [key for flag, key in chosen if flag == "--stack"] if chosen else self.scope.stack_keys
        narrowed = "".join(f" {flag} {key}" for flag, key in chosen)
        return f"parambridge lock --env {self.scope.target.env}{narrowed}{self._fix_flags(self.scope.target, stacks)}"

    @property
    def _env_and_region(self) -> str:
        env, region = self.scope.target
        return f"--env {env}" + (f" --region {region}" if len(self.scope.environment.spec.regions) > 1 else "")

    def producer(self, address: Address) -> str | None:
        if address.kind == "export" and not address.is_elsewhere:
            return self._exporter(self.scope, address.name)
        return self.scope.producer(address)

    def is_held(self, address: Address) -> bool:
        """Whether its entry comes from the lock."""
        return self.lock is not None and address in self.lock.entries and not self._moves(address)

    def answer(self, address: Address, *, with_value: bool) -> Answer:
        """Raises Pending where AWS has yet to be asked."""
        locked = self.lock.entries.get(address) if self.lock else None
        if self._moves(address):
            answer = self._chosen_version(address, self._to_version) if self._to_version else self._fetch(address)
            # A secret's version id never names another value, whatever time is reported with it.
            if locked and locked.type == "Secret" and isinstance(answer, Entry) and answer.version == locked.version:
                answer = replace(answer, modified=locked.modified)
        elif locked and self._suffices(address, locked, with_value):
            answer = locked
        elif self.is_frozen:
            return self.gap(f"has no {'value' if locked else 'entry'} for {address}")
        elif locked and address.kind == "ssm":
            answer = self._same_version(address, locked)
        else:
            answer = self._fetch(address)
        return self._restricted(address, answer) if isinstance(answer, Entry) else answer

    def built(self, address: Address, digest: str, build: Callable[[], Entry]) -> Answer:
        """An entry made from files in the repository. The lock's holds while it is what today's input gives."""
        from bridge.userdata.locked import fits_input

        locked = self.lock.entries.get(address) if self.lock else None
        if locked and locked.input == digest and locked.value is not None:
            if fits_input(address, locked):
                return locked
            if self.is_frozen:
                return self.gap(f"has user data that was edited after it was made from {address.name}")
        if self.is_frozen:
            return self.gap(f"was not made from today's {address.name} and its values")
        if address not in self._built:
            self._built[address] = build()
        return self._built[address]

    def gap(self, fault: str) -> Failure:
        """What the lock lacks, and the command that mends it."""
        target = self.scope.target
        path = shown(self.scope.manifest.lock_path(target))
        fix = f"run `{self.lock_command}` and commit the lock"
        if self.lock is None:
            return Failure(
                message=f"{target} is read from its lock, and {path} does not exist", fix=fix, is_general=True
            )
        return Failure(message=f"{path} {fault}", fix=fix)

    def fetch_pending(self) -> None:
        assert self.source is not None
        pending, self._pending = self._pending, set()
        for address, answer in self.source.fetch(pending).items():
            # A path may bring a parameter that was read before, and one run must see one version of it.
            self._fetched.setdefault(address, answer)

    def _fetch(self, address: Address) -> Answer:
        if address not in self._fetched:
            self._pending.add(address)
            raise Pending
        return self._fetched[address]

    def _chosen_version(self, address: Address, version: str) -> Answer:
        if address.kind not in VERSIONED:
            return Failure(message=f"{address} has no versions to choose from", fix="leave out --to")
        if address.get("version"):
            return Failure(message=f"the manifest fixes the version of {address.name}", fix="change it there")
        answer = self._fetch(address.at_version(version))
        if isinstance(answer, Failure):
            return replace(answer, is_absent=False)
        if answer.type == "Secret" and not self._is_pinned(address, answer):
            return Failure(message=f"the secret {address.name} is not pinned", fix="give its entry `pin: true`")
        return answer

    def _suffices(self, address: Address, locked: Entry, with_value: bool) -> bool:
        if locked.type == "Secret":
            return locked.version is not None or not self._is_pinned(address, locked)
        if locked.value is not None or not with_value:
            return True
        return locked.is_absent or locked.is_secret or self.secrecy.covers(address)

    def _same_version(self, address: Address, locked: Entry) -> Answer:
        """The value of a version that was locked as a pin alone."""
        answer = self._fetch(address.at_version(locked.version or ""))
        fix = f"run `parambridge update {address.name} {self.target_flags}`"
        if isinstance(answer, Failure):
            return answer if answer.is_general else Failure(message=answer.message, fix=fix)
        if answer.modified != locked.modified:
            return Failure(message=f"{address.name} was deleted and created again since it was locked", fix=fix)
        return answer

    def _restricted(self, address: Address, entry: Entry) -> Entry:
        if entry.type == "Secret" and not self._is_pinned(address, entry):
            return replace(entry, version=None, modified=None)
        if entry.value is not None and (entry.is_secret or self.secrecy.covers(address)):
            return replace(entry, value=None)
        return entry

    def _is_pinned(self, address: Address, secret: Entry) -> bool:
        """AWS drops the old versions of a secret that rotates, so a pin on one would break."""
        return self._pin_choices.get(address.changed(stage=None), not secret.rotates)

    @cached_property
    def _pin_choices(self) -> dict[Address, bool]:
        """One secret has one version, so one entry's `pin: true` holds for them all."""
        choices: dict[Address, bool] = {}
        for declared in self.scope.of_kind("secret"):
            if isinstance(declared.spec, SecretSpec) and declared.spec.pin is not None:
                with suppress(BridgeError):  # that key's own users are told
                    secret = self.scope.address(declared.name).changed(stage=None)
                    choices[secret] = choices.get(secret, False) or declared.spec.pin
        return choices
