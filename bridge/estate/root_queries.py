"""What a root's code asks of parambridge. `graph`, `uses` and `diff --since` all go by this."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bridge.estate.model import DEPENDENCY, Item
from bridge.estate.stacks import build_offline
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError, Position, Problem
from bridge.resolve import Unresolved, Values
from bridge.resolve.key_globs import selected_values
from bridge.resolve.resolver import Resolver
from bridge.resolve.values import Usage
from bridge.run.building import root_values
from bridge.run.session import Session
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import HclValue, UnknownValue, as_text
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.roots.code import RootCode, TerraformCode
from bridge.terraform.terragrunt.unit import Unit


class Instance(NamedTuple):
    scope: ModuleScope
    block: Block
    condition: str | None
    packaged: str | None
    is_unread: bool


def instances(code: RootCode) -> Iterator[Instance]:
    for scope, block, guard, is_entered in code.blocks(lambda _: True):
        condition = f"the `count` or `for_each` of {'.'.join(guard.labels)}" if guard else None
        if block.kind == "module" and block.labels and not is_entered:
            callee = code.callee(scope.module, block)
            yield Instance(scope, block, condition, callee.packaged, callee.is_remote or bool(callee.module))
        else:
            yield Instance(scope, block, condition, None, False)


def dependencies(unit: Unit) -> Iterator[Item]:
    for each in unit.dependencies:
        name = os.path.realpath(each.folder) if each.folder else HOLE
        condition = None if each.is_certain else "`enabled`"
        yield Item(kind=DEPENDENCY, name=name, shown=each.written, at=each.at, condition=condition)


def unread_code(unit: Unit) -> Iterator[Problem]:
    """The parts that may make, read or ask for anything."""
    if unit.source_at and (unit.notes or not isinstance(unit.code, Path)):
        remote = "the remote code" if unit.notes else "the code"
        yield Problem(at=unit.source_at, message=f"{remote} that `source` names")
    for at in unit.unread_includes:
        yield Problem(at=at, message="the included file" if at.line else "the file")
    for each in unit.unread_code:
        yield Problem(at=each.at, message="some of the code that the unit adds")


class KeysQuery(NamedTuple):
    patterns: Sequence[str] | None  # None for every key but outputs and exports
    at: Position


class StackQuery(NamedTuple):
    key: str
    overrides: dict[str, str]  # those that are known
    at: Position


@dataclass(kw_only=True, slots=True)
class RootQueries:
    keys: list[KeysQuery] = field(default_factory=list)
    stacks: list[StackQuery] = field(default_factory=list)
    # Each problem's message names a part of the code.
    unknown: list[Problem] = field(default_factory=list)  # these may ask for anything
    unread: list[Problem] = field(default_factory=list)  # remote modules, and what other targets give


def root_queries(resolver: Resolver, key: str, code: TerraformCode) -> RootQueries:
    """Code that cannot be read may ask for anything."""
    try:
        return queries_in(RootCode(Values(resolver), key, code))
    except BridgeError as cause:
        at, fix = cause.problems[0].at, cause.problems[0].fix
    except RecursionError:
        at, fix = None, "shorten the chain of values in it"
    at = at or resolver.scope.manifest.roots[key].at
    return RootQueries(unknown=[Problem(at=at, message="the code", fix=fix)])


def queries_in(code: RootCode) -> RootQueries:
    found = RootQueries()
    if code.unit:
        found.unknown += unread_code(code.unit)
    for each in instances(code):
        block = each.block
        name = ".".join((block.kind, *block.labels))
        if each.is_unread:
            may_ask = "keys" in block.attributes and not each.packaged
            (found.unknown if may_ask else found.unread).append(Problem(at=block.at, message=name))
        try:
            if each.packaged == "snapshot":
                found.keys += _snapshot(code, each)
            elif (query := _query(each)) is not None:
                if other := _other_target(code, query):
                    found.unread.append(Problem(at=block.at, message=f"what {name} gets from {other}"))
                _add(code, query, block.at, found)
        except UnknownValue:
            fix = "write its `keys`, `root` or `stack` as plain text"
            found.unknown.append(Problem(at=block.at, message=f"the query of {name}", fix=fix))
    return found


def root_usage(session: Session, resolver: Resolver, key: str, queries: RootQueries) -> Usage:
    """All that the root may take from a lock: by the manifest, and by its code."""
    values = Values(resolver)
    with suppress(Unresolved):
        root_values(key, values)
    keys, stacks = queries.keys, [(each.key, each.overrides) for each in queries.stacks]
    if queries.unknown:
        keys = [*keys, KeysQuery([*values.scope.keys], values.scope.root(key).at)]
        stacks += [(each, {}) for each in values.scope.stack_keys]
    for query in keys:
        with suppress(Unresolved):
            selected_values(values, query.patterns, query.at)
    for stack, overrides in stacks:
        with suppress(Unresolved, BridgeError):  # the stack itself reports these
            build_offline(values, stack, session.templates, {**session.settings.overrides, **overrides})
    return values.usage


def _query(instance: Instance) -> dict[str, HclValue] | None:
    """None unless the block asks parambridge for values."""
    scope, block = instance.scope, instance.block
    if instance.packaged in ("parameters", "stack"):
        names = ("stack", "parameters") if instance.packaged == "stack" else ("keys", "root")
        return {
            name: scope.attempt(value) for name, value in block.attributes.items() if name in (*names, "env", "region")
        }
    if (block.kind, *block.labels[:1]) != ("data", "external") or not {"program", "query"} <= block.attributes.keys():
        return None
    program, written = scope.attempt(block.attributes["program"]), block.attributes["query"]
    words = program if isinstance(program, list) else [program]
    texts = [word for word in words if isinstance(word, str)]
    is_ours = "external" in " ".join(texts).split() and any("bridge" in word for word in texts)
    if not is_ours and len(texts) == len(words):
        return None
    query = scope.attempt(written)
    if isinstance(query, dict) and "env" not in query:
        return None
    if not isinstance(query, dict) or not (is_ours or "external" in texts):
        raise UnknownValue("its query or its program is not known")
    if isinstance(given := query.get("set"), str):
        with suppress(ValueError):
            return query | {"parameters": json.loads(given)}
    return query


def _other_target(code: RootCode, query: dict[str, HclValue]) -> str | None:
    """The environment or region that the query names, if that is not the target's."""
    for name, own in (("env", code.scope.target.env), ("region", code.scope.target.region)):
        if isinstance(given := query.get(name), str) and code.filled(given) not in ("", own):
            return code.filled(given)
    return None


