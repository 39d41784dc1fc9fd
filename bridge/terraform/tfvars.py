"""Feed a root's variables by name."""

from collections.abc import Mapping

from bridge.address import fold
from bridge.errors import BridgeError, Problem, error
from bridge.manifest.scope import Root
from bridge.terraform.external import recomposed
from bridge.terraform.variables import Variable, typed
from bridge.values import Unresolved, Value, Values
from bridge.values.selection import is_selected

# Not `name` or `arn`: bucket_name is far likelier to mean the bucket's name than its parameter's.
_SUFFIXES = ("version", "ref", "base64")


def feed(root: Root, variables: Mapping[str, Variable], values: Values) -> dict[str, object]:
    fed = {}
    for name, variable in sorted(variables.items()):
        try:
            if (given := _given(root, variable, values)) is not None:
                fed[name] = typed(variable, given)
        except Unresolved:
            continue
        except BridgeError as cause:
            values.notes.problems |= dict.fromkeys(cause.problems)
    return fed


def _given(root: Root, variable: Variable, values: Values) -> str | tuple[str, ...] | None:
    match = _match(fold(variable.name.replace("-", "_")), values)
    if match is None:
        return None
    key, suffix = match
    if not is_selected(values, key, root.keys):
        if root.keys is None:
            message = f"{variable.name} is left out: {key} is another deployment's output, and must be named"
            values.notes.warnings.append(
                Problem(at=variable.at, message=message, fix=f"list it in root {root.key}'s `keys`")
            )
        return None
    value = values.get(key)
    if suffix:
        return _field(variable, value, suffix)
    if value.text is None:
        message = f"{variable.name} is left out: {key} is a secret, and its value is never read"
        fix = f"declare {variable.name}_ref or {variable.name}_version, or supply it in some other way"
        values.notes.warnings.append(Problem(at=variable.at, message=message, fix=fix))
    values.notes.warnings += recomposed(key, value.text or "", value.at)
    return value.text if value.items is None else value.items


def _match(folded: str, values: Values) -> tuple[str, str] | None:
    """An exact key wins over a suffix."""
    for suffix in ("", *_SUFFIXES):
        if folded.endswith(suffix) and (key := values.find(folded.removesuffix(suffix))):
            return key, suffix
    return None


def _field(variable: Variable, value: Value, suffix: str) -> str:
    text = {"version": value.version, "ref": value.reference, "base64": value.base64}[suffix]
    if text is None:
        why = f": {value.no_reference}" if suffix == "ref" else ""
        message = f"{variable.name} asks for the {suffix} of {value.key}, which has none{why}"
        raise error(message, at=variable.at, fix=f"rename the variable, or add a key named {variable.name}")
    return str(text)
