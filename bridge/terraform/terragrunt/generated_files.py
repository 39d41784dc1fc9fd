"""The files that a unit's `generate` blocks write, and the code in them as far as it is known."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import BridgeError, Position
from bridge.terraform.evaluation.module_scope import ModuleScope, origin_of
from bridge.terraform.evaluation.values import HclValue, UnknownValue, as_text
from bridge.terraform.hcl.module import is_code_file, parse_file
from bridge.terraform.hcl.native_syntax import parse_native
from bridge.terraform.hcl.nodes import Access, Block, Expression, FunctionCall, Literal, Name, StringTemplate
from bridge.terraform.terragrunt.config import ScopedBlock, UnitConfig
from bridge.terraform.terragrunt.merging import split_object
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
    """The code in a `generate` block's text, or None if it cannot be parsed. `at` is where `contents` stands."""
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
    both = Block(kind="", attributes=attributes, blocks=tuple(block for body in bodies for block in body.blocks), at=at)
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
    """The block with an unknown for each gap. None if a gap may change what the block is."""
    inner = [_with_unknowns(child, at) for child in block.blocks if child.kind != _GAP]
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
    return replace(expression, at=at, operands=tuple(_moved(operand, at) for operand in expression.operands))


def _unknown(at: Position) -> Expression:
    """A reference to nothing, which evaluates to an unknown that names its source."""
    source = f"text that Terragrunt generates at {at}"
    operands = Name(name="terragrunt", at=at, source=source), Literal(value="generated", at=at, source=source)
    return Access(operands=operands, at=at, source=source)


@dataclass(frozen=True, kw_only=True, slots=True)
class GeneratedFile:
    name: str | None  # from Terraform's working folder; None where it is not known
    at: Position
    code: GeneratedCode | None = None  # None where it is not known
    keeps_existing: bool = False
    only_removes: bool = False


def generated_files(config: UnitConfig) -> Iterator[GeneratedFile]:
    by_label: dict[str, GeneratedFile | None] = {}
    for layer in config.layers:
        if isinstance(layer.file, UnknownValue):
            yield GeneratedFile(name=None, at=layer.at)
            continue
        if written := layer.file.block.attributes.get("generate"):
            members, rest = split_object(layer.file.get("generate"))
            by_label |= {label: _generated(fields, written.at) for label, fields in members.items()}
            if rest:
                yield GeneratedFile(name=None, at=written.at)
        by_label |= {"".join(generate.block.labels): _from_block(generate) for generate in layer.file.inner("generate")}
    yield from filter(None, by_label.values())
    backend = split_object(split_object(config.setting("remote_state"))[0].get("generate"))[0]
    if isinstance(path := backend.get("path"), str) and backend.get("if_exists") != "skip":
        yield GeneratedFile(name=posixpath.normpath(path), at=config.layers[-1].at, only_removes=True)


def _from_block(section: ScopedBlock) -> GeneratedFile | None:
    fields = {name: section.get(name) for name in section.block.attributes if name != "contents"}
    if contents := section.block.attributes.get("contents"):
        try:
            fields["contents"] = text_with_gaps(section.scope, contents)
        except UnknownValue as unknown:
            fields["contents"] = unknown
    return _generated(fields, section.block.at)


def _generated(fields: HclValue, at: Position) -> GeneratedFile | None:
    """The file that a `generate` block writes. None if that is nothing that Terraform reads."""
    if not isinstance(fields, dict):
        return GeneratedFile(name=None, at=at)
    path, contents, disable = fields.get("path"), fields.get("contents"), fields.get("disable")
    if disable in (True, "true") and fields.get("if_disabled") in (None, "skip"):
        return None
    if not isinstance(path, str) or "\0" in path:
        return GeneratedFile(name=None, at=at)
    name = posixpath.normpath(path)
    last = posixpath.basename(name)
    if not (is_code_file(last) or ".tfvars" in last):
        return None
    if posixpath.isabs(name):
        return GeneratedFile(name=None, at=at)
    if disable in (True, "true") and fields.get("if_disabled") == "remove":
        return GeneratedFile(name=name, at=at, only_removes=True)
    if disable not in (None, False, "false") or not isinstance(fields.get("if_exists"), str):
        return GeneratedFile(name=name, at=at)
    code = read_generated(contents, last, at) if isinstance(contents, str) else None
    return GeneratedFile(name=name, at=at, code=code, keeps_existing=fields["if_exists"] == "skip")
