"""The user data and the credentials in a plan, as `terraform show -json` prints it."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from bridge.model.credentials import why_credential
from bridge.model.problems import Position, error
from bridge.userdata.compare import Pair

Json = dict[str, Any]

# For each resource type, its attributes and whether each is always base64.
_EITHER = {"user_data_base64": True, "user_data": False}
_ATTRIBUTES = {
    "aws_instance": _EITHER,
    "aws_launch_configuration": _EITHER,
    "aws_launch_template": {"user_data": True},
    "aws_spot_instance_request": _EITHER,
}
_FLEET, _FLEET_BLOCK = "aws_spot_fleet_request", "launch_specification"
_INDEX = re.compile(r'\[(?:\d+|"(?:[^"\\]|\\.)*")\]')
_MAKE_ONE = "run `terraform plan -out=tfplan`, then `terraform show -json tfplan`"


class _PlannedUserData(NamedTuple):
    data: str | None = None
    is_base64: bool = False


def user_data_pairs(data: bytes, at: Position) -> list[Pair]:
    """A pair for each resource whose user data, before or after, the plan may touch."""
    plan = _parse(data, at)
    try:
        pairs = [pair for resource in plan.get("resource_changes") or () for pair in _pairs(resource, plan)]
        credentials = credentials_in(plan) if pairs else frozenset()
        return [replace(pair, credentials=credentials) for pair in pairs]
    except (AttributeError, KeyError, TypeError):
        raise error("the plan's resource_changes are not as Terraform writes them", at=at, fix=_MAKE_ONE) from None


def _parse(data: bytes, at: Position) -> Json:
    if data.startswith(b"PK\x03\x04"):
        raise error("this is a saved plan, not its JSON", at=at, fix="pass it through `terraform show -json`")
    try:
        plan = json.loads(data)
    except json.JSONDecodeError as cause:
        raise error(f"the plan is not JSON: {cause.msg}", at=Position(at.file, cause.lineno), fix=_MAKE_ONE) from None
    except (ValueError, RecursionError):
        raise error("the plan is not JSON", at=at, fix=_MAKE_ONE) from None
    if not isinstance(plan, dict) or not {"resource_changes", "planned_values"} & plan.keys():
        raise error("this JSON is not a plan", at=at, fix=_MAKE_ONE)
    if str(plan.get("format_version", "1")).partition(".")[0] not in ("0", "1"):
        raise error(f"the plan has format {plan['format_version']}, not 1", at=at, fix="upgrade parambridge")
    if plan.get("errored"):
        raise error("planning failed, so the plan may lack changes", at=at, fix="correct what Terraform reported")
    return plan


def _pairs(resource: Json, plan: Json) -> Iterator[Pair]:
    if resource.get("mode") == "data" or resource["type"] not in (*_ATTRIBUTES, _FLEET):
        return
    change = resource["change"]
    if change["actions"] == ["forget"]:  # it leaves the state, and runs on as it is
        return
    name = resource["address"] + (f" (deposed {resource['deposed']})" if resource.get("deposed") else "")
    replaces = "create" in change["actions"] and len(change["actions"]) > 1
    if resource["type"] == _FLEET:
        yield from _fleet_pairs(name, change, replaces=replaces)
        return
    attributes = _ATTRIBUTES[resource["type"]]
    before, after = change.get("before") or {}, change.get("after") or {}
    if change["actions"] == ["no-op"]:
        after = before
    # The provider computes the attribute that is not set: it may be stale, or unknown for no reason.
    configured = _configured(resource, plan)
    written = [attribute for attribute in attributes if configured is None or attribute in configured]
    by_relevance = sorted(attributes, key=lambda name: (name not in written, before.get(name) == after.get(name)))
    old, new = (_user_data(values, {name: attributes[name] for name in by_relevance}) for values in (before, after))
    is_marked_unknown = any(_marked(change.get("after_unknown"), name) for name in written)
    unknown = is_marked_unknown and not any(after.get(name) for name in written)
    if old.data or new.data or unknown:
        yield Pair(
            name=name,
            old=old.data,
            new=new.data,
            old_is_base64=old.is_base64,
            new_is_base64=new.is_base64,
            replaces=replaces,
            unknown=unknown,
            sensitive=any(_is_sensitive(change, attribute) for attribute in attributes),
        )


def _fleet_pairs(name: str, change: Json, *, replaces: bool) -> Iterator[Pair]:
    """The blocks are a set, whose order means nothing: equal ones are paired first."""
    old, new = (
        Counter(_user_data(block or {}, _EITHER).data for block in (change.get(side) or {}).get(_FLEET_BLOCK) or ())
        for side in ("before", "after")
    )
    name, sensitive = f"{name}.{_FLEET_BLOCK}", _is_sensitive(change, _FLEET_BLOCK, "user_data")
    if _marked(change.get("after_unknown"), _FLEET_BLOCK, "user_data"):
        yield Pair(name=name, old=None, new=None, replaces=replaces, sensitive=sensitive, unknown=True)
        return
    moved = zip_longest(filter(None, (old - new).elements()), filter(None, (new - old).elements()))
    for before, after in [*((kept, kept) for kept in old & new if kept), *moved]:
        yield Pair(name=name, old=before, new=after, replaces=replaces, sensitive=sensitive)


def _user_data(values: Json, attributes: dict[str, bool]) -> _PlannedUserData:
    for attribute, is_base64 in attributes.items():
        if value := values.get(attribute):
            if not isinstance(value, str):
                raise TypeError(attribute)
            return _PlannedUserData(value, is_base64)
    return _PlannedUserData()


def _is_sensitive(change: Json, *path: str) -> bool:
    return _marked(change.get("before_sensitive"), *path) or _marked(change.get("after_sensitive"), *path)


def _marked(marks: object, *path: str) -> bool:
    """Whether a path is marked unknown or sensitive. `true` at any level covers all below it."""
    if isinstance(marks, list):
        return any(_marked(mark, *path) for mark in marks)
    if isinstance(marks, dict) and path:
        return _marked(marks.get(path[0]), *path[1:])
    return marks is True


def _configured(resource: Json, plan: Json) -> set[str] | None:
    """The arguments that the resource's block sets; None where the plan does not say."""
    module = plan.get("configuration", {}).get("root_module", {})
    for name in _INDEX.sub("", resource.get("module_address", "")).split(".")[1::2]:
        module = module.get("module_calls", {}).get(name, {}).get("module", {})
    for block in module.get("resources", ()):
        if block.get("address") == f"{resource['type']}.{resource.get('name')}":
            return set(block.get("expressions", ()))
    return None


