"""A stack as CloudFormation reads it back."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bridge.cloudformation.evaluate import Evaluator
from bridge.cloudformation.intrinsics import call_of, children_of
from bridge.cloudformation.template import Template, template_of
from bridge.cloudformation.uses import Use, active_references
from bridge.document import Node, parse_document

HIDDEN = "****"  # what a NoEcho parameter reads back as
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True, kw_only=True)
class DeployedStack:
    """Its template and children are fetched only if they are asked for."""

    name: str
    region: str
    account: str
    parameters: Mapping[str, str]
    resolved: Mapping[str, str]  # the values of typed SSM parameters
    exports: Mapping[str, str]  # an export cannot change while a stack imports it
    read_template: Callable[[], str]
    read_child: Callable[[str], "DeployedStack | None"]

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
    def references(self) -> list[Use]:
        """One for each place where a reference is written, in the order of the file."""
        uses = {(use.origin, use.parsed): use for use in active_references(self.evaluator)}
        return sorted(uses.values(), key=lambda use: (use.at.line or 0, use.at.column or 0))

    def descendant(self, path: tuple[str, ...]) -> "DeployedStack | None":
        child = self.read_child(path[0]) if path else self
        return child.descendant(path[1:]) if child and path else child


def template_in(text: str, name: str) -> Template:
    return template_of(parse_document(text.removeprefix("\ufeff"), Path(name)))


def may_read_back_as(sent: str, read_back: str) -> bool:
    """CloudFormation gives `?` for what is not ASCII, so such text can be ruled out but never confirmed."""
    runs = [re.escape(run) for run in _NOT_ASCII.split(sent)]
    return len(runs) > 1 and re.fullmatch(r"\?+".join(runs), read_back) is not None


def split_sources(template: Template) -> list[str]:
    """The text that each Fn::Split takes, with no parameter filled in."""
    evaluator = Evaluator(template)
    return [str(evaluator.value(source)) for source in _split_nodes(template.document.root)]


def _split_nodes(node: Node) -> Iterator[Node]:
    if (call := call_of(node)) and call.name == "Split" and len(call.items) == 2:
        yield call.items[1]
    for child in children_of(node):
        yield from _split_nodes(child)
