"""Whether a deployed stack's parameter holds what the template has as its Default."""

from dataclasses import replace
from decimal import Decimal, InvalidOperation

from bridge.cloudformation.built_stack import BoundParameter
from bridge.cloudformation.deployed.stack import DeployedStack, may_read_back_as
from bridge.cloudformation.parsing.template import Parameter
from bridge.model.address import bare_parameter_name
from bridge.model.dynamic_references import SecretReference, SsmReference, find_references


def may_hold_another(deployed: DeployedStack, parameter: Parameter, bound: BoundParameter) -> bool:
    """Versions do not count, since an earlier copy wrote those."""
    name, default = parameter.name, bound.default or ""
    if (actual := deployed.parameters.get(name)) is None:
        return False
    if parameter.no_echo:
        return True  # it may be a password that the Default would replace
    if parameter.ssm_value_type:
        # With no resolved value, the stack holds the value that an earlier copy passed, and no name.
        return name in deployed.resolved and _source(actual) != _source(default)
    ours, theirs = _without_versions(default), _without_versions(actual)
    is_same = is_same_list(ours, theirs, parameter) or is_same_number(ours, theirs, parameter)
    return not (ours == theirs or is_same or may_read_back_as(ours, theirs))


def is_same_list(sent: str, actual: str, declared: Parameter | None) -> bool:
    """CloudFormation trims a list's items, and moto shows a list as Python does."""
    if actual == str(sent.split(",")):
        return True
    items = [item.strip(" ") for item in sent.split(",")]
    spellings = (items, f"[{', '.join(items)}]".split(", "))
    return bool(declared and declared.is_list) and [item.strip(" ") for item in actual.split(",")] in spellings


def is_same_number(sent: str, actual: str, declared: Parameter | None) -> bool:
    try:
        return declared is not None and declared.type == "Number" and Decimal(sent) == Decimal(actual)
    except InvalidOperation:
        return False


def _source(name: str) -> str:
    return bare_parameter_name(name).partition(":")[0]


def _without_versions(text: str) -> str:
    for span in reversed([each for each in find_references(text) if not each.inner]):
        if isinstance(span.parsed, SsmReference):
            text = text[: span.start] + str(replace(span.parsed, version=None)) + text[span.end :]
        elif isinstance(span.parsed, SecretReference):
            text = text[: span.start] + str(replace(span.parsed, stage=None, version_id=None)) + text[span.end :]
    return text
