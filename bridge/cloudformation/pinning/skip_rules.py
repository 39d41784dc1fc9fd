"""Decide whether a reference must be skipped. All of this is decided before its version is asked for."""

import re
from collections.abc import Iterator

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.makes import CREATES
from bridge.cloudformation.pinning.secret_guards import harm_of_a_version
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope
from bridge.cloudformation.references.expressions import TemplateDestination
from bridge.cloudformation.references.faults import in_stack_set, in_user_data, text_only_context
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import ReferenceUse, iterations, written_references
from bridge.manifest.specs import SecretSpec
from bridge.model.address import SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE, Malformed, Reference, SecretReference, SsmReference, find_references
from bridge.model.problems import BridgeError
from bridge.model.source_matching import may_be_same_source, secret_names


def skip_before_fetching(scope: StackScope, use: ReferenceUse) -> Skip | None:
    """A reason to skip that needs nothing fetched."""
    build, reference = scope.build, use.reference
    if isinstance(use.parsed, Malformed):
        return Skip(SkipReason.MALFORMED)
    if reference and build.stack.is_cdk_internal(reference.name):
        return Skip(SkipReason.CDK_OWN)
    if _is_unpinned(build, use):
        return Skip(SkipReason.UNPINNED)
    if in_stack_set(use.destination):
        return Skip(SkipReason.STACK_SET)
    if use.derived(in_user_data):
        return Skip(SkipReason.USER_DATA)
    if (context := text_only_context(use)) and not _only_compared(scope, use):
        return Skip(SkipReason.NOT_RESOLVED, context)
    if not use.is_known and (hole := _lasting_hole(use)):
        if creator := _named_by_ref(scope, use):
            return Skip(SkipReason.CREATED_BY_STACK, creator)
        return Skip(SkipReason.DEPLOY_TIME_NAME, str(hole.unknown))
    # A name that is yet to be fetched may turn out to be opted in.
    may_opt_in = build.stack.pinned and (not use.is_known or (reference and _accepts_harm(build, reference)))
    if not may_opt_in and (destination := create_only_destination(scope, use.destination)):
        return Skip(SkipReason.CREATE_ONLY, str(destination))
    if not may_opt_in and (why := scope.copy.hashed.get(use.expression)):
        return Skip(SkipReason.PUBLISHES_VERSION, why)
    is_unasked = not may_opt_in and is_pinned_by_default(build, reference)
    if is_unasked and (why := scope.copy.unstamped.get(use.expression)):
        return Skip(SkipReason.PUBLISHES_VERSION, why)
    if is_unasked and (harm := harm_of_a_version(scope, use.destination)):
        return Skip(SkipReason.HARMS, f"{use.destination} can {harm}")
    if not build.private.isdisjoint(use.needs) and not (use.passed and len(use.pieces) == 1):
        return Skip(SkipReason.PRIVATE_NAME)
    needs_fetching = not use.is_known and any(piece.unknown and not piece.is_deferred for piece in use.pieces)
    is_secret = isinstance(reference, SecretReference)
    pins_no_secret = not (build.stack.pin_secrets or build.values.scope.of_kind(SecretSpec))
    if is_secret and needs_fetching and pins_no_secret and not use.under_split:
        return Skip(SkipReason.NO_ENTRY)  # whatever its name, so nothing is fetched to work it out
    if ambiguous := _ambiguous_in_name(scope, use):
        return Skip(SkipReason.BARE_SCALAR, ambiguous[0].shown)
    return None


def skip_by_name(scope: StackScope, use: ReferenceUse) -> Skip | None:
    """A reason to skip, once all that can be fetched for the name has been."""
    reference = use.reference
    if use.derived(_has_another_inside):
        return Skip(SkipReason.DEPLOY_TIME_NAME, "another reference")
    if not use.exhaustive:
        return Skip(SkipReason.TOO_MANY_BRANCHES)
    if reference is None:
        return None
    return scope.build.skip_if_made(SSM if isinstance(reference, SsmReference) else SECRET, use.symbolic_name)


def skip_by_entries(build: StackBuild, reference: SecretReference) -> Skip | None:
    """A reason to skip, from the manifest alone."""
    choices = set(_pin_choices(build, reference.secret_id))
    may_have_no_key = not choices or HOLE in reference.secret_id
    if choices - {False} or (build.stack.pin_secrets and may_have_no_key):
        return None
    return Skip(SkipReason.PIN_FALSE if choices else SkipReason.NO_ENTRY)


