"""JSON syntax, where only a schema tells a block from an attribute."""

import json
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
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
    "data": {"filter": 0, "dynamic": 1},
}
_WITHOUT_TEMPLATES = ("tfvars", "variable", "terraform", "backend", "cloud")


def parse_json_syntax(text: str, path: Path, *, is_tfvars: bool) -> Block:
    root, duplicates = parse_json(text, path)
    for _, again in duplicates:
        if again.text != "//":  # Terraform reads both of two equal keys, and the tree keeps only the last
            raise error(f'"{again.text}" is given twice', at=Position(path, again.line), fix="merge the two")
    if not isinstance(root, Mapping):
        raise error("expected a JSON object", at=Position(path, root.line), fix="put the content in { }")
    return replace(_block("tfvars" if is_tfvars else "", (), root, Position(path)), kind="")


def _block(kind: str, labels: tuple[str, ...], body: Mapping, at: Position) -> Block:
    attributes: dict[str, Expression] = {}
    blocks: list[Block] = []
    for name, node in body.values.items():
        here = Position(at.file, body.keys[name].line)
        if name == "//":
            continue
        if (count := _LABELS.get(kind, {}).get(name)) is not None:
            blocks += _blocks(name, (), count, node, here)
        elif (kind, name) == ("variable", "type") and isinstance(node, Scalar):
            attributes[name] = parse_expression(node.text, here)
        else:
            attributes[name] = _expression(node, at.file, templates=kind not in _WITHOUT_TEMPLATES)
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
        for label, inner in node.values.items():
            if label != "//":
                yield from _blocks(kind, (*labels, label), count, inner, Position(at.file, node.keys[label].line))


def _expression(node: Node, path: Path, *, templates: bool) -> Expression:
    at = Position(path, node.line)
    if isinstance(node, Sequence):
        items = tuple(_expression(item, path, templates=templates) for item in node.items)
        return Array(operands=items, at=at, source="[...]")
    if isinstance(node, Mapping):
        members = (member for name, value in node.values.items() for member in (node.keys[name], value))
        return Object(operands=tuple(_expression(m, path, templates=templates) for m in members), at=at, source="{...}")
    if not node.style:
        return Literal(value=json.loads(node.text, parse_int=Decimal, parse_float=Decimal), at=at, source=node.text)
    return parse_template(node.text, at) if templates else Literal(value=node.text, at=at, source=node.text)
