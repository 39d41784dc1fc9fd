"""Read the text of a `generate` block as code, where some pieces of that text are not known."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import BridgeError, Position
from bridge.terraform.evaluation.module_scope import ModuleScope, origin_of
from bridge.terraform.evaluation.values import UnknownValue, as_text
from bridge.terraform.hcl.module import parse_file
from bridge.terraform.hcl.native_syntax import parse_native
from bridge.terraform.hcl.nodes import Access, Block, Expression, FunctionCall, Literal, Name, StringTemplate
from bridge.terraform.terragrunt.scope import FileScope

# Stands for an unknown piece. It is valid HCL both inside a string and outside one.
_GAP = "parambridge_unknown_text"
_GAP_ON_ITS_OWN_LINE = re.compile(rf"^[ \t]*(?:{_GAP}[ \t]*)+$", re.MULTILINE)
_MAX_DEPTH = 6
_MAX_LENGTH = 2**20


class GeneratedCode(NamedTuple):
    file: Block
    is_whole: bool  # False where an unknown piece may hold whole blocks


def text_with_gaps(scope: ModuleScope, expression: Expression, depth: int = 0) -> str:
    value = scope.attempt(expression)
    if not isinstance(value, UnknownValue | list | dict | None):
        return value if isinstance(value, str) else as_text(value)
    scope, expression = origin_of(scope, expression)
    match expression:
        case StringTemplate(operands=parts) if depth < _MAX_DEPTH:
            text = ""
            for part in parts:
                if len(text := text + text_with_gaps(scope, part, depth + 1)) > _MAX_LENGTH:
                    return _GAP
            return text
        case FunctionCall(function="?", operands=(condition, yes, no)) if depth < _MAX_DEPTH:
            if isinstance(chosen := scope.attempt(condition), bool):
                return text_with_gaps(scope, yes if chosen else no, depth + 1)
            return _either([text_with_gaps(scope, side, depth + 1) for side in (yes, no)], expression.at)
        case FunctionCall(function="templatefile", operands=(path, values)) if isinstance(scope, FileScope):
            if depth < _MAX_DEPTH:
                return text_with_gaps(*scope.template(path, values), depth + 1)
    return _GAP


def read_generated(text: str, name: str, at: Position) -> GeneratedCode | None:
    """None if the text cannot be parsed. `at` is where its `contents` stands."""
    if name.endswith(".json") and _GAP in text:
        return None
    if (file := _parsed(text, at.file.with_name(name))) is None:
        return None
    blocks = [_with_unknowns(block, at) for block in file.blocks]
    is_whole = _GAP not in file.attributes and all(block.kind != _GAP for block in file.blocks) and all(blocks)
    attributes = _attributes(file, at)
    kept = tuple(block for block in blocks if block and block.kind != _GAP)
    return GeneratedCode(Block(kind="", attributes=attributes, blocks=kept, at=Position(at.file)), is_whole)


def unknown_provider(at: Position) -> Block:
    """A default provider that may reach any region and account."""
    return _with_any_connection(Block(kind="provider", labels=("aws",), attributes={}, at=at))


@lru_cache(maxsize=1024)
def _parsed(text: str, path: Path) -> Block | None:
    for attempt in dict.fromkeys((text, _GAP_ON_ITS_OWN_LINE.sub(f"{_GAP} {{}}", text))):
        try:
            return (parse_file if path.suffix == ".json" else parse_native)(attempt, path)
        except (BridgeError, RecursionError):
            continue
    return None


def _either(texts: list[str], at: Position) -> str:
    """Where a choice is between lines of code, those lines with every value unknown."""
    bodies = [body for text in texts if (body := _parsed(text, at.file))]
    attributes = {name: value for body in bodies for name, value in body.attributes.items()}
    both = Block(kind="", attributes=attributes, blocks=tuple(each for body in bodies for each in body.blocks), at=at)
    if len(bodies) < len(texts) or not (both.attributes or both.blocks):
        return _GAP
    return "\n".join((f"\n# {_GAP}", *_outline(both), ""))


def _outline(block: Block) -> Iterator[str]:
    """An alias stays, so that a provider that may be missing is not taken for the default one."""
    for name, value in block.attributes.items():
        yield f"{name} = {value.source if (block.kind, name) == ('provider', 'alias') else _GAP}"
    for inner in block.blocks:
        yield " ".join((inner.kind, *(f'"{label}"' for label in inner.labels), "{"))
        if inner.kind in ("data", "resource", "module") and {"count", "for_each"}.isdisjoint(inner.attributes):
            yield f"count = {_GAP}"
        yield from _outline(inner)
        yield "}"


def _with_unknowns(block: Block, at: Position) -> Block | None:
    """None if an unknown piece may change what the block is."""
    inner = [_with_unknowns(each, at) for each in block.blocks if each.kind != _GAP]
    result = replace(block, attributes=_attributes(block, at), blocks=tuple(filter(None, inner)), at=at)
    if any(_GAP in name for name in block.labels):
        return None
    if len(result.blocks) == len(block.blocks) and not any(_GAP in name for name in block.attributes):
        return result
    if block.kind != "provider":
        return None
    # Without an alias, the unknown piece may hold one, and then none of this is the default provider's.
    return _with_any_connection(result if "alias" in block.attributes else replace(result, attributes={}))


def _with_any_connection(provider: Block) -> Block:
    unknown = _unknown(provider.at)
    role = Block(kind="assume_role", attributes={"role_arn": unknown}, at=provider.at)
    attributes = {"region": unknown, "profile": unknown, **provider.attributes}
    return replace(provider, attributes=attributes, blocks=(*provider.blocks, role))


def _attributes(block: Block, at: Position) -> dict[str, Expression]:
    return {
        name: _unknown(at) if _GAP in value.source else _moved(value, at) for name, value in block.attributes.items()
    }


def _moved(expression: Expression, at: Position) -> Expression:
    """The generated file is in no repository, so a message points at the block that writes it."""
    return replace(expression, at=at, operands=tuple(_moved(each, at) for each in expression.operands))


def _unknown(at: Position) -> Expression:
    """A reference to nothing, which evaluates to an unknown that names its source."""
    source = f"text that Terragrunt generates at {at}"
    operands = Name(name="terragrunt", at=at, source=source), Literal(value="generated", at=at, source=source)
    return Access(operands=operands, at=at, source=source)
