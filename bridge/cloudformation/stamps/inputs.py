"""Which of our values reach a part of a template, such as what Lambda publishes of a function."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import LOOP, IntrinsicCall, call_of, long_call_of, sub_parts
from bridge.cloudformation.parsing.resources import FUNCTION, SAM_FUNCTION, VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Parameter, text_of
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope, TopStackScope, typed_address
from bridge.cloudformation.pinning.unpinnable import is_within_cdk_app
from bridge.cloudformation.references.create_only import replaces_resource
from bridge.cloudformation.stamps.stamp import StampInput, input_of
from bridge.document import Node, Scalar
from bridge.document.nodes import children_of, members, scalars
from bridge.model.address import ABSENT
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import HOLE, is_one_reference
from bridge.model.source_matching import may_overlap
from bridge.resolve import Value

# These become other resources, or belong to the function as a whole. A published version holds every other property.
_NOT_PUBLISHED = frozenset(
    {
        "AssumeRolePolicyDocument",
        "AutoPublishAlias",
        "CodeSigningConfigArn",
        "DeploymentPreference",
        "EventInvokeConfig",
        "Events",
        "FunctionUrlConfig",
        "PermissionsBoundary",
        "Policies",
        "PropagateTags",
        "ProvisionedConcurrencyConfig",
        "RecursiveLoop",
        "ReservedConcurrentExecutions",
        "RolePath",
        "Tags",
        "VersionDeletionPolicy",
    }
)
# Any property of these can change what they give.
_FOLLOW_EVERY_PROPERTY = (
    "AWS::Lambda::LayerVersion",
    "AWS::Serverless::LayerVersion",
    "AWS::CloudFormation::CustomResource",
    "Custom::",
)
_LOOP_VARIABLE = re.compile(r"[$&]\{\w+\}")


class TracedInputs:
    """Follows a node through parameters, conditions, other resources and nested stacks."""

    def __init__(self) -> None:
        self.found: set[StampInput] = set()
        self.left_out: dict[str, str] = {}  # what can change without the stamp showing it, and why
        self.private: set[str] = set()  # the parameters whose text has no version, and may be a credential
        self._visited: set[tuple[StackScope, Node]] = set()

    def add_function(self, scope: StackScope, function: WrittenResource) -> None:
        for name in {**function.globals, **members(function.own)}.keys() - _NOT_PUBLISHED:
            for node in function.merged(name):
                self.add(scope, node)
        for _, collection in function.loops:
            self.add(scope, collection)

    def add(self, scope: StackScope, node: Node | None) -> None:
        if node is None or (scope, node) in self._visited:
            return
        self._visited.add((scope, node))
        for value in scope.pinned_values.get(node, ()):
            self._add_value(value)
        call, sides = call_of(node), scope.known_conditions.sides(node)
        if call and sides:
            self._add_condition(scope, text_of(call.items[0]) or "")
        for spelling in filter(None, dict.fromkeys((call, long_call_of(node)))):
            if spelling.name == "GetStackOutput" and not is_within_cdk_app(scope, spelling):
                self.left_out["another stack's output"] = "Fn::GetStackOutput reads it only during the deploy"
            for name in _names_in(spelling, scope):
                self._add_name(scope, name)
        for child in sides or children_of(node):
            self.add(scope, child)

    def _add_condition(self, scope: StackScope, name: str) -> None:
        conditions = scope.template.section("Conditions")
        looped = [node for key, node in conditions.items() if key.startswith(LOOP)]
        for node in [conditions[name]] if name in conditions else looped:
            if (scope, node) not in self._visited:
                self.add(scope, node)
                for other in _conditions_named(node):
                    self._add_condition(scope, other)

    def _add_name(self, scope: StackScope, written: str) -> None:
        name, _, attribute = written.partition(".")
        if parameter := scope.template.parameters.get(name):
            self._add_parameter(scope, parameter)
        elif (child := scope.children.get(name)) and attribute.startswith("Outputs."):
            output = child.template.section("Outputs").get(attribute.removeprefix("Outputs."))
            self.add(child, members(output).get("Value"))
        elif resource := _resource_named(scope, name):
            self._add_resource(scope, resource, attribute)

    def _add_resource(self, scope: StackScope, resource: WrittenResource, attribute: str) -> None:
        """Add the properties that change what Ref or GetAtt gives: the create-only ones, and the attribute's own."""
        if resource.type == SAM_FUNCTION and attribute.startswith("Version"):
            self.add_function(scope, resource)
        for function, _ in functions_of(resource, scope) if resource.type == VERSION else ():
            self.add_function(scope, function)
        follows_all = resource.type.startswith(_FOLLOW_EVERY_PROPERTY)
        for key, node in members(resource.own).items():
            if follows_all or key in attribute or replaces_resource(resource.type, (key,)):
                self.add(scope, node)

    def _add_parameter(self, scope: StackScope, parameter: Parameter) -> None:
        name = parameter.name
        given, is_private = None, False
        if isinstance(scope, TopStackScope) and (given := scope.retyped.get(name) or scope.inputs.bound.get(name)):
            is_private = bool(given.text and not is_one_reference(given.text) and scope.is_private_override(name))
        receivers = scope.receivers(name)
        names, hidden_in = receivers.names, receivers.hidden_in
        if isinstance(scope, NestedStackScope):
            self.add(scope.parent, scope.passed_by_parent(name))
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


