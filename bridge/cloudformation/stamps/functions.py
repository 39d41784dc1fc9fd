"""Stamp each published Lambda function that reads a value of ours, so that a move publishes a version."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.resources import SAM_FUNCTION, VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.cloudformation.stamps.inputs import TracedInputs, functions_of
from bridge.cloudformation.stamps.stamp import (
    VARIABLE,
    Step,
    as_member,
    in_description,
    names_of,
    report_stamp,
    stamp_of,
)
from bridge.document.nodes import members, scalars, walk
from bridge.resolve import Unresolved

_EDGE_REGION = "us-east-1"
_STATE_MACHINE = "AWS::Serverless::StateMachine"
_BY_HAND = "publish a version yourself when a value moves"


@dataclass(kw_only=True, slots=True)
class _Published:
    """A function that has an alias or versions, with the values that it reads."""

    scope: StackScope
    function: WrittenResource
    has_alias: bool  # by SAM's AutoPublishAlias
    versions: list[WrittenResource]
    conflict: str  # why a new stamp cannot replace those versions, if it cannot
    inputs: TracedInputs = field(default_factory=TracedInputs)

    def warn(self, why: str, fix: str) -> None:
        self.scope.report.warn(self.function.at, self._message(names_of(self.inputs.found), why), fix)

    def refuse(self, why: str, fix: str, value: str | None = None) -> None:
        """Report an obstacle that an edit of the template or the manifest removes."""
        stack = self.scope.build.stack.key.partition("/")[0]
        fix = f"{fix}; or, to publish the versions of stack {stack} yourself, give it `stamp: false`"
        self.scope.report.refuse(self.function.at, self._message(value or names_of(self.inputs.found), why), fix)

    def _message(self, values: str, why: str) -> str:
        return f"the published version of {self.function.name} may keep the old value when {values} moves: {why}"


def stamp_functions(build: StackBuild) -> None:
    # Nested stacks that share one copy share its stamps too.
    found: dict[tuple[TemplateCopy, WrittenResource], _Published] = {}
    for scope in build.scopes:
        with suppress(Unresolved):
            _warn_of_state_machines(scope)
            for published in _published(scope):
                inputs = found.setdefault((scope.copy, published.function), published).inputs
                with suppress(Unresolved):
                    inputs.add_function(scope, published.function)
                    for version in published.versions:
                        inputs.add(scope, version.get("Description"))
    for published in found.values():
        for name, why in published.inputs.left_out.items():
            message = f"a change of {name} publishes no version of {published.function.name}: {why}"
            build.report.warn(published.function.at, message, "bind it to a key that has a version")
        for name in sorted(published.inputs.private) if build.stack.stamp else ():
            fix = (
                f"store {name} as a parameter or a secret, and bind it to that key; "
                "or, if it changes only with the code, list it under `supplied` and give it to the deploy tool"
            )
            published.refuse("it has no version, and no stamp is made of what may be a credential", fix, name)
        if published.inputs.found:
            _stamp(published)


def _may_publish(template: Template) -> bool:
    return "AutoPublishAlias" in template.document.text or VERSION in template.document.text


def _published(scope: StackScope) -> Iterator[_Published]:
    if not scope.template.derived(_may_publish):
        return
    conditions, resources = scope.known_conditions, scope.template.derived(written_resources).values()
    written = (resource for resource in resources if resource.type == VERSION and conditions.allows(resource.condition))
    functions = {version: list(functions_of(version, scope)) for version in written}
    for resource in resources:
        has_alias = resource.type == SAM_FUNCTION and bool(conditions.branches(resource.get("AutoPublishAlias")))
        names = {
            version: name for version, found in functions.items() for function, name in found if function is resource
        }
        if not ((has_alias or names) and conditions.allows(resource.condition)):
            continue
        conflict = ""
        # Lambda refuses to publish one state of a function twice.
        if names and (has_alias or len(set(names.values())) < len(names)):
            conflict = "it has several versions"
        elif any(function is not resource for version in names for function, _ in functions[version]):
            conflict = "only the deploy decides which function is published"
        yield _Published(scope=scope, function=resource, has_alias=has_alias, versions=list(names), conflict=conflict)


def _warn_of_state_machines(scope: StackScope) -> None:
    for machine in scope.template.derived(_aliased_state_machines):
        inputs = TracedInputs()
        for name in ("Definition", "DefinitionSubstitutions"):
            inputs.add(scope, machine.get(name))
        if inputs.found and scope.known_conditions.allows(machine.condition):
            message = f"the alias of {machine.name} may keep the old value when {names_of(inputs.found)} moves"
            scope.report.warn(machine.at, f"{message}: state machines are not stamped", _BY_HAND)


def _aliased_state_machines(template: Template) -> list[WrittenResource]:
    resources = written_resources(template).values()
    return [resource for resource in resources if resource.type == _STATE_MACHINE and resource.get("AutoPublishAlias")]


def _stamp(published: _Published) -> None:
    scope, function, versions = published.scope, published.function, published.versions
    stamp = stamp_of(published.inputs.found)
    if not scope.build.stack.stamp:
        return published.warn("the stack has `stamp: false`", f"remove that, or {_BY_HAND}")
    if published.has_alias and function.get("AutoPublishCodeSha256"):
        return published.refuse("AutoPublishCodeSha256 alone names its version", "remove that")
    if published.conflict:
        names = " and ".join(version.name for version in versions)
        published.warn(f"{published.conflict}, so the copy leaves {names} alone", _BY_HAND)
        if not published.has_alias:
            return None
    in_variable = None if _may_run_at_the_edge(scope, function) else _in_variable(scope, function, stamp)
    steps = [in_variable or in_description(scope, function, stamp)]
    if not published.has_alias:
        steps += (in_description(scope, version, stamp) for version in versions)
        steps += (_kept_when_replaced(scope, version) for version in versions)
    elif not in_variable:  # without this, SAM names the version by its code and variables alone
        steps.append(as_member(scope, function.own, ("AutoPublishAliasAllProperties",), True))
    if not all(steps):
        fix = "write its Properties out with no alias or Fn::If, and keep each Description under 220 characters"
        return published.refuse("the generated template has no place for the stamp that publishes a new version", fix)
    for step in filter(None, steps):
        step()
    where = VARIABLE if in_variable else "its Description"
    message = f"{function.name}, in {where}: a move of {names_of(published.inputs.found)} publishes a version"
    report_stamp(scope, function, published.inputs.found, holder="its published version", message=message)
    return None


def _in_variable(scope: StackScope, function: WrittenResource, stamp: str) -> Step | None:
    shared = function.globals.get("Environment")
    # SAM does not merge a mapping into a function's result, so a new mapping would hide the global variables.
    is_function = any(node and call_of(node) for node in (shared, members(shared).get("Variables")))
    if is_function and not members(members(function.own).get("Environment")).get("Variables"):
        return None
    return as_member(scope, function.own, ("Environment", "Variables", VARIABLE), stamp)


def _kept_when_replaced(scope: StackScope, version: WrittenResource) -> Step | None:
    """Add UpdateReplacePolicy where DeletionPolicy keeps a version, since the stamp replaces it."""
    fields = members(version.node)
    if "UpdateReplacePolicy" in fields or not (text_of(fields.get("DeletionPolicy")) or "").startswith("Retain"):
        return lambda: None
    return as_member(scope, version.node, ("UpdateReplacePolicy",), "Retain")


def _may_run_at_the_edge(scope: StackScope, function: WrittenResource) -> bool:
    """Whether it may be for Lambda@Edge, which takes no variables. Its region and its role's trust tell."""
    if scope.build.values.target.region != _EDGE_REGION or function.get("Environment"):
        return False
    resources, role = scope.template.derived(written_resources), function.get("Role")
    names = [scalar.text.removeprefix("${").partition(".")[0] for scalar in scalars(role)] if role else []
    roles = [resources[name].node for name in names if name in resources and resources[name].type == "AWS::IAM::Role"]
    if role and not roles:
        return True  # its trust cannot be seen
    if any("edgelambda" in scalar.text for node in (function.node, *roles) for scalar in scalars(node)):
        return True
    arns = (members(node).get("LambdaFunctionARN") for node in walk(scope.template.document.root))
    return any(function.name in scalar.text for arn in arns if arn for scalar in scalars(arn))
