"""Which of our values reach a part of a template, such as what Lambda publishes of a function."""

from bridge.cloudformation.parsing.resources import WrittenResource
from bridge.cloudformation.parsing.template import Parameter
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope, typed_address
from bridge.cloudformation.pinning.unpinnable import is_within_cdk_app
from bridge.cloudformation.stamps.rotating_secrets import RotatingSecrets
from bridge.cloudformation.stamps.sam_hash import hashes_all, only_hashed
from bridge.cloudformation.stamps.stamp import StampInput, input_of
from bridge.cloudformation.stamps.tracing import Tracer, calls_of
from bridge.document import Node
from bridge.model.address import ABSENT
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import is_one_reference
from bridge.resolve import Value


class TracedInputs(Tracer):
    """The values that reach the nodes that are added."""

    def __init__(self) -> None:
        super().__init__()
        self.found: set[StampInput] = set()
        self.left_out: dict[str, str] = {}  # what can change without the stamp showing it, and why
        self.private: set[str] = set()  # the parameters whose text has no version, and may be a credential

    def on_node(self, scope: StackScope, node: Node) -> None:
        for value in scope.pinned_values.get(node, ()):
            self._add_value(value)
        if any(call.name == "GetStackOutput" and not is_within_cdk_app(scope, call) for call in calls_of(node)):
            self.left_out["another stack's output"] = "Fn::GetStackOutput reads it only during the deploy"

    def on_version(self, scope: StackScope, version: WrittenResource) -> None:
        """All that replaces a version changes its ARN, a rotation too."""
        super().on_version(scope, version)
        if scope.build.stack.stamp:
            for node in only_hashed(scope, version) if hashes_all(version) else ():
                self.add(scope, node)
            secrets = RotatingSecrets()
            secrets.on_version(scope, version)
            self.found |= secrets.inputs()

    def on_parameter(self, scope: StackScope, parameter: Parameter) -> None:
        name = parameter.name
        given, is_private = None, False
        if isinstance(scope, TopStackScope) and (given := scope.retyped.get(name) or scope.inputs.bound.get(name)):
            is_private = bool(given.text and not is_one_reference(given.text) and scope.is_private_override(name))
        receivers = scope.receivers(name)
        names, hidden_in = receivers.names, receivers.hidden_in
        if parameter.ssm_value_type and not (given and given.value):
            self._add_typed(scope, parameter)
        elif given is None or given.field == "default":
            return
        elif given.value and (given.field not in ("name", "arn") or parameter.ssm_value_type):
            # A manifest's `key` or `decode` gives another text at the same version. A secret's text is its reference.
            text = given.text if given.field in ("value", "ref") else given.field
            is_text = given.field in ("value", "base64")
            if is_text and scope.build.values.check_credential(given.value, *names, hidden_in=hidden_in):
                if not given.value.version:
                    self.private.add(name)
                    return
                text = f"{given.field} {given.value.is_rewritten}"
            self._add_value(given.value, name, *([] if parameter.ssm_value_type else [text or ""]))
        elif given.value or not (is_private or why_credential(*names, text=given.text or "", hidden_in=hidden_in)):
            self.found.add(StampInput(name, (name, given.text or "")))
        elif not is_one_reference(given.text or ""):
            self.private.add(name)

    def _add_typed(self, scope: StackScope, parameter: Parameter) -> None:
        """Add a typed SSM parameter, whose latest value CloudFormation reads even where no key and no lock do."""
        named = scope.typed_name(parameter)
        if named is None or scope.skip_of_typed(parameter):
            return  # it is listed as skipped, or is the CDK's own
        values, address = scope.build.values, typed_address(*named)
        if values.usage.entries.get(address) is ABSENT:
            return  # the stack waits
        if values.peek(address) is None:
            self.left_out[parameter.name] = f"{named[0]} cannot be read"
        elif value := scope.read_typed(parameter):
            self._add_value(value, parameter.name)

    def _add_value(self, value: Value, *more: str) -> None:
        if found := input_of(value):
            self.found.add(found._replace(state=(*more, *found.state)))
