"""Which blocks an expression refers to, and where a module uses each part of its data sources."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import Enum, auto
from typing import NamedTuple

from bridge.model.problems import Position
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.native_syntax import parse_expression
from bridge.terraform.hcl.nodes import (
    Access,
    Block,
    Expression,
    For,
    FunctionCall,
    Literal,
    Name,
    Splat,
    StringTemplate,
    Unevaluated,
    key_of,
    literal_text,
    reference_path,
    split_reference,
)
from bridge.terraform.roots.source_types import lookup_blocks, source_type

_KINDS = {"local": "locals", "module": "module", "data": "data", "ephemeral": "ephemeral"}
_GAP = r"(?:\s|(?:#|//)[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*"  # spaces and comments
_SPLAT = re.compile(rf"{_GAP}(\[{_GAP}\*{_GAP}\]|\.{_GAP}\*)")
_ARITHMETIC = ("+", "-", "*", "/", "%")
# Functions that take a list, and in which arguments. `length` also takes text and maps, but seldom does.
_TAKES_LIST = (
    dict.fromkeys(("length", "element", "slice", "index", "contains", "chunklist", "one", "sort"), slice(1))
    | dict.fromkeys(("distinct", "compact", "flatten", "reverse", "tolist", "toset"), slice(1))
    | dict.fromkeys(("concat", "coalescelist", "zipmap", "setunion", "setintersection"), slice(None))
    | dict.fromkeys(("setsubtract", "setproduct"), slice(None))
    | {"join": slice(1, None)}
)


def referenced_blocks(module: Module, expression: Expression) -> list[Block]:
    found = []
    for node in expression.walk():
        if isinstance(node, Access) and len(path := reference_path(node)) in (2, 3):
            found += _declared(module, *path)
        elif isinstance(node, Literal) and isinstance(node.value, str) and node.at.file.suffix == ".json":
            found += _declared(module, *node.value.split(".")[:3])  # JSON has depends_on and provider as plain text
    return list(dict.fromkeys(found))


def needed_by(module: Module, provider: Block) -> set[Block]:
    """The blocks that Terraform evaluates before it can configure the provider."""
    found, pending = set(), [provider]
    while pending:
        if (block := pending.pop()) not in found:
            found.add(block)
            pending += (
                needed for expression in block.expressions() for needed in referenced_blocks(module, expression)
            )
    return found


def _declared(module: Module, start: str, *labels: str) -> list[Block]:
    if start == "aws":
        providers = module.of_kind("provider")
        return [provider for provider in providers if (literal_text(provider.attributes.get("alias")),) == labels]
    block = module.declared.get((_KINDS[start], *labels) if start in _KINDS else ("resource", start, *labels))
    return [block] if block else []


class Shape(Enum):
    """What a use shows the type of an output to be."""

    LIST = auto()  # of plain items
    NESTED = auto()  # a map, or a list of lists or maps
    SCALAR = auto()  # a bool or a number
    COMPARED = auto()  # with something whose type is not known, and as text it may no longer be equal


@dataclass(frozen=True, kw_only=True, slots=True)
class LookupUse:
    """One reference to a data source."""

    at: Position
    source: str  # up to the attribute, or to the output's name
    within: Block
    index: Expression | None = None  # which instance, where there is a count or for_each
    attribute: str | None = None  # None where the data source is used whole
    output: str | None = None
    shape: Shape | None = None  # what this use shows the output to be
    after_splat: str | None = None  # in a splat over the data source, what follows; `source` is then all of it
    # Where all instances go to a `for` or to length(): the attributes that are read of each.
    item_attributes: tuple[str, ...] | None = None
    is_in_try: bool = False  # or in can(), so an error here gives another value and does not stop the plan
    argument: str = ""  # the name of the attribute that holds it

    def may_read(self, instance: str | int | None) -> bool:
        return not isinstance(self.index, Literal) or str(self.index.value) == str(instance)


class _Reference(NamedTuple):
    kind: str
    steps: list[Access]
    parent: Expression | None
    is_in_try: bool


def uses_in(module: Module) -> dict[Block, list[LookupUse]]:
    found: defaultdict[Block, list[LookupUse]] = defaultdict(list)
    types = {block.labels[0] for block in lookup_blocks(module)}
    for within in module.blocks if types else ():
        for name, expression in within.arguments(*types):
            for kind, steps, parent, is_in_try in _references(expression):
                if block := module.declared.get((kind, *(str(key_of(step)) for step in steps[:2]))):
                    use = _splat_use(block, steps, parent, within) or _use(block, steps, parent, within)
                    found[block].append(replace(use, is_in_try=is_in_try, argument=name))
    return found


def is_write_only(module: Module, use: LookupUse) -> bool:
    """Whether the value goes only to write-only arguments, directly or through locals."""
    verdicts: dict[Block, bool] = {}

    def takes_it(block: Block, argument: str) -> bool:
        if block.kind != "locals":
            return block.kind == "resource" and argument.endswith("_wo")
        if block not in verdicts:
            verdicts[block] = False  # for a local that refers to itself
            users = (
                takes_it(user, name)
                for user in module.blocks
                for name, expression in user.arguments(argument)
                if block in referenced_blocks(module, expression)
            )
            verdicts[block] = next(users, False) and all(users)
        return verdicts[block]

    with suppress(RecursionError):
        return takes_it(use.within, use.argument)
    return False


def _references(expression: Expression) -> Iterator[_Reference]:
    """Each reference to a data source, and the expression around it."""
    pending: list[tuple[Expression, Expression | None, bool]] = [(expression, None, False)]
    while pending:
        whole, parent, is_in_try = pending.pop()
        start, steps = split_reference(whole)
        if isinstance(start, Name) and start.name in ("data", "ephemeral") and len(steps) > 1:
            yield _Reference(start.name, steps, parent, is_in_try)
        function = start.function if isinstance(start, FunctionCall) else None
        pending += ((step.operands[1], None, is_in_try) for step in reversed(steps))
        for operand in reversed(start.operands):
            is_caught = function == "can" or (function == "try" and operand is not start.operands[-1])
            pending.append((operand, start, is_in_try or is_caught))


def _after_splat(reference: Expression, parent: Expression | None) -> str | None:
    """`.b` of `a[*].b` or `a.*.b`."""
    if not isinstance(parent, Unevaluated) or not parent.source.startswith(reference.source):
        return None
    splat = _SPLAT.match(parent.source, len(reference.source))
    return parent.source[splat.end() :] if splat else None


def _splat_use(block: Block, steps: list[Access], parent: Expression | None, within: Block) -> LookupUse | None:
    """The use that a splat makes of each instance. Over a for_each, a splat takes the whole map as its one item."""
    if parent is None or len(steps) > 2 or "for_each" in block.attributes:
        return None
    if not (rest := _after_splat(steps[-1], parent)):
        return None
    single = steps[-1].source + "[0]" * ("count" in block.attributes) + rest
    start, inner = split_reference(parse_expression(single, parent.at))
    if not isinstance(start, Name) or (isinstance(parent, Splat) and parent.later_keys):
        return None
    use = _use(block, inner, None, within)
    return replace(use, at=steps[0].at, source=parent.source, index=None, after_splat=single[len(use.source) :])


def _use(block: Block, steps: list[Access], parent: Expression | None, within: Block) -> LookupUse:
    first = 3 if block.attributes.keys() & {"count", "for_each"} else 2
    attribute, output, *_ = [*map(key_of, steps[first:]), None, None]
    use = LookupUse(at=steps[0].at, source=steps[-1].source, within=within)
    if len(steps) < first:
        return replace(use, item_attributes=_item_attributes(steps[-1], parent))
    if not isinstance(attribute, str):
        return use
    use = replace(use, attribute=attribute, index=steps[2].operands[1] if first == 3 else None)
    if (type := source_type(block)) and type.has_outputs and attribute == "outputs" and isinstance(output, str):
        shape = _shape(steps[first + 1], steps[first + 2 :], parent)
        return replace(use, source=steps[first + 1].source, output=output, shape=shape)
    return replace(use, source=steps[first].source)


def _item_attributes(instances: Expression, parent: Expression | None) -> tuple[str, ...] | None:
    if isinstance(parent, FunctionCall) and parent.function in ("length", "keys"):
        return ()
    if not isinstance(parent, For) or parent.collection is not instances:
        return None
    nodes = list(parent.walk())
    items = [node for node in nodes if isinstance(node, Name) and node.name == parent.names[-1]]
    keys = [key_of(node) for node in nodes if isinstance(node, Access) and node.operands[0] in items]
    names = [key for key in keys if isinstance(key, str)]
    return tuple(dict.fromkeys(names)) if len(names) == len(items) else None


def _shape(output: Access, further: list[Access], parent: Expression | None) -> Shape | None:
    if further:
        if len(further) > 1 or isinstance(key_of(further[0]), str):
            return Shape.NESTED
        key = further[0].operands[1]
        is_computed = key.source == "count.index" or (isinstance(key, FunctionCall) and key.function in _ARITHMETIC)
        return Shape.LIST if is_computed or isinstance(key_of(further[0]), Decimal) else None
    if (rest := _after_splat(output, parent)) is not None:
        return Shape.NESTED if rest else Shape.LIST
    if isinstance(parent, FunctionCall) and output in parent.operands[_TAKES_LIST.get(parent.function, slice(0))]:
        return Shape.LIST
    if isinstance(parent, FunctionCall) and parent.function in ("==", "!="):
        other = next(operand for operand in parent.operands if operand is not output)
        if isinstance(other, Literal):
            return Shape.SCALAR if isinstance(other.value, bool | Decimal) else None
        return None if isinstance(other, StringTemplate) and len(other.operands) != 1 else Shape.COMPARED
    return None
