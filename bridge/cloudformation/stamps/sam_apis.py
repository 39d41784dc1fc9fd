"""SAM names an API's deployment by a hash of the unresolved definition, so that is where its stamp goes."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

from bridge.cloudformation.parsing.intrinsics import Looped, call_of, looped_members, ref_name
from bridge.cloudformation.parsing.resources import SAM_API, SAM_FUNCTION, WrittenResource, written_resources
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.stamps.api_inputs import ApiInputs
from bridge.cloudformation.stamps.stamp import Step, as_item, as_member
from bridge.document import Mapping, Node
from bridge.document.editing.changes import Data
from bridge.document.nodes import members, walk

_IMPLICIT = "ServerlessRestApi"
_KEY = "x-parambridge-stamp"
_WITH_EVENTS = (SAM_FUNCTION, "AWS::Serverless::StateMachine")


class _Event(NamedTuple):
    api: str
    owner: WrittenResource
    properties: Node
    collections: tuple[Node, ...]  # of the loops around it, inside its owner


def implicit_api(template: Template) -> WrittenResource | None:
    """The API that SAM makes for the events that name none. Use through `template.derived`."""
    if (event := next((event for event in template.derived(_events) if event.api == _IMPLICIT), None)) is None:
        return None
    return WrittenResource(
        name=_IMPLICIT,
        type=SAM_API,
        node=Mapping(start=0, end=0, line=0, column=0),
        loops=(),
        at=template.document.at(event.properties),
        globals=members(template.section("Globals").get("Api")),
    )


def _events(template: Template) -> list[_Event]:
    found = []
    for owner in template.derived(written_resources).values():
        events = members(owner.own).get("Events") if owner.type in _WITH_EVENTS else None
        for _, (event, loops) in looped_members(Looped(events)) if events else ():
            if text_of(members(event).get("Type")) == "Api" and (properties := members(event).get("Properties")):
                named = members(properties).get("RestApiId")
                api = ref_name(named) or text_of(named) or "" if named else _IMPLICIT
                found.append(_Event(api, owner, properties, tuple(collection for _, collection in loops)))
    return found


def _events_of(scope: StackScope, api: WrittenResource) -> Iterator[_Event]:
    return (event for event in scope.template.derived(_events) if event.api == api.name)


def add_events(inputs: ApiInputs, scope: StackScope, api: WrittenResource) -> None:
    """Add the events that SAM writes into the definition."""
    takes_all = api.get("MergeDefinitions") or not (api.get("DefinitionBody") or api.get("DefinitionUri"))
    for _, owner, properties, collections in _events_of(scope, api):
        if takes_all or "OverrideApiAuth" in members(members(properties).get("Auth")):
            name = owner.get("FunctionName")
            # SAM hashes a function's name with its parameters filled in, but decides no condition.
            calls = (call_of(node) for node in (walk(name) if name else ()))
            is_unseen = any(call and call.name == "If" for call in calls)
            inputs.add_part(scope, owner, properties, *collections, name if is_unseen else owner.get("Name"))


def in_definition(scope: StackScope, api: WrittenResource, stamp: str) -> Step | str:
    """Put the stamp where it changes SAM's hash and nothing that the API does; or else say why there is no place."""
    if named := re.search(rf"\b{re.escape(api.name)}Deployment[0-9a-f]{{10}}\b", scope.template.document.text):
        return f"the template names {named[0]}, which a stamp would rename"
    if body := api.get("DefinitionBody"):
        step = _in_body(scope, scope.known_conditions.branch(body), stamp)
        return step or "an alias or a function hides its DefinitionBody; write that out"
    if api.get("DefinitionUri"):
        step = _in_location(scope, api, stamp)
        return step or "its DefinitionUri has no place for a stamp; use a DefinitionBody with AWS::Include"
    if api.get("OpenApiVersion") and (strict := api.get("FailOnWarnings")) and text_of(strict) != "false":
        return "FailOnWarnings may refuse a stamp, which SAM writes as OpenAPI 2 in any version; set AlwaysDeploy"
    # SAM writes the whole definition. A header that is not required changes no request.
    steps = (
        as_item(scope, properties, "RequestParameters", f"method.request.header.parambridge-{stamp}")
        for _, owner, properties, _ in _events_of(scope, api)
        if owner.type == SAM_FUNCTION and scope.known_conditions.allows(owner.condition)
    )
    return next(filter(None, steps), None) or "no function's Api event has a place for a stamp; set AlwaysDeploy"


def _in_body(scope: StackScope, body: Node | None, stamp: str) -> Step | None:
    call = body and call_of(body)
    if not (isinstance(body, Mapping) and call and call.name == "Transform"):
        return as_member(scope, body, (_KEY,), stamp)
    # What is included joins the keys beside it.
    if call.short:
        return as_member(scope, body, (), {"Fn::Transform": replace(body, tag=None), _KEY: stamp})
    is_own = scope.template.derived(TemplateSplicer).stands_alone(body)
    return partial(scope.copy.changes.add, body, (_KEY,), stamp) if is_own else None


def _in_location(scope: StackScope, api: WrittenResource, stamp: str) -> Step | None:
    """A Join of one item leaves its delimiter out, so the key stays what it is."""
    written = api.get("DefinitionUri")
    if "AWS::LanguageExtensions" in scope.template.document.text:
        return None  # it works the Join out before SAM sees it
    fields: dict[str, Data] = {}
    for node in api.merged("DefinitionUri"):
        fields |= members(node)
    if (text := text_of(written) or "").startswith("s3://") and "{{" not in text:
        url = urlsplit(text)
        fields = {"Bucket": url.netloc, "Key": url.path.lstrip("/")}
        if versions := parse_qs(url.query).get("versionId"):
            fields["Version"] = versions[0]
    if "Key" not in fields:
        return None  # `package` writes the location of a local file
    fields["Key"] = {"Fn::Join": (stamp, (fields["Key"],))}
    return as_member(scope, api.own, ("DefinitionUri",), fields)
