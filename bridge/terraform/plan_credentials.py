"""The texts in a plan that may be credentials. A provider can drop the mark of one, as cloudinit_config does."""

from collections.abc import Iterator
from typing import Any

from bridge.model.credentials import why_credential

Json = dict[str, Any]


def credentials_in(plan: Json) -> frozenset[str]:
    """Those of its variables, of what its data sources have read, and of whatever it marks sensitive."""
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
        marked = {name: each for name, each in values.items() if marks.get(name) and not name.startswith("user_data")}
        yield from _texts(marked, marks, None)


def _texts(value: object, marks: object, name: str | None) -> Iterator[str]:
    """`marks` mirrors the value, and `true` covers all below it. With no `name`, only the marks count."""
    if isinstance(value, dict):
        for key, each in value.items():
            own = marks.get(key) if isinstance(marks, dict) else marks
            yield from _texts(each, own, None if name is None else f"{name}/{key}")
    elif isinstance(value, list):
        for index, each in enumerate(value):
            own = next(iter(marks[index:]), None) if isinstance(marks, list) else marks
            yield from _texts(each, own, name)
    elif isinstance(value, str) and (marks is True or (name is not None and why_credential(name, text=value))):
        yield value
