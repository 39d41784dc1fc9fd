"""Keep a hidden value hidden on its way into nested stacks."""

from collections.abc import Collection

from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.receivers import passed_on
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope


def hide_secrets_in_children(root: TopStackScope) -> None:
    """A parent resolves a reference before it passes it on, so the child would show the value itself."""
    secrets = {name for name, passed in root.passed.items() if passed.secret}
    for scope in root.build.scopes:
        typed = {name for name, value in scope.typed.items() if value and value.secret and scope.is_retyped(name)}
        _hide_below(scope, secrets if scope is root else typed)


def check_keys_passed_on(root: TopStackScope) -> None:
    """A key's text that feeds a child's NoEcho parameter may be a credential, as if it fed the top template's."""
    for name, first in root.inputs.bound.items() if root.nested else ():
        given = root.retyped.get(name, first)
        if given.value and given.field == "value":
            for parameter in root.build.receivers(root.template, (), name):
                hidden_in = parameter.name if parameter.no_echo else None
                root.build.values.check_credential(given.value, parameter.name, hidden_in=hidden_in)


def _hide_below(scope: StackScope, names: Collection[str]) -> None:
    waiting = [(scope, name) for name in sorted(names)]
    for parent, name in waiting:
        for logical_id, received in parent.template.derived(passed_on).get(name, ()) if parent.children else ():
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
