"""Follow a part of a template back to all that it is made from."""

import re
from collections.abc import Iterator
from dataclasses import replace

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import LOOP, IntrinsicCall, Loop, call_of, long_call_of, sub_parts
from bridge.cloudformation.parsing.resources import FUNCTION, SAM_FUNCTION, VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Parameter, text_of
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.create_only import replaces_resource
from bridge.cloudformation.references.uses import rounds_of
from bridge.document import Node, Scalar
from bridge.document.nodes import children_of, members, scalars, walk
from bridge.model.dynamic_references import HOLE
from bridge.model.source_matching import may_overlap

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


class Tracer:
    """Follows a node through parameters, conditions, other resources and nested stacks. It reads no value itself."""

    def __init__(self) -> None:
        self.resources: list[tuple[StackScope, WrittenResource, str]] = []  # those on the way, with the attribute
        self._visited: set[tuple[StackScope, Node]] = set()

    def on_node(self, scope: StackScope, node: Node) -> None:
        """Called once for each node that is reached."""

    def on_parameter(self, scope: StackScope, parameter: Parameter) -> None:
        """Called for each parameter that is reached."""

    def on_version(self, scope: StackScope, version: WrittenResource) -> None:
        """Called for an AWS::Lambda::Version, and for a SAM function whose `Version` is named."""
        functions = [function for function, _ in functions_of(version, scope)] if version.type == VERSION else [version]
        for function in functions:
            self.add_function(scope, function)

    def add_function(self, scope: StackScope, function: WrittenResource) -> None:
        """Add what Lambda publishes of a function."""
        for name in published_properties(function):
            for node in function.merged(name):
                self.add(scope, node)
        for _, collection in function.loops:
            self.add(scope, collection)

    def add(self, scope: StackScope, node: Node | None) -> None:
        if node is None or (scope, node) in self._visited:
            return
        self._visited.add((scope, node))
        self.on_node(scope, node)
        call, sides = call_of(node), scope.known_conditions.sides(node)
        if call and sides:
            self._add_condition(scope, text_of(call.items[0]) or "")
        for spelling in calls_of(node):
            for name in _names_in(spelling, scope):
                self._add_name(scope, name)
        for child in sides or children_of(node):
            self.add(scope, child)

    def add_in_loops(self, scope: StackScope, node: Node | None, loops: tuple[Loop, ...]) -> None:
        """Add a node, and what it names through the variables of the loops around it."""
        self.add(scope, node)
        calls = (call for inner in walk(node) for call in calls_of(inner)) if node and loops else ()
        names = [name for call in calls for name in _names_in(call, scope)]
        for variables in rounds_of(loops, scope) if names else ():
            items = {variable: texts.exact(item) or variable for variable, item in variables.items()}
            for name in names:
                self._add_name(scope, _in_round(name, items))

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
            self.resources.append((scope, resource, attribute))
            self._add_resource(scope, resource, attribute)

    def _add_parameter(self, scope: StackScope, parameter: Parameter) -> None:
        if isinstance(scope, NestedStackScope):
            self.add(scope.parent, scope.passed_by_parent(parameter.name))
        self.on_parameter(scope, parameter)

    def _add_resource(self, scope: StackScope, resource: WrittenResource, attribute: str) -> None:
        """Add the properties that change what Ref or GetAtt gives: the create-only ones, and the attribute's own."""
        if resource.type == VERSION or (resource.type == SAM_FUNCTION and attribute.startswith("Version")):
            self.on_version(scope, resource)
        follows_all = resource.type.startswith(_FOLLOW_EVERY_PROPERTY)
        for key, node in members(resource.own).items():
            if follows_all or key in attribute or replaces_resource(resource.type, (key,)):
                self.add(scope, node)


def published_properties(function: WrittenResource) -> list[str]:
    return [name for name in {**function.globals, **members(function.own)} if name not in _NOT_PUBLISHED]


def calls_of(node: Node) -> list[IntrinsicCall]:
    """A mapping under a short tag is two calls."""
    return list(filter(None, dict.fromkeys((call_of(node), long_call_of(node)))))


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


def _in_round(written: str, items: dict[str, str]) -> str:
    """A name in one round of a loop.

    >>> _in_round("N.Arn", {"N": "App"}), _in_round("&{N}Version", {"N": "a-b"})
    ('App.Arn', 'abVersion')
    """
    name, dot, attribute = written.partition(".")
    name = items.get(name) or _LOOP_VARIABLE.sub(lambda found: items.get(found[0][2:-1], found[0]), name)
    return "".join(filter(str.isalnum, name)) + dot + attribute


def _conditions_named(definition: Node) -> set[str]:
    found = {text_of(members(definition).get("Condition")) or ""}
    if (call := call_of(definition)) and call.name == "Condition" and call.scalar:
        found.add(call.scalar.text)
    return found.union(*map(_conditions_named, children_of(definition))) - {""}
