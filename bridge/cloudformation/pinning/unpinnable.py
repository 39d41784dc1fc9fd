"""Report what no copy can pin: templates that are not followed, what a preprocessor moves, and Fn::GetStackOutput."""

from collections.abc import Iterator
from contextlib import suppress

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import MARK, IntrinsicCall, Looped, call_of, long_call_of, looped_members
from bridge.cloudformation.parsing.local_paths import local_paths
from bridge.cloudformation.parsing.resources import written_resources
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, is_local_path, text_of
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import preprocessed_references
from bridge.document import Node, read_text
from bridge.document.nodes import children_of, members
from bridge.manifest.cdk_stacks import stacks_in
from bridge.manifest.scope import entry_of
from bridge.model.problems import BridgeError, Position

_STACK_OUTPUT = "GetStackOutput"


def report_unpinnable(scope: StackScope) -> None:
    for resource, at, what, reason in scope.template.derived(_unfollowed):
        if resource is None or (resource not in scope.nested and scope.exists(resource)):
            scope.report_skip(at, what, Skip(reason))
    for use in scope.template.derived(preprocessed_references):
        if not use.is_versioned:
            scope.report_skip(use.at, use.text, Skip(SkipReason.PREPROCESSED, use.destination.section), use.address)
    _report_stack_outputs(scope)


def _unfollowed(template: Template) -> list[tuple[str | None, Position, str, SkipReason]]:
    found: list[tuple[str | None, Position, str, SkipReason]] = []
    for name, resource in template.resources.items():
        if resource.type in CHILD_PROPERTY and name not in template.children:
            found.append((name, resource.at, f"the nested stack {name}", SkipReason.REMOTE_CHILD))
        elif resource.type == "AWS::CloudFormation::StackSet" and "TemplateURL" in resource.properties:
            found.append((name, resource.at, f"the StackSet {name}", SkipReason.STACK_SET_URL))
    for name, looped in written_resources(template).items():
        if looped.loops and (url := looped.get(CHILD_PROPERTY.get(looped.type, ""))):
            found.append((None, template.document.at(url), f"the nested stack {name}", SkipReason.LOOPED_CHILD))
    for location, at in template.derived(local_paths).includes:
        if not is_local_path(location):
            found.append((None, at, "what AWS::Include brings in", SkipReason.REMOTE_INCLUDE))
            continue
        with suppress(BridgeError):  # often made by a build step that has not run yet
            if MARK.search(read_text(template.path.parent / location)):
                found.append((None, at, f"the references in {location}", SkipReason.LOCAL_INCLUDE))
    return found


def _report_stack_outputs(scope: StackScope) -> None:
    """Fn::GetStackOutput reads another stack's latest output."""
    template = scope.template
    for name in ("Globals", "Resources", "Outputs") if _STACK_OUTPUT in template.document.text else ():
        for _, (node, _) in looped_members(Looped(template.sections[name])) if name in template.sections else ():
            if scope.known_conditions.allows(text_of(members(node).get("Condition"))):
                for found, call in _stack_output_calls(scope, node):
                    if not is_within_cdk_app(scope, call):
                        _report_stack_output(scope, found, call)


def is_within_cdk_app(scope: StackScope, call: IntrinsicCall) -> bool:
    """Whether an Fn::GetStackOutput names another stack of its own app. The CDK writes that in place of an import."""
    stack = scope.build.stack
    if not stack.cdk:
        return False
    manifest, name = scope.build.values.scope.manifest, text_of(members(call.argument).get("StackName"))
    app = stacks_in(manifest, manifest.stacks[entry_of(stack.key)], stack.cdk.artifact.stage.app.folder)
    return any(other.name == name for other in app)


def _stack_output_calls(scope: StackScope, top: Node) -> Iterator[tuple[Node, IntrinsicCall]]:
    for node in scope.known_conditions.branches(top):
        calls = [call for call in (call_of(node), long_call_of(node)) if call and call.name == _STACK_OUTPUT]
        if calls:
            yield node, calls[0]
        else:
            for child in children_of(node):
                yield from _stack_output_calls(scope, child)


def _report_stack_output(scope: StackScope, node: Node, call: IntrinsicCall) -> None:
    parts = (members(call.argument).get(key) for key in ("StackName", "OutputName"))
    name = ".".join(texts.readable(scope.evaluate_apart(part, {}, fetching=False)) if part else "?" for part in parts)
    reason = SkipReason.UNPINNED if scope.build.is_unpinned(name) else SkipReason.STACK_OUTPUT
    scope.report_skip(scope.template.document.at(node), f"Fn::{_STACK_OUTPUT} {name}", Skip(reason))
