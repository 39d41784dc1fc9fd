"""Follow a parameter's value into the parameters of nested stacks."""

from collections.abc import Iterator

from bridge.cloudformation.parsing.nested_templates import StackPath, nested_templates
from bridge.cloudformation.parsing.template import Parameter, Template, Templates
from bridge.cloudformation.references.expressions import expressions_of
from bridge.manifest.stack import Stack
from bridge.model.problems import BridgeError


def passed_on(template: Template) -> dict[str, list[tuple[str, str]]]:
    """For each parameter, the nested stacks and their parameters that it is passed to. Use through `derived`."""
    found: dict[str, list[tuple[str, str]]] = {}
    for expression in template.derived(expressions_of).all:
        destination = expression.context.destination
        if destination.passed_as:
            for name in expression.parameters:
                found.setdefault(name, []).append((destination.name, destination.passed_as))
    return found


def receivers(
    stack: Stack, templates: Templates, template: Template, path: StackPath, name: str
) -> Iterator[tuple[Template, Parameter]]:
    """The parameters of local templates, at any depth, that this one is passed to under any condition."""
    waiting, seen = [(template, path, name)], set[Parameter]()
    for parent, above, passed in waiting:
        children = nested_templates(stack, parent, above)
        for logical_id, received in parent.derived(passed_on).get(passed, ()) if children else ():
            try:
                child = templates.read(children[logical_id].path) if logical_id in children else None
            except BridgeError:  # it is reported if the stack deploys it
                continue
            if child and (parameter := child.parameters.get(received)) and parameter not in seen:
                seen.add(parameter)
                waiting.append((child, (*above, logical_id), received))
                yield child, parameter
