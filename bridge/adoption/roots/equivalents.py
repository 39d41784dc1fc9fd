"""The expression that gives what an attribute of a data source gave, from the outputs of our module."""

from collections.abc import Sequence

from bridge.model.address import Address
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.roots.references import LookupUse, Shape

PARAMETER, SECRET_VERSION = "aws_ssm_parameter", "aws_secretsmanager_secret_version"
_PATH = "aws_ssm_parameters_by_path"
# By data source and attribute: the module's output that takes its place.
_OUTPUTS = {
    PARAMETER: {"value": "values", "insecure_value": "values", "arn": "arns", "version": "versions"}
    | {"name": "names", "id": "names"},
    _PATH: {"names": "names", "values": "values", "arns": "arns"},
    "aws_secretsmanager_secret": {"arn": "arns", "id": "arns", "name": "names"},
    SECRET_VERSION: {"arn": "arns", "secret_arn": "arns", "version_id": "versions"},
    "aws_ami": {"id": "values", "image_id": "values"},
    "aws_cloudformation_export": {"value": "values"},
}


def sources_of(lookup: Lookup) -> list[tuple[str, Address]]:
    """What the look-up's instances read, each with its environment."""
    return [source for by_env in lookup.addresses.values() for source in by_env.items()]


def reads_by_arn(lookup: Lookup) -> bool:
    return any(address.name.startswith("arn:") for _, address in sources_of(lookup))


def attributes_of(use: LookupUse) -> Sequence[str | None]:
    return [use.attribute] if use.item_attributes is None else use.item_attributes


def can_be_pinned(lookup: Lookup) -> bool:
    """Whether the data source can stay, and be told the locked version."""
    return lookup.block.labels[0] in (PARAMETER, SECRET_VERSION)


def has_equivalent(lookup: Lookup, use: LookupUse) -> bool:
    if use.output:
        shape = shape_of(lookup, use)
        is_unclear = use.shape is Shape.COMPARED and _is_state(lookup) and not shape
        return use.output in lookup.outputs and not (use.is_in_try and shape) and not is_unclear
    return all(attribute_text(lookup, use, attribute, "", "") for attribute in attributes_of(use))


def attribute_text(lookup: Lookup, use: LookupUse, attribute: str | None, module: str, key: str) -> str | None:
    """The expression that replaces an attribute, if there is one. `key` is an expression for the key's name."""
    if use.output:
        shape, value = shape_of(lookup, use), f"{module}.values[{key}]"
        return f"{module}.lists[{key}]" if shape is Shape.LIST else f"jsondecode({value})" if shape else value
    type = lookup.block.labels[0]
    if (output := _OUTPUTS.get(type, {}).get(attribute or "")) is None:
        return None
    # A SecureString has no value and a rotating secret no version, and try() would hide that error.
    may_lack_it = (output, type) in (("values", PARAMETER), ("values", _PATH), ("versions", SECRET_VERSION))
    if may_lack_it and (use.is_in_try or lookup.decrypts):
        return None
    if output == "names" and reads_by_arn(lookup):
        return None
    if type == _PATH:
        return _path_items(module, output, key)
    return f"tonumber({module}.{output}[{key}])" if attribute == "version" else f"{module}.{output}[{key}]"


def shape_of(lookup: Lookup, use: LookupUse) -> Shape | None:
    """The type of a state's output, which any one of its uses tells. A stack's output is always a string."""
    shapes = {other.shape for other in lookup.uses if other.output == use.output and _is_state(lookup)}
    return next((shape for shape in (Shape.NESTED, Shape.LIST, Shape.SCALAR) if shape in shapes), None)


def _is_state(lookup: Lookup) -> bool:
    return lookup.block.labels[0] == "terraform_remote_state"


def _path_items(module: str, output: str, key: str) -> str:
    """A list over a path's parameters. Every list goes through `names`, so that their items match by position."""
    item = "ssm_name" if output == "names" else f"{module}.{output}[ssm_key]"
    return f"[for ssm_key, ssm_name in {module}.names : {item} if startswith(ssm_key, {key})]"
