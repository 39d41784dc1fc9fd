"""A root that `init` found: a folder of Terraform code, or the Terragrunt units that run the same code."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from bridge.adoption.targets import Targets, with_env
from bridge.manifest.names import REGION as REGION_NAME
from bridge.model.naming_conventions import EnvNames, region_in
from bridge.terraform.evaluation.module_scope import ModuleScope, optional_text
from bridge.terraform.evaluation.values import REGION, UnknownValue
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Block
from bridge.terraform.roots.environments import RepositoryCode, RootEnvironments, env_variable_of
from bridge.terraform.roots.providers import find_provider
from bridge.terraform.terragrunt.unit import Unit


@dataclass(frozen=True, kw_only=True, eq=False)
class FoundRoot(RootEnvironments):
    """A root that is run without Terragrunt."""

    name: str

    def scopes(self, targets: Targets) -> dict[str, ModuleScope]:
        scopes = {}
        for env in self.own_envs or targets.common.regions:
            scope, regions = self.scope_in(env, targets.regions), self.regions(env, targets.regions)
            follows_target = len(regions) != 1 or targets.only_region(env)
            if self.region_variable and follows_target:
                scope = replace(scope, given={**scope.given, self.region_variable: REGION})
            scopes[env] = replace(scope, region=targets.only_region(env))
        return scopes


@dataclass(frozen=True, kw_only=True, eq=False)
class FoundUnit:
    """One Terragrunt unit whose code is in the repository."""

    unit: Unit
    module: Module  # its code, without the files that Terragrunt adds
    top: Path
    code: RepositoryCode

    @property
    def path(self) -> Path:
        """Its folder, from the top."""
        return self.unit.folder.relative_to(self.top)

    @cached_property
    def scope(self) -> ModuleScope:
        module, workspace = self.unit.module(self.module), self.unit.workspace or "default"
        known = workspace if isinstance(workspace, str) else None
        return replace(self.code.scope(module, ""), given=self.unit.given(module), workspace=known)

    @property
    def declared_env(self) -> str | None:
        """What its inputs give a variable such as `environment`."""
        value = self.scope.given.get(env_variable_of(self.module) or "")
        return value if isinstance(value, str) else None

    @cached_property
    def provider(self) -> Block | None:
        with suppress(UnknownValue):
            return find_provider(self.scope, None)[1]
        return None

    @cached_property
    def region(self) -> str | None:
        with suppress(UnknownValue, RecursionError):
            text = optional_text(self.scope, self.provider, "region") if self.provider else None
            if text and REGION_NAME.fullmatch(text):
                return text
        return next((part for part in self.path.parts if region_in(Path(part)) == part), None)

    def env(self, names: EnvNames) -> str | None:
        declared = names.spelling(self.declared_env)
        return names.of_folder(self.path, also=declared) or declared

    def folder(self, env: str | None) -> str:
        """The unit's path from the top, with placeholders for the environment and the region."""
        text = "/".join(REGION if part == self.region else part for part in self.path.as_posix().split("/"))
        return with_env(text, env) if env else text


@dataclass(frozen=True, kw_only=True, eq=False)
class FoundUnits:
    """The units that become one root of the manifest."""

    name: str
    top: Path
    units: Mapping[str | None, Sequence[FoundUnit]]  # by environment; a unit that names none is alone, under None
    own_envs: list[str]
    default_env = None

    @property
    def first(self) -> FoundUnit:
        return next(iter(self.units.values()))[0]

    @property
    def module(self) -> Module:
        return self.first.module

    @property
    def provider(self) -> Block | None:
        return self.first.provider

    def units_in(self, env: str) -> Sequence[FoundUnit]:
        return self.units.get(env) or self.units[None]

    def regions(self, env: str, envs: Collection[str]) -> list[str]:
        return sorted({found.region for found in self.units_in(env) if found.region})

    def places(self, targets: Targets) -> dict[str, FoundUnit]:
        """The units by environment, or by environment/region where an environment has several."""
        return {
            env if len(self.units_in(env)) == 1 else f"{env}/{found.region}": found
            for env in self.own_envs or targets.common.regions
            for found in self.units_in(env)
        }

    def scopes(self, targets: Targets) -> dict[str, ModuleScope]:
        scopes = {}
        for place, found in self.places(targets).items():
            env, _, region = place.partition("/")
            scopes[place] = replace(found.scope, env=env, region=region or targets.only_region(env))
        return scopes


def group_units(units: Iterable[FoundUnit], names: EnvNames) -> list[dict[str | None, list[FoundUnit]]]:
    """Units are one root if they share their code, and their folders differ only by environment and region."""
    groups: dict[tuple[Module, str], dict[str | None, list[FoundUnit]]] = {}
    for found in units:
        env = found.env(names)
        groups.setdefault((found.module, found.folder(env)), {}).setdefault(env, []).append(found)
    return list(groups.values())
