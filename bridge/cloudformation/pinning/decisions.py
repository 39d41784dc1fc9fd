"""Decide what becomes of one reference: a version, its value, or a reason to skip it.

Generation, `lint` and `status` all come here, so they cannot disagree.
"""

from collections.abc import Iterator
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import BareScalar, Deferred, Dependencies
from bridge.cloudformation.pinning import skip_rules, split_results
from bridge.cloudformation.pinning.secret_guards import note_pin_in_task
from bridge.cloudformation.pinning.split_results import SplitEffect
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.pinning.use_groups import Group
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import ReferenceUse, parameters_by_default, source_of, written_references
from bridge.model.address import SSM, Address
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import Reference, SecretReference, SsmReference, version_edit
from bridge.model.problems import Problem
from bridge.model.source_matching import may_overlap
from bridge.resolve import Unresolved, Value, lists

_PUBLIC = "/aws/service/"


class Pinned(NamedTuple):
    """The decision to pin a reference to a value's version."""

    value: Value
    inline: bool = False  # the value itself takes the reference's place


def skip_of_group(group: Group) -> Skip | None:
    """The first reason to skip any use of a group."""
    for check in (skip_rules.skip_before_fetching, skip_rules.skip_by_name):
        for scope, use in group:
            if skip := check(scope, use):
                return skip
    return None


def decide(group: Group) -> Pinned | Skip:
    """Decide a group that `skip_of_group` let pass. Raises Unresolved while a value is lacking."""
    # A source must exist if any one of its uses is certain.
    guards = (use.needs | use.guard_needs | scope.guard_needs for scope, use in group)
    scope, names = group[0].scope, texts.NO_DEPENDENCIES.union(*(use.needs for _, use in group))
    with scope.reading(reduce(and_, guards)), scope.naming(names):
        return _decide(group)


def _decide(group: Group) -> Pinned | Skip:
    scope, use = group[0]
    values, reference = scope.build.values, use.reference
    if _must_become_a_list(group) and (use.is_secret or (reference and values.is_sensitive(reference.name))):
        return Skip(SkipReason.SECRET_LIST)
    if isinstance(reference, SecretReference) and (skip := skip_rules.skip_by_entries(scope.build, reference)):
        return skip
    if not use.is_known and texts.is_deferred(use.pieces):
        raise Unresolved
    if reference is None or not use.is_known:
        return Skip(SkipReason.DEPLOY_TIME_NAME, "another reference")
    if isinstance(reference, SecretReference):
        return _secret(group, reference)
    return _parameter(group, reference)


def _secret(group: Group, reference: SecretReference) -> Pinned | Skip:
    scope, use = group[0]
    values, needs_key = scope.build.values, not scope.build.stack.pin_secrets
    if skip_rules.is_unasked_pin(scope.build, reference):  # before the read, which may wait
        for where, member in group:
            note_pin_in_task(where, member.destination, source_of(reference))
    keyed = values.secret_addresses(reference.secret_id, reference.stage)
    # A key's own stage exists, or the key is at fault.
    doubtful = list(keyed) if reference.stage else []
    if not (keyed or needs_key):
        doubtful.append(values.unkeyed_secret(reference.secret_id, reference.stage, use.at))
    for address in doubtful:
        if skip := _skip_if_unreadable(group, address):
            return skip
    read = values.secret if needs_key else values.any_secret
    secret = read(reference.secret_id, stage=reference.stage, at=use.at)
    if not (secret and secret.version):
        return Skip(SkipReason.ROTATES if secret else SkipReason.NO_ENTRY)
    return _by_version(group, secret)


