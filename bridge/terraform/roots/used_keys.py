"""Which keys a root's code takes from the results of its queries."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from bridge.model.address import fold
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import (
    Block,
    Expression,
    FunctionCall,
    literal_text,
    reference_path,
    split_reference,
    unwrapped,
)
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.modules import WalkedBlock
from bridge.terraform.roots.queries import is_external

_MAX_DEPTH = 8  # modules that hand a result round in a circle would otherwise never end


class _Holder(NamedTuple):
    """A name in one module that stands for a whole result, such as `local.params`."""

    module: Module
    path: tuple[str, ...]
    depth: int  # how many further steps lead to a key's value


def used_keys(code: RootCode, applied: Collection[str] = ()) -> set[str] | None:
    """Return the folded keys, or None if the code may use any, as where it loops over a result.

    `applied` has the address of each query in the root's state. Nothing is known of one whose code is not here.
    """
    _, queries, remote = _calls_and_queries(code)
    callers = {name for address in applied for name in re.findall(r"\bmodule\.([\w-]+)", address)}
    is_remote_unit = code.unit and not isinstance(code.unit.code, Path)
    if applied and (not queries or callers & remote or is_remote_unit):
        return None
    used = {key for key, _ in _uses(code)}
    return None if "" in used else used


def needed_keys(code: RootCode) -> set[str]:
    """Return the folded keys without which a plan fails: the code names them, and has no fallback."""
    return {key for key, parent in _uses(code) if key and not _has_fallback(parent)}


def _uses(code: RootCode) -> Iterator[tuple[str, Expression | None]]:
    """Yield each folded key, or "" for a use that may take any, with the expression around the use.

    A result is followed through locals, and into and out of local modules.
    """
    calls, holders, _ = _calls_and_queries(code)
    for module, path, depth in holders:
        for block, name, expression in _arguments(module, path[-1]):
            for reference, parent in _references(expression, None):
                steps = reference_path(reference)
                if not all(step in (name_in_path, "") for step, name_in_path in zip(steps, path, strict=False)):
                    continue
                if (left := depth + len(path) - len(steps)) <= 0:
                    key = steps[len(path) + depth - 1]
                elif reference is unwrapped(expression) and (further := _passed_on(module, block, name, left, calls)):
                    holders += (holder for holder in further if holder not in holders)
                    continue
                else:
                    key = _looked_up(reference, parent) if left == 1 else ""
                yield fold(key.partition(".")[0]), parent


def _has_fallback(around: Expression | None) -> bool:
    match around:
        case FunctionCall(function="try" | "can") | FunctionCall(function="lookup", operands=(_, _, _)):
            return True
    return False


def names_a_root(code: RootCode, walked: WalkedBlock) -> bool:
    """Whether a block asks for a root's `keys`: by a snapshot, or by a query with `root` and no keys of its own."""
    block = walked.block
    packaged = code.callee(walked.scope.module, block).packaged if block.kind == "module" else None
    query = walked.scope.attempt(block.attributes["query"]) if is_external(block) else None
    names = query if isinstance(query, dict) else block.attributes if packaged == "parameters" else ()
    return packaged == "snapshot" or ("root" in names and "keys" not in names)


_Calls = dict[Block, tuple[Module, Module]]  # each call of a local module, with the caller and what it calls


def _calls_and_queries(code: RootCode) -> tuple[_Calls, list[_Holder], set[str]]:
    """The last are the names of the calls whose code is not here."""
    modules, calls, queries, remote = [code.top.module], _Calls(), list[_Holder](), set[str]()
    for module in modules:
        for block in module.blocks:
            callee = code.callee(module, block) if block.kind == "module" else None
            if is_external(block) or (callee and callee.packaged in ("parameters", "snapshot")):
                queries.append(_Holder(module, (block.kind, *block.labels), 2 + _is_repeated(block)))
            elif callee and callee.module:
                calls[block] = module, callee.module
                if callee.module not in modules:
                    modules.append(callee.module)
            elif callee and callee.is_remote:
                remote.update(block.labels)
    return calls, queries, remote


def _arguments(module: Module, word: str) -> Iterator[tuple[Block, str, Expression]]:
    # An output of a module is also reached by a reference to the module as a whole.
    for block in module.blocks:
        yield from ((block, name, value) for name, value in block.arguments(word, "module") if name != "depends_on")


def _references(expression: Expression, parent: Expression | None) -> Iterator[tuple[Expression, Expression | None]]:
    """Yield each reference at its full length, with the expression around it."""
    start, steps = split_reference(expression)
    if reference_path(expression):
        yield expression, parent
    for inner in (*start.operands, *(step.operands[1] for step in steps)):
        yield from _references(inner, start)


def _passed_on(module: Module, block: Block, argument: str, depth: int, calls: _Calls) -> list[_Holder]:
    """The names under which a block hands on a result that is all of one of its arguments."""
    if depth > _MAX_DEPTH:
        return []
    if block.kind == "locals":
        return [_Holder(module, ("local", argument), depth)]
    if block in calls and argument != "for_each":
        return [_Holder(calls[block][1], ("var", argument), depth)]
    callers = [(call, caller) for call, (caller, called) in calls.items() if called is module]
    if block.kind == "output" and not any(_is_repeated(call) for call, _ in callers):
        return [_Holder(caller, ("module", *call.labels, *block.labels), depth) for call, caller in callers]
    return []


def _looked_up(result: Expression, parent: Expression | None) -> str:
    is_lookup = isinstance(parent, FunctionCall) and parent.function == "lookup" and len(parent.operands) > 1
    return literal_text(parent.operands[1]) or "" if parent and is_lookup and parent.operands[0] is result else ""


def _is_repeated(block: Block) -> bool:
    return not block.attributes.keys().isdisjoint({"count", "for_each"})
