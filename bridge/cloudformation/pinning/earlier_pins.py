"""Guard the SAM properties in which the first release put a version. Taking it out replaces the resource too."""

from bridge.cloudformation.pinning import skip_rules
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.references.create_only import is_newly_guarded
from bridge.cloudformation.references.uses import ReferenceUse
from bridge.model.dynamic_references import SsmReference


def check_earlier_pin(scope: StackScope, use: ReferenceUse) -> None:
    """For a reference that is skipped as create-only. A lock with no entry for it shows that no copy pinned it."""
    values, reference = scope.build.values, use.reference
    destination = skip_rules.create_only_destination(scope, use.destination)
    if not (destination and is_newly_guarded(destination.type, destination.property)):
        return
    message = (
        f"{use.text} is not pinned, because SAM makes a create-only property of {destination}; "
        "if the stack was deployed with a version there, the next deploy replaces that resource"
    )
    fix = "to keep the version, list its name under the stack's `pinned`; to accept this, under `unpinned`"
    if not values.locked:
        scope.report.warn(use.at, message, fix)
    elif use.address and values.is_in_lock(use.address):
        scope.report.refuse(use.at, message, fix)
        if isinstance(reference, SsmReference):  # so that `lock` keeps the entry until the manifest says which
            values.parameter(reference.name, label=reference.label, at=use.at)
