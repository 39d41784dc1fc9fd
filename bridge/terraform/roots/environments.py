"""What a root's files say of its environments: their names, their regions, and its variables in each."""

from collections.abc import Collection, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bridge.manifest.names import REGION as REGION_NAME
from bridge.model.naming_conventions import USUAL_ENVS, EnvNames, environment_variable, is_other_env, is_shared
from bridge.model.problems import BridgeError, Position, Problem
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ENV, Cause, HclValue, UnknownValue
from bridge.terraform.hcl.module import Module, load_order
from bridge.terraform.hcl.nodes import (
    Block,
    Expression,
    Literal,
    literal_text,
    reference_path,
    unwrapped,
)
from bridge.terraform.roots.addresses import read_data
from bridge.terraform.roots.providers import find_provider
from bridge.terraform.roots.var_files import VarFile, merged_values, set_by_some, variable_names
from bridge.terraform.variables import declared_variable


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class RepositoryCode:
    """A repository's Terraform code, and the other files that evaluating it may read."""

    modules: Mapping[Path, Module]  # by folder
    top: Path | None = None
    files: Container[Path] = ()  # those that git does not ignore

    def may_read(self, path: Path) -> bool:
        """A file that git ignores is one machine's, and may hold secrets."""
        return self.top is not None and path.is_relative_to(self.top) and (path in self.files or not path.exists())

    @property
    def faults(self) -> list[Problem]:
        """The syntax errors of the expressions that were read so far."""
        return [fault for module in self.modules.values() for fault in module.faults]

    def scope(self, root: Module, env: str) -> ModuleScope:
        return ModuleScope(
            module=root, root=root.folder, env=env, modules=self.modules, may_read=self.may_read, read_data=read_data
        )


NO_CODE = RepositoryCode(modules={})


@dataclass(frozen=True, slots=True)
class Workspaces:
    """The workspaces of a root that has one for each environment."""

    prefix: str = ""  # what the code strips from each, as `shop-` from `shop-prod`
    names: tuple[str, ...] = ()  # in full


def env_variable_of(module: Module) -> str | None:
    names = []
    for block in module.of_kind("variable"):
        with suppress(BridgeError):
            variable, default = declared_variable(block), block.attributes.get("default")
            is_text = variable.type.kind in ("string", "any") and (default is None or isinstance(default, Literal))
            if is_text and not variable.sensitive:
                names.append(variable.name)
    return environment_variable(names)


