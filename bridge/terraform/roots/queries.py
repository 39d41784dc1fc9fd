"""What a root's code asks of parambridge, by its packaged modules or by an `external` data source."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position
from bridge.model.reads import Unread, UnreadKind
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import HclValue, UnknownValue, text_or_none
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.roots.code import RootCode
from bridge.terraform.roots.modules import WalkedBlock

_Arguments = dict[str, HclValue]


class KeysQuery(NamedTuple):
    """A block that asks for keys."""

    patterns: Sequence[str] | None  # None for every key but outputs and exports
    at: Position


class StackQuery(NamedTuple):
    """A block that deploys one of the manifest's stacks."""

    key: str
    overrides: Mapping[str, str]  # those that are known
    at: Position


def is_external(block: Block) -> bool:
    return block.kind == "data" and block.labels[:1] == ("external",) and {"program", "query"} <= {*block.attributes}


def queries_of(code: RootCode, walked: WalkedBlock) -> Iterator[KeysQuery | StackQuery | Unread]:
    """What one block asks for, and what cannot be told of it."""
    scope, block, packaged = walked.scope, walked.block, None
    if block.kind == "module" and not walked.is_entered:
        module, packaged, is_remote = code.callee(scope.module, block)
        if is_remote or module:  # the walk leaves out a module that calls itself, and those beyond its limit
            may_ask = "keys" in block.attributes and not packaged
            yield Unread(kind=UnreadKind.BLOCK, at=block.at, name=block.address, may_read_keys=may_ask)
    try:
        if packaged == "snapshot":
            yield from _snapshot(code, scope, block)
        elif (query := _query(scope, block, packaged)) is not None:
            if other := _other_target(code, query):
                yield Unread(kind=UnreadKind.OTHER_TARGET, at=block.at, name=block.address, target=other)
            yield from _asked_for(code, query, block.at)
    except UnknownValue:
        yield Unread(kind=UnreadKind.QUERY, at=block.at, name=block.address, may_read_keys=True)


def _query(scope: ModuleScope, block: Block, packaged: str | None) -> _Arguments | None:
    """The arguments of the block's query. None unless the block asks parambridge for values."""
    if packaged in ("parameters", "stack"):
        names = ("env", "region", *(("stack", "parameters") if packaged == "stack" else ("keys", "root")))
        return {name: scope.attempt(block.attributes[name]) for name in names if name in block.attributes}
    if not is_external(block):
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


def _other_target(code: RootCode, query: _Arguments) -> str | None:
    """The environment or region that the query names, if that is not the target's."""
    for name, own in (("env", code.scope.target.env), ("region", code.scope.target.region)):
        if isinstance(given := query.get(name), str) and code.filled(given) not in ("", own):
            return code.filled(given)
    return None


def _asked_for(code: RootCode, query: _Arguments, at: Position) -> Iterator[KeysQuery | StackQuery]:
    def text(value: HclValue) -> str:
        return code.filled(text_or_none(value) or "")

    keys, given = query.get("keys"), query.get("parameters")
    if stack := text(query.get("stack")):
        if stack not in code.scope.stack_keys:
            raise UnknownValue("the target has no such stack")
        known = given.items() if isinstance(given, dict) else ()
        yield StackQuery(stack, {name: code.filled(value) for name, value in known if isinstance(value, str)}, at)
    elif keys:
        for item in keys if isinstance(keys, list) else [keys]:
            yield KeysQuery([part.strip() for part in text(item).split(",") if part.strip()], at)
    elif root := text(query.get("root")):
        if root not in code.scope.root_keys:
            raise UnknownValue("the target has no such root")
        if root != code.root.key:
            yield KeysQuery(code.scope.root(root).keys, at)
    else:
        yield KeysQuery(None, at)


def _snapshot(code: RootCode, scope: ModuleScope, call: Block) -> list[KeysQuery]:
    """A snapshot holds the `keys` of the root that it was written for. An unknown path may be that of any."""
    text = code.text(scope, call.attributes["file"]) if "file" in call.attributes else HOLE
    path = Path(os.path.normpath(code.top.module.folder / text))
    roots = [root for root in map(code.scope.root, code.scope.root_keys) if root.snapshot]
    named = [root for root in roots if root.snapshot == path]
    is_own = HOLE in text and ".." not in text and code.root.snapshot and not scope.caller
    chosen = named or ([] if is_own else roots)
    return [KeysQuery(root.keys, call.at) for root in chosen if root.key != code.root.key]
