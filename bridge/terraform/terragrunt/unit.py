"""A Terragrunt unit: its code, and what Terragrunt gives that code."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.model.address import Address
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, Problem
from bridge.model.reads import DEPENDENCY, Guard, Read
from bridge.terraform.evaluation.values import HclValue, UnknownValue
from bridge.terraform.hcl.module import Module, is_code_file, load_order
from bridge.terraform.hcl.nodes import Array, Block, Expression
from bridge.terraform.terragrunt.arguments import (
    VarArgument,
    env_vars_of,
    from_input,
    from_text,
    hook_naming,
    var_arguments_of,
)
from bridge.terraform.terragrunt.config import Layer, ScopedBlock, UnitConfig, UnitConfigReader
from bridge.terraform.terragrunt.merging import NOT_SET, NotSet, member, wholly
from bridge.terraform.terragrunt.scope import UNIT_FILE, UnitFiles, constants, is_file, joined, optional_text
from bridge.terraform.terragrunt.source import source_of
from bridge.terraform.terragrunt.working_folder import WorkingFolder
from bridge.terraform.variables import UNIT_FILES

_NULL_INPUTS = ".terragrunt-null-vars.auto.tfvars.json"  # the file in which Terragrunt passes null
_Values = Mapping[str, HclValue] | UnknownValue


def dependencies_of(config: UnitConfig, folder: Path) -> Iterator[Read]:
    """A read of each unit that must be deployed before this one."""
    by_label: dict[tuple[str, ...], list[ScopedBlock]] = {}  # the strongest first
    for layer in reversed(config.layers):
        for section in layer.file.inner("dependency") if isinstance(layer.file, ScopedBlock) else ():
            if layer.is_deep or section.block.labels not in by_label:
                by_label.setdefault(section.block.labels, []).append(section)
    for sections in by_label.values():
        enabled = next((value for section in sections if (value := section.get("enabled")) is not None), True)
        named = next((section for section in sections if section.get("config_path") not in (None, "")), None)
        if named and enabled not in (False, "false"):
            read = _dependency(folder, named.get("config_path"), named.block.attributes["config_path"])
            yield replace(read, guard=Guard("enabled")) if isinstance(enabled, UnknownValue) else read
    for section in config.sections("dependencies"):
        if paths := section.block.attributes.get("paths"):
            for item in paths.operands if isinstance(paths, Array) else [paths]:
                value = section.scope.attempt(item)
                yield from (_dependency(folder, path, item) for path in (value if isinstance(value, list) else [value]))


def _dependency(folder: Path, path: HclValue, written: Expression) -> Read:
    other, shown = HOLE, written.source
    if isinstance(path, str) and path and "\0" not in path:
        found = joined(folder, path)
        other = os.path.realpath(found.parent if found.name.endswith((".hcl", ".hcl.json")) else found)
        shown = written.source if Path(path).is_absolute() else path
    return Read(how="dependency", at=written.at, source=Address(DEPENDENCY, other), written=shown, shown=shown)


@dataclass(frozen=True, kw_only=True, slots=True)
class Backend:
    name: str | UnknownValue
    config: Mapping[str, HclValue] | UnknownValue


@dataclass(frozen=True, kw_only=True, eq=False)
class Unit:
    """A folder that Terragrunt runs Terraform for, as far as its files tell."""

    folder: Path
    code: Path | UnknownValue
    package: Path | None  # what comes before the `//` of a local source
    source_at: Position | None
    var_files: tuple[VarArgument, ...]  # each overrides those before it
    workspace: str | UnknownValue | None
    iam_role: str | UnknownValue | None
    backend: Backend | None
    dependencies: tuple[Read, ...]
    unread_includes: tuple[Position, ...]  # the unit's own file too, if that cannot be read
    unread_code: tuple[Problem, ...]  # those of `problems` that are about its own or generated code files
    may_be_remote: bool  # `source` is a local or a remote copy of one folder, and `code` is the local one
    problems: tuple[Problem, ...]
    _inputs: HclValue = field(repr=False)
    _env_vars: HclValue = field(repr=False)
    _loaded_always: Mapping[str, _Values] = field(repr=False)
    _working_folder: WorkingFolder = field(repr=False)

    def input(self, name: str) -> HclValue | NotSet:
        """One input, as `inputs` has it. `given` says what Terraform makes of it."""
        return member(self._inputs, name)

    def module(self, code: Module) -> Module:
        """The code with the unit's own and generated files. The backend of `remote_state` is not in it."""
        return self._working_folder.module(code)

    def given(self, module: Module) -> dict[str, HclValue]:
        """The variables of `self.module(code)` that get a value, or may. Each of the others has its default."""
        given: dict[str, HclValue] = {}
        for variable in (block for block in module.of_kind("variable") if block.labels):
            try:
                value = next((found for found in self._values_of(variable) if found is not NOT_SET), NOT_SET)
            except RecursionError:
                value = UnknownValue(f"the value of var.{variable.labels[0]} is nested too deeply")
            if value is not NOT_SET:
                given[variable.labels[0]] = wholly(value) if isinstance(value, UnknownValue) else value
        return given

    def _values_of(self, variable: Block) -> Iterator[HclValue | NotSet]:
        """The strongest first."""
        name = variable.labels[0]
        for argument in reversed(self.var_files):
            value = member(argument.values, name)
            yield from_text(variable, value) if argument.is_text and isinstance(value, str) else value
        for generated in self._working_folder.unnamed:
            yield UnknownValue(f"var.{name} may be set in a file that is generated by way of {generated.at}")
        given = self.input(name)
        files = {*self._loaded_always, _NULL_INPUTS}
        for file in sorted(files, key=load_order, reverse=True):
            if file != _NULL_INPUTS:
                values = self._loaded_always[file]
                yield values if isinstance(values, UnknownValue) else values.get(name, NOT_SET)
            elif given is None or isinstance(given, UnknownValue):  # an unknown one may be null
                yield given
        text = member(self._env_vars, f"TF_VAR_{name}")
        if text is not NOT_SET:
            found = optional_text(text) or ""
            yield found if isinstance(found, UnknownValue) else from_text(variable, found)
        yield given if given is NOT_SET else from_input(variable, given)


