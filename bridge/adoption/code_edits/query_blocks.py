"""Write the blocks through which a root reads its keys."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from bridge.adoption.roots.found_root import FoundRoot, FoundUnits
from bridge.adoption.roots.root_needs import RootKeys, uses_env_credentials
from bridge.manifest.loading import FILE_NAME
from bridge.model.paths import relative_path
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.roots.providers import names_credentials
from bridge.terraform.roots.references import needed_by

MODULES_FOLDER = Path("modules", "parambridge")  # beside the manifest; `parambridge modules` fills it
_ACCOUNT, _REGION = "data.aws_caller_identity.parambridge.account_id", "data.aws_region.parambridge.name"
# What an argument needs to have declared.
_DECLARATIONS = {
    "var.parambridge_env": 'variable "parambridge_env" {\n  type = string\n}',
    "var.parambridge.env": 'variable "parambridge" {\n  type = map(string)\n}',
    _REGION: 'data "aws_region" "parambridge" {}',
    _ACCOUNT: 'data "aws_caller_identity" "parambridge" {}',
}


class QueryBlocks:
    """One root's calls of the `parameters` module, or its `external` data source, with what they need declared."""

    def __init__(self, root: RootKeys, *, shares_envs: bool) -> None:
        """`shares_envs` says that another root reads keys in one of its environments."""
        self._keys, self._root, self._shares_envs = root, root.found.root, shares_envs
        self.name = "parambridge" if ("module", "params") in self._root.module.declared else "params"

    @property
    def modules_folder(self) -> Path:
        """The folder for the packaged modules. Terragrunt copies only a unit's package, so they must be inside that."""
        root = self._root
        if not isinstance(root, FoundUnits):
            return root.top / MODULES_FOLDER
        packages = (member.unit.package or root.module.folder for units in root.units.values() for member in units)
        innermost = max(packages, key=lambda package: len(package.parts))
        return (root.top if root.top.is_relative_to(innermost) else innermost) / MODULES_FOLDER

    def source(self, module: str) -> str:
        path = relative_path(self.modules_folder / module, self._root.module.folder)
        return quoted(path if path.startswith("../") else f"./{path}")  # or Terraform looks in a registry

    def module_of(self, lookup: Lookup) -> str:
        return f"module.provider_{self.name}" if self._is_early(lookup) and self._has_two else f"module.{self.name}"

    def module_blocks(self) -> list[str]:
        source = {"source": self.source("parameters")}
        blocks = [*self._declarations, block_text(f'module "{self.name}"', source | self._arguments)]
        if self._has_two:
            why = "# The provider's own settings need these values, so this call cannot ask the provider anything.\n"
            blocks.append(why + block_text(f'module "provider_{self.name}"', source | self._without_provider))
        return blocks

    def external_block(self) -> str:
        lines = [f'data "external" "{self.name}" {{', '  program = ["parambridge", "external"]', "  query = {"]
        return "\n\n".join([*self._declarations, "\n".join([*lines, *_aligned(self._arguments, "    "), "  }", "}"])])

    def unit_inputs(self) -> Mapping[Path, str]:
        """The input to add to each unit, by its folder. The code runs in a cache, where it cannot find the manifest."""
        inputs = {}
        for env, units in self._root.units.items() if isinstance(self._root, FoundUnits) else ():
            for folder in (member.unit.folder for member in units):
                manifest = quoted("/" + relative_path(self._root.top / FILE_NAME, folder))
                members = {
                    "manifest": '"${get_terragrunt_dir()}' + manifest[1:],
                    "root": quoted(self._root.name),
                    "env": quoted(env) if env else 'get_env("PARAMBRIDGE_ENV")',
                }
                inputs[folder] = block_text("parambridge =", members)
        return inputs

    @property
    def _declarations(self) -> list[str]:
        return [text for argument, text in _DECLARATIONS.items() if argument in self._arguments.values()]

    @cached_property
    def _arguments(self) -> dict[str, str]:
        if all(map(self._is_early, self._keys.by_lookup)):
            return self._without_provider
        account = {"account": _ACCOUNT} if self._needs_account_guard() else {}
        return self._without_provider | {"region": self._without_provider.get("region", _REGION)} | account

    @cached_property
    def _without_provider(self) -> dict[str, str]:
        root = self._root
        if isinstance(root, FoundUnits):
            return {name: f"var.parambridge.{name}" for name in ("manifest", "root", "env")}
        manifest = quoted("/" + relative_path(root.top / FILE_NAME, root.module.folder))
        arguments = {"manifest": '"${path.module}' + manifest[1:], "root": quoted(root.name), "env": self._env(root)}
        envs = self._keys.found.envs
        if root.region_variable:
            arguments["region"] = f"var.{root.region_variable}"
        elif len(regions := {tuple(root.regions(env, envs)) for env in envs}) == 1 and any(regions):
            arguments["region"] = quoted(regions.pop()[0])
        return arguments

    @cached_property
    def _has_two(self) -> bool:
        return self._arguments != self._without_provider and any(map(self._is_early, self._keys.by_lookup))

    def _is_early(self, lookup: Lookup) -> bool:
        """Whether the default provider's settings depend on the look-up, which then cannot use that provider."""
        is_apart = lookup.is_aliased or lookup.block.labels[0] == "terraform_remote_state"
        return is_apart and (*lookup.calls, lookup.block)[0] in self._before_provider

    @cached_property
    def _before_provider(self) -> set[object]:
        provider, scope = self._root.provider, next(iter(self._keys.found.scopes.values()))
        return {*needed_by(scope.module, provider)} if provider else set()

    def _needs_account_guard(self) -> bool:
        """Whether a key is read with the environment's credentials, which may be of another account than the root."""
        has_own = names_credentials(self._root.provider)
        return (has_own or self._shares_envs or isinstance(self._root, FoundUnits)) and any(
            uses_env_credentials(address)
            for lookup, keys in self._keys.by_lookup.items()
            if not (lookup.is_aliased and has_own)
            for key in keys.values()
            for env, address in key.sources.items()
            if env in self._keys.found.scopes or isinstance(self._root, FoundUnits)
        )

    def _env(self, root: FoundRoot) -> str:
        if root.workspaces:
            return "terraform.workspace"
        variable, scopes = root.env_variable, self._keys.found.scopes
        try:
            spelled = {scope.filled(scope.variable(variable)): env for env, scope in scopes.items() if variable}
        except UnknownValue:
            spelled = {}
        if len(spelled) < len(scopes):
            return quoted(root.own_envs[0]) if len(root.own_envs) == 1 else "var.parambridge_env"
        is_own_name = all(text == env for text, env in spelled.items())
        return f"var.{variable}" if is_own_name else f"{map_text(spelled)}[var.{variable}]"


def quoted(text: str) -> str:
    return re.sub(r"([$%])\{", r"\1\1{", json.dumps(text, ensure_ascii=False))


def list_text(items: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted, items))}]"


def map_text(members: Mapping[str, str]) -> str:
    return "{ " + ", ".join(f"{quoted(name)} = {quoted(text)}" for name, text in members.items()) + " }"


def _aligned(arguments: Mapping[str, str], indent: str) -> list[str]:
    width = max(map(len, arguments))
    return [f"{indent}{name:{width}} = {value}" for name, value in arguments.items()]


def block_text(header: str, arguments: Mapping[str, str]) -> str:
    return "\n".join([f"{header} {{", *_aligned(arguments, "  "), "}"])
