"""Why a reference must be left alone. All of this is decided before its version is asked for."""

from bridge.cloudformation.checks import in_user_data, unresolved_spot
from bridge.cloudformation.frames import Build, Frame
from bridge.cloudformation.sites import Place, sites_of
from bridge.cloudformation.uses import Use, iterations, written_references
from bridge.references import HOLE, Malformed, SecretReference, SsmReference

UNPINNED = "the stack's `unpinned` names it"
NO_ENTRY = "no `secret:` entry in the manifest names this secret"
ROTATES = "the secret rotates or has `pin: false`; `pin: true` on its entry pins it"
TWO_NAMES = "one piece of text stands for several references, through an alias, a loop or a condition not yet known"
UNUSED = "this target does not use it"


def obstacle(frame: Frame, use: Use) -> tuple[str, bool] | None:
    """The reason, and whether the value then floats."""
    build, reference = frame.build, use.reference
    if isinstance(use.parsed, Malformed):
        return "it is malformed", False
    if reference and HOLE not in reference.name and is_unpinned(build, reference):
        return UNPINNED, True
    if in_stack_set(use.place):
        return "it is in a StackSet's template, which is deployed in other accounts and regions", True
    if in_user_data(use):
        return "it is in user data, where references do not work and a new text restarts or replaces an instance", True
    if (spot := unresolved_spot(use)) and not _only_compared(frame, use):
        return f"it is in {spot}, which sees its text", False
    if hole := next((piece for piece in use.pieces if piece.unknown and not piece.fetches), None):
        return f"its name is known only at deploy time: it comes from {hole.unknown}", True
    # A name that is yet to be fetched may turn out to be opted in.
    may_opt_in = build.stack.pinned and (not use.is_known or (reference and is_opted_in(build, reference)))
    if not may_opt_in and (place := replaced_place(frame, use.place)):
        return f"a new text in {place} can replace the resource; the stack's `pinned` opts in", True
    is_secret = isinstance(reference, SecretReference) and not use.under_split
    if is_secret and not use.is_known and not build.values.scope.of_kind("secret"):
        return NO_ENTRY, True  # whatever its name, so nothing is fetched to work it out
    return None


def name_obstacle(frame: Frame, use: Use) -> str | None:
    """Once all that can be fetched for the name has been."""
    reference = use.reference
    if reference is None or HOLE in str(reference):
        return "its name is known only at deploy time: it comes from another reference"
    if not use.exhaustive:
        return "too many conditions that are not yet known decide its name"
    kind = "ssm" if isinstance(reference, SsmReference) else "secret"
    if creator := frame.build.creator(kind, reference.name):
        return f"the stack itself creates it, as {creator}"
    return None


def replaced_place(frame: Frame, place: Place) -> Place | None:
    """A create-only property that a value put here reaches, in this template or through a child's parameter."""
    if place.replaces:
        return place
    if place.passed_as and (child := frame.children.get(place.name)):
        for site in child.template.derived(sites_of).all:
            found = replaced_place(child, site.context.place) if place.passed_as in site.parameters else None
            if found and any(iterations(site.context, child)):
                return found
    return None


def is_unpinned(build: Build, reference: SsmReference | SecretReference) -> bool:
    return bool(build.stack.unpinned) and any(map(build.is_unpinned, _names(reference)))


def is_opted_in(build: Build, reference: SsmReference | SecretReference) -> bool:
    return any(map(build.is_opted_in, _names(reference)))


def in_stack_set(place: Place) -> bool:
    return place.type == "AWS::CloudFormation::StackSet" and place.property[:1] == ("TemplateBody",)


def _names(reference: SsmReference | SecretReference) -> set[str]:
    """A glob may name a secret by its ARN, or by the name inside it."""
    return {reference.name, reference.name.split(":", 6)[-1]}


def _only_compared(frame: Frame, use: Use) -> bool:
    """A default that a condition tests equals no plain text, with or without its version."""
    written = written_references(frame.template)
    defaults = {each.origin for each in written if each.place.section == "Parameters"}
    compared = {each.origin for each in written if each.place.section == "Conditions"}
    return use.place.section == "Conditions" and use.origin in defaults and compared <= defaults
