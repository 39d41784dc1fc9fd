"""Why a reference must be left alone. All of this is decided before its version is asked for."""

from bridge.cloudformation.checks import in_user_data, unresolved_spot
from bridge.cloudformation.frames import Build, Frame
from bridge.cloudformation.sites import Place, sites_of
from bridge.cloudformation.skips import Reason, Skip
from bridge.cloudformation.uses import Use, iterations, written_references
from bridge.references import HOLE, Malformed, SecretReference, SsmReference


def obstacle(frame: Frame, use: Use) -> Skip | None:
    build, reference = frame.build, use.reference
    if isinstance(use.parsed, Malformed):
        return Skip(Reason.MALFORMED)
    if reference and HOLE not in reference.name and is_unpinned(build, reference):
        return Skip(Reason.UNPINNED)
    if in_stack_set(use.place):
        return Skip(Reason.STACK_SET)
    if in_user_data(use):
        return Skip(Reason.USER_DATA)
    if (spot := unresolved_spot(use)) and not _only_compared(frame, use):
        return Skip(Reason.NOT_RESOLVED, spot)
    if hole := next((piece for piece in use.pieces if piece.unknown and not piece.fetches), None):
        return Skip(Reason.DEPLOY_TIME_NAME, hole.unknown or "")
    # A name that is yet to be fetched may turn out to be opted in.
    may_opt_in = build.stack.pinned and (not use.is_known or (reference and is_opted_in(build, reference)))
    if not may_opt_in and (place := replaced_place(frame, use.place)):
        return Skip(Reason.CREATE_ONLY, str(place))
    is_secret = isinstance(reference, SecretReference) and not use.under_split
    if is_secret and not use.is_known and not build.values.scope.of_kind("secret"):
        return Skip(Reason.NO_ENTRY)  # whatever its name, so nothing is fetched to work it out
    return None


def name_obstacle(frame: Frame, use: Use) -> Skip | None:
    """Once all that can be fetched for the name has been."""
    reference = use.reference
    if reference is None or HOLE in str(reference):
        return Skip(Reason.DEPLOY_TIME_NAME, "another reference")
    if not use.exhaustive:
        return Skip(Reason.TOO_MANY_BRANCHES)
    kind = "ssm" if isinstance(reference, SsmReference) else "secret"
    if creator := frame.build.creator(kind, reference.name):
        return Skip(Reason.CREATED_BY_STACK, creator)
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
