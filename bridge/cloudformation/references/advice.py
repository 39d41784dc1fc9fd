"""Choose a fault's fix, which depends on why pinning would skip its reference."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.references.faults import Fault, FaultKind
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import ReferenceUse

LIST_IT = "list the template, or the one that nests it, under `stacks` in the manifest and deploy the pinned copy"
_WRITE_A_NUMBER = "write a version number, or pass one in through a parameter and Fn::Sub"
_BY_HAND = {
    FaultKind.UNVERSIONED: "write the version in the reference, or pass it in through a parameter and Fn::Sub",
    FaultKind.LABEL: _WRITE_A_NUMBER,
    FaultKind.EMPTY_VERSION: "write a version number, or drop the colon",
    FaultKind.DEFAULT_VERSION: "write a version number",
    FaultKind.SPLIT: "pass the list as a CommaDelimitedList parameter",
}


def unpinnable(template: Template, fault: Fault, uses: Sequence[ReferenceUse], skip: Skip) -> Fault:
    """The fault as reported when no manifest could pin it."""
    if skip.reason is SkipReason.SECRET_LIST:
        return fault
    message = f"{fault.message}; it cannot be pinned, because {skip}"
    return replace(fault, message=message, fix=_fix(template, fault, uses, skip))


def pinnable(fault: Fault, opt_in: Skip | None) -> Fault:
    """The fault as reported when a manifest could pin it. With `opt_in` it must be listed under `pinned`."""
    fix = LIST_IT
    if fault.kind is not FaultKind.UNVERSIONED:
        fix = f"{_BY_HAND[fault.kind]}; or {fix}"
    if opt_in:
        fix = f"{fix}, with the name under the stack's `pinned`; mind that {opt_in}"
    return replace(fault, fix=fix)


def skipped(
    template: Template, fault: Fault, uses: Sequence[ReferenceUse], skip: Skip, *, stack: str, env: str
) -> Fault:
    """The fault as reported when a stack of the manifest skips it."""
    message = f"{fault.message}; stack {stack} skips it in {env}, because {skip}"
    return replace(fault, message=message, fix=_fix(template, fault, uses, skip))


def not_pinned(template: Template, fault: Fault, uses: Sequence[ReferenceUse], skip: Skip) -> Fault:
    """The fault as reported when a copy is generated."""
    message = f"{fault.message}; it is not pinned, because {skip}"
    return replace(fault, message=message, fix=_fix(template, fault, uses, skip))


def _fix(template: Template, fault: Fault, uses: Sequence[ReferenceUse], skip: Skip) -> str:
    by_hand, is_secret = _BY_HAND[fault.kind], any(use.is_secret for use in uses)
    match skip.reason:
        case SkipReason.UNPINNED:
            return f"take it out of `unpinned`, or {by_hand}"
        case SkipReason.CREATE_ONLY | SkipReason.HARMS:
            return f"{by_hand}; or accept that, and put the name under the stack's `pinned`"
        case SkipReason.BARE_SCALAR:
            return f"put {skip.subject} in quotes"
        case SkipReason.SECRET_LIST:
            return "use the secret whole, or store each item on its own"
        case SkipReason.CREDENTIAL_LIST:
            key = f"{{ssm: {skip.subject}, sensitive: false}}"
            return f"store each item on its own; or, if it is no credential, give it a key with {key}"
        case SkipReason.CREATED_BY_STACK if skip.subject in template.resources and not is_secret:
            return _own_parameter_fix(template, skip.subject, uses)
    return by_hand


def _own_parameter_fix(template: Template, creator: str, uses: Sequence[ReferenceUse]) -> str:
    """Advise Fn::GetAtt, unless the dependency that it adds would be circular."""
    needed = [creator]
    for name in needed:
        if resource := template.resources.get(name):
            words = set(re.findall(r"\w+", template.document.text[resource.node.start : resource.node.end]))
            needed += (other for other in template.resources if other in words and other not in needed)
    for use in uses:
        if use.destination.section == "Resources" and use.destination.name in needed:
            return f"take the value from elsewhere: {creator} needs {use.destination.name}, so it cannot exist first"
    return f"use `!GetAtt {creator}.Value` where the value is needed"
