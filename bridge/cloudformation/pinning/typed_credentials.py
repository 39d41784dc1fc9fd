"""Whether a reference can take the place of a typed SSM parameter's value, where that may be a credential."""

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.evaluation.text import PassedText, Piece, Text
from bridge.cloudformation.parsing.intrinsics import MentionIndex
from bridge.cloudformation.parsing.template import Parameter, Template
from bridge.cloudformation.pinning import skip_rules
from bridge.cloudformation.pinning.decisions import is_public
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope
from bridge.cloudformation.references.faults import MAX_REFERENCES, faults_of, in_stack_set
from bridge.cloudformation.references.uses import ReferenceUse, active_references, uses_at, written_references
from bridge.resolve import Value


class _Trial(Evaluator):
    """The template with a reference in one parameter. Both sides of each condition count."""

    def __init__(self, template: Template, passed: PassedText) -> None:
        super().__init__(template)
        self.carriers, self._passed = {passed.parameter}, passed
        self.conditions.decides = False

    def parameter(self, parameter: Parameter) -> Text:
        is_tried = parameter.name == self._passed.parameter
        return (Piece(self._passed.text, self._passed),) if is_tried else super().parameter(parameter)


def obstacle(scope: StackScope, parameter: Parameter, value: Value) -> str | None:
    """What keeps the parameter from taking the value's reference, as the end of a sentence."""
    template, reference = scope.template, value.reference
    if parameter.ssm_value_type != "String":
        return f"a reference is no {parameter.ssm_value_type}"
    if reference is None or is_public(reference):
        return "a shared or public parameter has no pinned reference"
    if (rules := template.sections.get("Rules")) and parameter.name in template.derived(MentionIndex).of(
        rules
    ).parameters:
        return "a reference would not work in a rule"
    passed = PassedText(text=str(reference), parameter=parameter.name)
    trial, may_replace = _Trial(template, passed), skip_rules.is_opted_in(scope.build, reference)
    for expression in scope.expressions.all:
        for use in uses_at(expression, trial) if parameter.name in expression.parameters else ():
            if use.passed is not passed:
                continue
            if not _works(use):
                return f"a reference would not work in {use.destination}"
            if not may_replace and (replaced := skip_rules.create_only_destination(scope, use.destination)):
                return f"a new text in {replaced} can replace the resource; to pin it, list it under `pinned`"
    return None


def room_for_references(scope: StackScope) -> int:
    """How many more the template takes. Those that it has come first, whether or not this target uses them."""
    written = {use.origin for use in written_references(scope.template) if use.destination.section != "Mappings"}
    active = {(use.origin, use.flat) for use in active_references(scope) if not use.passed}
    passed = len(scope.passed) if isinstance(scope, TopStackScope) else 0
    return MAX_REFERENCES - max(len(written), len(active)) - passed


def _works(use: ReferenceUse) -> bool:
    """Outside a resource's properties it would be shown in clear, if it is resolved at all."""
    is_whole = use.exhaustive and not (use.enclosing or use.inner or in_stack_set(use.destination))
    return is_whole and bool(use.destination.property) and not faults_of(use)