def _add(code: RootCode, query: dict[str, HclValue], at: Position, found: RootQueries) -> None:
    def text(value: HclValue) -> str:
        return "" if value is None else code.filled(as_text(value))

    keys, given = query.get("keys"), query.get("parameters")
    if stack := text(query.get("stack")):
        if stack not in code.scope.stack_keys:
            raise UnknownValue("the target has no such stack")
        known = given.items() if isinstance(given, dict) else ()
        overrides = {name: code.filled(value) for name, value in known if isinstance(value, str)}
        found.stacks.append(StackQuery(stack, overrides, at))
    elif keys:
        for each in keys if isinstance(keys, list) else [keys]:
            found.keys.append(KeysQuery([part.strip() for part in text(each).split(",") if part.strip()], at))
    elif root := text(query.get("root")):
        if root not in code.scope.root_keys:
            raise UnknownValue("the target has no such root")
        found.keys += [KeysQuery(code.scope.root(root).keys, at)] if root != code.root.key else []
    else:
        found.keys.append(KeysQuery(None, at))


def _snapshot(code: RootCode, call: Instance) -> list[KeysQuery]:
    """A snapshot holds the `keys` of the root that it was written for. An unknown path may be that of any."""
    text = code.text(call.scope, call.block.attributes["file"]) if "file" in call.block.attributes else HOLE
    path = Path(os.path.normpath(code.top.module.folder / text))
    roots = [root for root in map(code.scope.root, code.scope.root_keys) if root.snapshot]
    named = [root for root in roots if root.snapshot == path]
    is_own = HOLE in text and ".." not in text and code.root.snapshot and not call.scope.caller
    chosen = named or ([] if is_own else roots)
    return [KeysQuery(root.keys, call.block.at) for root in chosen if root.key != code.root.key]
