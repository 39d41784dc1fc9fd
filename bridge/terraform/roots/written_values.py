"""Whether a resource keeps setting the value of a parameter or a secret, and which secret that is."""

from contextlib import suppress
from typing import NamedTuple

from bridge.model.reads import CURRENT_STAGE
from bridge.terraform.evaluation.module_scope import ModuleScope, instances_of, origin_of, texts_of
from bridge.terraform.evaluation.values import UnknownValue, as_text
from bridge.terraform.hcl.nodes import (
    Block,
    Expression,
    FunctionCall,
    Splat,
    literal_text,
    reference_path,
    split_reference,
)
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.modules import instance_key
from bridge.terraform.roots.source_types import SourceType

_SECRET_TYPE = "aws_secretsmanager_secret"
_MAX_DEPTH = 8


class NamedSecret(NamedTuple):
    """One instance of a secret's resource or data source."""

    scope: ModuleScope
    block: Block
    is_certain: bool  # if not, the version is of this instance or of another


def sets_value(scope: ModuleScope, block: Block, type: SourceType) -> bool:
    """False for a placeholder, which has no value or leaves people's changes alone."""
    written = [name for name in type.values if name in block.attributes]
    given = [name for name in written if len(written) == 1 or scope.attempt(block.attributes[name]) is not None]
    # A write-only value is sent only when its `_version` changes, and no real one stands in the code as plain text.
    if any(name.endswith("_wo") and literal_text(origin_of(scope, block.attributes[name])[1]) for name in given):
        return False
    stoppers = {stopper for name in given for stopper in (name, name.removesuffix("_wo"), f"{name}_version")}
    return bool(given) and _ignored(block).isdisjoint({"all", "*", *stoppers})


def _ignored(block: Block) -> set[str]:
    """The words of `ignore_changes`. An override file's come last, and replace the others."""
    for lifecycle in reversed(block.of_kind("lifecycle")):
        if listed := lifecycle.attributes.get("ignore_changes"):
            return {item.source.strip("\"'${} ") for item in listed.operands or [listed]}
    return set()


def stages_of(scope: ModuleScope, version: Block) -> tuple[str, ...]:
    """The stages that a secret's new version gets. If their list is not known, it is not certain to get any."""
    try:
        return tuple(texts_of(scope, version, "version_stages")) or (CURRENT_STAGE,)
    except UnknownValue:
        return ()


def secrets_named(code: RootCode, scope: ModuleScope, version: Block, name: Expression) -> list[NamedSecret]:
    """The blocks whose id, ARN or name a version's `secret_id` is."""
    each = version.attributes.get("for_each")
    whole = _secret_block(*origin_of(scope, each)) if each else None
    path = reference_path(origin_of(scope, name)[1])
    if each and whole and (path[:2] == ["each", "value"] or whole is _secret_block(*origin_of(scope, name))):
        return [NamedSecret(inner, whole, True) for inner in instances_of(origin_of(scope, each)[0], whole)]
    return _named(code, scope, name, 0)


def _named(code: RootCode, scope: ModuleScope, name: Expression, depth: int) -> list[NamedSecret]:
    scope, name = origin_of(scope, name)
    reference = name.collection if isinstance(name, Splat) else name
    if block := _secret_block(scope, reference):
        return _instances(scope, block, reference, skipped=1 + (block.kind == "data"))
    if depth == _MAX_DEPTH:
        return []
    match name, reference_path(reference):
        case FunctionCall(function="?", operands=(condition, then, otherwise)), _:
            if isinstance(holds := scope.attempt(condition), bool):
                return _named(code, scope, then if holds else otherwise, depth + 1)
            either = (found for side in (then, otherwise) for found in _named(code, scope, side, depth + 1))
            return [found._replace(is_certain=False) for found in either]
        case FunctionCall(function="try" | "one" | "join", operands=operands), _:  # as in one(SECRET[*].id)
            return next(filter(None, (_named(code, scope, operand, depth + 1) for operand in operands)), [])
        case _, ["module", label, *_, last] if call := scope.module.declared.get(("module", label)):
            module = code.callee(scope.module, call).module
            if module and (output := module.declared.get(("output", last))) and "value" in output.attributes:
                return [
                    found._replace(is_certain=found.is_certain and is_certain)
                    for caller, _, is_certain in _instances(scope, call, reference, skipped=1)
                    if (inner := caller.inside(call, module))
                    for found in _named(code, inner, output.attributes["value"], depth + 1)
                ]
    return []


def _secret_block(scope: ModuleScope, reference: Expression) -> Block | None:
    path = reference_path(reference)
    address = tuple(path[:3] if path[:1] == ["data"] else ["resource", *path[:2]])
    return scope.module.declared.get(address) if address[1:2] == (_SECRET_TYPE,) else None


def _instances(scope: ModuleScope, block: Block, reference: Expression, *, skipped: int) -> list[NamedSecret]:
    """The instances that a reference's index may pick. `skipped` steps come before the index."""
    instances, steps = instances_of(scope, block), split_reference(reference)[1][skipped:]
    is_repeated = "count" in block.attributes or "for_each" in block.attributes
    with suppress(UnknownValue):
        if is_repeated and steps and all(instance_key(inner) is not None for inner in instances):
            key = scope.filled(as_text(scope.value(steps[0].operands[1])))
            return [NamedSecret(inner, block, True) for inner in instances if str(instance_key(inner)) == key]
    return [NamedSecret(inner, block, len(instances) == 1) for inner in instances]
