"""Find what switches a reference off. With another value there, a deploy would read it without a pin."""

from contextlib import suppress

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.expressions import TemplateExpression
from bridge.cloudformation.references.skip_reasons import Reason
from bridge.cloudformation.references.uses import parameters_by_default, written_references
from bridge.resolve import Unresolved


def switches_of_unused(root: StackScope) -> set[texts.Dependency]:
    """What decides the conditions and mappings that leave references out of use in this target."""
    found: set[texts.Dependency] = set()
    unused = {(each.path, each.at) for each in root.report.skipped if each.cause is Reason.UNUSED}
    for scope in root.build.scopes if unused else ():
        nodes = {use.expression for use in written_references(scope.template) if (scope.path, use.at) in unused}
        for expression in scope.expressions.marked:
            if expression.node in nodes:
                with suppress(Unresolved):
                    found |= _switches(scope, expression)
    return found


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
