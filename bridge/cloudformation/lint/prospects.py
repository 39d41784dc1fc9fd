"""What a template alone says about whether a reference can be pinned, and so which fix would work."""

import re
from dataclasses import dataclass

from bridge.cloudformation import text as texts
from bridge.cloudformation.checks import Kind, in_user_data, unresolved_spot
from bridge.cloudformation.evaluate import Evaluator
from bridge.cloudformation.obstacles import in_stack_set
from bridge.cloudformation.sites import sites_of
from bridge.cloudformation.template import Template
from bridge.cloudformation.uses import Use, iterations
from bridge.references import HOLE, SecretReference, SsmReference, find_references

_RESOURCE = "the resource "
_MADE_BY_THE_DEPLOY = (_RESOURCE, "AWS::StackId", "AWS::NotificationARNs", "Fn::")

LIST_IT = "list the template, or the one that nests it, under `stacks` in the manifest and deploy the pinned copy"
BY_HAND = {
    Kind.UNVERSIONED: "write the version in the reference, or pass it in through a parameter and Fn::Sub",
    Kind.LABEL: "write a version number, or pass one in through a parameter and Fn::Sub",
    Kind.SPLIT: "pass the list as a CommaDelimitedList parameter",
}


@dataclass(frozen=True, kw_only=True, slots=True)
class Hindrance:
    """Why pinning leaves a reference alone."""

    reason: str
    fix: str | None = None  # where there is a better one than writing the version by hand
    can_opt_in: bool = False


def written_name(use: Use) -> str | None:
    """The parameter's or secret's name, with `${...}` for what is not known."""
    if use.reference is None:
        return None
    placeholders = (piece.text for piece in use.pieces if piece.unknown)
    first, *rest = use.reference.name.split(HOLE)
    return first + "".join(next(placeholders, "${...}") + part for part in rest)


def is_secret(use: Use) -> bool:
    reference = use.reference
    return isinstance(reference, SecretReference) or (isinstance(reference, SsmReference) and reference.secure)


def is_own_secret(template: Template, use: Use) -> bool:
    """Made by the stack, or named by one of its resources: the usual way to give a database its password."""
    if not isinstance(use.reference, SecretReference):
        return False
    name = written_name(use) or ""
    from_resource = any((piece.unknown or "").startswith(_RESOURCE) and piece.text in name for piece in use.pieces)
    return from_resource or _creator(template, use) is not None


def hindrance(template: Template, use: Use) -> Hindrance | None:
    if creator := _creator(template, use):
        fix = None if is_secret(use) else _own_parameter_fix(template, creator, use)
        return Hindrance(reason=f"the template itself creates it, as {creator}", fix=fix)
    if in_stack_set(use.place):
        return Hindrance(reason="it is in a StackSet's template, which is deployed in other accounts and regions")
    if in_user_data(use) or (unresolved_spot(use) and use.place.section != "Conditions"):
        return Hindrance(reason=f"it is not resolved in {use.place}")
    for piece in use.pieces:
        if piece.unknown and piece.unknown.startswith(_MADE_BY_THE_DEPLOY):
            return Hindrance(reason=f"its name is known only at deploy time: it comes from {piece.unknown}")
    if len(find_references(texts.flat(use.pieces))) > 1:
        return Hindrance(reason="its name is known only at deploy time: it comes from another reference")
    if use.place.replaces:
        return Hindrance(reason=f"a new text in {use.place} can replace the resource", can_opt_in=True)
    return None


def _own_parameter_fix(template: Template, creator: str, use: Use) -> str:
    """GetAtt adds a dependency, which must not close a circle."""
    needed = [creator]
    for name in needed:
        if resource := template.resources.get(name):
            words = set(re.findall(r"\w+", template.document.text[resource.node.start : resource.node.end]))
            needed += (other for other in template.resources if other in words and other not in needed)
    if use.place.section == "Resources" and use.place.name in needed:
        return f"take the value from elsewhere: {creator} needs {use.place.name}, so it cannot exist first"
    return f"use `!GetAtt {creator}.Value` where the value is needed"


def _creator(template: Template, use: Use) -> str | None:
    if (name := written_name(use)) is None:
        return None
    kind = "ssm" if isinstance(use.reference, SsmReference) else "secret"
    return template.derived(_created).get((kind, name.rpartition(":secret:")[2].lstrip("/")))


def _created(template: Template) -> dict[tuple[str, str], str]:
    """The logical id of each parameter and secret, by every way to write its name."""
    evaluator = Evaluator(template)
    created = {
        ("ssm", f"${{{name}}}"): name
        for name, resource in template.resources.items()
        if resource.type == "AWS::SSM::Parameter"
    }
    for kind, site in template.derived(sites_of).created:
        for variables, _ in iterations(site.context, evaluator):
            name = texts.readable(texts.pieces_in(evaluator.evaluate(site.node, variables)))
            created[kind, name.lstrip("/")] = site.context.place.name
    return created
