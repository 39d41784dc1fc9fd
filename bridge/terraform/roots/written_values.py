"""Whether a resource keeps setting the value of a parameter or a secret, and which secret that is."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.model.reads import CURRENT_STAGE
from bridge.terraform.evaluation.module_scope import ModuleScope, instances_of, origin_of, texts_of
from bridge.terraform.evaluation.values import UnknownValue, as_text
from bridge.terraform.hcl.nodes import Block, Expression, FunctionCall, Splat, reference_path, split_reference
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.modules import instance_key
from bridge.terraform.roots.source_types import SourceType

_SECRET_TYPE = "aws_secretsmanager_secret"
_PASS_ON = ("try", "one", "join")  # as in one(aws_secretsmanager_secret.this[*].id)
_MAX_DEPTH = 8


class NamedSecret(NamedTuple):
    """One instance of a secret's resource or data source."""

    scope: ModuleScope
    block: Block
    is_certain: bool  # if not, the version is of this instance or of another


def sets_value(scope: ModuleScope, block: Block, type: SourceType) -> bool:
    """False for a placeholder, which has no value or ignores its changes."""
    ignored = {
        word.strip("\"'${} ")
        for lifecycle in block.of_kind("lifecycle")
        if (listed := lifecycle.attributes.get("ignore_changes"))
        for word in (item.source for item in listed.operands or [listed])
    }
    written = [name for name in type.values if name in block.attributes]
    given = [name for name in written if len(written) == 1 or scope.attempt(block.attributes[name]) is not None]
    # A write-only value is sent only when its `_version` changes.
    stoppers = {stopper for name in given for stopper in (name, name.removesuffix("_wo"), f"{name}_version")}
    return bool(given) and ignored.isdisjoint({"all", "*", *stoppers})


def stages_of(scope: ModuleScope, version: Block) -> tuple[str, ...]:
    """The stages that a secret's new version gets. None is certain if the list is not known."""
    try:
        return tuple(texts_of(scope, version, "version_stages")) or (CURRENT_STAGE,)
    except UnknownValue:
        return ()


def secrets_named(code: RootCode, scope: ModuleScope, version: Block, name: Expression) -> Iterator[NamedSecret]:
    """The blocks whose id, ARN or name a version's `secret_id` is."""
    each = version.attributes.get("for_each")
    whole = _secret_block(*origin_of(scope, each)) if each else None
    path = reference_path(origin_of(scope, name)[1])
    if each and whole and (path[:2] == ["each", "value"] or whole is _secret_block(*origin_of(scope, name))):
        return (NamedSecret(inner, whole, True) for inner in instances_of(origin_of(scope, each)[0], whole))
    return _named(code, scope, name, 0)


def _named(code: RootCode, scope: ModuleScope, name: Expression, depth: int) -> Iterator[NamedSecret]:
    scope, name = origin_of(scope, name)
    reference = name.collection if isinstance(name, Splat) else name
    path = reference_path(reference)
    if block := _secret_block(scope, reference):
        yield from _instances(scope, block, reference, skipped=1 + (block.kind == "data"))
    elif isinstance(name, FunctionCall) and name.function in _PASS_ON:
        for operand in name.operands if depth < _MAX_DEPTH else ():
            yield from _named(code, scope, operand, depth + 1)
    elif path[:1] == ["module"] and (call := scope.module.declared.get(("module", path[1]))) and depth < _MAX_DEPTH:
        module = code.callee(scope.module, call).module
        output = module.declared.get(("output", path[-1])) if module else None
        for caller, _, is_certain in _instances(scope, call, reference, skipped=1):
            if module and output and "value" in output.attributes and (inner := caller.inside(call, module)):
                for found in _named(code, inner, output.attributes["value"], depth + 1):
                    yield found._replace(is_certain=found.is_certain and is_certain)


def _secret_block(scope: ModuleScope, reference: Expression) -> Block | None:
    path = reference_path(reference)
    address = tuple(path[:3] if path[:1] == ["data"] else ["resource", *path[:2]])
    return scope.module.declared.get(address) if address[1:2] == (_SECRET_TYPE,) else None


def _instances(scope: ModuleScope, block: Block, reference: Expression, *, skipped: int) -> list[NamedSecret]:
    """The instances that a reference's index may pick. `skipped` steps come before the index."""
    instances, steps = instances_of(scope, block), split_reference(reference)[1][skipped:]
    is_repeated = "count" in block.attributes or "for_each" in block.attributes
    try:
        if is_repeated and steps and all(instance_key(inner) is not None for inner in instances):
            key = scope.filled(as_text(scope.value(steps[0].operands[1])))
            return [NamedSecret(inner, block, True) for inner in instances if str(instance_key(inner)) == key]
    except UnknownValue:
        pass
    return [NamedSecret(inner, block, len(instances) == 1) for inner in instances]
