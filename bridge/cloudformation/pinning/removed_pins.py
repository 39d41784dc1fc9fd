"""Stop a copy from taking a version out of a create-only or guarded property, which does the harm of a new one.

Only the lock remembers what was pinned. An entry that nothing else reads was there for that property.
"""

from collections.abc import Iterator
from contextlib import suppress

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parameters.choice import choose
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.resources import task_definitions
from bridge.cloudformation.parsing.template import Parameter, Templates
from bridge.cloudformation.pinning.stack_scope import StackBuild
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import source_of, written_references
from bridge.document import Node
from bridge.document.nodes import members, walk
from bridge.manifest.scope import Scope
from bridge.manifest.specs import ValueSpec
from bridge.manifest.stack import Stack
from bridge.model.address import SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE, Reference, find_references
from bridge.model.problems import BridgeError
from bridge.model.reads import Read, value_from_reads
from bridge.model.source_matching import may_be_same_source
from bridge.resolve import Waiting


def check_removed_pins(build: StackBuild, templates: Templates) -> None:
    """Call it once the stack has read all that it needs."""
    values = build.values
    removed = [
        (skipped, address)
        for skipped in (build.report.skipped if values.locked else ())
        if skipped.skip.yields_to_pinned and skipped.address
        if values.is_version_locked(address := values.as_locked(skipped.address))
        # What the stack itself creates is never pinned.
        if not build.creator(address.kind, skipped.address.name, fetching=False)
        if not _is_read_elsewhere(address, build, templates)
    ]
    for skipped, address in removed:
        why, result = f"{skipped.skip.subject} is create-only", "replaces that resource"
        keep = "list its name under the stack's `pinned`"
        if skipped.cause is SkipReason.HARMS:  # `pinned` would put it into create-only properties too
            why, result, keep = str(skipped.skip), "writes a new text", "give the secret a key"
        message = (
            f"{skipped.reference} is not pinned, because {why}, but the lock holds it; "
            f"if the stack was deployed with a version there, the next deploy {result}"
        )
        fix = (
            f"to keep the version, {keep}; "
            "if it has none there, or to accept this, list it under `unpinned` until `lock` has run"
        )
        build.report.refuse(skipped.at, message, fix)
        with suppress(Waiting):  # the rest of the build tells a lock which values are credentials
            _keep_in_lock(address, skipped, build)


def _keep_in_lock(address: Address, skipped: Skipped, build: StackBuild) -> None:
    """Read the entry, so that `lock` keeps it until the manifest says which is meant."""
    if address.is_parameter:
        build.values.parameter(address.name, label=address.get("label"), at=skipped.at)
    elif build.stack.pin_secrets:
        build.values.any_secret(address.name, stage=address.get("stage"), at=skipped.at)


def _is_read_elsewhere(address: Address, build: StackBuild, templates: Templates) -> bool:
    """Whether this stack, a key or another stack may be why the lock has it."""
    scope = build.values.scope
    keyed = scope.addresses().values()
    if address in build.values.usage.entries or any(_is_or_holds(own, address) for own in keyed):
        return True
    for key in scope.stack_keys:
        with suppress(BridgeError):  # a broken template is its own stack's problem
            sources = _may_pin(scope.stack(key), scope, templates) if key != build.stack.key else ()
            # A name of which nothing is known would explain every entry.
            if any(source.name.strip(HOLE) and may_be_same_source(source, address) for source in sources):
                return True
    return False


def _is_or_holds(keyed: Address, address: Address) -> bool:
    return address.is_under(keyed) if keyed.is_path else address == keyed


def _may_pin(stack: Stack, scope: Scope, templates: Templates) -> Iterator[Address]:
    """What a stack may put in the lock, as far as that shows without building it."""
    for path, template in every_template(stack, templates):
        uses = [use for use in written_references(template) if stack.pinned or not use.destination.replaces]
        yield from (source_of(use.reference) for use in uses if use.reference)
        for parameter in template.parameters.values():
            given = [] if path else _given_texts(parameter, stack, scope)
            spans = (span for text in given for span in find_references(text))
            yield from (source_of(span.parsed) for span in spans if isinstance(span.parsed, Reference))
            if any(use.is_secret and use.written_name == f"${{{parameter.name}}}" for use in uses):
                yield from (Address(SECRET, name) for name in (parameter.default, *given) if name)
            if parameter.ssm_value_type:
                yield from (Address(SSM, name) for name in (parameter.default, *given) if name)
        for task in task_definitions(template) if stack.restart or stack.stamp else ():
            yield from _read_at_startup(task.node, Evaluator(template))


def _given_texts(parameter: Parameter, stack: Stack, scope: Scope) -> list[str]:
    """What the manifest and the parameter file write out for a parameter."""
    binding, setting = stack.parameters.get(parameter.name), stack.parameter_settings.get(parameter.name)
    given = [binding and binding.literal, setting and setting.text]
    for choice in choose(parameter, stack, scope).keys:
        if (declared := scope.keys.get(choice.key)) and isinstance(declared.spec, ValueSpec):
            given.append(scope.expand_each(declared.spec.value, declared.at))
    return [text for text in given if isinstance(text, str)]


def _read_at_startup(task: Node, evaluator: Evaluator) -> Iterator[Address]:
    for node in filter(None, (members(secret).get("ValueFrom") for secret in walk(task))):
        name = texts.flat(texts.pieces_in(evaluator.evaluate(node, {})))
        reads = value_from_reads(Read(how="value_from", at=evaluator.template.document.at(node), written=name), name)
        yield from (read.source for read in reads if read.source)
