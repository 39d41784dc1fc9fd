"""One template's findings: its faults, less what pinning cures and what is silenced, each with a fix that works."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from bridge.cloudformation.built_stack import Skipped
from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.references import advice
from bridge.cloudformation.references.faults import CURED_BY_PINNING, FaultKind, template_faults
from bridge.cloudformation.references.silencing import Silences
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import ReferenceUse, written_references_at
from bridge.estate.stacks import build_without_manifest
from bridge.lint.pinned_templates import PinningStack
from bridge.lint.rules import RULE_OF_KIND, Rule
from bridge.manifest import Target
from bridge.model.dynamic_references import SecretReference
from bridge.model.problems import Position, Problem

# A reference that is never resolved has no use for a version.
_NEVER_RESOLVED = (FaultKind.USER_DATA, FaultKind.NOT_RESOLVED)


@dataclass(frozen=True, kw_only=True, slots=True)
class Finding:
    rule: Rule
    at: Position
    message: str
    fix: str


@dataclass(frozen=True, kw_only=True, slots=True)
class Floating:
    """Something that pinning skips, so that a deploy reads its latest value."""

    at: Position
    reference: str
    reason: str
    targets: tuple[Target, ...]


@dataclass(kw_only=True, slots=True)
class TemplateFindings:
    findings: list[Finding] = field(default_factory=list)
    silenced: list[Finding] = field(default_factory=list)
    floating: list[Floating] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def lint_template(
    template: Template, stacks: Sequence[PinningStack] | None, ignored: Collection[str]
) -> TemplateFindings:
    """`stacks` are the stacks that pin the template. They are None if a manifest is broken."""
    silences = template.derived(Silences)
    # A stack may name the same file by another path, so each position is given anew.
    skipped = [
        (replace(entry.at, file=template.path), stack, entry) for stack in stacks or () for entry in stack.skipped
    ]
    result = TemplateFindings(problems=[*silences.problems], floating=_floating(skipped))
    first_skipped = {at: (stack, entry.skip) for at, stack, entry in reversed(skipped)}
    uses_at = template.derived(written_references_at)
    faults = template_faults(template)
    unresolved = {fault.at for fault in faults if fault.kind in _NEVER_RESOLVED}
    for fault in faults:
        rule, uses = RULE_OF_KIND[fault.kind], uses_at.get(fault.at, [])
        if fault.kind is FaultKind.UNVERSIONED and (stacks or fault.at in unresolved):
            continue
        if fault.kind in CURED_BY_PINNING:
            if stacks is None or (stacks and fault.at not in first_skipped):
                continue
            if stacks:
                stack, skip = first_skipped[fault.at]
                key, env = stack.consumer.key, stack.estate.target.env
                fault = advice.skipped(template, fault, uses, skip, stack=key, env=env)
            elif unavoidable := template.derived(_unavoidable_skips).get(fault.at):
                is_own = all(_is_own_secret(template, use, unavoidable) for use in uses)
                if is_own and fault.kind is FaultKind.UNVERSIONED:
                    continue
                fault = advice.unpinnable(template, fault, uses, unavoidable)
            else:
                fault = advice.pinnable(fault, template.derived(_opt_in_skips).get(fault.at))
        is_silenced = rule.id in ignored or silences.covers(fault)
        finding = Finding(rule=rule, at=fault.at, message=fault.message, fix=fault.fix)
        (result.silenced if is_silenced else result.findings).append(finding)
    return result


def _floating(skipped: Sequence[tuple[Position, PinningStack, Skipped]]) -> list[Floating]:
    targets: dict[tuple[Position, str, str], dict[Target, None]] = {}
    for at, stack, entry in sorted(skipped, key=lambda item: item[0].order):
        if entry.floats:
            targets.setdefault((at, entry.reference, entry.reason), {})[stack.estate.target] = None
    return [
        Floating(at=at, reference=reference, reason=reason, targets=tuple(where))
        for (at, reference, reason), where in targets.items()
    ]


def _unavoidable_skips(template: Template) -> dict[Position, Skip]:
    found = _skipped_in_any_stack(template, pinned=("*",))
    # What is unused with no manifest may be used with one.
    return {at: skipped.skip for at, skipped in found.items() if skipped.cause is not SkipReason.UNUSED}


def _opt_in_skips(template: Template) -> dict[Position, Skip]:
    found = _skipped_in_any_stack(template, pinned=())
    return {at: skipped.skip for at, skipped in found.items() if skipped.skip.yields_to_pinned}


def _skipped_in_any_stack(template: Template, pinned: tuple[str, ...]) -> dict[Position, Skipped]:
    """The first skip at each place."""
    return {skipped.at: skipped for skipped in reversed(build_without_manifest(template, pinned=pinned).skipped)}


def _is_own_secret(template: Template, use: ReferenceUse, skip: Skip) -> bool:
    """Whether the stack creates the secret or one of its resources names it, as is usual for a database."""
    sources = (
        piece.text[2:-1].partition(".")[0] for piece in use.pieces if piece.unknown and piece.text in use.written_name
    )
    is_own = skip.reason is SkipReason.CREATED_BY_STACK or any(name in template.resources for name in sources)
    return isinstance(use.reference, SecretReference) and is_own
