"""Which of our values go into what a deployment of an API keeps."""

from contextlib import suppress

from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.resources import VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Template, is_local_path, text_of
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.stamps.inputs import TracedInputs
from bridge.cloudformation.stamps.version_readers import Version
from bridge.document import Node, read_document
from bridge.document.nodes import members, walk
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved

# Of the API itself, in any of its types. The rest takes effect at once, or belongs to a stage or a domain.
_DEPLOYED = (
    "ApiKeySelectionExpression",
    "ApiKeySourceType",
    "BasePath",
    "BinaryMediaTypes",
    "Body",
    "BodyS3Location",
    "Cors",
    "CorsConfiguration",
    "DefinitionBody",
    "DefinitionUri",
    "DisableExecuteApiEndpoint",
    "EndpointAccessMode",
    "EndpointConfiguration",
    "GatewayResponses",
    "MinimumCompressionSize",
    "Models",
    "Parameters",
    "Policy",
    "RouteSelectionExpression",
    "SecurityPolicy",
)


class ApiInputs(TracedInputs):
    """Follows an API and its parts. A value that waits is passed over, and the next round finds it."""

    def __init__(self) -> None:
        super().__init__()
        self.versions: set[Version] = set()  # of the Lambda functions that it calls

    def on_version(self, scope: StackScope, version: WrittenResource) -> None:
        self.versions.add((scope.copy, version))
        super().on_version(scope, version)

    @property
    def is_empty(self) -> bool:
        return not (self.found or self.private or self.left_out)

    def add_api(self, scope: StackScope, api: WrittenResource) -> None:
        nodes = [node for name in _DEPLOYED for node in api.merged(name)]
        for auth in api.merged("Auth"):
            nodes += [auth] if call_of(auth) else (node for key, node in members(auth).items() if key != "UsagePlan")
            if "ResourcePolicy" in members(auth):  # SAM writes the stage's name into the policy
                nodes += api.merged("StageName")
        for node in nodes:
            with suppress(Unresolved):
                self.add(scope, node)
                self._add_included(scope, node)

    def add_part(self, scope: StackScope, part: WrittenResource, *nodes: Node | None) -> None:
        """Add what decides that the resource exists, and these nodes of it if it may."""
        with suppress(Unresolved):
            if part.condition:
                self._add_condition(scope, part.condition)
            if scope.known_conditions.allows(part.condition):
                for node in (*nodes, *(collection for _, collection in part.loops)):
                    self.add_in_loops(scope, node, part.loops)

    def _add_included(self, scope: StackScope, top: Node) -> None:
        """An included definition may name any parameter or version, unless it is a local file that shows which."""
        for node in walk(top):
            if transform := node if node.tag == "!Transform" else members(node).get("Fn::Transform"):
                if included := _included(scope.template, transform):
                    self.add(scope, included)
                    continue
                for parameter in scope.template.parameters.values():
                    self._add_parameter(scope, parameter)
                for resource in scope.template.derived(written_resources).values():
                    if resource.type == VERSION:
                        super().on_version(scope, resource)


def _included(template: Template, transform: Node) -> Node | None:
    fields = members(transform)
    location = text_of(members(fields.get("Parameters")).get("Location")) or ""
    if text_of(fields.get("Name")) == "AWS::Include" and is_local_path(location):
        with suppress(BridgeError):
            return read_document(template.path.parent / location).root
    return None
