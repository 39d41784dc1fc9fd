"""A stack as CloudFormation reads it back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.intrinsics import Location, long_call_of, node_at
from bridge.cloudformation.parsing.template import Template, template_of, text_of
from bridge.cloudformation.references.uses import ReferenceUse, active_references
from bridge.document import Node, Scalar, Sequence, parse_document

HIDDEN = "****"  # what a NoEcho parameter reads back as
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True, kw_only=True)
class DeployedStack:
    """A stack whose template and children are fetched on first use."""

    name: str
    region: str
    account: str
    parameters: Mapping[str, str]
    resolved: Mapping[str, str]  # the values of typed SSM parameters
    exports: Mapping[str, str]  # an export cannot change while a stack imports it
    read_template: Callable[[], str]
    read_child: Callable[[str], "DeployedStack | None"]
    list_children: Callable[[], Iterable[str]] = tuple  # their logical ids

    @cached_property
    def template(self) -> Template:
        return template_in(self.read_template(), f"the deployed template of {self.name}")

    @cached_property
    def evaluator(self) -> Evaluator:
        declared = self.template.parameters
        known = {
            name: text
            for name, text in self.parameters.items()
            if name in declared and not (declared[name].no_echo or declared[name].ssm_value_type)
        }
        return Evaluator(
            self.template,
            known | dict(self.resolved),
            region=self.region,
            account=self.account,
            stack_name=self.name,
            exports=self.exports,
        )

    @cached_property
    def references(self) -> list[ReferenceUse]:
        """One use for each reference as written, in the order of the file."""
        uses = {(use.origin, use.parsed): use for use in active_references(self.evaluator)}
        return sorted(uses.values(), key=lambda use: use.at.order)

    def descendant(self, path: tuple[str, ...]) -> "DeployedStack | None":
        child = self.read_child(path[0]) if path else self
        return child.descendant(path[1:]) if child and path else child


def template_in(text: str, name: str) -> Template:
    return template_of(parse_document(text.removeprefix("\ufeff"), Path(name)))


def may_read_back_as(sent: str, read_back: str) -> bool:
    """CloudFormation gives `?` for what is not ASCII, so such text can be ruled out but never confirmed."""
    runs = [re.escape(run) for run in _NOT_ASCII.split(sent)]
    return len(runs) > 1 and re.fullmatch(r"\?+".join(runs), read_back) is not None


def text_at(template: Template, location: Location) -> str | None:
    """The text that is written there. Functions may be in either spelling, since `package` writes out short ones."""
    node = template.document.root
    for step in location:
        if isinstance(step, str) and step.startswith("Fn::"):
            node = node_at(node, (step,)) or node
        elif found := node_at(_argument(node), (step,)):
            node = found
        else:
            return None
    match node := _argument(node):
        # The copy writes a text such as 1234e56 as a Join of two parts, so that no tool takes it for a number.
        case Sequence(items=[Scalar(text=""), Sequence(items=parts)]):
            texts = [text for each in parts if (text := text_of(each)) is not None]
            return "".join(texts) if len(texts) == len(parts) else None
    return node.text if isinstance(node, Scalar) else None


def _argument(node: Node) -> Node:
    while call := long_call_of(node):
        node = call.argument
    return node
