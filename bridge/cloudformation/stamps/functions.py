"""Stamp each Lambda function that a new value would not reach: one that is published, or reads a rotating secret."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import KeptVersion
from bridge.cloudformation.parsing.intrinsics import MARK, call_of
from bridge.cloudformation.parsing.resources import FUNCTION, SAM_FUNCTION, VERSION, WrittenResource, written_resources
from bridge.cloudformation.parsing.template import text_of
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy
from bridge.cloudformation.stamps import sam_hash
from bridge.cloudformation.stamps.inputs import TracedInputs
from bridge.cloudformation.stamps.rotating_secrets import RotatingSecrets, reads_rotating_secrets
from bridge.cloudformation.stamps.stamp import (
    TURNED_OFF,
    VARIABLE,
    StampInput,
    Step,
    as_member,
    in_description,
    names_of,
    report_floating,
    report_stamp,
    stamp_of,
)
from bridge.cloudformation.stamps.tracing import functions_of
from bridge.cloudformation.stamps.version_readers import Version, VersionReaders, may_publish
from bridge.document.nodes import members, scalars, walk
from bridge.resolve import Unresolved

_EDGE_REGION = "us-east-1"


@dataclass(kw_only=True, slots=True)
class _Function:
    """A function, with its versions and the values that it reads."""

    scope: StackScope
    resource: WrittenResource
    has_alias: bool  # by SAM's AutoPublishAlias
    versions: list[WrittenResource]
    conflict: str  # why a new stamp cannot replace those versions, if it cannot
    inputs: TracedInputs = field(default_factory=TracedInputs)  # only if it is published
    secrets: RotatingSecrets = field(default_factory=RotatingSecrets)

    @property
    def is_published(self) -> bool:
        return self.has_alias or bool(self.versions)

    @property
    def holder(self) -> str:
        return f"the published version of {self.resource.name}" if self.is_published else self.resource.name

    @property
    def read(self) -> set[StampInput]:
        """What it reads, for a message."""
        return self.inputs.found | self.secrets.named | {StampInput(name, ()) for name in self.inputs.private}

    def leave(self, why: str, inputs: Collection[StampInput] | None = None, *, holder: str = "") -> None:
        """Report that no stamp carries these inputs, or any."""
        if inputs := self.read if inputs is None else inputs:
            report_floating(self.scope, self.resource, inputs, holder=holder or self.holder, why=why)

    def refuse(self, why: str, fix: str, value: str | None = None) -> None:
        """Report an obstacle that an edit of the template or the manifest removes. A rotating secret stops no run."""
        if value or self.inputs.found:
            stack = self.scope.build.stack.key.partition("/")[0]
            fix = f"{fix}; or, to publish the versions of stack {stack} yourself, give it `stamp: false`"
            message = f"{self.holder} may keep the old value when {value or names_of(self.inputs.found)} moves: {why}"
            self.scope.report.refuse(self.resource.at, message, fix)
        else:
            self.leave(why, self.secrets.named)


def stamp_functions(build: StackBuild, *, called: dict[Version, str]) -> None:
    """`called` has the versions that an API's stage goes on calling, each with the reason to keep it."""
    # Nested stacks that share one copy share its stamps too.
    found: dict[tuple[TemplateCopy, WrittenResource], _Function] = {}
    has_secrets = build.stack.stamp and reads_rotating_secrets(build)
    for scope in build.scopes:
        with suppress(Unresolved):
            for function in _functions(scope) if has_secrets or scope.template.derived(may_publish) else ():
                shared = found.setdefault((scope.copy, function.resource), function)
                if has_secrets:
                    with suppress(Unresolved):
                        shared.secrets.add_function(scope, function.resource)
                if function.is_published:
                    with suppress(Unresolved):
                        _trace(function, shared)
    readers = VersionReaders(build)
    # SAM replaces a version for a pin alone, and Lambda would refuse that without the stamp.
    pinned = {key for key, each in found.items() if each.has_alias and sam_hash.has_pin(each.scope, each.resource)}
    readers.fixed |= {version: why for version, why in called.items() if version not in pinned}
    for function in found.values():
        with suppress(Unresolved):
            _decide(function, readers)


def _functions(scope: StackScope) -> Iterator[_Function]:
    conditions, resources = scope.known_conditions, scope.template.derived(written_resources).values()
    written = (resource for resource in resources if resource.type == VERSION and conditions.allows(resource.condition))
    functions = {version: list(functions_of(version, scope)) for version in written}
    for resource in resources:
        if not (resource.type in (FUNCTION, SAM_FUNCTION) and conditions.allows(resource.condition)):
            continue
        has_alias = sam_hash.has_alias(scope, resource)
        names = {
            version: name for version, found in functions.items() for function, name in found if function is resource
        }
        conflict = ""
        # Lambda refuses to publish one state of a function twice.
        if names and (has_alias or len(set(names.values())) < len(names)):
            conflict = "it has several versions"
        elif any(function is not resource for version in names for function, _ in functions[version]):
            conflict = "only the deploy decides which function is published"
        yield _Function(scope=scope, resource=resource, has_alias=has_alias, versions=list(names), conflict=conflict)


def _trace(function: _Function, shared: _Function) -> None:
    scope, resource, inputs = function.scope, function.resource, shared.inputs
    inputs.add_function(scope, resource)
    for version in function.versions:
        inputs.add(scope, version.get("Description"))
    # A stamp in the Description turns on the hash of all properties.
    will_hash_all = (inputs.found or shared.secrets.named) and not _in_variable(scope, resource, "")
    if function.has_alias and scope.build.stack.stamp and (sam_hash.hashes_all(resource) or will_hash_all):
        for node in sam_hash.only_hashed(scope, resource):
            inputs.add(scope, node)


