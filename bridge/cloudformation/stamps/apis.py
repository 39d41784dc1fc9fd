"""Stamp each API that reads a value of ours, so that a move makes a deployment. A stage serves only its last one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from bridge.cloudformation.parsing.intrinsics import call_of, ref_name
from bridge.cloudformation.parsing.logical_ids import as_pattern, namings_in
from bridge.cloudformation.parsing.resources import SAM_API, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.cloudformation.stamps.api_inputs import ApiInputs
from bridge.cloudformation.stamps.deployments import (
    Dependencies,
    kept_when_renamed,
    renamed,
    waiting_for,
    why_id_must_stay,
)
from bridge.cloudformation.stamps.sam_apis import add_events, implicit_api, in_definition
from bridge.cloudformation.stamps.stamp import (
    TURNED_OFF,
    StampInput,
    Step,
    names_of,
    report_floating,
    report_stamp,
    stamp_of,
)
from bridge.cloudformation.stamps.version_readers import Version
from bridge.document import Node
from bridge.document.editing.changes import flow_text
from bridge.model.address import Address
from bridge.model.source_matching import may_overlap
from bridge.resolve import Unresolved

_REST, _V2 = "AWS::ApiGateway::", "AWS::ApiGatewayV2::"
_APIS = (f"{_REST}RestApi", f"{_V2}Api", SAM_API)
_AUTO_DEPLOYED = ("AWS::Serverless::HttpApi", "AWS::Serverless::WebSocketApi")
_PARTS = frozenset(
    {f"{_REST}{kind}" for kind in ("Authorizer", "GatewayResponse", "Method", "Model", "RequestValidator", "Resource")}
    | {
        f"{_V2}{kind}"
        for kind in ("Authorizer", "Integration", "IntegrationResponse", "Model", "Route", "RouteResponse")
    }
)
_IMPLICIT_HTTP_API = "ServerlessHttpApi"  # SAM makes it, and it deploys itself


@dataclass(kw_only=True, slots=True)
class _Api:
    """What one template has of an API."""

    resource: WrittenResource | None = None  # None if it is made elsewhere
    parts: list[WrittenResource] = field(default_factory=list)
    deployments: list[WrittenResource] = field(default_factory=list)
    stages: list[WrittenResource] = field(default_factory=list)


def stamp_apis(build: StackBuild) -> dict[Version, str]:
    """Return the Lambda versions that a stage goes on calling, each with the reason not to replace it."""
    called: dict[Version, str] = {}
    # Nested stacks that share one copy share its stamps too.
    sharers: dict[TemplateCopy, list[StackScope]] = {}
    for scope in build.scopes:
        if scope.template.derived(_apis):
            sharers.setdefault(scope.copy, []).append(scope)
    for copy, scopes in sharers.items():
        stamper = _Stamper(scopes)
        for api in copy.template.derived(_apis):
            with suppress(Unresolved):
                stamper.stamp(api)
        called |= stamper.called
    return called


def _apis(template: Template) -> list[_Api]:
    if "AWS::ApiGateway" not in template.document.text and "AWS::Serverless" not in template.document.text:
        return []
    resources = dict(template.derived(written_resources))
    if implicit := template.derived(implicit_api):
        resources[implicit.name] = implicit
    found = {name: _Api(resource=each) for name, each in resources.items() if each.type in (*_APIS, *_AUTO_DEPLOYED)}
    for resource in resources.values():
        if resource.type.startswith((_REST, _V2)) and (named := resource.get("RestApiId") or resource.get("ApiId")):
            api = found.setdefault(_api_named(named, found), _Api())
            if resource.type in _PARTS:
                api.parts.append(resource)
            elif resource.type.endswith("::Deployment"):
                api.deployments.append(resource)
            elif resource.type.endswith("::Stage"):
                api.stages.append(resource)
    return [api for name, api in found.items() if api.resource or (api.parts and name != _IMPLICIT_HTTP_API)]


def _api_named(node: Node, known: dict[str, _Api]) -> str:
    """The logical id of the API; for one that is made elsewhere, the expression that names it."""
    names = {naming.name for naming in namings_in(node)}
    own = [name for name, api in known.items() if api.resource and any(may_overlap(as_pattern(name), n) for n in names)]
    if len(own) == 1:
        return own[0]
    call = call_of(node)
    return ref_name(node) or (call.scalar.text if call and call.scalar else flow_text(node))


class _Stamper:
    """Stamps the APIs of one copy, for all the stacks that share it."""

    def __init__(self, scopes: list[StackScope]) -> None:
        self._scopes, self._scope = scopes, scopes[0]
        self._dependencies: Dependencies | None = None
        self.called: dict[Version, str] = {}  # by the stages that get no new deployment

    def stamp(self, api: _Api) -> None:
        if (api.resource and not self._deployed([api.resource])) or self._deploys_itself(api):
            return
        inputs = self._inputs(api.resource, api.parts)
        if inputs.is_empty:
            return
        subject = api.resource or next(part for part in api.parts if not self._inputs(None, [part]).is_empty)
        scope, holder = self._scope, f"the stage that serves {subject.name}"
        unseen = dict.fromkeys(
            sorted(inputs.private), "no stamp is made of what has no version and may be a credential"
        )
        for name, why in (unseen | inputs.left_out).items():
            report_floating(scope, subject, [StampInput(name, ())], holder=holder, why=why)
        if not inputs.found:
            return
        if not scope.build.stack.stamp:
            report_floating(scope, subject, inputs.found, holder=holder, why=TURNED_OFF)
            return
        stamped = next(iter(self._deployed(api.deployments)), subject)
        # `status` looks for the stamp anywhere in the template, where a function may have one of the same values.
        digested = {*inputs.found, StampInput(stamped.name, (stamped.name,))}
        steps = self._steps(api, stamp_of(digested))
        if isinstance(steps, str):
            report_floating(scope, subject, inputs.found, holder=holder, why=steps)
            self.called |= dict.fromkeys(inputs.versions, f"{holder} calls it, and gets no new deployment")
            return
        for step in steps:
            step()
        for part in api.parts:
            if removing := self._removing(part):
                why = f"CloudFormation deletes {part.name} only after it has made the new deployment"
                report_floating(scope, subject, removing, holder=holder, why=why)
        where = "its definition" if stamped.type == SAM_API else "its logical id"
        message = f"{stamped.name}, in {where}: a move of {names_of(inputs.found)} makes a new deployment"
        report_stamp(scope, stamped, digested, holder="its stage", message=message)

    def _deployed(self, resources: list[WrittenResource]) -> list[WrittenResource]:
        return [each for each in resources if any(s.known_conditions.allows(each.condition) for s in self._scopes)]

    def _inputs(self, resource: WrittenResource | None, parts: list[WrittenResource]) -> ApiInputs:
        inputs = ApiInputs()
        for scope in self._scopes:
            if resource:
                inputs.add_api(scope, resource)
                add_events(inputs, scope, resource)
            for part in parts:
                inputs.add_part(scope, part, part.own)
        return inputs

    def _removing(self, part: WrittenResource) -> set[StampInput]:
        """The values in AWS whose last move may have removed the part, or one round of its loop."""
        inputs = ApiInputs()
        for scope in self._scopes:
            if part.loops or (part.condition and not scope.known_conditions.get(part.condition).holds):
                inputs.add_part(scope, part)
        return {found for found in inputs.found if isinstance(found.source, Address)}

    def _deploys_itself(self, api: _Api) -> bool:
        resource, stages = api.resource, self._deployed(api.stages)
        if resource and resource.type == SAM_API:
            return not (api.parts or api.deployments) and self._is_true(resource.get("AlwaysDeploy"))
        has_own_stage = bool(resource and (resource.type in _AUTO_DEPLOYED or resource.get("Target")))
        return (has_own_stage or bool(stages)) and all(self._is_true(stage.get("AutoDeploy")) for stage in stages)

    def _is_true(self, node: Node | None) -> bool:
        branches = (scope.known_conditions.branch(node) for scope in self._scopes)
        return all((text_of(branch) or "").lower() in ("true", "yes", "on") for branch in branches)

    def _steps(self, api: _Api, stamp: str) -> list[Step] | str:
        """What puts the stamp in the copy, or why nothing can."""
        deployments = self._deployed(api.deployments)
        if api.resource and api.resource.type == SAM_API:
            if others := [*self._deployed(api.parts), *deployments]:
                return f"{others[0].name} is outside the definition that SAM deploys, and a new one may overwrite it"
            if why := self._why_id_must_stay(f"{api.resource.name}.Deployment"):
                return why
            step = in_definition(self._scope, api.resource, stamp)
            return step if isinstance(step, str) else [step]
        if not deployments:
            return "this template has no Deployment of its API"
        if len(deployments) > 1:
            return "it has several deployments, and a stage may be held at an old one on purpose"
        return self._obstacle(api, deployments[0]) or self._replacing(api, deployments[0], stamp)

    def _obstacle(self, api: _Api, deployment: WrittenResource) -> str | None:
        def has(name: str) -> bool:
            return any(scope.known_conditions.branches(deployment.get(name)) for scope in self._scopes)

        if has("StageDescription"):
            return f"{deployment.name} has a StageDescription, so it cannot be replaced; use an AWS::ApiGateway::Stage"
        if has("DeploymentCanarySettings"):
            return f"{deployment.name} is a canary, which only you can promote"
        named = (naming.name for node in self._stage_inputs(api) for naming in namings_in(node))
        if not has("StageName") and not any(may_overlap(name, as_pattern(deployment.name)) for name in named):
            return f"no stage of this stack is seen to point at {deployment.name}"
        return self._why_id_must_stay(deployment.name)

    def _why_id_must_stay(self, name: str) -> str | None:
        return next((why for scope in self._scopes for why in why_id_must_stay(scope, as_pattern(name), set())), None)

    def _stage_inputs(self, api: _Api) -> Iterator[Node | None]:
        """The places from which a stage of this stack, or of a nested one, takes its deployment."""
        for stage in self._deployed(api.stages):
            for scope in self._scopes:
                yield from scope.known_conditions.branches(stage.get("DeploymentId"))
        resources = self._scope.template.resources.values()
        yield from (resource.child_parameters for resource in resources if resource.type in CHILD_PROPERTY)

    def _replacing(self, api: _Api, deployment: WrittenResource, stamp: str) -> list[Step] | str:
        dependencies = self._dependencies = self._dependencies or Dependencies(self._scope.template)
        later = dependencies.after(deployment.name)
        for part in api.parts:
            if part.name in later and not self._inputs(None, [part]).is_empty:
                return f"{part.name} depends on {deployment.name}, so it is updated too late"
        earlier = [part for part in api.parts if part.name not in later]
        steps = [
            renamed(self._scope, deployment, stamp),
            kept_when_renamed(self._scope, deployment),
            *waiting_for(self._scopes, deployment, earlier),
        ]
        if not all(steps):
            return f"a loop, an alias or a transform keeps the copy from giving {deployment.name} a new logical id"
        for part in earlier:
            dependencies.add(deployment.name, part.name)
        return list(filter(None, steps))
