"""Keep a hidden value hidden on its way into nested stacks."""

from collections.abc import Collection

from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.passes import passed_on
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope


def hide_secrets_in_children(root: TopStackScope) -> None:
    """A parent resolves a reference before it passes it on, so the child would show the value itself."""
    secrets = {name for name, passed in root.passed.items() if passed.secret}
    for scope in root.build.scopes:
        typed = {name for name, value in scope.typed.items() if value and value.secret and scope.is_retyped(name)}
        _hide_below(scope, secrets if scope is root else typed)


def _hide_below(scope: StackScope, names: Collection[str]) -> None:
    waiting = [(scope, name) for name in sorted(names)]
    for parent, name in waiting:
        for logical_id, received in passed_on(parent.template, name):
            child = parent.children.get(logical_id)
            if child and received in child.template.parameters and (child, received) not in waiting:
                _hide(child, child.template.parameters[received])
                waiting.append((child, received))


def _hide(scope: StackScope, parameter: Parameter) -> None:
    if parameter.no_echo:
        return
    if not scope.can_redeclare(parameter):
        message = f"{parameter.name} receives a secret from its parent, and an alias shares its declaration"
        scope.report.refuse(parameter.at, message, "add `NoEcho: true`, or the nested stack shows the value")
        return
    scope.copy.changes.redeclare(parameter.node, {"NoEcho": True})
