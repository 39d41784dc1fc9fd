"""A deployed stack, and the ways in which CloudFormation changes a text that it reads back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cached_property
from pathlib import Path

from bridge.cloudformation.built_stack import BoundParameter
from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.parsing.template import Parameter, Template, template_of
from bridge.document import parse_document
from bridge.model.address import SSM, Address
from bridge.model.dynamic_references import SecretReference, SsmReference, find_references
from bridge.model.source_matching import is_same_source

HIDDEN = "****"  # what a NoEcho parameter reads back as
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


@dataclass(frozen=True, kw_only=True, slots=True)
class StackIdentity:
    """What a stack's pseudo parameters and imports give."""

    name: str
    region: str
    account: str
    exports: Mapping[str, str]  # an export cannot change while a stack imports it

    def evaluator(self, template: Template, parameters: Mapping[str, str], resolved: Mapping[str, str]) -> Evaluator:
        """Evaluate the template with the parameters as DescribeStacks shows them."""
        declared = template.parameters
        known = {
            name: text
            for name, text in parameters.items()
            if name in declared and not (declared[name].no_echo or declared[name].ssm_value_type)
        }
        return Evaluator(
            template,
            known | dict(resolved),
            region=self.region,
            account=self.account,
            stack_name=self.name,
            exports=self.exports,
        )


@dataclass(frozen=True, kw_only=True)
class DeployedStack:
    """A stack in AWS. Its template and its children are fetched on first use."""

    identity: StackIdentity
    parameters: Mapping[str, str]
    resolved: Mapping[str, str]  # the values of typed SSM parameters
    read_template: Callable[[], str]
    read_child: Callable[[str], "DeployedStack | None"]
    list_children: Callable[[], Iterable[str]] = tuple  # their logical ids

    @cached_property
    def template(self) -> Template:
        return template_in(self.read_template(), f"the deployed template of {self.identity.name}")


def template_in(text: str, name: str) -> Template:
    return template_of(parse_document(text.removeprefix("\ufeff"), Path(name)))


def may_read_back_as(sent: str, read_back: str) -> bool:
    """CloudFormation gives `?` for what is not ASCII, so such text can be ruled out but never confirmed."""
    runs = [re.escape(run) for run in _NOT_ASCII.split(sent)]
    return len(runs) > 1 and re.fullmatch(r"\?+".join(runs), read_back) is not None


def is_same_list(sent: str, actual: str, declared: Parameter | None) -> bool:
    """CloudFormation trims the items of a list."""
    ours, theirs = ([item.strip(" ") for item in text.split(",")] for text in (sent, actual))
    return declared is not None and declared.is_list and ours == theirs


def is_same_number(sent: str, actual: str, declared: Parameter | None) -> bool:
    try:
        return declared is not None and declared.type == "Number" and Decimal(sent) == Decimal(actual)
    except InvalidOperation:
        return False


def may_hold_another(deployed: DeployedStack, parameter: Parameter, bound: BoundParameter) -> bool:
    """Whether the stack may have another value than the Default. Versions do not count: an earlier copy wrote them."""
    name, default = parameter.name, bound.default or ""
    if (actual := deployed.parameters.get(name)) is None:
        return False
    if parameter.no_echo:
        return True  # it may be a password that the Default would replace
    if parameter.ssm_value_type:
        # With no resolved value, the stack holds the value that an earlier copy passed, and no name.
        return name in deployed.resolved and not is_same_source(Address(SSM, actual), Address(SSM, default))
    ours, theirs = _without_versions(default), _without_versions(actual)
    is_same = is_same_list(ours, theirs, parameter) or is_same_number(ours, theirs, parameter)
    return not (ours == theirs or is_same or may_read_back_as(ours, theirs))


def _without_versions(text: str) -> str:
    for span in reversed([span for span in find_references(text) if not span.inner]):
        if isinstance(span.parsed, SsmReference):
            text = text[: span.start] + str(replace(span.parsed, version=None)) + text[span.end :]
        elif isinstance(span.parsed, SecretReference):
            text = text[: span.start] + str(replace(span.parsed, stage=None, version_id=None)) + text[span.end :]
    return text
