"""What a parent passes to a nested stack's parameters: in one deploy, and under any condition."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.evaluation.text import Result, Text
from bridge.cloudformation.parsing.intrinsics import MARK, call_of, ref_name
from bridge.cloudformation.parsing.nested_templates import StackPath
from bridge.cloudformation.parsing.template import Parameter, Resource, Template
from bridge.cloudformation.references.expressions import TemplateExpressions, all_expressions
from bridge.cloudformation.references.uses import written_references
from bridge.document import Node
from bridge.document.nodes import members
from bridge.model.credentials import why_credential

# Gives the template of the nested stack at a path, from its parent's. None if it is not followed.
ChildReader = Callable[[Template, StackPath], Template | None]


def passed_node(parent: Evaluator, child: Resource, name: str) -> Node | None:
    """What is written for one parameter, or else the undecided Fn::If or the macro that hides it.

    None means that the parameter takes its Default.
    """
    node = parent.branch(child.child_parameters)
    if node and not call_of(node):
        node = parent.branch(members(node).get(name))
    return None if node and ref_name(node) == "AWS::NoValue" else node


def passed_text(parent: Evaluator, child: Resource, name: str) -> Text | None:
    """What one parameter is given, with placeholders for what is not known. None means that it takes its Default."""
    if (node := passed_node(parent, child, name)) is None:
        return None
    result = parent.evaluate_apart(node, {}, fetching=False)
    return None if texts.is_absent(result) else _joined(result)


def received_value(parent: Evaluator, child: Resource, parameter: Parameter) -> str | None:
    """The value that the child's parameter holds. None if only the deploy can tell, or it is given nothing."""
    if (text := passed_text(parent, child, parameter.name)) is None:
        return parameter.default
    value = texts.exact(text)
    return None if value is None or MARK.search(value) else value  # the parent resolves a reference first


def _joined(result: Result) -> Text:
    if not isinstance(result, list):
        return texts.pieces_in(result)
    items = (_joined(item) for item in result if not texts.is_absent(item))
    return tuple(piece for item in items for piece in (*texts.known(","), *item))[1:] or texts.known("")


class Receivers(NamedTuple):
    """A parameter, then each parameter of a nested stack, at any depth, that it is passed to under any condition."""

    parameters: list[tuple[Template, Parameter]]

    @property
    def hidden_in(self) -> str | None:
        """The first of them that is NoEcho."""
        return next((parameter.name for _, parameter in self.parameters if parameter.no_echo), None)

    @property
    def names(self) -> list[str]:
        """Their names, then those of the password properties that they are put in."""
        properties = (
            template.derived(_credential_properties).get(parameter.name) for template, parameter in self.parameters
        )
        return [*(parameter.name for _, parameter in self.parameters), *filter(None, properties)]

    @property
    def is_in_a_reference(self) -> bool:
        """Whether one of them is written inside a dynamic reference."""
        return any(parameter.name in template.derived(_in_references) for template, parameter in self.parameters)


def receivers_of(template: Template, name: str, read_child: ChildReader, path: StackPath = ()) -> Receivers:
    """Follow a parameter of the template at `path` down into its nested stacks."""
    first = template.parameters[name]
    found, seen = [(template, first, path)], {first}
    for parent, passed, above in found:
        for logical_id, received in passed_on(parent, passed.name):
            child = read_child(parent, (*above, logical_id))
            if child and (parameter := child.parameters.get(received)) and parameter not in seen:
                seen.add(parameter)
                found.append((child, parameter, (*above, logical_id)))
    return Receivers([(template, parameter) for template, parameter, _ in found])


def passed_on(template: Template, name: str) -> list[tuple[str, str]]:
    """The logical id of each nested stack that a parameter goes into, with the name of the parameter there."""
    return template.derived(_passed_on).get(name, [])


def passed_unchanged(child: Resource) -> Iterator[tuple[str, str]]:
    """Each name that the parent passes by a plain Ref, with the child's parameter that gets it."""
    return ((own, name) for name, node in members(child.child_parameters).items() if (own := ref_name(node)))


def _passed_on(template: Template) -> dict[str, list[tuple[str, str]]]:
    found: dict[str, list[tuple[str, str]]] = {}
    has_children = any(resource.child_parameters for resource in template.resources.values())
    for expression in template.derived(TemplateExpressions).all if has_children else ():
        destination = expression.context.destination
        if destination.passed_as:
            for name in expression.parameters:
                found.setdefault(name, []).append((destination.name, destination.passed_as))
    return found


def _credential_properties(template: Template) -> dict[str, str]:
    """The property with a credential's name that each parameter is the whole of. A part may be a secret's name."""
    return {
        name: last
        for expression in all_expressions(template)
        for last in expression.context.destination.property[-1:]
        if (name := ref_name(expression.node)) and why_credential(last)
    }


def _in_references(template: Template) -> set[str]:
    return {piece.unknown.name for use in written_references(template) for piece in use.pieces if piece.unknown}
