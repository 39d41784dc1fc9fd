"""The user data of a deployed stack, set against that of its next deploy."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from bridge.cloudformation.deployed import DeployedStack, may_read_back_as, template_in
from bridge.cloudformation.evaluate import Evaluator
from bridge.cloudformation.intrinsics import LOOP
from bridge.cloudformation.stack import BuiltStack
from bridge.cloudformation.template import CHILD_PROPERTY, Template
from bridge.cloudformation.text import Plain
from bridge.errors import BridgeError
from bridge.userdata.compare import Pair
from bridge.userdata.decode import decode

# Where each type keeps its user data, and whether a change replaces it. For an instance, its root volume decides.
_PLACES: dict[str, tuple[tuple[str, ...], bool | None]] = {
    "AWS::EC2::Instance": (("UserData",), None),
    "AWS::EC2::LaunchTemplate": (("LaunchTemplateData", "UserData"), False),
    "AWS::AutoScaling::LaunchConfiguration": (("UserData",), True),
    "AWS::EC2::SpotFleet": (("SpotFleetRequestConfigData", "LaunchSpecifications"), True),
}
_UNDECIDED = re.compile(r"\$\{(If|FindInMap|Select|Split|Transform)\b[^}]*\}")
Trail = tuple[str, ...]
Inputs = tuple[Template, Mapping[str, str]]  # a template, and the values of its typed SSM parameters


@dataclass(frozen=True, kw_only=True, slots=True)
class _Found:
    data: str
    replaces: bool | None
    hidden: tuple[str, ...]  # the parameters whose values are not known


def user_data_pairs(
    built: BuiltStack, deployed: DeployedStack | None, evaluator_of: Callable[[Template, Mapping[str, str]], Evaluator]
) -> list[Pair]:
    """Both sides are worked out alike, so what exists only after a deploy is the same placeholder in each."""

    def next_inputs(trail: Trail) -> Inputs | None:
        prefix = "".join(f"nested/{name}/" for name in trail) + "template."
        name = next((name for name in built.files if name.startswith(prefix)), None)
        return (template_in(built.files[name].decode(), name), {}) if name else None

    def deployed_inputs(trail: Trail) -> Inputs | None:
        # A child in S3 has no next side to compare with.
        stack = deployed.descendant(trail) if deployed and next_inputs(trail) else None
        return (stack.template, stack.resolved) if stack else None

    old = dict(_walk((), deployed.parameters if deployed else {}, deployed_inputs, evaluator_of))
    new = dict(_walk((), built.parameters, next_inputs, evaluator_of))
    return [_pair(name, old.get(name), new.get(name)) for name in {**new, **old}]


def _walk(
    trail: Trail,
    given: Mapping[str, str],
    inputs_at: Callable[[Trail], Inputs | None],
    evaluator_of: Callable[[Template, Mapping[str, str]], Evaluator],
) -> Iterator[tuple[str, _Found]]:
    if (inputs := inputs_at(trail)) is None:
        return
    template, resolved = inputs
    known = {
        name: text
        for name, each in template.parameters.items()
        if not each.no_echo
        and (text := resolved.get(name) if each.ssm_value_type else given.get(name, each.default)) is not None
    }
    evaluator, hidden = evaluator_of(template, known), tuple(template.parameters.keys() - known.keys())
    for name, resource in template.resources.items():
        if resource.type in _PLACES:
            path, replaces = _PLACES[resource.type]
            for suffix, data in _texts(evaluator.property(name, *path)):
                yield "/".join((*trail, name)) + suffix, _Found(data=data, replaces=replaces, hidden=hidden)
        elif resource.type in CHILD_PROPERTY and evaluator.exists(name):
            passed = evaluator.property(name, "Parameters")
            texts = (
                {key: each for key, each in passed.items() if isinstance(each, str)} if isinstance(passed, dict) else {}
            )
            yield from _walk((*trail, name), texts, inputs_at, evaluator_of)
    for name, node in template.section("Resources").items():
        if name.startswith(LOOP) and "UserData" in template.document.text[node.start : node.end]:
            yield "/".join((*trail, name)), _Found(data="${Transform}", replaces=None, hidden=())


def _texts(value: Plain) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield "", value
    for place, specification in enumerate(value if isinstance(value, list) else ()):
        if isinstance(specification, dict) and isinstance(data := specification.get("UserData"), str):
            yield f"[{place}]", data


def _pair(name: str, old: _Found | None, new: _Found | None) -> Pair:
    why = _why_unknown(old, new) if old and new else None
    return Pair(
        name=f"{name} ({why})" if why else name,
        old=old.data if old else None,
        new=new.data if new else None,
        replaces=new.replaces if old and new else None,
        unknown=why is not None,
        old_is_base64=old is not None and "${" not in old.data,
        new_is_base64=new is not None and "${" not in new.data,
    )


def _why_unknown(old: _Found, new: _Found) -> str | None:
    """Why two sides that look the same may not be."""
    before, after = old.data, new.data
    with suppress(BridgeError):  # the comparison reports it
        before, after = decode(before).text, decode(after).text
    if before != after:
        return "CloudFormation reads back ? for what is not ASCII" if may_read_back_as(after, before) else None
    if names := sorted(name for name in new.hidden if f"${{{name}}}" in after):
        return f"the value of {', '.join(names)} does not show"
    return "it depends on something that only a deploy works out" if _UNDECIDED.search(after) else None
