"""Tell the names of a root's workspaces from what its code does with `terraform.workspace`.

A wrong guess gives no wrong value: the root passes its real workspace as `env`, and one that is missing is an error.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bridge.manifest.root import DEFAULT_WORKSPACE, LOCAL_WORKSPACES
from bridge.model.naming_conventions import ENV_NAME, USUAL_ENVS
from bridge.terraform.evaluation.module_scope import ModuleScope, origin_of
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Access, Expression, For, FunctionCall, Object
from bridge.terraform.roots.environments import Workspaces
from bridge.terraform.roots.modules import backends_of, module_instances, modules_below

_WORKSPACE = "terraform.workspace"
_SAMPLE = "zsamplez"  # stands for the part of the name that differs between workspaces
_MAX_SOURCE = 1000  # longer expressions are tables of settings, and seldom name a workspace that others do not


def may_use_workspaces(root: ModuleScope) -> bool:
    has_key_prefix = any("workspace_key_prefix" in backend.attributes for backend in backends_of(root.module))
    is_mentioned = any(map(_mentions_workspace, modules_below(root.module, root.modules.get)))
    return has_key_prefix or is_mentioned or (root.module.folder / LOCAL_WORKSPACES).is_dir()


def find_workspaces(root: ModuleScope) -> Workspaces:
    prefix, names = "", [path.name for path in sorted(root.module.folder.glob(f"{LOCAL_WORKSPACES}/*/"))]
    with suppress(UnknownValue, RecursionError):
        prefix = next(_prefixes(replace(root, workspace=_SAMPLE)), "")
        scope = replace(root, workspace=prefix + _SAMPLE)
        endings = list(_endings(scope)) or [
            ending
            for instance in module_instances(scope, _mentions_workspace)[1:]
            for ending in _endings(instance.scope)
        ]
        names += (prefix + ending for ending in endings if ending and ending != DEFAULT_WORKSPACE)
    valid = tuple(dict.fromkeys(name for name in names if ENV_NAME.fullmatch(name) and _SAMPLE not in name))
    return Workspaces(prefix if valid else "", valid)


def _mentions_workspace(module: Module) -> bool:
    found = (expression for block in module.blocks for expression in block.expressions(_WORKSPACE))
    return any(node.source == _WORKSPACE for expression in found for node in expression.walk())


def _nodes(module: Module, words: list[str]) -> Iterator[Expression]:
    """The parts of the short expressions that decide something by one of the words."""
    pattern = re.compile("|".join(rf"{re.escape(word)}(?![\w-])" for word in words))
    for block in module.blocks:
        own = (block.attributes[name] for name in ("count", "for_each") if name in block.attributes)
        for expression in block.expressions(*words, up_to=_MAX_SOURCE) if block.kind in ("locals", "data") else own:
            yield from (node for node in expression.walk() if pattern.search(node.source))


def _prefixes(scope: ModuleScope) -> Iterator[str]:
    for node in _nodes(scope.module, [_WORKSPACE]):
        found = []
        if isinstance(node, For) and f"trimprefix({_WORKSPACE}, {node.names[-1]})" in node.source:
            found = _texts(scope, node.collection)
        elif isinstance(node, FunctionCall) and node.function in ("trimprefix", "replace"):
            match [scope.attempt(operand) for operand in node.operands]:
                case [str(text), str(prefix)] | [str(text), str(prefix), ""] if text == _SAMPLE:
                    found = [prefix]
        yield from (prefix for prefix in found if ENV_NAME.fullmatch(prefix) and prefix.endswith(("-", "_")))


def _endings(scope: ModuleScope) -> Iterator[str]:
    """What follows the prefix in each name that the code compares the workspace with, or looks it up among."""
    for node in _nodes(scope.module, _spellings(scope)):
        if isinstance(node, For):
            texts = _texts(scope, node.collection)
            yield from texts if _WORKSPACE in node.source and not set(texts).isdisjoint(USUAL_ENVS) else ()
        for subject, other in _compared(node):
            if isinstance(text := scope.attempt(subject), str) and text.count(_SAMPLE) == 1:
                before, _, after = text.partition(_SAMPLE)
                pattern = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
                yield from (match[1] for candidate in _texts(scope, other) if (match := pattern.fullmatch(candidate)))


def _spellings(scope: ModuleScope) -> list[str]:
    """`terraform.workspace`, and the locals that hold it, with or without its prefix."""
    words = [_WORKSPACE]
    for word in words:
        for block in scope.module.of_kind("locals"):
            name = f"local.{block.labels[0]}"
            for expression in block.expressions(word, up_to=_MAX_SOURCE) if name not in words else ():
                if _may_pass_on(expression) and scope.attempt(expression) in (_SAMPLE, scope.workspace):
                    words.append(name)
    return words


def _may_pass_on(expression: Expression) -> bool:
    """Only these are evaluated, since a look-up in a table of settings would evaluate the whole table."""
    if isinstance(expression, FunctionCall):
        return expression.function in ("trimprefix", "replace", "lower", "trimspace", "?")
    return bool(re.fullmatch(r'["${]*\w+\.[\w-]+[}"]*', expression.source))


def _compared(node: Expression) -> list[tuple[Expression, Expression]]:
    """Pairs of what may be the workspace, and what it is compared with."""
    match node:
        case FunctionCall(function="==" | "!=", operands=(left, right)):
            return [(left, right), (right, left)]
        case FunctionCall(function="contains" | "lookup", operands=(collection, key, *_)):
            return [(key, collection)]
        case Access(operands=(collection, key)):
            return [(key, collection)]
    return []


def _texts(scope: ModuleScope, expression: Expression) -> list[str]:
    """The text, the items of a list, or the keys of a map."""
    scope, expression = origin_of(scope, expression)
    is_object = isinstance(expression, Object)
    value = [*map(scope.attempt, expression.operands[::2])] if is_object else scope.attempt(expression)
    return [item for item in (value if isinstance(value, list | dict) else [value]) if isinstance(item, str)]
