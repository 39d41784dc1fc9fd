"""What a Terraform root makes and reads, in its local modules too."""

import os
from collections.abc import Iterator
from dataclasses import replace

from bridge.estate.key_reads import key_reads, state_name
from bridge.estate.model import (
    DEPENDENCY,
    STACK_OUTPUT,
    TERRAFORM_OUTPUT,
    Inventory,
    Item,
    account_in,
    value_from_items,
    with_placeholders,
)
from bridge.estate.root_queries import Instance, KeysQuery, RootQueries, dependencies, instances, queries_in
from bridge.manifest.root import Root, StateFile
from bridge.manifest.scope import Scope
from bridge.model.address import EXPORT, SECRET, SSM, SSM_PATH
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import error
from bridge.resolve import Values
from bridge.terraform.evaluation.module_scope import ModuleScope, instances_of, key_of, origin_of, split_reference
from bridge.terraform.evaluation.values import HclValue, UnknownValue
from bridge.terraform.hcl.nodes import Block, Expression, Name, Object, literal_text
from bridge.terraform.roots.addresses import state_address
from bridge.terraform.roots.code import RootCode, TerraformCode
from bridge.terraform.roots.modules import backends_of
from bridge.terraform.roots.providers import connection_of, find_provider
from bridge.terraform.roots.references import uses_in

# By a block's type: the kind of thing that it names, and the arguments that may name it.
_MAKES = {
    "aws_ssm_parameter": (SSM, "name"),
    "aws_secretsmanager_secret": (SECRET, "name", "name_prefix"),
    "aws_cloudformation_stack": (STACK_OUTPUT, "name"),
}
_READS = {
    "aws_ssm_parameter": (SSM, "name", "arn"),
    "aws_ssm_parameters_by_path": (SSM_PATH, "path"),
    "aws_secretsmanager_secret": (SECRET, "name", "arn"),
    "aws_secretsmanager_secret_version": (SECRET, "secret_id"),
    "aws_cloudformation_stack": (STACK_OUTPUT, "name"),
    "aws_cloudformation_export": (EXPORT, "name"),
}
_SECRET_VERSION = "aws_secretsmanager_secret_version"
_STATE_LOCATION = ("bucket", "key", "workspace_key_prefix", "path", "workspace_dir")


def root_inventory(values: Values, key: str, terraform: TerraformCode) -> tuple[Inventory, RootQueries]:
    scope, code = values.scope, RootCode(values, key, terraform)
    root, reader = code.root, _CodeReader(code)
    found = reader.found
    if code.unit:
        found.reads += dependencies(code.unit)
    found.reads += _queried(scope, KeysQuery(root.keys, scope.manifest.roots[key].at_field("keys")))
    for binding in root.variables.values():
        found.reads += key_reads(scope, [binding.key] if binding.key else [], binding.at)
    found.makes.append(Item(kind=DEPENDENCY, name=os.path.realpath(code.folder), shown=key, at=root.at))
    try:
        state = reader.own_state(code.top, root, is_unit=code.unit is not None)
        found.makes.append(Item(kind=TERRAFORM_OUTPUT, name=state, shown=f"the state of root {key}", at=root.at))
        for instance in instances(code):
            reader.read(instance)
        queries = queries_in(code)
    except RecursionError:
        raise error(f"the values of root {key} depend on too long a chain", at=root.at, fix="shorten it") from None
    found.reads += (item for query in queries.keys for item in _queried(scope, query))
    found.unread += (*queries.unknown, *queries.unread)
    return found, queries


def _queried(scope: Scope, query: KeysQuery) -> Iterator[Item]:
    every = [key for key, each in scope.keys.items() if not each.spec.is_output]
    return key_reads(scope, every if query.patterns is None else query.patterns, query.at)


