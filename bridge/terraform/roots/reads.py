"""What a root's code makes, reads and asks of parambridge, in its local modules too."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.manifest.root import StateFile
from bridge.manifest.scope import with_account_variable
from bridge.model.address import ONE_LEVEL, SSM, SSM_PATH, Address, split_selector
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position
from bridge.model.reads import (
    STACK_OUTPUT,
    TERRAFORM_OUTPUT,
    Guard,
    Made,
    Read,
    Unread,
    UnreadKind,
    account_in,
    value_from_reads,
    with_placeholders,
)
from bridge.terraform.evaluation.module_scope import ModuleScope, origin_of, texts_of
from bridge.terraform.evaluation.values import HclValue, UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import (
    Block,
    Expression,
    Object,
    literal_text,
    reference_path,
)
from bridge.terraform.roots.addresses import state_address
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.modules import backends_of
from bridge.terraform.roots.providers import hides_account, is_aliased, provider_of
from bridge.terraform.roots.queries import KeysQuery, StackQuery, is_external, queries_of
from bridge.terraform.roots.references import uses_in
from bridge.terraform.roots.source_types import SOURCE_TYPES, SourceType, source_type
from bridge.terraform.roots.written_values import secrets_named, sets_value, stages_of
from bridge.terraform.terragrunt.unit import Unit

_STATE_LOCATION = ("bucket", "key", "workspace_key_prefix", "path", "workspace_dir")
_VALUE_FROM = "valueFrom"


@dataclass(kw_only=True, slots=True)
class RootContents:
    """What one root's code holds in one target. A state's location is as the code or the manifest spells it."""

    state: str  # with a HOLE where it is not known
    outputs: frozenset[str] | None = None  # None where some of the root's own code is not here
    dependencies: list[Read] = field(default_factory=list)  # of a Terragrunt unit
    makes: list[Made] = field(default_factory=list)
    reads: list[Read] = field(default_factory=list)
    key_queries: list[KeysQuery] = field(default_factory=list)
    stack_queries: list[StackQuery] = field(default_factory=list)
    unread: list[Unread] = field(default_factory=list)


def read_contents(code: RootCode) -> RootContents:
    reader = _BlockReader(code)
    found = RootContents(state=reader.own_state())
    if code.unit:
        found.dependencies += code.unit.dependencies
        found.unread += _unread_parts(code.unit)
    # Only the root's own module gives the state an output, so a remote one that it calls hides none.
    if code.top.module.files and not found.unread:
        found.outputs = frozenset(label for block in code.top.module.of_kind("output") for label in block.labels)
    for walked in code.blocks(_may_read_or_make):
        guard = Guard("count", ".".join(walked.guard.labels)) if walked.guard else None
        found.makes += (replace(made, guard=guard) for made in reader.makes(walked.scope, walked.block))
        found.reads += (replace(read, guard=guard) for read in reader.reads(walked.scope, walked.block))
        for query in queries_of(code, walked):
            if isinstance(query, KeysQuery):
                found.key_queries.append(query)
            elif isinstance(query, StackQuery):
                found.stack_queries.append(query)
            else:
                found.unread.append(query)
    return found


def _may_read_or_make(block: Block) -> bool:
    return bool(source_type(block) or is_external(block) or any(block.expressions(_VALUE_FROM)))


class _BlockReader:
    def __init__(self, code: RootCode) -> None:
        self._code = code
        self._outputs: dict[Module, dict[Block, list[str]]] = {}

    def own_state(self) -> str:
        scope, state = self._code.top, self._code.root.state
        if isinstance(state, StateFile):
            return with_account_variable(state.location)
        for backend in backends_of(scope.module):
            config = {name: scope.attempt(value) for name, value in backend.attributes.items()}
            return self._state(scope, "".join(backend.labels), config, scope.workspace)
        return HOLE if self._code.unit else self._state(scope, "local", {}, scope.workspace)

    def makes(self, scope: ModuleScope, block: Block) -> Iterator[Made]:
        type = source_type(block) if block.kind == "resource" else None
        if type and type.writes == "source":
            is_set = type.has_outputs or sets_value(scope, block, type)
            yield from (replace(made, sets_value=is_set) for made in self._made(scope, block, type))
        elif type and type.writes == "value":
            is_set, stages = sets_value(scope, block, type), stages_of(scope, block)
            for made in self._secret_written(scope, block, type):
                yield replace(made, is_version=True, sets_value=is_set and made.sets_value, stages=stages)

    def reads(self, scope: ModuleScope, block: Block) -> Iterator[Read]:
        type = source_type(block)
        # A secret must exist before it can be given a value, so the resource of a version reads it too.
        if type and type.arguments and not (block.kind == "resource" and type.writes == "source"):
            yield from self._looked_up(scope, block, type)
        for expression in block.expressions(_VALUE_FROM):
            for key, value in (pair for node in expression.walk() if isinstance(node, Object) for pair in node.pairs):
                if literal_text(key) == _VALUE_FROM and not _is_handed_over(scope, value):
                    shown = with_placeholders(name := self._code.text(scope, value))
                    read = Read(how="value_from", at=value.at, written=f"{_VALUE_FROM} {shown}", shown=shown)
                    yield from value_from_reads(read, name)

    def _made(self, scope: ModuleScope, block: Block, type: SourceType) -> Iterator[Made]:
        if argument := type.name_argument(block):
            name = self._code.text(scope, block.attributes[argument]) + HOLE * (argument == "name_prefix")
            source, (region, account) = Address(type.kind, name), self._place(scope, block)
            yield Made(source=source, at=block.at, shown=with_placeholders(name), region=region, account=account)

    def _secret_written(self, scope: ModuleScope, version: Block, type: SourceType) -> Iterator[Made]:
        """The secret that gets this version."""
        if (argument := type.name_argument(version)) is None:
            return
        named = secrets_named(self._code, scope, version, version.attributes[argument])
        for inner, secret, is_certain in named:
            if (its_type := source_type(secret)) and _own_name(inner, secret, its_type):
                yield from (replace(made, sets_value=is_certain) for made in self._made(inner, secret, its_type))
        if not named and _own_name(scope, version, type):
            yield from self._made(scope, version, type)

    def _looked_up(self, scope: ModuleScope, block: Block, type: SourceType) -> Iterator[Read]:
        read = Read(how="data_source", at=block.at, written=block.address.removeprefix("resource."))
        if type.kind == TERRAFORM_OUTPUT:
            state = self._remote_state(scope, block)
            for output in self._outputs_used(scope.module, block):
                yield replace(read, source=Address.of(type.kind, output, state=state), shown=output)
        elif expression := _own_name(scope, block, type):
            name, (region, account) = self._code.text(scope, expression), self._place(scope, block)
            read = replace(read, shown=with_placeholders(name), region=region, account=account)
            if type.kind == STACK_OUTPUT:
                for output in self._outputs_used(scope.module, block):
                    yield replace(read, source=Address(type.kind, f"{name}.{output}"), shown=f"{read.shown}.{output}")
            elif type.kind == SSM_PATH:
                recursive = block.attributes.get("recursive")
                is_flat = recursive is None or scope.attempt(recursive) in (False, "false", None)
                yield replace(read, source=Address.of(type.kind, name, **(ONE_LEVEL if is_flat else {})))
            else:
                read = replace(read, source=Address(type.kind, name), is_metadata=type.is_metadata)
                yield replace(read, is_versioned=_names_a_version(scope, block, type, name))

    def _outputs_used(self, module: Module, block: Block) -> list[str]:
        """The outputs that the code reads of a stack or a state. `*` stands for a use that does not say which."""
        if module not in self._outputs:
            uses = uses_in(module).items()
            self._outputs[module] = {lookup: [use.output or "*" for use in its] for lookup, its in uses}
        return list(dict.fromkeys(self._outputs[module].get(block, ["*"])))

    def _remote_state(self, scope: ModuleScope, block: Block) -> str:
        given = {name: scope.attempt(value) for name, value in block.attributes.items()}
        backend, workspace = given.get("backend"), given.get("workspace")
        if not isinstance(backend, str) or not isinstance(workspace, str | None):
            return HOLE
        return self._state(scope, backend, given.get("config", {}), workspace)

    def _state(self, scope: ModuleScope, backend: str, config: HclValue, workspace: str | None) -> str:
        """The state's location. How a state is reached does not change which one it is."""
        if isinstance(config, dict):
            config = {name: value for name, value in config.items() if name in _STATE_LOCATION}
        try:
            return self._code.filled(state_address(scope, backend, config, workspace).get("state") or "")
        except UnknownValue:
            return f"s3://{HOLE}" if backend == "s3" else HOLE

    def _place(self, scope: ModuleScope, block: Block) -> tuple[str | None, str | None]:
        """The region and the account. What the default provider leaves unclear is taken to be the target's."""
        try:
            owner, provider = provider_of(scope, block)
        except UnknownValue:
            return HOLE, None
        region = self._setting(owner, provider, "region")
        account = self._account(owner, provider) if provider else None
        if not is_aliased(owner, provider):
            own = self._code.scope.account()
            # Its role may come from a default that the deploy overrides, so another account is not certain either.
            is_other = account and account.isdecimal() and own.isdecimal() and account != own
            region, account = None if HOLE in (region or "") else region, HOLE if is_other else None
        return self._setting(scope, block, "region") or region, account

    def _account(self, scope: ModuleScope, provider: Block) -> str | None:
        """Its id, or "profile NAME". None if the provider takes the shell's credentials."""
        with suppress(UnknownValue):
            if len(allowed := texts_of(scope, provider, "allowed_account_ids")) == 1:
                return self._code.filled(allowed[0])
        roles = [self._setting(scope, role, "role_arn") for role in provider.of_kind("assume_role")]
        if last := next(filter(None, reversed(roles)), None):
            return account_in(last)
        if hides_account(provider):
            return HOLE
        return (profile := self._setting(scope, provider, "profile")) and f"profile {profile}"

    def _setting(self, scope: ModuleScope, block: Block | None, name: str) -> str | None:
        """The argument, with a HOLE for each part that is not known. None where it is not set."""
        if block is None or name not in block.attributes or scope.attempt(block.attributes[name]) in (None, ""):
            return None
        return self._code.text(scope, block.attributes[name])


