"""Stop a copy from taking a version out of a create-only property, which replaces the resource as a new one does.

Only the lock remembers what was pinned. An entry that nothing else reads was there for that property.
"""

from contextlib import suppress

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.parsing.nested_templates import every_template
from bridge.cloudformation.parsing.template import Templates
from bridge.cloudformation.pinning.stack_scope import StackBuild
from bridge.cloudformation.references.skip_reasons import SkipReason
from bridge.cloudformation.references.uses import written_references
from bridge.manifest.stack import Stack
from bridge.model.address import SECRET, SSM, Address
from bridge.model.dynamic_references import SsmReference
from bridge.model.problems import BridgeError
from bridge.model.source_matching import may_be_same_source


def check_removed_pins(build: StackBuild, templates: Templates) -> None:
    """Call it once the stack has read all that it needs."""
    values = build.values
    removed = [
        (skipped, address)
        for skipped in (build.report.skipped if values.locked else ())
        if skipped.cause is SkipReason.CREATE_ONLY and (address := skipped.address)
        if values.is_in_lock(address) and not _is_read_elsewhere(address, build, templates)
    ]
    for skipped, address in removed:
        message = (
            f"{skipped.reference} is not pinned, because {skipped.skip.subject} is create-only, but the lock holds it; "
            "if the stack was deployed with a version there, the next deploy replaces that resource"
        )
        fix = "to keep the version, list its name under the stack's `pinned`; to accept this, under `unpinned`"
        build.report.refuse(skipped.at, message, fix)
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
    if address in build.values.usage.entries or any(address == own or address.is_under(own) for own in keyed):
        return True
    for key in scope.stack_keys:
        with suppress(BridgeError):  # a broken template is its own stack's problem
            if key != build.stack.key and _may_pin(scope.stack(key), address, templates):
                return True
    return False


def _may_pin(stack: Stack, address: Address, templates: Templates) -> bool:
    for _, template in every_template(stack, templates):
        uses = (use for use in written_references(template) if stack.pinned or not use.destination.replaces)
        typed = (parameter for parameter in template.parameters.values() if parameter.ssm_value_type)
        references = filter(None, (use.reference for use in uses))
        sources = [Address(SSM if isinstance(named, SsmReference) else SECRET, named.name) for named in references]
        sources += (Address(SSM, parameter.default) for parameter in typed if parameter.default)
        if any(may_be_same_source(source, address) for source in sources):
            return True
    return False
