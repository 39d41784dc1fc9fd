"""What a stack makes that others can read: SSM parameters, secrets and exports."""

from collections.abc import Iterator
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import Evaluator, Variables
from bridge.cloudformation.evaluation.text import Text
from bridge.cloudformation.parsing.intrinsics import Looped, call_of, looped_members
from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.references.deployed_nodes import (
    DeployedNode,
    deployed_branches,
    deployed_entries,
    deployed_rounds,
)
from bridge.document import Node
from bridge.document.nodes import members, scalars
from bridge.model.address import EXPORT, SECRET, SSM, Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position

CREATES = {"AWS::SSM::Parameter": SSM, "AWS::SecretsManager::Secret": SECRET}
_KEPT_OF_AN_ID = 20  # CloudFormation shortens a long logical id in a name that it generates
_ADD_NO_OUTPUT = {
    "AWS::Serverless-2016-10-31",
    "AWS::LanguageExtensions",
    "AWS::SecretsManager-2020-07-23",
    "AWS::SecretsManager-2024-09-16",
}


class Maker(NamedTuple):
    """A resource that creates a parameter or a secret, or an output that is exported."""

    kind: str
    logical_id: str  # inside a loop, with its variables
    entry: Looped
    fields: Node  # its Properties or its Export
    names: list[Node]  # its Name, on each side of an Fn::If


class MadeName(NamedTuple):
    """The name of one parameter, secret or export that a deploy makes, or may."""

    kind: str
    text: Text
    logical_id: str
    at: Position  # of its Name
    undecided: str | None  # a condition that it needs, and that is not known
    has_value: bool  # a secret may be made with none


def makers_of(template: Template) -> list[Maker]:
    """Every maker in the template, whatever its condition. Use through `template.derived`."""
    makers, without_values = [], Evaluator(template)
    for section, key in (("Resources", "Properties"), ("Outputs", "Export")):
        top = template.sections.get(section)
        for logical_id, entry in looped_members(Looped(top)) if top else ():
            fields = members(entry.node)
            kind = EXPORT if section == "Outputs" else CREATES.get(text_of(fields.get("Type")) or "")
            if kind and key in fields:
                names = _names(without_values, DeployedNode(fields[key], key, {}, None))
                makers.append(Maker(kind, logical_id, entry, fields[key], [name.node for name in names]))
    return makers


def deployed_names(evaluator: Evaluator, maker: Maker) -> Iterator[DeployedNode]:
    """The maker's Name in a deploy: in each round of a loop, and on each side of an Fn::If that is not ruled out."""
    for entry in deployed_rounds(evaluator, maker.logical_id, maker.entry):
        yield from _names(evaluator, entry._replace(node=maker.fields))


def made_names(evaluator: Evaluator) -> Iterator[MadeName]:
    """What a deploy with the evaluator's inputs makes, or may."""
    template = evaluator.template
    for maker in template.derived(makers_of):
        for name in deployed_names(evaluator, maker):
            text = texts.pieces_in(evaluator.evaluate_apart(name.node, name.variables))
            has_value = maker.kind != SECRET or _has_value(evaluator, maker, name.variables)
            at = template.document.at(name.node)
            yield MadeName(maker.kind, text, maker.logical_id, at, name.undecided, has_value)


def written_names(template: Template, *, region: str, stack_name: str | None) -> Iterator[tuple[str, Text]]:
    """The kind and the name of each maker, whatever its condition, as far as they are known with no values."""
    evaluator = Evaluator(template, region=region, stack_name=stack_name)
    for maker in template.derived(makers_of):
        for name in maker.names:
            yield maker.kind, texts.pieces_in(evaluator.evaluate(name, {}))


def generated_names(template: Template) -> Iterator[Address]:
    """Each parameter and secret that has a value and no Name. CloudFormation names it after its logical id."""
    for maker in template.derived(makers_of):
        if not maker.names and (maker.kind != SECRET or _has_value(Evaluator(template), maker, {})):
            yield Address(maker.kind, f"{HOLE}{maker.logical_id[:_KEPT_OF_AN_ID]}{HOLE}-{HOLE}")


def output_names(evaluator: Evaluator) -> frozenset[str] | None:
    """The outputs that a deploy has, or may. None where a loop, a macro or an include may add more."""
    sections = evaluator.template.sections
    transforms = {scalar.text for scalar in scalars(sections["Transform"])} if "Transform" in sections else set()
    outputs = sections.get("Outputs")
    has_function = any(key.startswith("Fn::") for key in (*sections, *members(outputs)))
    if has_function or (outputs and call_of(outputs)) or not transforms <= _ADD_NO_OUTPUT:
        return None
    return frozenset(entry.key for entry in deployed_entries(evaluator, "Outputs"))


def _has_value(evaluator: Evaluator, secret: Maker, variables: Variables) -> bool:
    conditions = evaluator.conditions
    return any(
        text_of(value) != ""
        for properties in conditions.branches(secret.fields, variables)
        for name in ("SecretString", "GenerateSecretString")
        for value in conditions.branches(members(properties).get(name), variables)
    )


def _names(evaluator: Evaluator, fields: DeployedNode) -> Iterator[DeployedNode]:
    for side in deployed_branches(evaluator, fields):
        if name := members(side.node).get("Name"):
            yield from deployed_branches(evaluator, side._replace(node=name))