def skip_if_unreadable(scope: StackScope, address: Address, needs: Dependencies, *, with_value: bool) -> Skip | None:
    """Ask for quotes if a source cannot be read, and only one reading of a bare scalar puts it to use."""
    ambiguous = texts.ambiguous_in(needs | scope.guard_needs)
    if not ambiguous or (scope.build.is_offline and not scope.build.is_locked):
        return None
    if scope.build.values.can_read(address, with_value=with_value):
        return None
    lack = "the lock lacks" if scope.build.values.stops_at_gaps else "does not exist"
    scope.report.problems += bare_scalar_problems(ambiguous, f"so the stack may read {address}, which {lack}")
    return Skip(SkipReason.BARE_SCALAR, ambiguous[0].shown)


def bare_scalar_problems(ambiguous: list[BareScalar], result: str) -> Iterator[Problem]:
    for bare in ambiguous:
        message = f"{bare.shown} has no quotes and CloudFormation may read it as another text, {result}"
        yield Problem(at=bare.at, message=message, fix="put it in quotes")


def is_public(reference: Reference | None) -> bool:
    """Whether it names one of AWS's own parameters, for which AWS may refuse a version."""
    return isinstance(reference, SsmReference) and not reference.secure and reference.name.startswith(_PUBLIC)


def is_undecided(group: Group) -> bool:
    """Whether the active use depends on a value that this run does not have."""
    return any(Deferred.VALUE in use.needs | use.guard_needs for _, use in group)


def _skip_if_unreadable(group: Group, address: Address) -> Skip | None:
    skips = [
        skip_if_unreadable(scope, address, use.needs | use.guard_needs, with_value=use.under_split)
        for scope, use in group
    ]
    return skips[0] if all(skips) else None


def _parameter(group: Group, reference: SsmReference) -> Pinned | Skip:
    scope, use = group[0]
    values = scope.build.values
    if skip := _skip_if_unreadable(group, use.derived(_parameter_address)):
        return skip
    inline = use.under_split or is_public(reference)
    feeds, no_echo = (None, False) if is_public(reference) else _receiver(group)
    version = reference.version if use.is_versioned else None
    read = partial(
        values.parameter,
        reference.name,
        label=reference.label,
        version=version,
        feeds=feeds,
        no_echo=no_echo,
        at=use.at,
    )
    value = read(with_value=inline)
    # CloudFormation would see no change in the pin. A condition compares the reference's text, so that must stay.
    if value.recreated and not inline and all(member.destination.section != "Conditions" for _, member in group):
        value = read(with_value=True)
        inline = value.can_replace_reference
    if use.under_split and value.secret and value.type != "SecureString" and not values.is_sensitive(reference.name):
        # As a reference, a StringList would be one item, where a list with a harmless name is several.
        is_list = value.type == "StringList" and any(
            split_results.is_between_commas(member) and split_results.items_matter(member, where.template)
            for where, member in group
        )
        if is_list or _must_become_a_list(group):
            return Skip(SkipReason.CREDENTIAL_LIST, use.written_name if use.address else "its source")
    if value.text is None and _must_become_a_list(group):
        return Skip(SkipReason.SECRET_LIST)
    _check_service(scope, use, reference, value)
    if not inline or value.text is None or reference.secure:
        return _by_version(group, value)
    return _under_split(group, value) if use.under_split else Pinned(value, inline=True)


def _receiver(group: Group) -> tuple[str | None, bool]:
    """The parameter or property that gets the value, and whether it is NoEcho. One that suggests a credential wins."""
    found: list[tuple[str | None, bool]] = []
    for scope, use in group:
        destination = use.destination
        child = scope.children.get(destination.name) if destination.passed_as else None
        parameters = (
            scope.template.derived(parameters_by_default).get(use.origin[0]),
            use.passed and scope.template.parameters[use.passed.parameter],
            child and child.template.parameters.get(destination.passed_as or ""),
        )
        found += ((parameter.name, parameter.no_echo) for parameter in parameters if parameter)
        found += ((name, False) for name in destination.property[-1:])
    return max(
        found, key=lambda receiver: (receiver[1], bool(why_credential(receiver[0] or ""))), default=(None, False)
    )