def credentials_in(plan: Json) -> frozenset[str]:
    """The texts that may be credentials: in variables, in what data sources read, and in what is marked sensitive.

    A provider can drop the mark of one, as cloudinit_config does.
    """
    declared = plan.get("configuration", {}).get("root_module", {}).get("variables", {})
    found: set[str] = set()
    for name, variable in plan.get("variables", {}).items():
        found.update(_texts(variable.get("value"), declared.get(name, {}).get("sensitive"), name))
    for state in (plan.get("prior_state", {}).get("values", {}), plan.get("planned_values", {})):
        modules = [state.get("root_module", {})]
        for module in modules:
            modules += module.get("child_modules", ())
            for resource in module.get("resources", ()):
                found.update(_of_resource(resource))
    return frozenset(found)


def _of_resource(resource: Json) -> Iterator[str]:
    values, marks = resource.get("values") or {}, resource.get("sensitive_values") or {}
    if resource.get("type") == "external":  # as the parameters module reads its keys
        keys = {key: text for key, text in (values.get("result") or {}).items() if "." not in key}
        yield from _texts(keys, marks.get("result"), "")
    elif resource.get("type") == "aws_ssm_parameter" and values.get("type") != "SecureString":
        # The provider marks every parameter's value, whatever it is.
        yield from _texts([values.get("value"), values.get("insecure_value")], False, values.get("name") or "")
    else:
        # Marked user data hides its own diff, and says nothing of its lines.
        marked = {name: value for name, value in values.items() if marks.get(name) and not name.startswith("user_data")}
        yield from _texts(marked, marks, None)


def _texts(value: object, marks: object, name: str | None) -> Iterator[str]:
    """`marks` mirrors the value, and `true` covers all below it. With no `name`, only the marks count."""
    if isinstance(value, dict):
        for key, member in value.items():
            own = marks.get(key) if isinstance(marks, dict) else marks
            yield from _texts(member, own, None if name is None else f"{name}/{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            own = next(iter(marks[index:]), None) if isinstance(marks, list) else marks
            yield from _texts(item, own, name)
    elif isinstance(value, str) and (marks is True or (name is not None and why_credential(name, text=value))):
        yield value
