"""Which secrets reach a part of a template with no version, so that only a stamp can carry a new one."""

from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope, shown_as
from bridge.cloudformation.references.uses import ReferenceUse
from bridge.cloudformation.stamps.stamp import StampInput, input_of
from bridge.cloudformation.stamps.tracing import Tracer
from bridge.document import Node
from bridge.model.dynamic_references import SecretReference
from bridge.resolve import Value, Values
from bridge.resolve.values import resolve_each


class RotatingSecrets(Tracer):
    """The secrets that rotate, or have `pin: false`, among what reaches the nodes that are added."""

    def __init__(self) -> None:
        super().__init__()
        self._found: dict[Value, Values] = {}

    def on_node(self, scope: StackScope, node: Node) -> None:
        for use in scope.unpinned_secrets.get(node, ()):
            # A key's own reference is found at its parameter.
            if not (use.passed and use.passed.secret) and (value := _read(scope.build.values, use)):
                self._found[value] = scope.build.values

    def on_parameter(self, scope: StackScope, parameter: Parameter) -> None:
        if value := _given_secret(scope, parameter.name):
            self._found[value] = scope.build.values

    @property
    def named(self) -> set[StampInput]:
        """Each secret with no version, for a message."""
        return {StampInput(value.key, (), value.address) for value in self._found}

    def inputs(self) -> set[StampInput]:
        """Each secret's current version. That costs a call in a locked run, so ask only where a stamp is made."""
        current = resolve_each(lambda value: self._found[value].for_stamp(value), self._found)
        # A key's `key` gives another text at the same version.
        return {
            found._replace(state=(*found.state, getattr(value.reference, "key", None) or ""))
            for value in current
            if (found := input_of(value))
        }


def reads_rotating_secrets(build: StackBuild) -> bool:
    return any(
        scope.unpinned_secrets or any(_given_secret(scope, name) for name in scope.template.parameters)
        for scope in build.scopes
    )


def _given_secret(scope: StackScope, name: str) -> Value | None:
    given = scope.retyped.get(name) or scope.inputs.bound.get(name) if isinstance(scope, TopStackScope) else None
    value = given.value if given and given.field == "ref" else None
    if value is None or value.type != "Secret" or value.version:
        return None
    return None if scope.build.is_unpinned(value.name or "") else value


def _read(values: Values, use: ReferenceUse) -> Value | None:
    reference = use.reference
    if not (isinstance(reference, SecretReference) and use.is_known):
        return None
    # Nothing else reads a secret that has `pin: false`, so one that cannot be described stops no run.
    if not all(map(values.peek, values.secret_addresses(reference.secret_id, reference.stage))):
        return None
    return shown_as(values.any_secret(reference.secret_id, stage=reference.stage, at=use.at), use.pieces)
