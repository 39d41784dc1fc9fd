"""Where a template names a resource or a parameter: by Ref, GetAtt, Sub or DependsOn."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bridge.cloudformation.parsing.intrinsics import IntrinsicCall, call_of, is_tagged, long_call_of, sub_parts
from bridge.cloudformation.parsing.resources import WrittenResource
from bridge.document import Node, Scalar
from bridge.document.nodes import children_of, members, scalars
from bridge.model.dynamic_references import HOLE

LOOP_VARIABLE = re.compile(r"[$&]\{(\w+)\}")


class Naming(NamedTuple):
    """One place that names a logical id."""

    text: str  # the id and any attribute, with a HOLE for each part that a loop fills in
    node: Scalar | None  # None if a function makes the id
    start: int = 0  # in the node's text

    @property
    def name(self) -> str:
        return self.text.partition(".")[0]


def as_pattern(name: str) -> str:
    return LOOP_VARIABLE.sub(HOLE, name)


def namings_in(node: Node | None) -> Iterator[Naming]:
    """Those of the functions in a node. One that aliases repeat comes once for each."""
    if node is None:
        return
    for call in filter(None, (call_of(node), long_call_of(node) if is_tagged(node) else None)):
        yield from _named_by(call)
    for child in children_of(node):
        yield from namings_in(child)


def depends_on(resource: WrittenResource) -> list[Naming]:
    node = members(resource.node).get("DependsOn")
    return [Naming(as_pattern(scalar.text), scalar) for scalar in scalars(node)] if node else []


def _named_by(call: IntrinsicCall) -> Iterator[Naming]:
    first = call.items[0] if call.items else call.argument
    if call.name == "Sub" and isinstance(first, Scalar):
        own = members(call.items[1]) if len(call.items) > 1 else {}
        for offset, text, is_variable in sub_parts(first.text):
            if is_variable and text not in own:
                yield Naming(text, first, first.text.index(text, offset))
    elif call.name in ("Ref", "GetAtt"):
        if isinstance(first, Scalar) and (first is call.scalar or not is_tagged(first)):
            parts = [item.text for item in call.items[1:] if isinstance(item, Scalar)]
            yield Naming(as_pattern(".".join((first.text, *parts))), first)
        else:
            inner = long_call_of(first) or call_of(first)
            yield Naming(
                as_pattern(inner.scalar.text) if inner and inner.name == "Sub" and inner.scalar else HOLE, None
            )
