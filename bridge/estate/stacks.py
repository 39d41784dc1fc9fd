"""A stack of the manifest as a deployment, built from the repository and a lock alone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path

from bridge.cloudformation.build import pin_stack
from bridge.cloudformation.built_stack import BuildReport
from bridge.cloudformation.parameters.binding import ParameterInput, ParameterInputs, bind
from bridge.cloudformation.parsing.intrinsics import MARK
from bridge.cloudformation.parsing.template import Template, Templates
from bridge.cloudformation.pinning.stack_scope import StackBuild, TopStackScope
from bridge.cloudformation.reads import stack_contents
from bridge.document import parse_document
from bridge.estate.deployment import Deployment
from bridge.estate.keys import TargetKeys
from bridge.manifest.loading import from_document
from bridge.manifest.scope import entry_of
from bridge.manifest.secrecy import Secrecy
from bridge.manifest.stack import Stack
from bridge.model.address import Address
from bridge.model.consumer import Consumer
from bridge.model.problems import BridgeError, Position
from bridge.model.reads import DEPENDENCY, Read
from bridge.parameter_files.model import StackFiles
from bridge.resolve import Values
from bridge.resolve.resolver import FrozenResolver
from bridge.resolve.usage import Usage

_EMPTY_MANIFEST = "version: 1\nenvironments: {any: {regions: [us-east-1]}}\nstacks: {any: {template: any}}"


def read_stack(
    stack: Stack, keys: TargetKeys, templates: Templates, overrides: Mapping[str, str], *, is_locked: bool
) -> Deployment:
    """A stack whose files cannot all be read has `problems`, beside whatever could be worked out."""
    values = Values(keys.resolver)
    deployment = Deployment(consumer=Consumer("stack", stack.key), usage=values.usage)
    try:
        top = build_offline(stack, values, templates, overrides, is_locked=is_locked)
        declared = top.template.parameters.keys()
        deployment = replace(deployment, parameters=declared, pins=top.report.pins, skipped=top.report.skipped)
        values.usage = Usage()  # the reader may ask the lock for more than generation does
        contents = stack_contents(top, overrides)
    except BridgeError as cause:
        return replace(deployment, problems=cause.problems)
    reads = list(_app_dependencies(stack))
    for read in contents.reads:
        reads += keys.with_sources(read, read.key) if read.key else [read]
    return replace(deployment, reads=reads, makes=contents.makes, unread=contents.unread, problems=stack.files.problems)


def build_offline(
    stack: Stack, values: Values, templates: Templates, overrides: Mapping[str, str], *, is_locked: bool
) -> TopStackScope:
    """Run generation's own decisions on what the lock holds, if there is one.

    What only AWS or --set could tell is taken to allow a pin.
    """
    template, report = templates.read(stack.template, stack.at), BuildReport()
    build = StackBuild(stack=stack, values=values, report=report, is_locked=is_locked, is_offline=True)
    is_broken = bool(stack.files.problems)
    inputs = bind(replace(stack, files=StackFiles()) if is_broken else stack, template, values, overrides, report)
    if is_broken:  # the file that cannot be read might set any parameter
        bound = {name: given for name, given in inputs.bound.items() if given.field != "default"}
        inputs = replace(inputs, bound=bound)
    top = TopStackScope(build, template, inputs)
    pin_stack(top, templates)
    return top


def build_without_manifest(template: Template, *, pinned: tuple[str, ...]) -> BuildReport:
    """Run the same decisions on one template for no target, so that they hold whatever its parameters are bound to."""
    resolver, report = _empty_resolver(), BuildReport()
    stack = replace(resolver.scope.stack("any"), pinned=pinned, pins_secrets_unasked=not pinned)
    build = StackBuild(
        stack=stack, values=Values(resolver), report=report, is_locked=False, is_offline=True, has_target=False
    )
    defaults = {
        name: ParameterInput(text=parameter.default, field="default", at=parameter.at)
        for name, parameter in template.parameters.items()
        if MARK.search(parameter.default or "")
    }
    pin_stack(TopStackScope(build, template, ParameterInputs(bound=defaults, waiting=set())), None)
    return report


@cache
def _empty_resolver() -> FrozenResolver:
    manifest = from_document(parse_document(_EMPTY_MANIFEST, Path()))
    return FrozenResolver.offline(manifest, manifest.targets()[0], Secrecy(manifest), None)


def _app_dependencies(stack: Stack) -> Iterator[Read]:
    if stack.cdk:
        at = Position(stack.cdk.artifact.stage.folder / "manifest.json")
        for name in stack.cdk.artifact.needs.values():
            maker = Consumer("stack", f"{entry_of(stack.key)}/{name}")
            yield Read(how="dependency", at=at, source=Address(DEPENDENCY, name), written=name, shown=name, maker=maker)
