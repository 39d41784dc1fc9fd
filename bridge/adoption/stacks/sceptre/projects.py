"""Find Sceptre projects, and make stacks of their configs."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.adoption.stacks.configs import StackConfig
from bridge.adoption.stacks.sceptre.config_files import GROUP_FILE, Config, ConfigReader, known_text, passed_variables
from bridge.adoption.stacks.sceptre.values import CREDENTIALS, NotKnown, deployed_name, region_of, value_of
from bridge.cdk.reading import normal
from bridge.cloudformation.parsing.scalars import boolean_of
from bridge.cloudformation.parsing.template import Template, members
from bridge.cloudformation.references.names_read import no_echo_parameters
from bridge.document import read_text
from bridge.manifest.fields import REGION
from bridge.model.address import Address
from bridge.model.credentials import why_credential
from bridge.model.naming_conventions import ENV_NAME, EnvNames
from bridge.model.problems import BridgeError, Position, Problem, error
from bridge.output.user_files import FoundFiles
from bridge.parameter_files.model import ParameterSetting, unknown_setting

_PROJECT_CODE = re.compile(r"""^["']?project_code["']?[ \t]*:""", re.MULTILINE)
_USUAL = EnvNames((), ())
_CREDENTIALS_FIX = "set `role_arn` or `profile` on each environment"
_SSM_FIX = "check that it is no SecureString: for one, the stack gets a reference, which few properties take"


@dataclass(kw_only=True, slots=True)
class SceptreStacks:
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
        reader = ConfigReader(folder, files, passed_variables(files, top, project, {*own, *templates}))
        paths = [path for path in own if path.suffix == ".yaml" and not path.name.startswith("config.")]
        parents = {each.parent for path in paths for each in path.parents if _USUAL.of_folder(Path(each.name))}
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
            its = found.stacks.get(project / rest, ())
            is_taken = any(None in (env, each.env) or (each.env or "").lower() == (env or "").lower() for each in its)
            found.stacks.setdefault(path if is_taken else project / rest, []).append(stack)
            found.deployed.add(stack.template.path)
        problems += reader.notes
        message = "no Sceptre config that init could read deploys this template, so it is no stack"
        for path in (path for path in templates if path.is_relative_to(project / "templates")):
            found.unused[path] = Problem(message=message, at=Position(path), fix="add it to `stacks` if it is deployed")
    return found


def _config_folders(paths: Collection[Path], top: Path) -> Iterator[Path]:
    for path in (path for path in paths if path.name == GROUP_FILE):
        folder = next((each for each in path.parents if each.name == "config" and top in each.parents), None)
        with suppress(BridgeError):
            if folder and _PROJECT_CODE.search(read_text(path)):
                yield folder


def _env_and_rest(path: Path, folder: Path, parents: Collection[Path]) -> tuple[str | None, Path]:
    """The environment is a group with a usual name or beside one, else a file with such a name, else the top group."""
    parts = list(path.relative_to(folder).with_suffix("").parts)
    groups = [
        number for number, part in enumerate(parts[:-1]) if ENV_NAME.fullmatch(part) and not REGION.fullmatch(part)
    ]
    options = [number for number in groups if _USUAL.of_folder(Path(parts[number]))]
    options += (number for number in groups if folder.joinpath(*parts[:number]) in parents)
    options += [len(parts) - 1] if _USUAL.of_folder(Path(parts[-1])) else []
    number = next(iter([*options, *groups]), None)
    return None if number is None else parts.pop(number), Path(*parts)


def _check_is_launched(config: Config, reader: ConfigReader) -> None:
    for key in ("ignore", "obsolete"):
        if key in config.values and boolean_of(config.text(key) or "") != "false":
            message = f"{Position(config.path)} has `{key}`, so its stack is not in the manifest"
            raise error(message, at=reader.at(config.values[key]), fix="add it to `stacks` if it is deployed")


def _template(config: Config, reader: ConfigReader, templates: Mapping[Path, Template]) -> Template:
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
    config: Config, templates: Mapping[Path, Template], env: str | None, reader: ConfigReader, problems: list[Problem]
) -> StackConfig:
    template = _template(config, reader, templates)
    no_echo = no_echo_parameters(template, templates)
    settings, sources = {}, {}
    for name, node in config.parameters.items():
        at = reader.at(node)
        try:
            value = value_of(node, config, reader)
        except NotKnown as cause:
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
    for key in (key for key in CREDENTIALS if key in config.values and config.text(key) != "default"):
        message = f"Sceptre deploys with this {key}, which parambridge does not inherit"
        problems.append(Problem(message=message, at=reader.at(config.values[key]), fix=_CREDENTIALS_FIX))
    if not (stack_name := deployed_name(config, reader)):
        message = "the files do not determine this stack's deployed name"
        problems.append(Problem(message=message, at=Position(config.path), fix="give the stack a `name`"))
    return StackConfig(
        at=Position(config.path),
        template=template,
        settings=settings,
        sources=sources,
        env=env,
        region=region_of(config),
        stack_name=stack_name,
        is_whole=True,
        can_stay=False,
    )
