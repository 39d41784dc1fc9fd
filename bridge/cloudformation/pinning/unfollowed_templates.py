"""Report the templates that a stack deploys or includes, but that are not followed, and what a preprocessor moves."""

from contextlib import suppress

from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.template import CHILD_PROPERTY, Template, is_local_path
from bridge.cloudformation.pinning.local_paths import local_paths
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.expressions import expressions_of
from bridge.cloudformation.references.skip_reasons import Reason, Skip
from bridge.cloudformation.references.uses import preprocessed_references
from bridge.document import read_text
from bridge.model.problems import BridgeError, Position


def report_unfollowed(scope: StackScope) -> None:
    for resource, at, what, reason in scope.template.derived(_unfollowed):
        if resource is None or (resource not in scope.nested and scope.exists(resource)):
            scope.report_skip(at, what, Skip(reason))
    for use in scope.template.derived(preprocessed_references):
        if not use.is_versioned:
            scope.report_skip(use.at, use.text, Skip(Reason.PREPROCESSED, use.destination.section), use.address)


def _unfollowed(template: Template) -> list[tuple[str | None, Position, str, Reason]]:
    found: list[tuple[str | None, Position, str, Reason]] = []
    for name, resource in template.resources.items():
        if resource.type in CHILD_PROPERTY and name not in template.children:
            found.append((name, resource.at, f"the nested stack {name}", Reason.REMOTE_CHILD))
        elif resource.type == "AWS::CloudFormation::StackSet" and "TemplateURL" in resource.properties:
            found.append((name, resource.at, f"the StackSet {name}", Reason.STACK_SET_URL))
    for expression in template.derived(expressions_of).looped_stacks:
        what = f"the nested stack {expression.context.destination.name}"
        found.append((None, template.document.at(expression.node), what, Reason.LOOPED_CHILD))
    for location, at in template.derived(local_paths).includes:
        if not is_local_path(location):
            found.append((None, at, "what AWS::Include brings in", Reason.REMOTE_INCLUDE))
            continue
        with suppress(BridgeError):  # often made by a build step that has not run yet
            if MARK.search(read_text(template.path.parent / location)):
                found.append((None, at, f"the references in {location}", Reason.LOCAL_INCLUDE))
    return found
