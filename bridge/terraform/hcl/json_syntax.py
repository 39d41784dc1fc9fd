"""JSON syntax, where only a schema tells a block from an attribute."""

import json
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.json_tree import parse_json
from bridge.model.problems import Position, error
from bridge.terraform.hcl.native_syntax import parse_expression, parse_template
from bridge.terraform.hcl.nodes import Array, Block, Expression, Literal, Object

# For each kind of block, the kinds inside it that we read, and how many labels they take.
_LABELS = {
    "": {"variable": 1, "locals": 0, "data": 2, "resource": 2, "ephemeral": 2}
    | {"module": 1, "output": 1, "provider": 1, "terraform": 0},
    "terraform": {"backend": 1, "cloud": 0},
    "provider": {"assume_role": 0},
    "resource": {"lifecycle": 0},
    "data": {"filter": 0, "dynamic": 1},
}
_WITHOUT_TEMPLATES = ("tfvars", "variable", "terraform", "backend", "cloud")
_REPEAT = "\0"  # between a repeated key and what makes it unique


def parse_json_syntax(text: str, path: Path, *, is_tfvars: bool, only_variables: bool = False) -> Block:
    root = _with_every_key(text, path)
    bodies = root.items if isinstance(root, Sequence) else [root]
    attributes: dict[str, Expression] = {}
    blocks: list[Block] = []
    for body in bodies:
        if not isinstance(body, Mapping):
            raise error("expected a JSON object", at=Position(path, body.line), fix="put the content in { }")
        if only_variables:
            body = replace(body, values={key: node for key, node in body.values.items() if _name(key) == "variable"})
        part = _block("tfvars" if is_tfvars else "", (), body, Position(path))
        attributes |= part.attributes
        blocks += part.blocks
    return Block(kind="", attributes=attributes, blocks=tuple(blocks), at=Position(path))


def _with_every_key(text: str, path: Path) -> Node:
    """Terraform reads both of two equal keys, and the tree keeps only the last, so repeats are made unique."""
    root, duplicates = parse_json(text, path)
    if not duplicates:
        return root
    ends = sorted(again.end - 1 for _, again in duplicates)
    pieces = (f"{text[start:end]}\\u0000{end}" for start, end in pairwise([0, *ends]))
    return parse_json("".join(pieces) + text[ends[-1] :], path)[0]


def _name(key: str) -> str:
    return key.partition(_REPEAT)[0]


def _block(kind: str, labels: tuple[str, ...], body: Mapping, at: Position) -> Block:
    attributes: dict[str, Expression] = {}
    blocks: list[Block] = []
    for key, node in body.values.items():
        name, here = _name(key), Position(at.file, body.keys[key].line)
        if name == "//":
            continue
        if (count := _LABELS.get(kind, {}).get(name)) is not None:
            blocks += _blocks(name, (), count, node, here)
        elif key != name and (isinstance(node, Scalar) or kind in ("tfvars", "locals")):  # others may be blocks
            raise error(f'"{name}" is given twice', at=here, fix="keep one")
        elif (kind, name) == ("variable", "type") and isinstance(node, Scalar):
            attributes[name] = parse_expression(node.text, here)
        else:
            attributes[key] = _expression(node, at.file, templates=kind not in _WITHOUT_TEMPLATES)
    return Block(kind=kind, labels=labels, attributes=attributes, blocks=tuple(blocks), at=at)


def _blocks(kind: str, labels: tuple[str, ...], count: int, node: Node, at: Position) -> Iterator[Block]:
    if isinstance(node, Sequence):
        for item in node.items:
            yield from _blocks(kind, labels, count, item, Position(at.file, item.line))
    elif isinstance(node, Scalar):
        if not node.is_null:
            raise error(f'expected a JSON object in "{kind}"', at=at, fix="run `terraform validate`")
    elif len(labels) == count:
        yield _block(kind, labels, node, at)
    else:
        for key, inner in node.values.items():
            if (label := _name(key)) != "//":
                yield from _blocks(kind, (*labels, label), count, inner, Position(at.file, node.keys[key].line))


def _expression(node: Node, path: Path, *, templates: bool) -> Expression:
    at = Position(path, node.line)
    if isinstance(node, Sequence):
        items = tuple(_expression(item, path, templates=templates) for item in node.items)
        return Array(operands=items, at=at, source="[...]")
    if isinstance(node, Mapping):
        members = (
            member for key, value in node.values.items() for member in (replace(node.keys[key], text=_name(key)), value)
        )
        return Object(operands=tuple(_expression(m, path, templates=templates) for m in members), at=at, source="{...}")
    if not node.style:
        return Literal(value=json.loads(node.text, parse_int=Decimal, parse_float=Decimal), at=at, source=node.text)
    return parse_template(node.text, at) if templates else Literal(value=node.text, at=at, source=node.text)
