"""Find the Lambda versions whose ARN is held outside their stack, where a new version could break its reader."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from bridge.cloudformation.parsing.intrinsics import Loop, Looped, looped_members
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.resources import SAM_FUNCTION, VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.cloudformation.stamps.tracing import Tracer, calls_of
from bridge.document import Node
from bridge.document.nodes import members, walk
from bridge.manifest.cdk_stacks import stacks_in, with_assets
from bridge.manifest.scope import entry_of
from bridge.model.problems import BridgeError
from bridge.resolve import Unresolved

Version = tuple[TemplateCopy, WrittenResource]  # an AWS::Lambda::Version, or a SAM function for the one that SAM makes

# What these are given is used after the deploy, by something that the deploy does not wait for.
_HOLDERS = (
    "AWS::CloudFront::Distribution",
    "AWS::SSM::Parameter",
    "AWS::SecretsManager::Secret",
    "AWS::CloudFormation::StackSet",
    "AWS::CloudFormation::CustomResource",
    "Custom::",
)
_CDK_EXPORT_WRITER = "Custom::CrossRegionExportWriter"  # like an export, it refuses to change a value that is in use
_CDK_EDGE_PARAMETER = "/cdk/EdgeFunctionArn/"


class VersionReaders:
    """The versions of one stack and its nested stacks that others read."""

    def __init__(self, build: StackBuild) -> None:
        self.held: set[Version] = set()  # it may be in use after it is replaced
        self.fixed: dict[Version, str] = {}  # the copy must not replace it, and why
        self.lagging: dict[Version, str] = {}  # a reader does not learn of its replacement, and why
        if any(scope.template.derived(may_publish) for scope in build.scopes):
            for scope in build.scopes:
                with suppress(Unresolved):
                    self._add_outputs(scope)
                    self._add_resources(scope)
        for version in self.held:
            if version[1].type == SAM_FUNCTION and not _sam_retains(version[1]):
                self.fixed.setdefault(version, "SAM would delete a version that may be in use; retain its versions")

    def _add_outputs(self, scope: StackScope) -> None:
        section = scope.template.sections.get("Outputs")
        for name, (node, loops) in looped_members(Looped(section)) if section else ():
            fields = members(node)
            is_exported = bool(scope.known_conditions.branches(fields.get("Export")))
            if scope.known_conditions.allows(text_of(fields.get("Condition"))) and (is_exported or not scope.path):
                versions = self._hold(scope, fields.get("Value"), loops)
                if is_exported:
                    self._fix(versions, f"the output {name}")
                elif versions and (reader := _reader_in_cdk_app(scope.build, name)):
                    why = f"the CDK skips {reader}, which reads its ARN, unless `cdk deploy` has --force"
                    self.lagging |= dict.fromkeys(versions, why)

    def _add_resources(self, scope: StackScope) -> None:
        for resource in scope.template.derived(written_resources).values():
            is_unfollowed = resource.type in CHILD_PROPERTY and resource.name not in scope.children
            is_holder = is_unfollowed or resource.type.startswith(_HOLDERS)
            if is_holder and scope.known_conditions.allows(resource.condition):
                versions = self._hold(scope, resource.own, resource.loops)
                if resource.type == _CDK_EXPORT_WRITER:
                    self._fix(versions, resource.name)
                elif (text_of(resource.get("Name")) or "").startswith(_CDK_EDGE_PARAMETER):
                    why = "the stack that uses this EdgeFunction reads its ARN again only when the app changes it"
                    self.lagging |= dict.fromkeys(versions, why)

    def _hold(self, scope: StackScope, node: Node | None, loops: tuple[Loop, ...]) -> set[Version]:
        """Return the versions whose replacement changes the node. Those that their functions name are held too."""
        direct, every = _Versions(follows=False), _Versions(follows=True)
        direct.add_in_loops(scope, node, loops)
        every.add_in_loops(scope, node, loops)
        self.held |= every.found
        return direct.found

    def _fix(self, versions: set[Version], exporter: str) -> None:
        for version in versions:
            self.fixed.setdefault(version, f"{exporter} exports its ARN, and an export that is in use cannot change")


class _Versions(Tracer):
    def __init__(self, *, follows: bool) -> None:
        super().__init__()
        self.found: set[Version] = set()
        self._follows = follows

    def on_version(self, scope: StackScope, version: WrittenResource) -> None:
        self.found.add((scope.copy, version))
        if self._follows:
            super().on_version(scope, version)


def may_publish(template: Template) -> bool:
    return "AutoPublishAlias" in template.document.text or VERSION in template.document.text


def _sam_retains(function: WrittenResource) -> bool:
    """SAM removes the old version from the stack, so the policy that counts is the one that is already deployed."""
    policy = members(function.node).get("DeletionPolicy") or function.get("VersionDeletionPolicy")
    return (text_of(policy) or "").startswith("Retain") if policy else not function.get("CapacityProviderConfig")


def _reader_in_cdk_app(build: StackBuild, output: str) -> str | None:
    """A stack of the app that reads the output by Fn::GetStackOutput. Its template does not change with the value."""
    stack, manifest = build.stack, build.values.scope.manifest
    if not (stack.cdk and build.templates):
        return None
    for other in stacks_in(manifest, manifest.stacks[entry_of(stack.key)], stack.cdk.artifact.stage.app.folder):
        with suppress(BridgeError):  # a broken template is its own stack's problem
            reader = replace(stack, template=other.template, cdk=with_assets(manifest, other))
            for _, template in every_template(reader, build.templates):
                if (stack.name, output) in _outputs_read(template):
                    return other.display_name
    return None


def _outputs_read(template: Template) -> Iterator[tuple[str | None, str | None]]:
    for node in walk(template.document.root) if "GetStackOutput" in template.document.text else ():
        for fields in (members(call.argument) for call in calls_of(node) if call.name == "GetStackOutput"):
            yield text_of(fields.get("StackName")), text_of(fields.get("OutputName"))
