"""Find the parameters that a template puts, as they are, into a property with a credential's name."""

from bridge.cloudformation.parsing.intrinsics import ref_name
from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.references.expressions import all_expressions
from bridge.model.credentials import why_credential


def credential_properties(template: Template) -> dict[str, str]:
    """By parameter. One that is only part of such a property may be a secret's name. Use through `derived`."""
    return {
        name: last
        for expression in all_expressions(template)
        for last in expression.context.destination.property[-1:]
        if (name := ref_name(expression.node)) and why_credential(last)
    }