def _names_a_version(scope: ModuleScope, block: Block, type: SourceType, name: str) -> bool:
    if type.kind == SSM:
        return (parts := split_selector(name)) is not None and parts[1].isdecimal()
    version = block.attributes.get("version_id")
    return block.kind != "resource" and version is not None and scope.attempt(version) not in (None, "")


def _own_name(scope: ModuleScope, block: Block, type: SourceType) -> Expression | None:
    """The argument that names the block's source, unless another block hands that name over."""
    argument = type.name_argument(block)
    return block.attributes[argument] if argument and not _is_handed_over(scope, block.attributes[argument]) else None


def _is_handed_over(scope: ModuleScope, name: Expression) -> bool:
    """Whether the name is that of a resource of the root's own, or of a data source that is a read already."""
    if not (path := reference_path(origin_of(scope, name)[1])):
        return False
    type = SOURCE_TYPES.get(path[1] if path[0] == "data" else path[0])
    return bool(type and type.named_by and type.arguments) and path[-1] in ("id", "arn", "name")


def _unread_parts(unit: Unit) -> Iterator[Unread]:
    """The parts that may make, read or ask for anything."""
    if unit.source_at and (unit.may_be_remote or not isinstance(unit.code, Path)):
        kind = UnreadKind.REMOTE_SOURCE if unit.may_be_remote else UnreadKind.SOURCE
        yield Unread(kind=kind, at=unit.source_at, may_read_keys=True)
    for at in unit.unread_includes:
        yield Unread(kind=UnreadKind.INCLUDED_FILE if at.line else UnreadKind.FILE, at=at, may_read_keys=True)
    for problem in unit.unread_code:
        yield Unread(kind=UnreadKind.GENERATED_CODE, at=problem.at or Position(unit.folder), may_read_keys=True)
