"""One target's stacks, roots and scripts, with what each makes and reads. No AWS is needed to tell."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path

from bridge.cloudformation.parsing.template import Templates
from bridge.estate.consumers import consumers
from bridge.estate.deployment import Deployment
from bridge.estate.edges import Links, Located, Makers, link
from bridge.estate.keys import TargetKeys
from bridge.estate.outline import Outline, kinds_made_in
from bridge.estate.roots import read_root
from bridge.estate.stacks import build_offline, read_stack
from bridge.lock import Lock
from bridge.manifest import Manifest, Target
from bridge.manifest.scope import UNKNOWN_ACCOUNT, Scope, entry_of
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.specs import UserDataSpec
from bridge.manifest.stack import Stack
from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Problem, error
from bridge.model.reads import Made, Read
from bridge.resolve import Unresolved, Values
from bridge.resolve.matching import selected_values
from bridge.resolve.resolver import FrozenResolver
from bridge.resolve.usage import Usage
from bridge.terraform.roots.code import TerraformCode
from bridge.userdata.compose import read_script


@dataclass(frozen=True, kw_only=True)
class Codebase:
    """What the estates of one run share, so that each template and each module is parsed once."""

    manifest: Manifest
    templates: Templates
    command: str  # for messages
    overrides: Mapping[str, str] = field(default_factory=dict)  # --set
    is_frozen: bool = False  # a live environment is deployed from its lock too
    # Those that were read for another target's sake, by target and account.
    estates: dict[tuple[Target, str | None], "Estate"] = field(default_factory=dict)
    # By target, account and kind of source: whether it has code that may make one.
    may_make: dict[tuple[Target, str | None, str], bool] = field(default_factory=dict)
    lock_accounts: dict[Target, str | None] = field(default_factory=dict)
    one_at_a_time: threading.RLock = field(default_factory=threading.RLock)  # held by a thread that reads those
    kinds_made_in: Callable[[Path], set[str]] = field(default_factory=lambda: cache(kinds_made_in))

    @cached_property
    def code(self) -> TerraformCode:
        return TerraformCode(self.manifest)

    @cached_property
    def secrecy(self) -> Secrecy:
        return Secrecy(self.manifest)

    def uses_lock(self, target: Target) -> bool:
        """Whether a deploy takes its values from the lock. A live environment ignores a lock file that it has."""
        return self.is_frozen or self.manifest.environments[target.env].spec.locked


def read_estate(
    codebase: Codebase, target: Target, read_lock: Callable[[Target], Lock | None], account: str | None = None
) -> "Estate":
    """The target as its next deploy will see it. `read_lock` is asked only if that deploy would use the lock."""
    return Estate(codebase, target, read_lock(target) if codebase.uses_lock(target) else None, account)


class Estate:
    """Today's manifest, templates and code, read against one lock or none.

    Each deployment is read once, when it is first asked for.
    """

    def __init__(self, codebase: Codebase, target: Target, lock: Lock | None, account: str | None = None) -> None:
        """`account` is the target's, where there is no lock to tell it."""
        self.codebase, self.target, self.lock = codebase, target, lock
        self.scope = Scope(codebase.manifest, target, lock.account if lock else account)
        self._resolver = FrozenResolver(self.scope, codebase.secrecy, lock)
        self.is_locked = lock is not None or self.scope.environment.spec.locked
        self._deployments: dict[Consumer, Deployment] = {}

    @cached_property
    def keys(self) -> TargetKeys:
        return TargetKeys(self._resolver)

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.scope, self.codebase.templates, self.codebase.kinds_made_in)

    @cached_property
    def deployments(self) -> list[Deployment]:
        """The stacks, and then the roots."""
        return [self.deployment(consumer) for consumer in consumers(self.scope)]

    @cached_property
    def scripts(self) -> list[Deployment]:
        return [self.deployment(Consumer("script", key.name)) for key in self.scope.of_kind(UserDataSpec)]

    def deployment(self, consumer: Consumer) -> Deployment:
        if consumer not in self._deployments:
            try:
                self._deployments[consumer] = self._read(consumer)
            except BridgeError as cause:
                self._deployments[consumer] = Deployment(consumer=consumer, problems=cause.problems)
        return self._deployments[consumer]

    def is_unreadable(self, consumer: Consumer) -> bool:
        """Whether it is in the target, and its code cannot be read. A broken CDK app stands for all its stacks."""
        present = consumers(self.scope)
        named = [one for one in (consumer, consumer._replace(key=entry_of(consumer.key))) if one in present]
        return bool(named and self.deployment(named[0]).problems)

    def stack(self, key: str) -> Stack:
        """The manifest's stack, if its template can be found without AWS."""
        stack = self.scope.stack(key)
        if UNKNOWN_ACCOUNT in str(stack.template):
            message = (
                f"the template of stack {key} depends on the account, and {self.codebase.command} does not ask AWS"
            )
            raise error(message, at=stack.at, fix=f"give {self.scope.environment.name} an `account`")
        return stack

    def problems(self) -> Iterator[Problem]:
        """What keeps a stack or a root from being read whole: its files, its keys, and the scripts that it takes."""
        for deployment in self.deployments:
            yield from deployment.problems
            for read in self._through_scripts(deployment):
                if read.source is None:
                    yield from self.keys.problems_of(read)
                    yield from script.problems if (script := self._script_of(read)) else ()

    def makers_of(self, reader: Consumer, read: Read) -> list[Located[Made]]:
        """Who else makes what the read names. Nobody may, since most sources are made elsewhere; two is a mistake."""
        return [made for made in self.makers.of(reader, read).same if made.owner != reader]

    def readers_of(self, address: Address) -> list[Consumer]:
        """The stacks and roots that take this entry of the lock."""
        return self._readers.get(address, [])

    def edges(self) -> Links:
        """Each read that another stack or root makes the source of, and each for which that cannot be told."""
        reads: dict[Consumer, list[Read]] = {}
        for deployment in self.deployments:
            own = reads[deployment.consumer] = [read for read in self._through_scripts(deployment) if read.source]
            for key, _, at in deployment.stacks:  # a root that deploys a stack reads all that the stack does
                own += (
                    replace(read, at=at, named_at=None, is_inherited=True) for read in reads[Consumer("stack", key)]
                )
        return link(self.makers, reads)

    @cached_property
    def makers(self) -> Makers:
        makes: dict[Consumer, list[Made]] = {}
        for deployment in self.deployments:
            deployed = (made for call in deployment.stacks for made in makes[Consumer("stack", call.key)])
            makes[deployment.consumer] = [*deployment.makes, *deployed]
        return Makers(self.scope, makes)

    def usage_of(self, deployment: Deployment) -> Usage:
        """All that a stack or a root may take from the lock. Code that cannot be read may take anything."""
        if deployment.consumer.kind == "stack":
            return deployment.usage
        values, scope = Values(self._resolver), self.scope
        stacks = [(call.key, call.overrides) for call in deployment.stacks]
        if deployment.may_read_any_key:
            stacks += [(key, {}) for key in scope.stack_keys]
        for patterns in self.key_patterns(deployment) if scope.keys else ():
            with suppress(Unresolved):
                selected_values(values, patterns, scope.manifest.roots[deployment.consumer.key].at)
        for key, given in stacks:
            overrides = {**self.codebase.overrides, **given}
            with suppress(BridgeError):  # the stack itself reports these
                build_offline(self.stack(key), values, self.codebase.templates, overrides, is_locked=self.is_locked)
        return values.usage

    def key_patterns(self, root: Deployment) -> Iterator[Sequence[str] | None]:
        """Each list of keys and globs that the manifest gives a root, or that its code asks for."""
        with suppress(BridgeError):  # it is among the root's `problems`
            declared = self.scope.root(root.consumer.key)
            yield declared.keys
            yield [binding.key for binding in declared.variables.values() if binding.key]
        yield from (query.patterns for query in root.queries)
        if root.may_read_any_key:
            yield ["*"]

    @cached_property
    def _readers(self) -> dict[Address, list[Consumer]]:
        readers: dict[Address, list[Consumer]] = {}
        for deployment in self.deployments:
            for address in self.usage_of(deployment).entries:
                readers.setdefault(address, []).append(deployment.consumer)
        return readers

    def _read(self, consumer: Consumer) -> Deployment:
        codebase, (kind, key) = self.codebase, consumer
        if kind == "stack":
            stack = self.stack(key)
            return read_stack(stack, self.keys, codebase.templates, codebase.overrides, is_locked=self.is_locked)
        return read_root(key, self.keys, codebase.code) if kind == "root" else _read_script(key, self.keys)

    def _through_scripts(self, deployment: Deployment, within: tuple[Consumer, ...] = ()) -> Iterator[Read]:
        """Its direct reads, each followed by those of the script that it takes."""
        for read in deployment.reads:
            if read.is_direct:
                yield read
                if (script := self._script_of(read)) and script.consumer not in within:
                    inner = self._through_scripts(script, (*within, script.consumer))
                    yield from (replace(part, is_implied=True) for part in inner) if read.is_implied else inner

    def _script_of(self, read: Read) -> Deployment | None:
        declared = self.scope.keys.get(read.key) if read.key else None
        if declared and isinstance(declared.spec, UserDataSpec):
            return self.deployment(Consumer("script", declared.name))
        return None


def _read_script(key: str, keys: TargetKeys) -> Deployment:
    scope, consumer, declared = keys.scope, Consumer("script", key), keys.scope.keys[key]
    assert isinstance(declared.spec, UserDataSpec)
    reads: list[Read] = []
    try:
        for file in declared.spec.files(partial(scope.expand, at=declared.at)):
            for placeholder in read_script(scope.manifest.folder / file, named_at=declared.at).placeholders:
                reads += keys.reads([placeholder.key], "placeholder", placeholder.at, placeholder.key)
    except BridgeError as cause:
        return Deployment(consumer=consumer, reads=reads, problems=cause.problems)
    return Deployment(consumer=consumer, reads=reads)
