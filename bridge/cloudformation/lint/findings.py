"""One template's findings: its faults, less what pinning cures and what is silenced, each with a fix that works."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bridge.cloudformation.checks import CURED_BY_PINNING, Fault, Kind, template_faults
from bridge.cloudformation.lint.prospects import (
    BY_HAND,
    LIST_IT,
    Hindrance,
    hindrance,
    is_own_secret,
    is_secret,
    written_name,
)
from bridge.cloudformation.lint.rules import RULE_OF_KIND, Rule
from bridge.cloudformation.lint.silencing import Silences
from bridge.cloudformation.template import Template
from bridge.cloudformation.uses import Use, written_references
from bridge.document import Node
from bridge.errors import Position, Problem
from bridge.references import SecretReference

if TYPE_CHECKING:
    from bridge.cloudformation.lint.coverage import Deployment

Deployments = Sequence[tuple["Deployment", Template]]

# A reference that is never resolved has no use for a version.
_NEVER_RESOLVED = (Kind.USER_DATA, Kind.NOT_RESOLVED)


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    rule: Rule
    at: Position
    message: str
    fix: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Floating:
    """An unversioned reference that pinning leaves alone. It deploys, so it is no finding."""

    at: Position
    reference: str
    reason: str


@dataclass(kw_only=True, slots=True)
class Verdict:
    findings: list[Finding] = field(default_factory=list)
    silenced: list[Finding] = field(default_factory=list)
    floating: list[Floating] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def judge(template: Template, deployments: Callable[[], Deployments | None], ignored: Collection[str]) -> Verdict:
    """`deployments` is asked only if the answer matters. None means that a broken manifest hides it."""
    silences = Silences(template)
    verdict = Verdict(problems=silences.problems)
    uses_at: dict[Position, list[Use]] = {}
    for use in written_references(template):
        uses_at.setdefault(use.at, []).append(use)
    faults = template_faults(template)
    unresolved = {fault.at for fault in faults if fault.kind in _NEVER_RESOLVED}
    for fault in faults:
        rule, uses = RULE_OF_KIND[fault.kind], uses_at.get(fault.at, [])
        if fault.kind is Kind.UNVERSIONED and (
            fault.at in unresolved or all(is_own_secret(template, use) for use in uses)
        ):
            continue
        is_secret_list = fault.kind is Kind.SPLIT and any(map(is_secret, uses))
        if fault.kind in CURED_BY_PINNING and not is_secret_list:
            if (pinned_by := deployments()) is None:
                continue
            if not pinned_by:
                fault = _without_manifest(template, fault, uses)
            elif not (left := _left_alone(pinned_by, fault, uses)):
                continue
            elif fault.kind is Kind.UNVERSIONED:
                verdict.floating.append(Floating(at=fault.at, reference=uses[0].text, reason=left[1].reason))
                continue
            else:
                fault = _despite_manifest(fault, *left)
        is_silenced = rule.id in ignored or silences.covers(rule.id, fault.at, *_subject(template, fault, uses))
        finding = Finding(rule=rule, at=fault.at, message=fault.message, fix=fault.fix)
        (verdict.silenced if is_silenced else verdict.findings).append(finding)
    return verdict


def _left_alone(deployments: Deployments, fault: Fault, uses: Sequence[Use]) -> tuple["Deployment", Hindrance] | None:
    found = ((each, left) for each, template in deployments if (left := each.leaves_alone(template, fault, uses)))
    return next(found, None)


def _without_manifest(template: Template, fault: Fault, uses: Sequence[Use]) -> Fault:
    found = [each for use in uses if (each := hindrance(template, use))]
    if lasting := next((each for each in found if not each.can_opt_in), None):
        message = f"{fault.message}; it cannot be pinned, because {lasting.reason}"
        return replace(fault, message=message, fix=lasting.fix or BY_HAND[fault.kind])
    fix = LIST_IT
    if any(isinstance(use.reference, SecretReference) for use in uses):
        fix = f"name the secret in a `secret:` entry, {fix}"
    if fault.kind is not Kind.UNVERSIONED:
        fix = f"{BY_HAND[fault.kind]}; or {fix}"
    if found:
        fix = f"{fix}, with the name under the stack's `pinned`; mind that {found[0].reason}"
    return replace(fault, fix=fix)


def _despite_manifest(fault: Fault, deployment: "Deployment", left: Hindrance) -> Fault:
    where = f"stack {deployment.stack.key} leaves it alone in {deployment.scope.target.env}"
    fix = left.fix or BY_HAND[fault.kind]
    if left.can_opt_in:
        fix = f"{fix}; or accept that, and put the name under the stack's `pinned`"
    return replace(fault, message=f"{fault.message}; {where}, because {left.reason}", fix=fix)


def _subject(template: Template, fault: Fault, uses: Sequence[Use]) -> tuple[list[Node], list[str]]:
    """The resources in which a finding lands, and the names by which `Metadata` can single it out."""
    document = template.document
    resources = (template.resources.get(use.place.name) for use in uses if use.place.section == "Resources")
    names = [name for use in uses for name in (written_name(use), use.text) if name]
    if fault.kind is Kind.DEFAULT_NOT_TEXT:
        defaults = ((name, each.node.values.get("Default")) for name, each in template.parameters.items())
        names += (name for name, default in defaults if default and document.at(default) == fault.at)
    return [each.node for each in resources if each], names