def is_unit(folder: Path) -> bool:
    return _unit_file(folder) is not None


def read_unit(folder: Path, may_read: Callable[[Path], bool]) -> Unit:
    """`may_read` is given an absolute path. Only file() and fileexists() ask it about one that may not exist."""
    folder = joined(Path.cwd(), str(folder))
    path, files = _unit_file(folder) or folder / UNIT_FILE, UnitFiles(may_read)
    try:
        return _unit(folder, UnitConfigReader(files, folder).read(path, Position(path)), files)
    except RecursionError:
        unknown = files.unread("its values depend on too long a chain", Position(path), "shorten it")
        return _unit(folder, UnitConfig(layers=(Layer(unknown, Position(path)),)), files)


def unit_folders(files: Iterable[Path]) -> list[Path]:
    """A terragrunt.hcl is a parent, not a unit, if another includes it, or if it has no code and units below it."""
    paths = {joined(Path.cwd(), str(path)): path for path in files if ".terragrunt-cache" not in path.parts}
    configs: dict[Path, UnitConfig | None] = {path: None for path in paths if path.name in UNIT_FILES}
    for path in configs:
        with suppress(RecursionError):
            configs[path] = UnitConfigReader(UnitFiles(paths.__contains__), path.parent).read(path, Position(path))
    included = {parent for path, config in configs.items() if config for parent in config.included if parent != path}
    above_others = {folder for path in configs for folder in path.parent.parents}
    with_code = {path.parent for path in paths if is_code_file(path.name)}
    found = set()
    for path, config in configs.items():
        may_be_parent = path.name == UNIT_FILE and path.parent in above_others and path.parent not in with_code
        if path not in included and not (may_be_parent and config and _names_no_code(config)):
            found.add(paths[path].parent)
    return sorted(found)


def _names_no_code(config: UnitConfig) -> bool:
    return not config.unread and all(
        "source" not in section.block.attributes for section in config.sections("terraform")
    )


def _unit_file(folder: Path) -> Path | None:
    """Terragrunt prefers the JSON form."""
    names = sorted(UNIT_FILES, key=lambda name: not name.endswith(".json"))
    return next(filter(is_file, (folder / name for name in names)), None)


def _unit(folder: Path, config: UnitConfig, files: UnitFiles) -> Unit:
    source = source_of(config, folder)
    working = WorkingFolder(config=config, files=files, unit_folder=folder, source=source)
    env_vars = env_vars_of(config)
    return Unit(
        folder=folder,
        code=source.code,
        package=source.package,
        source_at=source.at,
        var_files=tuple(var_arguments_of(config, working)),
        workspace=_workspace(config, env_vars),
        iam_role=optional_text(config.setting("iam_role")),
        backend=_backend(config.setting("remote_state")),
        dependencies=tuple(dependencies_of(config, folder)),
        unread_includes=tuple(layer.at for layer in config.layers if isinstance(layer.file, UnknownValue)),
        unread_code=tuple(working.problems),
        may_be_remote=source.may_be_remote,
        _inputs=config.inputs,
        _env_vars=env_vars,
        _loaded_always={name: constants(file) for name, file in working.loaded_always.items()},
        _working_folder=working,
        problems=tuple(dict.fromkeys([*working.problems, *files.problems])),  # last, since all of the above adds some
    )


def _workspace(config: UnitConfig, env_vars: HclValue) -> str | UnknownValue | None:
    if (value := member(env_vars, "TF_WORKSPACE")) is not NOT_SET:
        return optional_text(value)
    hook = hook_naming(config, "workspace")
    return UnknownValue(f"the hook at {hook} may select a workspace") if hook else None


def _backend(remote_state: HclValue) -> Backend | None:
    if remote_state is None:
        return None
    name, config = (member(remote_state, setting) for setting in ("backend", "config"))
    return Backend(
        name=(name is not NOT_SET and optional_text(name)) or UnknownValue("`remote_state` names no backend"),
        config=wholly(config) if isinstance(config, UnknownValue) else config if isinstance(config, dict) else {},
    )
