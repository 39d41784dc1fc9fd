"""Report the resources that keep a snapshot of settings, where a deploy does not renew it and no stamp is safe.

To renew one would replace instances, release a draft, or delete a version whose readers cannot be seen.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.resources import WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope
from bridge.cloudformation.stamps.inputs import TracedInputs
from bridge.cloudformation.stamps.stamp import StampInput, report_floating
from bridge.cloudformation.stamps.tracing import Tracer
from bridge.document import Mapping, Node
from bridge.document.nodes import members, scalars
from bridge.resolve import Unresolved


class Kind(NamedTuple):
    """One way in which a type of resource keeps old settings."""

    type: str
    why: str
    link: tuple[str, ...] = ()  # its properties that name the origin of the settings; with none, that is itself
    origins: tuple[str, ...] = ()  # the types that the origin may have
    settings: tuple[str, ...] = ()  # the origin's properties that are kept; with none, all but _NOT_KEPT
    # Each of these lets a new value through.
    follows: str = ""  # the origin's attribute that changes with its settings, if the resource reads it
    renewed_by: tuple[str, ...] = ()  # its properties in which that same value makes a new snapshot
    switches: tuple[str, ...] = ()  # paths in the resource, if one is true or a mapping
    released_by: str = ""  # a type, if a resource of it names this one
    daemon: str = ""  # a program that applies new settings, if a resource of the template mentions it


_NOT_KEPT = frozenset(
    {"BotTags", "Description", "Events", "Policies", "Tags", "TagSpecifications", "TestAliasTags", "VersionDescription"}
)
_INIT = "AWS::CloudFormation::Init"  # it is in a resource's Metadata, and is traced like a property
_LAUNCH_TEMPLATE = "AWS::EC2::LaunchTemplate"
_GROUP, _GROUP_LINK = "AWS::AutoScaling::AutoScalingGroup", ("LaunchTemplate", "MixedInstancesPolicy")
_MACHINES = ("AWS::StepFunctions::StateMachine", "AWS::Serverless::StateMachine")


def _version(type: str, link: str, *origins: str, follows: str = "") -> Kind:
    """A version that is published when it is created, and that a new Description creates again."""
    why = f"it does not read the {follows} of what it publishes" if follows else "only a new Description publishes it"
    return Kind(type, why, (link,), origins, follows=follows, renewed_by=(link, "Description"))


def _revision(type: str, link: tuple[str, ...], origin: str, setting: str, follows: str) -> Kind:
    """A resource that names one numbered revision of its origin."""
    why = f"it does not read the {follows} of its {origin.rpartition(':')[2]}"
    return Kind(type, why, link, (origin,), (setting,), follows=follows)


def _launched(type: str, *link: str) -> Kind:
    return _revision(type, link, _LAUNCH_TEMPLATE, "LaunchTemplateData", "LatestVersionNumber")


def _initialised(type: str, *renewed_by: str) -> Kind:
    why = f"its {_INIT} runs only at first boot, with no cfn-hup"
    return Kind(type, why, settings=(_INIT,), renewed_by=renewed_by, daemon="cfn-hup")


KINDS = (
    # SAM's AutoPublishAlias writes such a version, which does read the revision.
    _version(
        "AWS::StepFunctions::StateMachineVersion", "StateMachineArn", *_MACHINES, follows="StateMachineRevisionId"
    ),
    _version("AWS::Bedrock::GuardrailVersion", "GuardrailIdentifier", "AWS::Bedrock::Guardrail"),
    _version("AWS::Bedrock::PromptVersion", "PromptArn", "AWS::Bedrock::Prompt"),
    _version("AWS::Bedrock::FlowVersion", "FlowArn", "AWS::Bedrock::Flow"),
    _version("AWS::Bedrock::AgentAlias", "AgentId", "AWS::Bedrock::Agent"),
    _version("AWS::Connect::ContactFlowVersion", "ContactFlowId", "AWS::Connect::ContactFlow"),
    _version("AWS::Connect::ContactFlowModuleVersion", "ContactFlowModuleId", "AWS::Connect::ContactFlowModule"),
    Kind("AWS::Lex::BotVersion", "it is published once", ("BotId",), ("AWS::Lex::Bot",), renewed_by=("BotId",)),
    _launched(_GROUP, *_GROUP_LINK),
    _launched("AWS::EC2::Instance", "LaunchTemplate"),
    _launched("AWS::EKS::Nodegroup", "LaunchTemplate"),
    _launched("AWS::Batch::ComputeEnvironment", "ComputeResources"),
    Kind(
        _GROUP,
        "it has no UpdatePolicy that replaces its running instances",
        (*_GROUP_LINK, "LaunchConfigurationName"),
        (_LAUNCH_TEMPLATE, "AWS::AutoScaling::LaunchConfiguration"),
        switches=(
            "UpdatePolicy.AutoScalingRollingUpdate",
            "UpdatePolicy.AutoScalingInstanceRefresh",
            "UpdatePolicy.AutoScalingReplacingUpdate.WillReplace",
        ),
    ),
    Kind("AWS::EC2::Instance", "user data runs only at an instance's first boot", settings=("UserData",)),
    _initialised("AWS::EC2::Instance"),
    _initialised(_LAUNCH_TEMPLATE, "LaunchTemplateData"),
    _initialised("AWS::AutoScaling::LaunchConfiguration", "UserData"),
    _initialised(_GROUP, "LaunchConfigurationName"),
    _revision(
        "AWS::MSK::Cluster",
        ("ConfigurationInfo",),
        "AWS::MSK::Configuration",
        "ServerProperties",
        "LatestRevision.Revision",
    ),
    _revision("AWS::AmazonMQ::Broker", ("Configuration",), "AWS::AmazonMQ::Configuration", "Data", "Revision"),
    Kind(
        "AWS::ElasticBeanstalk::Environment",
        "a change of its ConfigurationTemplate is not applied to it",
        ("TemplateName",),
        ("AWS::ElasticBeanstalk::ConfigurationTemplate",),
        renewed_by=("TemplateName", "OptionSettings"),
    ),
    Kind(
        "AWS::CloudFront::Function",
        "it has no AutoPublish",
        settings=("FunctionCode", "FunctionConfig"),
        switches=("Properties.AutoPublish",),
    ),
    Kind(
        "AWS::AppConfig::HostedConfigurationVersion",
        "no Deployment in the stack names it",
        settings=("Content",),
        released_by="AWS::AppConfig::Deployment",
    ),
)
_TYPES = frozenset(kind.type for kind in KINDS)


def report_snapshots(build: StackBuild) -> None:
    for scope in build.scopes:
        for resource, kind in scope.template.derived(_snapshots):
            with suppress(Unresolved):
                if scope.known_conditions.allows(resource.condition) and (kept := _kept(scope, resource, kind)):
                    report_floating(scope, resource, kept, holder=resource.name, why=kind.why)


def _snapshots(template: Template) -> list[tuple[WrittenResource, Kind]]:
    resources = (each for each in template.derived(written_resources).values() if each.type in _TYPES)
    return [(resource, kind) for resource in resources for kind in KINDS if kind.type == resource.type]


def _kept(scope: StackScope, resource: WrittenResource, kind: Kind) -> set[StampInput]:
    """The values of ours that the resource goes on holding when they move."""
    if any(_is_on(scope, resource.node, switch.split(".")) for switch in kind.switches):
        return set()
    if kind.released_by and _is_named_by(kind.released_by, scope, resource):
        return set()
    origins = [(scope, resource)]
    if kind.link:
        origins = [(where, each) for where, each, _ in _met(scope, resource, kind.link) if each.type in kind.origins]
    if kind.follows and origins:
        met = _met(scope, resource, (*kind.link, kind.follows))
        followed = [(where, each) for where, each, attribute in met if attribute == kind.follows]
        origins = [origin for origin in origins if origin not in followed]
    kept = {read for where, origin in origins for read in _traced(where, origin, kind.settings)}
    if kept and kind.daemon and any(kind.daemon in each.text for each in scalars(scope.template.sections["Resources"])):
        return set()
    renewing = _traced(scope, resource, kind.renewed_by) if kept and kind.renewed_by else ()
    return {read for read in kept if read.source and all(read.source != other.source for other in renewing)}


def _traced(scope: StackScope, resource: WrittenResource, names: Iterable[str] = ()) -> set[StampInput]:
    inputs, metadata = TracedInputs(), members(members(resource.node).get("Metadata"))
    for name in names or [name for name in members(resource.own) if name not in _NOT_KEPT]:
        inputs.add(scope, metadata.get(name) if name == _INIT else resource.get(name))
    return inputs.found


def _met(
    scope: StackScope, resource: WrittenResource, names: Iterable[str]
) -> list[tuple[StackScope, WrittenResource, str]]:
    """The resources that these properties name, each with the attribute."""
    tracer = Tracer()
    for name in names:
        tracer.add(scope, resource.get(name))
    return tracer.resources


def _is_named_by(type: str, scope: StackScope, resource: WrittenResource) -> bool:
    """Whether a resource of this type, in any template of the stack, names the resource."""
    return any(
        met[:2] == (scope, resource)
        for where in scope.build.scopes
        for each in where.template.derived(written_resources).values()
        if each.type == type and where.known_conditions.allows(each.condition)
        for met in _met(where, each, members(each.own))
    )


def _is_on(scope: StackScope, node: Node | None, path: list[str]) -> bool:
    """Whether what is at the path is sure to be true, or a mapping."""
    if sides := scope.known_conditions.sides(node):
        return all(_is_on(scope, side, path) for side in sides)
    if node is None:
        return False
    if path:
        return _is_on(scope, members(node).get(path[0]), path[1:])
    if isinstance(node, Mapping) and not call_of(node):
        return True
    return (texts.exact(scope.evaluate_apart(node, {}, fetching=False)) or "").lower() in ("true", "yes", "on")