class _CodeReader:
    def __init__(self, code: RootCode) -> None:
        self.found = Inventory()
        self._scope, self._text, self._filled = code.scope, code.text, code.filled

    def own_state(self, scope: ModuleScope, root: Root, *, is_unit: bool) -> str:
        if isinstance(root.state, StateFile):
            return state_name(self._scope, root.state.location)
        for backend in backends_of(scope.module):
            config = {name: scope.attempt(value) for name, value in backend.attributes.items()}
            return self._state(scope, "".join(backend.labels), config, scope.workspace)
        return HOLE if is_unit else self._state(scope, "local", {}, scope.workspace)

    def read(self, instance: Instance) -> None:
        scope, block, condition = instance.scope, instance.block, instance.condition
        if block.kind in ("resource", "data", "ephemeral") and len(block.labels) == 2:
            makes = block.kind == "resource" and block.labels[0] in _MAKES
            items, types = (self.found.makes, _MAKES) if makes else (self.found.reads, _READS)
            items += (replace(each, condition=condition) for each in self._named(scope, block, types))
            if (block.kind, block.labels[0]) == ("resource", _SECRET_VERSION):
                self.found.makes += (replace(each, condition=condition) for each in self._written(scope, block))
        self.found.reads += (replace(each, condition=condition) for each in self._values_from(scope, block))

    def _written(self, scope: ModuleScope, version: Block) -> Iterator[Item]:
        """The secret that gets this version, unless the root creates it too."""
        if (secret := version.attributes.get("secret_id")) is None:
            return
        block: Block | None = version
        if _is_handed_over(scope, secret):
            scope, origin = origin_of(scope, secret)
            labels = [str(key_of(step)) for step in split_reference(origin)[1][:2]]
            block = scope.module.declared.get(("data", *labels))
        if block:
            for inner in [scope] if block is version else instances_of(scope, block)[0]:
                yield from (replace(each, is_version=True) for each in self._named(inner, block, _READS))

    def _named(self, scope: ModuleScope, block: Block, types: dict[str, tuple[str, ...]]) -> Iterator[Item]:
        if block.labels[0] == "terraform_remote_state":
            name = self._remote_state(scope, block)
            for output in _outputs_used(scope, block):
                yield Item(kind=TERRAFORM_OUTPUT, name=name, shown=output, at=block.at)
        kind, *arguments = types.get(block.labels[0], ("",))
        argument = next((each for each in arguments if each in block.attributes), None)
        if argument is None or (types is _READS and _is_handed_over(scope, block.attributes[argument])):
            return
        name = self._text(scope, block.attributes[argument]) + HOLE * (argument == "name_prefix")
        region, account = self._place(scope, block)
        item = Item(kind=kind, name=name, shown=with_placeholders(name), at=block.at, region=region, account=account)
        if kind == STACK_OUTPUT and types is _READS:
            yield from (replace(item, shown=f"{item.shown}.{output}") for output in _outputs_used(scope, block))
        elif kind == SSM_PATH:
            recursive = block.attributes.get("recursive")
            is_flat = recursive is None or scope.attempt(recursive) in (False, "false", None)
            yield replace(item, takes=lambda child: not is_flat or child.rpartition("/")[0] == name.rstrip("/"))
        else:
            yield replace(item, is_metadata=block.labels[0] == "aws_secretsmanager_secret")

    def _values_from(self, scope: ModuleScope, block: Block) -> Iterator[Item]:
        for found in (each for top in block.expressions() for each in top.walk() if isinstance(each, Object)):
            for key, value in found.pairs:
                if literal_text(key) == "valueFrom" and not _is_handed_over(scope, value):
                    name = self._text(scope, value)
                    yield from value_from_items(Item(kind=SSM, name=name, shown=with_placeholders(name), at=value.at))

    def _remote_state(self, scope: ModuleScope, block: Block) -> str:
        given = {name: scope.attempt(value) for name, value in block.attributes.items()}
        backend, workspace = given.get("backend"), given.get("workspace")
        if not isinstance(backend, str) or not isinstance(workspace, str | None):
            return HOLE
        return self._state(scope, backend, given.get("config", {}), workspace)

    def _state(self, scope: ModuleScope, backend: str, config: HclValue, workspace: str | None) -> str:
        """How a state is reached does not change which one it is."""
        if isinstance(config, dict):
            config = {name: value for name, value in config.items() if name in _STATE_LOCATION}
        try:
            location = state_address(scope, backend, config, workspace).get("state") or ""
        except UnknownValue:
            return f"s3://{HOLE}" if backend == "s3" else HOLE
        return state_name(self._scope, self._filled(location))

    def _place(self, scope: ModuleScope, block: Block) -> tuple[str | None, str | None]:
        """The region and the account. The default provider's credentials are taken to be the target's."""
        try:
            found = {name: text and self._filled(text) for name, text in connection_of(scope, block).items()}
        except UnknownValue:
            return HOLE, None
        if not _has_an_alias(scope, block):
            return found["region"], None
        return found["region"], account_in(found["role_arn"]) or (found["profile"] and f"profile {found['profile']}")


def _has_an_alias(scope: ModuleScope, block: Block) -> bool:
    """Whether its provider is another than the root's default one."""
    provider = find_provider(scope, None)[1]
    return "provider" in block.attributes or (provider is not None and "alias" in provider.attributes)


def _outputs_used(scope: ModuleScope, block: Block) -> list[str]:
    return list(dict.fromkeys(use.output or "*" for use in uses_in(scope.module).get(block, ()))) or ["*"]


def _is_handed_over(scope: ModuleScope, name: Expression) -> bool:
    """Whether the name is that of a resource of the root's own, or of a data source that is a read already."""
    start, steps = split_reference(origin_of(scope, name)[1])
    if not isinstance(start, Name) or not steps:
        return False
    block_type = key_of(steps[0]) if start.name == "data" else start.name
    return block_type in _READS and key_of(steps[-1]) in ("id", "arn", "name")
