"""What a root's variables hold in one target: from its .tfvars files as `init` reads them, and from the manifest."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from bridge.adoption.files import FoundFiles, find_files
from bridge.adoption.roots.found import FoundRoot, env_variable_of
from bridge.adoption.roots.var_files import var_files_by_root, variable_names
from bridge.adoption.targets import EnvNames
from bridge.manifest import Manifest
from bridge.manifest.root import Root
from bridge.model.problems import Position
from bridge.resolve import Unresolved, Values
from bridge.resolve.key_globs import is_selected
from bridge.resolve.matching import match_name
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import ENV, REGION, HclValue, UnknownValue
from bridge.terraform.hcl.module import Module, is_code_file, read_module
from bridge.terraform.roots import terragrunt
from bridge.terraform.terragrunt.unit import Unit

_NOT_LOCKED = UnknownValue("no lock holds its key's value")


class TerraformCode:
    """The Terraform files of one run, each read once."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._modules: dict[Path, Module] = {}
        self._roots: dict[Path, FoundRoot] = {}

    def module(self, folder: Path, named_at: Position) -> Module:
        if folder not in self._modules:
            self._modules[folder] = read_module(folder, named_at=named_at)
        return self._modules[folder]

    def scope(self, module: Module, root: Root, values: Values, unit: Unit | None = None) -> ModuleScope:
        found, target = self._root(module), values.target
        scope = found.scope_in(target.env, [*self._manifest.environments])
        given = {**scope.given, **({found.region_variable: REGION} if found.region_variable else {})}
        workspace = root.cli.workspace
        if unit:
            module = terragrunt.module_of(unit, module)
            # Where the unit's files leave the environment or the region open, it is still the target's.
            targets = {name for name, value in given.items() if value in (ENV, REGION)}
            own = unit.given(module)
            given |= {name: own[name] for name in own if not (name in targets and isinstance(own[name], UnknownValue))}
            workspace = workspace or (unit.workspace if isinstance(unit.workspace, str) else None)
        given |= _from_manifest(module, root, values)
        return replace(scope, module=module, given=given, region=target.region, workspace=workspace)

    @cached_property
    def _files(self) -> FoundFiles:
        return find_files(self._manifest.folder, [])

    def _root(self, module: Module) -> FoundRoot:
        if module.folder not in self._roots:
            is_inside = module.folder.is_relative_to(self._manifest.folder)
            top = self._manifest.folder if is_inside else module.folder
            files = self._files if is_inside else find_files(top, [])
            folders = {module.folder, *(path.parent for path in files.kept if is_code_file(path.name))}
            module_in = partial(self.module, named_at=Position(self._manifest.path))
            own = var_files_by_root(files, [module], folders, module_in, [])[module.folder]
            names = EnvNames(self._manifest.environments, [file.text(env_variable_of(module)) for file in own])
            self._roots[module.folder] = FoundRoot(name="", module=module, top=top, files=own, env_names=names)
        return self._roots[module.folder]


def _from_manifest(module: Module, root: Root, values: Values) -> Iterator[tuple[str, HclValue]]:
    for name in variable_names(module):
        try:
            if (binding := root.variables.get(name)) and binding.key is None:
                yield name, [*binding.literal] if isinstance(binding.literal, tuple) else binding.literal
            elif binding and binding.key:
                yield name, _part(values, binding.key, binding.field or "value")
            elif (match := match_name(name, values)) and is_selected(values, match.key, root.keys):
                yield name, _part(values, *match)
        except Unresolved:
            yield name, _NOT_LOCKED


def _part(values: Values, key: str, part: str) -> HclValue:
    value = values.get(key)
    text = {"value": value.text, "name": value.name, "arn": value.arn}.get(part)
    if part == "value" and value.items is not None:
        return [*value.items]
    return _NOT_LOCKED if text is None else text