def _decide(function: _Function, readers: VersionReaders) -> None:
    scope, resource = function.scope, function.resource
    # A stamp would replace these.
    replaced = [resource] if function.has_alias else [] if function.conflict else function.versions
    for name, why in function.inputs.left_out.items():
        function.leave(why, [StampInput(name, ())])
    if fixed := [version for version in replaced if (scope.copy, version) in readers.fixed]:
        for version in fixed:
            _keep(function, version, readers.fixed[scope.copy, version])
        return _stamp_latest(function, readers)
    if not scope.build.stack.stamp:
        return function.leave(TURNED_OFF)
    if function.conflict:
        names = " and ".join(version.name for version in function.versions)
        function.leave(f"{function.conflict}, so the copy leaves {names} alone")
        if not function.has_alias:
            return _stamp_latest(function, readers)
    for name in sorted(function.inputs.private):
        fix = (
            f"store {name} as a parameter or a secret, and bind it to that key; "
            "or, if it changes only with the code, list it under `supplied` and give it to the deploy tool"
        )
        function.refuse("it has no version, and no stamp is made of what may be a credential", fix, name)
    if function.has_alias and resource.get("AutoPublishCodeSha256"):
        return function.refuse("AutoPublishCodeSha256 alone names its version", "remove that")
    if (inputs := function.inputs.found | function.secrets.inputs()) and _stamp(function, inputs, readers):
        for why in filter(None, (readers.lagging.get((scope.copy, version)) for version in replaced)):
            function.leave(why, inputs, holder=f"a reader of {resource.name}")
    return None


def _stamp_latest(function: _Function, readers: VersionReaders) -> None:
    """Carry a rotation to $LATEST, and leave the versions. SAM's hash would not let them be left."""
    if not function.has_alias and (inputs := function.secrets.inputs()):
        _stamp(replace(function, versions=[], inputs=TracedInputs()), inputs, readers)


def _keep(function: _Function, version: WrittenResource, why: str) -> None:
    """Leave a version as the template has it. An earlier copy may not have."""
    function.leave(why)
    nodes = sam_hash.versioned_nodes(version) if function.has_alias else ()
    may_have_pin = any(MARK.search(text_of(node) or "") for node in nodes)
    if function.inputs.found or may_have_pin or sam_hash.hashed_parameters(function.scope.template, version):
        function.scope.report.kept_versions += (
            KeptVersion(at=version.at, path=scope.path, name=version.name, why=why)
            for scope in function.scope.build.scopes
            if scope.copy is function.scope.copy
        )


def _stamp(function: _Function, inputs: set[StampInput], readers: VersionReaders) -> bool:
    scope, resource, stamp = function.scope, function.resource, stamp_of(inputs)
    in_variable = _in_variable(scope, resource, stamp)
    steps = [in_variable or in_description(scope, resource, stamp)]
    if not function.has_alias:
        for version in function.versions:
            is_held = (scope.copy, version) in readers.held
            steps += (in_description(scope, version, stamp), _kept_when_replaced(scope, version, is_held=is_held))
    elif not in_variable:  # without this, SAM names the version by its code and variables alone
        steps.append(as_member(scope, resource.own, (sam_hash.ALL_PROPERTIES,), True))
    if not all(steps):
        fix = "write its Properties out with no alias or Fn::If, and keep each Description under 220 characters"
        function.refuse("the generated template has no place for the stamp that publishes a new version", fix)
        return False
    for step in filter(None, steps):
        step()
    where = VARIABLE if in_variable else "its Description"
    effect, holder = ("publishes a version", "its published version") if function.is_published else ("updates it", "it")
    message = f"{resource.name}, in {where}: a move of {names_of(inputs)} {effect}"
    report_stamp(scope, resource, inputs, holder=holder, message=message)
    return True


def _in_variable(scope: StackScope, function: WrittenResource, stamp: str) -> Step | None:
    if _may_run_at_the_edge(scope, function):
        return None
    shared = function.globals.get("Environment")
    # SAM does not merge a mapping into a function's result, so a new mapping would hide the global variables.
    is_function = any(node and call_of(node) for node in (shared, members(shared).get("Variables")))
    if is_function and not members(members(function.own).get("Environment")).get("Variables"):
        return None
    return as_member(scope, function.own, ("Environment", "Variables", VARIABLE), stamp)


def _kept_when_replaced(scope: StackScope, version: WrittenResource, *, is_held: bool) -> Step | None:
    """The stamp replaces the version. Retain the old one if it may be in use, or if DeletionPolicy would keep it."""
    fields = members(version.node)
    is_retained = (text_of(fields.get("DeletionPolicy")) or "").startswith("Retain")
    is_meant = is_retained and "UpdateReplacePolicy" not in fields
    if text_of(fields.get("UpdateReplacePolicy")) == "Retain" or not (is_held or is_meant):
        return lambda: None
    return as_member(scope, version.node, ("UpdateReplacePolicy",), "Retain")


def _may_run_at_the_edge(scope: StackScope, function: WrittenResource) -> bool:
    """Whether it may be for Lambda@Edge, which takes no variables. Its region and its role's trust tell."""
    taken = scope.known_conditions.branch
    environments = (members(function.own).get("Environment"), function.globals.get("Environment"))
    has_variables = any(members(taken(members(taken(node)).get("Variables"))) for node in environments)
    if scope.build.values.target.region != _EDGE_REGION or has_variables:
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
