"""Build one stack for one target: its parameters, and the pinned copies of its templates."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from bridge.cloudformation.built_stack import BuildReport, BuiltStack, BuiltTemplate, Pin, Skipped
from bridge.cloudformation.cdk.app import cached_for_cdk_app, names_made_by_app
from bridge.cloudformation.parameters.binding import bind
from bridge.cloudformation.parsing.nested_templates import unmatched_fields
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.parsing.template import INLINE_LIMIT, S3_LIMIT, Templates
from bridge.cloudformation.pinning.edits import pin_references
from bridge.cloudformation.pinning.floating_reads import floating_reads
from bridge.cloudformation.pinning.nested_stacks import add_nested_stacks, hide_secrets_in_children
from bridge.cloudformation.pinning.placement_checks import check_encoding
from bridge.cloudformation.pinning.recreated import check_passed_anew
from bridge.cloudformation.pinning.removed_pins import check_removed_pins
from bridge.cloudformation.pinning.stack_scope import StackBuild, TemplateCopy, TopStackScope
from bridge.cloudformation.pinning.typed_parameters import (
    pin_typed_credentials,
    pin_typed_dependencies,
    pin_typed_parameters,
)
from bridge.cloudformation.pinning.unpinnable import report_unpinnable
from bridge.cloudformation.rendering.lasting_texts import keep_values_as_text
from bridge.cloudformation.rendering.local_files import LocalFiles, point_at_children
from bridge.cloudformation.rendering.one_target import ties_to_target
from bridge.cloudformation.rendering.parameter_values import parameter_values
from bridge.cloudformation.stamps.apis import stamp_apis
from bridge.cloudformation.stamps.functions import stamp_functions
from bridge.cloudformation.stamps.sam_hash import keep_pins_out_of_hashes
from bridge.cloudformation.stamps.snapshots import report_snapshots
from bridge.cloudformation.stamps.task_definitions import stamp_task_definitions
from bridge.document.editing.changes import Changes
from bridge.manifest.stack import Stack
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Position, error
from bridge.resolve import Unresolved, Values

__all__ = ["BuiltStack", "build_stack", "pin_stack"]

Reported = TypeVar("Reported", Pin, Skipped)


def build_stack(
    stack: Stack, values: Values, templates: Templates, *, out_dir: Path, overrides: Mapping[str, str]
) -> BuiltStack:
    """The built stack. It is valid only if `values`, which is asked for all that is needed, left nothing unresolved.

    `out_dir` is where the copy will go; nothing is written. BridgeError means that a template cannot be read.
    """
    template = templates.read(stack.template, stack.at)
    report, values.reader = BuildReport(), Consumer("stack", stack.key)
    build = StackBuild(stack=stack, values=values, report=report, is_locked=values.locked)
    root = TopStackScope(build, template, bind(stack, template, values, overrides, report))
    for given in root.inputs.bound.values():
        check_passed_anew(root, given)
    pin_stack(root, templates)
    stamp_functions(build, called=stamp_apis(build))
    report_snapshots(build)
    check_encoding(root)
    local = LocalFiles(build, out_dir)
    if values.usage.pending:  # all has been asked for, and the next round builds it again
        raise Unresolved
    check_removed_pins(build, templates)
    if not stack.cdk:  # an assembly's stacks are checked together
        report.problems += unmatched_fields([stack], templates)
    parameters, bound = parameter_values(root)
    hide_secrets_in_children(root)
    keep_values_as_text(build)
    ties = ties_to_target(root, parameters, bound)
    copies = list(dict.fromkeys(scope.copy for scope in build.scopes))
    differs = any(copy.changes.edits or copy.changes.replaced or copy.is_stamped for copy in copies)
    local.rebase()
    files = {copy.file: _render(copy, ties if copy is root.copy else Changes(), build) for copy in copies}
    skipped = _in_order(report.skipped)
    if values.locked and (floating := sum(item.floats for item in skipped)):
        what = "1 is skipped, and has no version" if floating == 1 else f"{floating} are skipped, and have no version"
        message = f"the lock does not hold every reference of stack {stack.key}: {what}"
        report.warn(stack.at, message, "`generate-params` lists each one with its reason")
    return BuiltStack(
        env=values.target.env,
        name=stack.name,
        parameters=parameters,
        declared=tuple(template.parameters),
        files=files,
        templates={
            scope.path: BuiltTemplate(source=scope.template.path, file=scope.copy.file) for scope in build.scopes
        },
        pins=_in_order(report.pins),
        skipped=skipped,
        problems=tuple(dict.fromkeys(report.problems)),
        warnings=tuple(dict.fromkeys(report.warnings)),
        notes=tuple(dict.fromkeys(report.notes)),
        stamped=tuple(report.stamped),
        startup_values=tuple(dict.fromkeys(report.startup_values)),
        unasked_tasks=tuple(dict.fromkeys(report.unasked_tasks)),
        stamped_resources=tuple(report.stamped_resources),
        floating_resources=tuple(dict.fromkeys(report.floating_resources)),
        kept_versions=tuple(report.kept_versions),
        copy_differs=differs,
        needs_copy=bool(root.retyped),
        bound=bound,
        rebased_or_nested=local.listed,
        code_folders=local.code_folders,
        floating_reads=floating_reads(root, bound),
    )


def pin_stack(root: TopStackScope, templates: Templates | None) -> None:
    """Pin or skip all that the stack reads. Without `templates`, its nested stacks are not followed."""
    build = root.build
    build.templates = templates
    try:
        if build.stack.cdk and templates:
            build.made_by_the_app = cached_for_cdk_app(
                names_made_by_app, build.values.scope, build.stack.key, templates
            )
        pin_typed_parameters(root)
        add_nested_stacks(root, templates)
        for scope in build.scopes[1:]:
            pin_typed_parameters(scope)
        for scope in build.scopes:
            with suppress(Unresolved):
                pin_typed_credentials(scope)
        keep_pins_out_of_hashes(build)
        pin_references(root)
        stamp_task_definitions(build)
    except RecursionError:
        message = "its expressions and nested stacks together are nested too deeply"
        raise error(message, at=Position(root.template.path), fix="flatten them") from None
    pin_typed_dependencies(build)
    for scope in build.scopes:
        with suppress(Unresolved):
            report_unpinnable(scope)


def _render(copy: TemplateCopy, ties: Changes, build: StackBuild) -> bytes:
    template, changes, report = copy.template, copy.changes, build.report
    is_cdk = build.stack.cdk is not None
    if not is_cdk:  # an assembly keeps its layout, and gives its nested templates their URLs itself
        point_at_children(copy)
    splicer = template.derived(TemplateSplicer)
    try:
        data = splicer.render(changes.with_members(ties))
    except BridgeError as cause:
        report.problems += cause.problems
        return b""
    # A child always goes through S3, as does all that the CDK deploys.
    for limit in (S3_LIMIT,) if copy.folder or is_cdk else (S3_LIMIT, INLINE_LIMIT):
        if len(data) > limit >= len(template.document.text.encode()) + 3 * template.document.bom:
            # SAM and `deploy --s3-bucket` upload the template, and CloudFormation itself refuses what is too long.
            is_added = limit == INLINE_LIMIT and (copy.is_stamped or copy.version_tables)
            message = f"the copy would be {len(data):,} bytes, past a limit of {limit:,} that the template meets"
            at, fix = Position(template.path), "shorten the template, comments included, or"
            if is_added or (limit == INLINE_LIMIT and len(splicer.render(changes)) <= limit):
                report.warn(at, message, f"{fix} deploy it through S3, as SAM and `deploy --s3-bucket` do")
            else:
                report.refuse(at, message, f"{fix} list some references under the stack's `unpinned`")
    return data


def _in_order(items: list[Reported]) -> tuple[Reported, ...]:
    return tuple(sorted(dict.fromkeys(items), key=lambda item: (item.path, item.at.order)))