def functions_of(version: WrittenResource, scope: StackScope) -> Iterator[tuple[WrittenResource, str]]:
    """The functions in its template that an AWS::Lambda::Version may be of, each with the name that it is given."""
    resources = scope.template.derived(written_resources).values()
    functions = [written for written in resources if written.type in (FUNCTION, SAM_FUNCTION)]
    for node in scope.known_conditions.branches(version.get("FunctionName")):
        texts_in = [scalar.text for scalar in scalars(node)] if call_of(node) else []
        variables = [name for text in texts_in for _, name, is_variable in sub_parts(text) if is_variable]
        for name in dict.fromkeys(text.partition(".")[0] for text in (*texts_in, *variables)):
            if (resource := _resource_named(scope, name)) and resource in functions:
                yield resource, name
        wanted = texts.exact(scope.evaluate_apart(node, {}, fetching=False))
        for function in functions if wanted else ():
            own = function.get("FunctionName")
            if own and texts.exact(scope.evaluate_apart(own, {}, fetching=False)) == wanted:
                yield function, function.name


def _resource_named(scope: StackScope, name: str) -> WrittenResource | None:
    """The resource of this name, or the one in a loop that may make it."""
    resources = scope.template.derived(written_resources)
    looped = (resource for resource in resources.values() if resource.loops and name.isalnum())
    return resources.get(name) or next(
        (resource for resource in looped if may_overlap(_LOOP_VARIABLE.sub(HOLE, resource.name), name)), None
    )


def _names_in(call: IntrinsicCall, scope: StackScope) -> list[str]:
    """The parameters, resources and attributes that a function names itself."""
    first = call.items[0] if call.items else call.scalar
    if call.name == "Sub" and isinstance(first, Scalar):
        own = members(call.items[1]) if len(call.items) > 1 else {}
        return [name for _, name, is_variable in sub_parts(first.text) if is_variable and name not in own]
    if call.name == "GetAtt":
        return [".".join(scalar.text for scalar in scalars(call.argument))]
    if call.name != "Ref":
        return []
    if call.scalar:
        return [call.scalar.text]
    # A loop's variable makes the name.
    argument = replace(call.argument, tag=None) if call.short else call.argument
    written = [scalar.text for scalar in scalars(argument)]
    pattern = texts.flat(texts.pieces_in(scope.evaluate_apart(argument, {}, fetching=False)))
    return [*written, *(name for name in scope.template.parameters if may_overlap(pattern, name))]


def _conditions_named(definition: Node) -> set[str]:
    found = {text_of(members(definition).get("Condition")) or ""}
    if (call := call_of(definition)) and call.name == "Condition" and call.scalar:
        found.add(call.scalar.text)
    return found.union(*map(_conditions_named, children_of(definition))) - {""}
