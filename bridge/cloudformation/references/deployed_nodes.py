"""Walk the parts of a template that a deploy has, or may have: each round of a loop, and no false branch."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.cloudformation.evaluation.evaluator import Evaluator, Variables
from bridge.cloudformation.parsing.intrinsics import Looped, call_of, looped_members
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.references.uses import rounds_of
from bridge.document import Node, Sequence
from bridge.document.nodes import members


class DeployedNode(NamedTuple):
    """A node in one round of the loops around it."""

    node: Node
    key: str  # of the nearest mapping around it
    variables: Variables
    undecided: str | None  # a condition that it needs, and that is not known


def deployed_entries(evaluator: Evaluator, section: str) -> Iterator[DeployedNode]:
    """The resources, the outputs or the Globals."""
    if top := evaluator.template.sections.get(section):
        for logical_id, entry in looped_members(Looped(top)):
            yield from deployed_rounds(evaluator, logical_id, entry)


def deployed_rounds(evaluator: Evaluator, logical_id: str, entry: Looped) -> Iterator[DeployedNode]:
    """One resource or output, once for each round of its loops in which its condition may hold."""
    condition = text_of(members(entry.node).get("Condition"))
    for variables in rounds_of(entry.loops, evaluator):
        holds = evaluator.conditions.get(condition, variables).holds if condition else True
        if holds is not False:
            yield DeployedNode(entry.node, logical_id, variables, None if holds else condition)


def deployed_branches(evaluator: Evaluator, top: DeployedNode) -> Iterator[DeployedNode]:
    """What a node may stand for, once each Fn::If is taken."""
    nodes = evaluator.conditions.branches(top.node, top.variables)
    call, undecided = call_of(top.node), top.undecided
    if call and call.name == "If" and call.items:
        condition = text_of(call.items[0]) or ""
        if len(nodes) > 1 or evaluator.conditions.get(condition, top.variables).holds is None:
            undecided = condition
    return (top._replace(node=node, undecided=undecided) for node in nodes)


def deployed_nodes(evaluator: Evaluator, top: DeployedNode) -> Iterator[DeployedNode]:
    """The node and all that is inside it."""
    for side in deployed_branches(evaluator, top):
        yield side
        items = side.node.items if isinstance(side.node, Sequence) else ()
        for child in (*(side._replace(node=item) for item in items), *_members(evaluator, side)):
            yield from deployed_nodes(evaluator, child)


def _members(evaluator: Evaluator, parent: DeployedNode) -> Iterator[DeployedNode]:
    for key, (node, loops) in looped_members(Looped(parent.node)):
        for variables in rounds_of(loops, evaluator):
            yield DeployedNode(node, key, {**parent.variables, **variables}, parent.undecided)
