"""Find where a stack reads the latest of a name that it also gets from the lock, and which resources do."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bridge.cloudformation.built_stack import BoundParameter, FloatingRead, Skipped
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Variables
from bridge.cloudformation.parsing.resources import written_resources
from bridge.cloudformation.pinning.nested_stacks import NestedStackScope
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TopStackScope
from bridge.cloudformation.pinning.use_groups import uses_of
from bridge.cloudformation.references.expressions import TemplateDestination, TemplateExpression
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import iterations
from bridge.model.address import Address
from bridge.model.dynamic_references import HOLE, Parsed, find_references
from bridge.model.source_matching import is_same_source
from bridge.resolve import Unresolved

_LOOP_VARIABLE = re.compile(r"([$&])\{(\w+)\}")
# The ids of what these become only start with the one that is written.
_EXPANDED = ("::MODULE", "AWS::Serverless::LayerVersion", "AWS::Serverless::Connector")
_NOT_THE_TARGETS = (SkipReason.STACK_SET, SkipReason.CREATED_BY_STACK)
Reader = tuple[StackScope, TemplateDestination, str, bool]  # with its logical id, and whether it is surely deployed


def floating_reads(root: TopStackScope, bound: Mapping[str, BoundParameter]) -> tuple[FloatingRead, ...]:
    build, report = root.build, root.report
    skips = [skip for skip in report.skipped if skip.floats and skip.cause not in _NOT_THE_TARGETS]
    if not (build.is_locked and (skips or report.startup_values)):
        return ()
    fixed = {pin.address for pin in report.pins}
    given = (each.value for each in bound.values() if each.field in ("value", "ref", "version", "base64"))
    fixed |= {value.address for value in given if value and value.address and value.version}
    if any(address.is_user_data for address in build.values.usage.entries):  # it holds the text of what it reads
        fixed |= build.values.usage.read_with_value - {value.address for value in report.startup_values}

    def locked_as(floating: Address | None) -> list[Address]:
        return sorted(address for address in fixed if floating and _is_same(floating, address, build))

    found = [
        FloatingRead(
            at=value.at,
            address=address,
            place=value.task,
            path=value.path,
            logical_id=_logical_id(TemplateDestination("Resources", value.task), {}),
            is_certain=all(_is_sure_of(scope, value.task) for scope in build.scopes if scope.path == value.path),
        )
        for value in report.startup_values
        for address in locked_as(value.address)
    ]
    for skip in skips:
        for address in locked_as(skip.address):
            opt_in = skip.address.name if skip.address and skip.skip.yields_to_pinned else ""
            with suppress(Unresolved):
                found += (
                    FloatingRead(
                        at=skip.at,
                        address=address,
                        place=str(destination),
                        path=scope.path,
                        logical_id=logical_id,
                        is_certain=is_certain,
                        opt_in=opt_in,
                    )
                    for scope, destination, logical_id, is_certain in _readers(root, skip)
                )
    return tuple(dict.fromkeys(found))


def _is_same(floating: Address, fixed: Address, build: StackBuild) -> bool:
    """A label, a stage or a version that only one of them has asks for another value on purpose."""

    def is_here(address: Address) -> bool:
        place = address.name.split(":")[3:5] if address.name.startswith("arn:") else None
        return place is None or place == [build.values.target.region, build.values.account()]

    is_alike = floating.selectors == fixed.selectors and is_same_source(floating, fixed)
    return floating == fixed or (is_alike and is_here(floating) and is_here(fixed))


def _readers(root: TopStackScope, skip: Skipped) -> Iterator[Reader]:
    scope = next(scope for scope in root.build.scopes if scope.path == skip.path)
    if skip.is_typed:
        for parameter in scope.template.parameters.values():
            if parameter.at == skip.at:
                yield from _of_parameter(scope, parameter.name)
        return
    uses = [use for where, use in uses_of(root) if where is scope and use.address == skip.address]
    origins = {use.origin for use in uses if use.at == skip.at and not use.is_versioned}
    reached = {(use.expression, use.destination): use.parsed for use in uses if use.origin in origins}
    for expression in scope.expressions.carrying(scope.parameters_with_references):
        if parsed := reached.get((expression.node, expression.context.destination)):
            yield from _of_expression(scope, expression, parsed)


def _of_parameter(scope: StackScope, name: str) -> Iterator[Reader]:
    for expression in scope.expressions.all:
        if name in expression.parameters:
            yield from _of_expression(scope, expression)


def _of_expression(scope: StackScope, expression: TemplateExpression, parsed: Parsed | None = None) -> Iterator[Reader]:
    context, destination = expression.context, expression.context.destination
    for variables, _ in iterations(context, scope):
        if parsed and context.loops:  # each round may read another name
            text = texts.flat(texts.pieces_in(scope.evaluate_apart(expression.node, variables, fetching=False)))
            if all(span.parsed != parsed for span in find_references(text)):
                continue
        is_decided = all(scope.conditions.get(name, variables).holds is not None for name, _ in context.guards)
        if destination.passed_as and (child := scope.children.get(destination.name)):
            yield from ((*rest[:3], rest[3] and is_decided) for rest in _of_parameter(child, destination.passed_as))
        elif destination.section == "Globals":
            for each in scope.template.derived(written_resources).values():
                is_given = each.type == destination.type and scope.known_conditions.allows(each.condition)
                if is_given:
                    name = _logical_id(TemplateDestination("Resources", each.name), {})
                    yield scope, destination, name, is_decided and _is_sure_of(scope, each.name)
        elif destination.section == "Resources":
            is_certain = is_decided and not destination.in_macro and _is_sure_of(scope)
            yield scope, destination, _logical_id(destination, variables), is_certain
        elif destination.section == "Outputs":
            yield scope, destination, "", False


def _is_sure_of(scope: StackScope, name: str | None = None) -> bool:
    """Whether the conditions of a resource, and of the nested stacks above it, are known to hold."""
    resource = scope.template.derived(written_resources).get(name or "")
    if resource and resource.condition and not scope.known_conditions.get(resource.condition).holds:
        return False
    return not isinstance(scope, NestedStackScope) or _is_sure_of(scope.parent, scope.path[-1])


def _logical_id(destination: TemplateDestination, variables: Variables) -> str:
    def filled(match: re.Match[str]) -> str:
        text = texts.exact(variables.get(match[2], []))
        return HOLE if text is None else re.sub("[^A-Za-z0-9]", "", text) if match[1] == "&" else text

    name = destination.name
    if destination.type.startswith("AWS::Serverless::") and destination.property[:1] == ("Events",):
        name += "".join(destination.property[1:2]) + HOLE  # SAM makes an event a resource of its own
    elif destination.type.endswith(_EXPANDED):
        name += HOLE
    return _LOOP_VARIABLE.sub(filled, name)