def _check_service(scope: StackScope, use: ReferenceUse, reference: SsmReference, value: Value) -> None:
    if reference.secure == (value.type == "SecureString"):
        return
    # A template may have both spellings, under a condition that only the deploy decides.
    others = (written.reference for written in written_references(scope.template))
    has_both = any(
        isinstance(other, SsmReference) and other.secure != reference.secure and may_overlap(other.name, reference.name)
        for other in others
    )
    (scope.report.warn if has_both else scope.report.refuse)(
        use.at,
        f"{use.text} names a {value.type}, so CloudFormation would refuse it",
        f"use {'ssm' if reference.secure else 'ssm-secure'} for it",
    )


def _parameter_address(use: ReferenceUse) -> Address:
    reference = use.reference
    assert isinstance(reference, SsmReference)
    version = reference.version if reference.is_versioned else None
    return Address.of(SSM, reference.name, label=reference.label, version=version)


def _under_split(group: Group, value: Value) -> Pinned | Skip:
    scope, use = group[0]
    report, effects = scope.report, {split_results.effect_of(member, value) for _, member in group}
    if SplitEffect.MAY_BREAK in effects and effects <= {SplitEffect.MAY_BREAK, SplitEffect.NONE}:
        return _by_version(group, value)
    if SplitEffect.BREAKS in effects:
        if len(effects) > 1:
            return Skip(SkipReason.SEVERAL_NAMES)
        message = f"{use.text} is only part of what Fn::Split takes, so its value stays one item, as in the template"
        report.warn(use.at, message, "if it is a list, store it as a StringList; if not, write the items as a list")
        return _by_version(group, value)
    if value.items is not None and lists.item_with_comma(value.items):
        message = f"an item of {use.text} holds a comma, which Fn::Split would cut in two"
        report.refuse(use.at, message, "store it as a String, with another delimiter")
    count = len(value.items or ())
    if SplitEffect.ADDS_ITEMS in effects or value.items == ():
        _check_consent(group, count)
    elif SplitEffect.REPAIRS in effects and value.items is None:
        report.note(use.at, f"Fn::Split cuts the value of {use.text} in the copy, and in the template only its text")
    elif SplitEffect.REPAIRS in effects:
        report.note(use.at, f"{use.text} gives {count} items in the copy, and one in the template")
    return Pinned(value, inline=True)


def _check_consent(group: Group, count: int) -> None:
    """Refuse to put a list's items where the template gives one item, unless `pinned` accepts that."""
    scope, use = group[0]
    if not any(split_results.items_matter(member, where.template) for where, member in group):
        return
    message = f"{use.text} gives {count} items in the copy, and one in the template"
    other = "if one item is meant, write the list out with no Fn::Split"
    if not count:
        message = f"{use.text} is an empty list, so Fn::Split gives one empty item where Terraform gets none"
        other = "if not, pass it as a parameter, and have the template test for the empty text"
    if use.reference and skip_rules.is_opted_in(scope.build, use.reference):
        scope.report.note(use.at, message)
    else:
        name = use.written_name if use.address else "its name"
        fix = f"to accept that, list {name} under `pinned` in stack {scope.build.stack.key.partition('/')[0]}; {other}"
        scope.report.refuse(use.at, message, fix)


def _by_version(group: Group, value: Value) -> Pinned | Skip:
    for _, use in group:
        delimiter = use.enclosing.delimiter if use.enclosing else None
        is_new = use.reference and not use.is_versioned
        if delimiter and is_new and delimiter in pinned_text(use.flat, value):
            return Skip(SkipReason.SPLIT_CUTS_VERSION)
    return Pinned(value)


def pinned_text(written: str, value: Value) -> str:
    cut, ending = version_edit(written, value.version or "")
    return written[:cut] + ending + "}}"


def _must_become_a_list(group: Group) -> bool:
    return group[0].use.under_split and not all(use.is_part_of_a_list for _, use in group)
