"""Find what switches a reference off. With another value there, a deploy would read it without a pin."""

from contextlib import suppress

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.template import NestedTemplate, Templates
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.expressions import TemplateExpression
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.cloudformation.references.uses import parameters_by_default, written_references
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved


def switches_of_unused(root: StackScope) -> set[texts.Dependency]:
    """What decides the conditions and mappings that leave references out of use here, or a child that has some."""
    found: set[texts.Dependency] = set()
    unused = {(each.path, each.at) for each in root.report.skipped if each.cause is Reason.UNUSED}
    for scope in root.build.scopes if unused else ():
        nodes = {use.expression for use in written_references(scope.template) if (scope.path, use.at) in unused}
        for expression in scope.expressions.marked:
            if expression.node in nodes:
                with suppress(Unresolved):
                    found |= _switches(scope, expression)
    for scope in root.build.scopes:
        for name, child in scope.nested.items():
            # A template that is switched off need not exist.
            with suppress(Unresolved, BridgeError):
                condition = child.resource.condition
                if condition and name not in scope.children and _may_read(root.build.templates, child):
                    found |= scope.known_conditions.get(condition).needs
    return found


def _may_read(templates: Templates | None, child: NestedTemplate) -> bool:
    if templates is None:
        return False
    template = templates.read(child.path)
    is_typed = any(each.ssm_value_type for each in template.parameters.values())
    return is_typed or bool(template.children) or not all(use.is_versioned for use in written_references(template))


def _switches(scope: StackScope, expression: TemplateExpression) -> texts.Dependencies:
    for condition, wanted in expression.context.guards:
        holds, needs = scope.known_conditions.get(condition)
        if holds is not None and holds != wanted:
            return needs
    # A Default that is only a part of the text chooses nothing.
    owners = scope.template.derived(parameters_by_default)
    found = texts.NO_DEPENDENCIES
    for piece in texts.pieces_in(scope.evaluate_apart(expression.node, {}, fetching=False)):
        owner = owners.get(piece.node)
        found |= piece.needs - {texts.ParameterId(scope.path, owner.name)} if owner else piece.needs
    return found
