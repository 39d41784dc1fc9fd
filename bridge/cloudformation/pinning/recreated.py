"""Stop where a parameter was created again, and a stack can get nothing but its version, which may look the same."""

from bridge.cloudformation.parameters.binding import ParameterInput
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.model.problems import Position
from bridge.resolve import Value


def check_passed_anew(scope: StackScope, given: ParameterInput) -> None:
    if given.value and given.value.recreated and given.field in ("ref", "version"):
        refuse_same_pin(scope, given.value, given.at)


def refuse_same_pin(scope: StackScope, value: Value, at: Position) -> None:
    scope.report.problems.append(scope.build.values.same_pin_problem(value, at))
