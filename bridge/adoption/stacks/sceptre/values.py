"""What a Sceptre config gives a parameter: a literal, or what a resolver reads."""

from pathlib import Path

from bridge.adoption.stacks.sceptre.config_files import Config, ConfigReader
from bridge.adoption.stacks.sceptre.jinja import UNKNOWN
from bridge.cdk.reading import normal
from bridge.cloudformation.parameters.constraints import MAX_VALUE_BYTES
from bridge.cloudformation.parsing.scalars import boolean_of, is_respelled
from bridge.document import Node, Scalar, Sequence, read_bytes
from bridge.document.nodes import scalars
from bridge.manifest.fields import REGION
from bridge.manifest.specs import StackOutputSpec
from bridge.model.address import SSM, Address
from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.values import name_problem

CREDENTIALS = ("profile", "sceptre_role", "iam_role")


class NotKnown(Exception):
    """Why the files do not determine a value. The reason follows the parameter's name."""


def value_of(node: Node, config: Config, reader: ConfigReader) -> str | Address | None:
    """None leaves the parameter to its default."""
    if any(UNKNOWN in each.text for each in scalars(node)):
        raise NotKnown("has a Jinja expression that the files do not determine")
    if node.tag == "!no_value" or (isinstance(node, Scalar) and node.is_null):
        return None
    if isinstance(node, Sequence) and not node.tag:
        items = [value_of(item, config, reader) for item in node.items]
        if any(isinstance(item, Address) for item in items):
            raise NotKnown("is a list with an item that is read from AWS, and a key gives a whole value")
        return ",".join(item for item in items if isinstance(item, str))
    if isinstance(node, Scalar):
        match node.tag:
            case None | "tag:yaml.org,2002:str":
                return _literal(node)
            case "!stack_output":
                return _output_in_project(node.text, config, reader)
            case "!stack_output_external":
                return _external_output(node.text, config)
            case "!ssm" if not name_problem(SSM, node.text):
                return Address(SSM, node.text)
            case "!file_contents":
                return _file_text(normal(reader.folder.parent / node.text), reader)
    raise NotKnown(f"comes from the resolver {node.tag}, which init does not work out" if node.tag else "is not text")


def deployed_name(config: Config, reader: ConfigReader) -> str | None:
    if "stack_name" in config.values:
        return config.text("stack_name")
    project = config.text("project_code")
    return project and "-".join((project, *config.path.relative_to(reader.folder).with_suffix("").parts))


def region_of(config: Config) -> str | None:
    region = config.text("region")
    return region if region and REGION.fullmatch(region) else None


def _literal(node: Scalar) -> str:
    if not is_respelled(node):
        return node.text
    if meaning := boolean_of(node.text):
        return meaning
    raise NotKnown("is not in quotes, so Sceptre reads another text than the one typed")


def _output(stack: str | None, output: str, config: Config, **selectors: str | None) -> Address:
    if not (stack and output.isalnum()):
        raise NotKnown("reads an output whose stack or name the files do not determine")
    address = Address.of(StackOutputSpec.kind, f"{stack}.{output}", **selectors)
    return address.changed(region=None) if address.get("region") == region_of(config) else address


def _output_in_project(argument: str, config: Config, reader: ConfigReader) -> Address:
    name, _, output = argument.strip().partition("::")
    path = normal(reader.folder / f"{name.removesuffix('.yaml')}.yaml")
    try:
        other = reader.stack(path) if reader.has(path) and path.is_relative_to(reader.folder) else None
    except BridgeError:
        other = None
    if other is None:
        raise NotKnown("reads an output of a stack whose config cannot be read")
    if not all(_agree(config, other, key) for key in CREDENTIALS):
        raise NotKnown("reads an output of a stack that has other credentials")
    if not (region_of(other) or _agree(config, other, "region")):
        raise NotKnown("reads an output of a stack whose region the files do not determine")
    return _output(deployed_name(other, reader), output, config, region=region_of(other))


def _agree(one: Config, other: Config, key: str) -> bool:
    is_inherited = one.values.get(key) is other.values.get(key)
    return is_inherited or (one.text(key) is not None and one.text(key) == other.text(key))


def _external_output(argument: str, config: Config) -> Address:
    """It is written as `stack::Output`, and then perhaps `profile::region::role`."""
    source, _, connection = argument.strip().partition(" ")
    stack, _, output = source.partition("::")
    profile, region, role, *_ = (*connection.strip().split("::", 2), "", "")
    if any(each in connection.strip() for each in " \"'") or (region and not REGION.fullmatch(region)):
        raise NotKnown("reads an output with options that init does not work out")
    return _output(stack, output, config, profile=profile or None, region=region or None, role_arn=role or None)


def _file_text(path: Path, reader: ConfigReader) -> str:
    """As Python reads a text file: a BOM stays, and each line ends in a line feed."""
    if not reader.has(path):
        raise NotKnown("comes from a file that is not in the repository")
    try:
        text = read_bytes(path, limit=MAX_VALUE_BYTES).decode()
    except (BridgeError, UnicodeDecodeError):
        raise NotKnown("comes from a file that is no text, or is too long for a parameter") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
