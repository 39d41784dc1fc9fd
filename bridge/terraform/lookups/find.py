"""Find what a root looks up in each of its environments, or why the manifest cannot stand in for a look-up."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from bridge.model.address import Address
from bridge.terraform.evaluation.module_scope import ModuleScope, any_instance, flag
from bridge.terraform.evaluation.values import Cause, UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.lookups.written_sources import WrittenSources
from bridge.terraform.roots.addresses import address_of, has_known_name
from bridge.terraform.roots.modules import InstanceKey, ModuleInstance, instance_key, module_instances
from bridge.terraform.roots.providers import KEEP, is_aliased, provider_of
from bridge.terraform.roots.references import LookupUse, uses_in
from bridge.terraform.roots.source_types import SOURCE_TYPES, lookup_blocks


class KeepReason(Enum):
    """Why a data source is kept, in kinds that can be counted."""

    RESOURCE = "it depends on a resource or another data source"
    VARIABLE = "it depends on a variable that the files do not give"
    WORKSPACE = "it depends on a workspace that is not known"
    EXPRESSION = "it depends on an expression that is not evaluated"
    REMOTE_MODULE = "it depends on a remote module"
    SAME_APPLY = "the same apply may write its source"
    ARGUMENT = "the manifest cannot read it in the same way"
    CREDENTIAL = "it may read a credential, which no lock may hold"
    USES = "none of its uses has an equivalent"
    SHARED_CODE = "units that share its code read different sources"
    NOT_CALLED = "no root here calls its module"
    UNUSED = "nothing reads it"
    OTHER = "its value cannot be worked out"


_BY_CAUSE = {
    Cause.RESOURCE: KeepReason.RESOURCE,
    Cause.VARIABLE: KeepReason.VARIABLE,
    Cause.SENSITIVE: KeepReason.VARIABLE,
    Cause.WORKSPACE: KeepReason.WORKSPACE,
    Cause.UNSUPPORTED: KeepReason.EXPRESSION,
    Cause.REMOTE_MODULE: KeepReason.REMOTE_MODULE,
    Cause.NO_EQUIVALENT: KeepReason.ARGUMENT,
    Cause.SAME_APPLY: KeepReason.SAME_APPLY,
}


@dataclass(frozen=True, slots=True)
class NotConverted:
    """Why one look-up gets no key, and what the user can do about it."""

    reason: KeepReason
    message: str
    fix: str = KEEP

    @classmethod
    def of(cls, unknown: UnknownValue, where: str = "") -> "NotConverted":
        return cls(_BY_CAUSE.get(unknown.cause, KeepReason.OTHER), where + unknown.reason, unknown.fix)


class LookupInstance(NamedTuple):
    """One instance of a data source."""

    module_keys: tuple[InstanceKey, ...]
    key: InstanceKey


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Lookup:
    """One data source, as one root reaches it."""

    block: Block
    module: Module
    calls: tuple[Block, ...] = ()  # the module blocks that lead to it
    addresses: Mapping[LookupInstance, Mapping[str, Address]]  # in the environments that have it; empty with a failure
    failure: NotConverted | None
    has_known_name: bool = True
    uses: tuple[LookupUse, ...] = ()
    withheld: frozenset[str] = frozenset()  # outputs that may be credentials, and so get no key
    decrypts: bool = False  # it sets with_decryption, which hints at a SecureString
    is_aliased: bool = False  # it reads through another provider than the default one

    @property
    def name(self) -> str:
        return self.module_path(()) + "." * bool(self.calls) + self.block.address

    def module_path(self, keys: tuple[InstanceKey, ...]) -> str:
        indexes = [*map(index_text, keys), *[""] * len(self.calls)]
        return ".".join(f"module.{call.labels[0]}{index}" for call, index in zip(self.calls, indexes, strict=False))

    @property
    def outputs(self) -> list[str | None]:
        """The outputs that a stack or a state must have; for any other data source, only None."""
        if not SOURCE_TYPES[self.block.labels[0]].has_outputs:
            return [None]
        read = (use.output for use in self.uses if use.output and not use.is_in_try)
        return [output for output in dict.fromkeys(read) if output not in self.withheld]


def index_text(key: InstanceKey) -> str:
    return "" if key is None else f"[{key}]" if isinstance(key, int) else f'["{key}"]'


@dataclass(slots=True)
class _Found:
    module: Module
    addresses: dict[LookupInstance, dict[str, Address]] = field(default_factory=dict)
    failures: dict[str, UnknownValue] = field(default_factory=dict)  # by environment
    has_known_name: bool = True
    decrypts: bool = False
    is_aliased: bool = False


def find_lookups(scopes: Mapping[str, ModuleScope]) -> Iterator[Lookup]:
    """Each data source that a root reaches. `scopes` holds the root in each of its environments."""
    found: dict[tuple[tuple[Block, ...], Block], _Found] = {}
    for env, root in scopes.items():
        written = WrittenSources(root)
        for instance in _with_lookups(root):
            for block in lookup_blocks(instance.scope.module):
                reading = found.setdefault((instance.calls, block), _Found(instance.scope.module))
                _read(reading, instance, block, env, written)
    uses = {module: uses_in(module) for module in dict.fromkeys(reading.module for reading in found.values())}
    for (calls, block), reading in found.items():
        failure = _failure(reading, len(scopes))
        yield Lookup(
            block=block,
            module=reading.module,
            calls=calls,
            addresses={} if failure else reading.addresses,
            failure=failure,
            has_known_name=reading.has_known_name,
            uses=tuple(uses[reading.module].get(block, ())),
            decrypts=reading.decrypts,
            is_aliased=reading.is_aliased,
        )


def _with_lookups(root: ModuleScope) -> list[ModuleInstance]:
    try:
        return module_instances(root, lambda module: bool(lookup_blocks(module)))
    except UnknownValue as unknown:
        return [ModuleInstance(scope=root, doubt=unknown)]


def _read(found: _Found, module: ModuleInstance, block: Block, env: str, written: WrittenSources) -> None:
    if module.is_off:
        return
    scopes = [any_instance(module.scope, UnknownValue("its instances are not known"))]
    try:
        scopes = module.scope.instances(block)
        if scopes and module.doubt:
            raise module.doubt
        for scope in scopes:
            address = address_of(scope, block)
            written.check_waiting(scope, block, address)
            found.addresses.setdefault(LookupInstance(module.keys, instance_key(scope)), {})[env] = address
            with suppress(UnknownValue):
                found.decrypts |= flag(scope, block, "with_decryption")
            found.is_aliased |= is_aliased(*provider_of(scope, block))
    except (UnknownValue, RecursionError) as cause:
        circle = UnknownValue("it depends on itself, or on too long a chain of values")
        found.failures.setdefault(env, cause if isinstance(cause, UnknownValue) else circle)
        found.has_known_name &= all(has_known_name(scope, block) for scope in scopes)


def _failure(found: _Found, envs: int) -> NotConverted | None:
    if found.failures:
        where = "" if len(found.failures) == envs else f"in {', '.join(found.failures)}, "
        return NotConverted.of(next(iter(found.failures.values())), where)
    if not found.addresses:
        fix = "if it is read in another environment, name that with --env"
        return NotConverted(KeepReason.UNUSED, "count or for_each gives it no instance in any environment", fix)
    return None
