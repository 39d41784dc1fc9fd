"""Find Sceptre projects, and make a stack of each config, with its literals and what its resolvers read."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.stacks.find_templates import no_echo_parameters
from bridge.adoption.stacks.found_stack import StackConfig
from bridge.adoption.stacks.sceptre_configs import (
    GROUP_FILE,
    UNKNOWN,
    SceptreConfig,
    SceptreReader,
    known_text,
    passed_variables,
)
from bridge.cloudformation.parameters.constraints import MAX_VALUE_BYTES
from bridge.cloudformation.parsing.scalars import boolean_of, is_coerced_by_yaml
from bridge.cloudformation.parsing.template import Template
from bridge.document import Node, Scalar, Sequence, read_bytes, read_text
from bridge.document.nodes import members, scalars
from bridge.manifest.names import REGION
from bridge.manifest.specs import StackOutputSpec
from bridge.model.address import SSM, Address
from bridge.model.credentials import why_credential
from bridge.model.naming_conventions import ENV_NAME, USUAL_NAMES
from bridge.model.paths import normal
from bridge.model.problems import BridgeError, Position, Problem, error
from bridge.output.user_files import FoundFiles
from bridge.parameter_files.model import ParameterSetting, unknown_setting
from bridge.terraform.evaluation.values import name_problem

_PROJECT_CODE = re.compile(r"""^["']?project_code["']?[ \t]*:""", re.MULTILINE)
_CREDENTIALS_FIX = "set `role_arn` or `profile` on each environment"
_SSM_FIX = "check that it is no SecureString: for one, the stack gets a reference, which few properties take"
_CREDENTIAL_KEYS = ("profile", "sceptre_role", "iam_role")


@dataclass(kw_only=True, slots=True)
class SceptreStacks:
    """The stacks of all Sceptre projects, and the files and templates that they account for."""

    stacks: dict[Path, list[StackConfig]] = field(default_factory=dict)  # by their path without the environment
    files: set[Path] = field(default_factory=set)  # every config
    deployed: set[Path] = field(default_factory=set)  # the stacks' templates
    unused: dict[Path, Problem] = field(default_factory=dict)  # the projects' other templates


def read_projects(
    files: FoundFiles, top: Path, templates: Mapping[Path, Template], problems: list[Problem]
) -> SceptreStacks:
    found = SceptreStacks()
    project_of: dict[str | None, Path] = {}  # by environment
    for folder in dict.fromkeys(_config_folders(files.kept, top)):
        project = folder.parent
        own = [path for path in (*files.kept, *files.ignored) if path.is_relative_to(folder) and path not in templates]
        found.files.update(own)
        reader = SceptreReader(folder, files, passed_variables(files, top, project, {*own, *templates}))
        paths = [path for path in own if path.suffix == ".yaml" and not path.name.startswith("config.")]
        parents = {above.parent for path in paths for above in path.parents if USUAL_NAMES.of_folder(Path(above.name))}
        for path in paths:
            try:
                config = reader.stack(path)
                _check_is_launched(config, reader)
                env, rest = _env_and_rest(path, folder, parents)
                stack = _stack(config, templates, env, reader, problems)
            except BridgeError as cause:
                problems += cause.problems
                continue
            if project_of.setdefault(env, project) != project:
                message = f"this Sceptre project shares {env or 'its environments'} with {Position(project_of[env])}"
                fix = "if the two are in different accounts, run init in each project's folder"
                problems.append(Problem(message=message, at=Position(project), fix=fix))
            namesakes = found.stacks.get(project / rest, ())
            is_taken = any(
                None in (env, other.env) or (other.env or "").lower() == (env or "").lower() for other in namesakes
            )
            found.stacks.setdefault(path if is_taken else project / rest, []).append(stack)
            found.deployed.add(stack.template.path)
        problems += reader.notes
        message = "no Sceptre config that init could read deploys this template, so it is no stack"
        for path in (path for path in templates if path.is_relative_to(project / "templates")):
            found.unused[path] = Problem(message=message, at=Position(path), fix="add it to `stacks` if it is deployed")
    return found


def _config_folders(paths: Collection[Path], top: Path) -> Iterator[Path]:
    for path in (path for path in paths if path.name == GROUP_FILE):
        folder = next((parent for parent in path.parents if parent.name == "config" and top in parent.parents), None)
        with suppress(BridgeError):
            if folder and _PROJECT_CODE.search(read_text(path)):
                yield folder


def _env_and_rest(path: Path, folder: Path, parents: Collection[Path]) -> tuple[str | None, Path]:
    """Split a config's path into its environment and the rest.

    The environment is a group with a usual name or beside one, else a file with such a name, else the top group.
    """
    parts = list(path.relative_to(folder).with_suffix("").parts)
    groups = [
        number for number, part in enumerate(parts[:-1]) if ENV_NAME.fullmatch(part) and not REGION.fullmatch(part)
    ]
    options = [number for number in groups if USUAL_NAMES.of_folder(Path(parts[number]))]
    options += (number for number in groups if folder.joinpath(*parts[:number]) in parents)
    options += [len(parts) - 1] if USUAL_NAMES.of_folder(Path(parts[-1])) else []
    number = next(iter([*options, *groups]), None)
    return None if number is None else parts.pop(number), Path(*parts)


def _check_is_launched(config: SceptreConfig, reader: SceptreReader) -> None:
    for key in ("ignore", "obsolete"):
        if key in config.values and boolean_of(config.text(key) or "") != "false":
            message = f"{Position(config.path)} has `{key}`, so its stack is not in the manifest"
            raise error(message, at=reader.at(config.values[key]), fix="add it to `stacks` if it is deployed")


def _template(config: SceptreConfig, reader: SceptreReader, templates: Mapping[Path, Template]) -> Template:
    handler = members(config.values.get("template"))
    node = config.values.get("template") or config.values.get("template_path")
    written = known_text(handler.get("path") if handler else node)
    fix = "put a plain template in the repository, and add the stack by hand"
    if "type" in handler and known_text(handler["type"]) != "file":
        why = "is remote"
    elif written is None:
        why = "is not named in the files"
    elif written.endswith((".j2", ".py")):
        why = "is made by Jinja or Python"
    else:
        project = reader.folder.parent  # the first versions of Sceptre started the path here
        paths = (normal(project / "templates" / written), normal(project / written))
        if template := next((templates[path] for path in paths if path in templates), None):
            return template
        why = "is not in the repository, or cannot be read"
    at = reader.at(node) if node and reader.at(node).file == config.path else Position(config.path)
    raise error(f"this stack is not in the manifest, because its template {why}", at=at, fix=fix)


def _stack(
    config: SceptreConfig,
    templates: Mapping[Path, Template],
    env: str | None,
    reader: SceptreReader,
    problems: list[Problem],
) -> StackConfig:
    template = _template(config, reader, templates)
    no_echo = no_echo_parameters(template, templates)
    settings, sources = {}, {}
    for name, node in config.parameters.items():
        at = reader.at(node)
        try:
            value = _value_of(node, config, reader)
        except _NotKnown as cause:
            # A password that starts with ! and has no quotes is read as a resolver's name.
            why = "has a value that init does not work out" if name in no_echo or why_credential(name) else str(cause)
            settings[name] = unknown_setting(name, why, at, "give it a value under the stack's `parameters`")
            continue
        if isinstance(value, Address):
            settings[name], sources[name] = ParameterSetting(at=at), value
            if value.is_parameter and name in template.parameters and not template.parameters[name].no_echo:
                problems.append(Problem(message=f"{name} comes from !ssm, which decrypts", at=at, fix=_SSM_FIX))
        elif value is not None:
            settings[name] = ParameterSetting(at=at, text=value)
    for key in (key for key in _CREDENTIAL_KEYS if key in config.values and config.text(key) != "default"):
        message = f"Sceptre deploys with this {key}, which parambridge does not inherit"
        problems.append(Problem(message=message, at=reader.at(config.values[key]), fix=_CREDENTIALS_FIX))
    if not (stack_name := _deployed_name(config, reader)):
        message = "the files do not determine this stack's deployed name"
        problems.append(Problem(message=message, at=Position(config.path), fix="give the stack a `name`"))
    return StackConfig(
        at=Position(config.path),
        template=template,
        settings=settings,
        sources=sources,
        env=env,
        region=_region_of(config),
        stack_name=stack_name,
        describes_deploy=True,
        fits_parameter_file=False,
    )


class _NotKnown(Exception):
    """Why the files do not determine a value. The reason follows the parameter's name."""


def _value_of(node: Node, config: SceptreConfig, reader: SceptreReader) -> str | Address | None:
    """A parameter's literal, or the source that its resolver reads. None leaves it to its default."""
    if any(UNKNOWN in scalar.text for scalar in scalars(node)):
        raise _NotKnown("has a Jinja expression that the files do not determine")
    if node.tag == "!no_value" or (isinstance(node, Scalar) and node.is_null):
        return None
    if isinstance(node, Sequence) and not node.tag:
        items = [_value_of(item, config, reader) for item in node.items]
        if any(isinstance(item, Address) for item in items):
            raise _NotKnown("is a list with an item that is read from AWS, and a key gives a whole value")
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
    raise _NotKnown(f"comes from the resolver {node.tag}, which init does not work out" if node.tag else "is not text")


def _deployed_name(config: SceptreConfig, reader: SceptreReader) -> str | None:
    if "stack_name" in config.values:
        return config.text("stack_name")
    project = config.text("project_code")
    return project and "-".join((project, *config.path.relative_to(reader.folder).with_suffix("").parts))


def _region_of(config: SceptreConfig) -> str | None:
    region = config.text("region")
    return region if region and REGION.fullmatch(region) else None


def _literal(node: Scalar) -> str:
    if not is_coerced_by_yaml(node):
        return node.text
    if meaning := boolean_of(node.text):
        return meaning
    raise _NotKnown("is not in quotes, so Sceptre reads another text than the one typed")


def _output(stack: str | None, output: str, config: SceptreConfig, **selectors: str | None) -> Address:
    if not (stack and output.isalnum()):
        raise _NotKnown("reads an output whose stack or name the files do not determine")
    address = Address.of(StackOutputSpec.kind, f"{stack}.{output}", **selectors)
    return address.changed(region=None) if address.get("region") == _region_of(config) else address


def _output_in_project(argument: str, config: SceptreConfig, reader: SceptreReader) -> Address:
    name, _, output = argument.strip().partition("::")
    path = normal(reader.folder / f"{name.removesuffix('.yaml')}.yaml")
    try:
        other = reader.stack(path) if reader.has(path) and path.is_relative_to(reader.folder) else None
    except BridgeError:
        other = None
    if other is None:
        raise _NotKnown("reads an output of a stack whose config cannot be read")
    if not all(_agree(config, other, key) for key in _CREDENTIAL_KEYS):
        raise _NotKnown("reads an output of a stack that has other credentials")
    if not (_region_of(other) or _agree(config, other, "region")):
        raise _NotKnown("reads an output of a stack whose region the files do not determine")
    return _output(_deployed_name(other, reader), output, config, region=_region_of(other))


def _agree(one: SceptreConfig, other: SceptreConfig, key: str) -> bool:
    is_inherited = one.values.get(key) is other.values.get(key)
    return is_inherited or (one.text(key) is not None and one.text(key) == other.text(key))


def _external_output(argument: str, config: SceptreConfig) -> Address:
    """The source of `!stack_output_external stack::Output`, which `profile::region::role` may follow."""
    source, _, connection = argument.strip().partition(" ")
    stack, _, output = source.partition("::")
    profile, region, role, *_ = (*connection.strip().split("::", 2), "", "")
    if any(sign in connection.strip() for sign in " \"'") or (region and not REGION.fullmatch(region)):
        raise _NotKnown("reads an output with options that init does not work out")
    return _output(stack, output, config, profile=profile or None, region=region or None, role_arn=role or None)


def _file_text(path: Path, reader: SceptreReader) -> str:
    """The text of `!file_contents`, as Python reads it: a BOM stays, and each line ends in a line feed."""
    if not reader.has(path):
        raise _NotKnown("comes from a file that is not in the repository")
    try:
        text = read_bytes(path, limit=MAX_VALUE_BYTES).decode()
    except (BridgeError, UnicodeDecodeError):
        raise _NotKnown("comes from a file that is no text, or is too long for a parameter") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
