"""Where a module's code uses its data sources, and which part of each."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from bridge.errors import Position
from bridge.terraform.hcl import Module
from bridge.terraform.hcl_nodes import Access, Block, Expression, Name
from bridge.terraform.scan_scope import key_of, split_reference

_WITH_OUTPUTS = ("aws_cloudformation_stack", "terraform_remote_state")


@dataclass(frozen=True, kw_only=True, slots=True)
class Use:
    at: Position
    source: str  # up to the attribute, or to the output's name
    within: Block
    attribute: str | None  # None where the data source is used whole
    output: str | None = None
    then: str | Decimal | None = None  # the key that is taken from the output next


def uses_in(module: Module) -> dict[Block, list[Use]]:
    found: defaultdict[Block, list[Use]] = defaultdict(list)
    for within in module.blocks:
        for expression in within.expressions():
            for steps in _data_references(expression):
                if block := module.declared.get(("data", *(str(key_of(step)) for step in steps[:2]))):
                    found[block].append(_use(block, steps, within))
    return found


def _data_references(expression: Expression) -> Iterator[list[Access]]:
    pending = [expression]
    while pending:
        start, steps = split_reference(pending.pop())
        if isinstance(start, Name) and start.name == "data" and len(steps) > 1:
            yield steps
        pending += reversed([*start.operands, *(step.operands[1] for step in steps)])


def _use(block: Block, steps: list[Access], within: Block) -> Use:
    first = 3 if "count" in block.attributes else 2
    attribute, output, then, *_ = [*map(key_of, steps[first:]), None, None, None]
    if not isinstance(attribute, str):
        return Use(at=steps[0].at, source=steps[-1].source, within=within, attribute=None)
    if block.labels[0] in _WITH_OUTPUTS and attribute == "outputs" and isinstance(output, str):
        source = steps[first + 1].source
        return Use(at=steps[0].at, source=source, within=within, attribute=attribute, output=output, then=then)
    return Use(at=steps[0].at, source=steps[first].source, within=within, attribute=attribute)