@dataclass(frozen=True, kw_only=True, eq=False)
class RootEnvironments:
    """A root that is run without Terragrunt, with the .tfvars files that belong to it."""

    module: Module
    top: Path
    files: Sequence[VarFile]
    env_names: EnvNames
    code: RepositoryCode = NO_CODE
    workspaces: Workspaces | None = None  # where each workspace is an environment

    @cached_property
    def env_variable(self) -> str | None:
        return env_variable_of(self.module)

    @cached_property
    def default_env(self) -> str | None:
        block = self.module.declared.get(("variable", self.env_variable or ""))
        return literal_text(block.attributes.get("default")) if block and self.env_variable else None

    @cached_property
    def own_envs(self) -> list[str]:
        """The environments that its files name. With none, the root is in every environment."""
        if self.folder_env:
            return [self.folder_env]
        if self.workspaces is None:
            return self._file_envs
        prefix, names = self.workspaces.prefix, self.workspaces.names
        # A workspace with no file of its own may be given any, so its variables would not be known.
        if self._file_envs:
            return [prefix + env for env in self._file_envs]
        return self.env_names.in_order(names, prefix)

    @property
    def tells_envs_apart(self) -> bool:
        """Whether a variable or a file can say which environment a run is for."""
        return bool(self.env_variable or self._file_envs)

    @cached_property
    def _file_envs(self) -> list[str]:
        named = [env for file, env in self._env_of.items() if env and not file.is_ignored]
        always = next(filter(None, (file.text(self.env_variable) for file in reversed(self._always))), None)
        every_file_sets_it = all(file.text(self.env_variable) for file, env in self._env_of.items() if env)
        if every_file_sets_it and (always or (named and self.default_env in USUAL_ENVS)):
            base = always or self.default_env
            if base not in (file.text(self.env_variable) for file in self._env_of):
                named += filter(None, [self.env_names.spelling(base)])
        return self.env_names.in_order(named)

    @cached_property
    def provider(self) -> Block | None:
        with suppress(UnknownValue):
            return find_provider(self.code.scope(self.module, ""), None)[1]
        return None

    @cached_property
    def region_variable(self) -> str | None:
        region = self.provider.attributes.get("region") if self.provider else None
        match region and reference_path(unwrapped(region)):
            case ["var", name]:
                return name
        return None

    def regions(self, env: str, envs: Collection[str]) -> list[str]:
        """The regions that its default provider is known to use."""
        files = self._files_of(env)
        naming = [file for file in files if file.text(self.region_variable)]
        found: list[HclValue] = [file.text(self.region_variable) for file in naming]
        # A file that sets some of the same variables, and no region, is for a deployment in the default one.
        shared = {name for file in naming for name in file.values or ()}
        others = [[file] for file in files if file not in naming and not shared.isdisjoint(file.values or ())]
        if self.provider and (region := self.provider.attributes.get("region")):
            with suppress(RecursionError):
                found += (self.scope_in(env, envs, group).attempt(region) for group in (others if naming else [files]))
        return sorted({name for name in found if isinstance(name, str) and REGION_NAME.fullmatch(name)})

    @cached_property
    def folder_env(self) -> str | None:
        has_env_files = any(self._env_of.values())
        return None if has_env_files else self.env_names.of_folder(self.module.folder.relative_to(self.top))

    @cached_property
    def _always(self) -> list[VarFile]:
        """The files that Terraform loads without -var-file, in its order."""
        files = (file for file in self.files if file.is_loaded_always(self.module.folder))
        return sorted(files, key=lambda file: load_order(file.path.name))

    @cached_property
    def _env_of(self) -> Mapping[VarFile, str | None]:
        envs = {}
        for file in (file for file in self.files if file not in self._always):
            base = self.module.folder if file.path.is_relative_to(self.module.folder) else self.top
            envs[file] = self.env_names.of_file(file.path.relative_to(base), file.text(self.env_variable))
        return envs

    def _files_of(self, env: str) -> list[VarFile]:
        return [file for file, its in self._env_of.items() if its == self._bare(env)]

    def _bare(self, env: str) -> str:
        return env.removeprefix(self.workspaces.prefix) if self.workspaces else env

    def _has_default(self, variable: str) -> bool:
        return "default" in self.module.declared["variable", variable].attributes

    def scope_in(self, env: str, envs: Collection[str], files: Sequence[VarFile] | None = None) -> ModuleScope:
        """The root with its variables in one environment. `files` take the place of the environment's own."""
        variables, files = variable_names(self.module), self._files_of(env) if files is None else files
        given: dict[str, Expression | HclValue] = {}
        for file in self._always:
            given |= file.given(variables)
        without_env = [file for file, its in self._env_of.items() if its is None]
        shared = [file for file in without_env if is_shared(file.path, self.module.folder.name)]
        given |= merged_values(shared, variables)
        for file in (file for file in without_env if file not in shared):
            where = f"{Position(file.path)}, which names no environment"
            fix = "name that environment with --env, or name the file common.tfvars"
            given |= {
                name: UnknownValue(f"var.{name} is set in {where}", fix, cause=Cause.VARIABLE)
                for name in file.given(variables)
            }
        stems = (self._bare(env), "terraform")
        main = next((file for file in files if file.path.name.partition(".tfvars")[0] in stems), None)
        # A variable with no other value must come from the file that sets it.
        doubted = set_by_some(files, variables, main) if len(files) > 1 else {}
        doubted = {name: why for name, why in doubted.items() if name in given or self._has_default(name)}
        given |= {**merged_values(files, variables), **doubted}
        if (name := self.env_variable) and self._is_named_after(env, envs, given.get(name)):
            if not self.workspaces or name in given or self.default_env == env:
                given[name] = ENV
            elif self.default_env:  # the query passes the workspace, so nothing would show a wrong guess at this
                given[name] = _set_on_the_command_line(name)
        return replace(self.code.scope(self.module, env), given=given, workspace=ENV if self.workspaces else None)

    def _is_named_after(self, env: str, envs: Collection[str], given: Expression | HclValue) -> bool:
        """Whether the environment's variable holds the environment's own name."""
        if given is not None:
            return isinstance(given, Literal) and given.value == env
        if not self.default_env or self.default_env == env:
            return True
        default_holds = self.folder_env or any(file.text(self.env_variable) for file in self._env_of)
        return not default_holds and is_other_env(self.default_env, env, envs)


def _set_on_the_command_line(name: str) -> UnknownValue:
    fix = "give it a value in a .tfvars file for each workspace"
    return UnknownValue(f"var.{name} has no value in the files for this workspace", fix, cause=Cause.VARIABLE)