def _lasting_hole(use: ReferenceUse) -> texts.Piece | None:
    holes = (piece for piece in use.pieces if piece.unknown and not piece.fetches)
    return next((piece for piece in holes if not texts.ambiguous_in(piece.needs)), None)


def _has_another_inside(use: ReferenceUse) -> bool:
    return len(find_references(use.flat)) > 1 or not texts.can_fetch(use.pieces)


def _ambiguous_in_name(scope: StackScope, use: ReferenceUse) -> list[texts.BareScalar]:
    """The bare scalars that its name depends on. Nothing is fetched for a name that such a scalar may switch off."""
    guards = texts.NO_DEPENDENCIES if use.is_known else use.guard_needs | scope.guard_needs
    return texts.ambiguous_in(use.needs | guards)


def create_only_destination(scope: StackScope, destination: TemplateDestination) -> TemplateDestination | None:
    """A create-only property that a value put here reaches, in this template or through a child's parameter."""
    if destination.replaces:
        return destination
    if destination.passed_as and (child := scope.children.get(destination.name)):
        for expression in child.expressions.all:
            if destination.passed_as not in expression.parameters:
                continue
            found = create_only_destination(child, expression.context.destination)
            if found and any(iterations(expression.context, child)):
                return found
    return None


def _is_unpinned(build: StackBuild, use: ReferenceUse) -> bool:
    """Whether `unpinned` lists it. A name yet to be fetched waits, and one never known is matched as written."""
    if not (build.stack.unpinned and use.reference):
        return False
    if any(piece.fetches and not piece.is_deferred for piece in use.pieces) and texts.can_fetch(use.pieces):
        return HOLE not in use.reference.name and any(map(build.is_unpinned, _names(use.reference)))
    return any(map(build.is_unpinned, {*_names(use.reference), use.written_name}))


def _named_by_ref(scope: StackScope, use: ReferenceUse) -> str | None:
    """The stack's own parameter or secret, where the name is nothing but a Ref to it."""
    resource = scope.template.resources.get(use.written_name.removeprefix("${").removesuffix("}"))
    return resource.name if resource and resource.type in CREATES and use.written_name[0] == "$" else None


def _pin_choices(build: StackBuild, secret_id: str) -> Iterator[bool | None]:
    """The `pin` of each entry that may name this secret."""
    scope = build.values.scope
    for declared in scope.of_kind(SecretSpec):
        try:
            entry = scope.address(declared.name)
        except BridgeError:  # the look-up reports it
            yield None
            continue
        if any(may_be_same_source(source, entry) for source in _secrets_meant(secret_id)):
            yield declared.spec.pin


def _secrets_meant(secret_id: str) -> list[Address]:
    """An unknown part may hold the start of an ARN, and then the id may end in the ARN's suffix."""
    name = secret_id.rpartition(":secret:")[2]
    ids = (name, re.sub(r"-\w{6}$", "", name)) if HOLE in secret_id else (secret_id,)
    return [Address(SECRET, meant) for meant in ids]


def is_opted_in(build: StackBuild, reference: Reference) -> bool:
    """Whether the stack's `pinned` lists it."""
    return any(map(build.is_opted_in, _names(reference)))


def is_pinned_by_default(build: StackBuild, reference: Reference | None) -> bool:
    """Whether it is a secret for which neither a key nor `pin_secrets` asks for a version."""
    if not (isinstance(reference, SecretReference) and build.stack.pins_secrets_unasked):
        return False
    return not list(_pin_choices(build, reference.secret_id))


def is_unasked_pin(build: StackBuild, reference: Reference) -> bool:
    """Whether it is pinned by default, and `pinned` does not name it either."""
    return is_pinned_by_default(build, reference) and not _accepts_harm(build, reference)


def _accepts_harm(build: StackBuild, reference: Reference) -> bool:
    """A glob under `pinned` may be meant for parameters, so it is no consent for a secret that has no key."""
    if is_pinned_by_default(build, reference):
        return not {reference.name, *secret_names(reference.name)}.isdisjoint(build.stack.pinned)
    return is_opted_in(build, reference)


def _names(reference: Reference) -> set[str]:
    """The names that a glob may match: a secret's ARN, and the name inside it."""
    return {reference.name, reference.name.split(":", 6)[-1]}


def _only_compared(scope: StackScope, use: ReferenceUse) -> bool:
    """Whether a condition only tests it as a Default. With or without a version, that equals no plain text."""
    written = written_references(scope.template)
    defaults = {other.origin for other in written if other.destination.section == "Parameters"}
    compared = {other.origin for other in written if other.destination.section == "Conditions"}
    return use.destination.section == "Conditions" and use.origin in defaults and compared <= defaults
