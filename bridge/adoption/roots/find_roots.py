"""Find a repository's roots, in two steps, since stacks and roots together decide what names an environment."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bridge.adoption.names import consumer_names
from bridge.adoption.roots.found_root import FoundRoot, FoundUnit, FoundUnits, group_units
from bridge.adoption.roots.workspaces import find_workspaces, may_use_workspaces
from bridge.model.naming_conventions import EnvNames
from bridge.model.problems import Position, Problem
from bridge.output.user_files import FoundFiles
from bridge.terraform.evaluation.values import ENV, REGION, UnknownValue
from bridge.terraform.hcl.module import read_modules
from bridge.terraform.lookups.find import KeepReason, find_lookups
from bridge.terraform.roots.environments import RepositoryCode, env_variable_of
from bridge.terraform.roots.modules import find_roots
from bridge.terraform.roots.var_files import var_files_by_root
from bridge.terraform.terragrunt.unit import read_unit, unit_folders

AnyRoot = FoundRoot | FoundUnits


class RootSearch:
    """A repository's Terraform code and Terragrunt units, which become roots once the environments are known."""

    def __init__(self, files: FoundFiles, top: Path, problems: list[Problem]) -> None:
        modules = read_modules(files.kept, without={*files.ignored})
        problems += (problem for module in modules.values() for problem in module.problems)
        self.code, self._top = RepositoryCode(modules=modules, top=top, files=frozenset(files.kept)), top
        unit_dirs = unit_folders(files.kept)
        self._units = [unit for folder in unit_dirs if (unit := self._unit(folder, problems))]
        taken = {*unit_dirs, *(found.module.folder for found in self._units)}
        self._modules = [module for module in find_roots(modules, top) if module.folder not in taken]
        self._var_files = var_files_by_root(files, self._modules, modules, modules.__getitem__, problems)

    @property
    def declared_envs(self) -> list[str | None]:
        """The names that the roots' files give to environments."""
        in_files = [
            file.text(env_variable_of(module)) for module in self._modules for file in self._var_files[module.folder]
        ]
        return in_files + [found.declared_env for found in self._units]

    def roots(self, env_names: EnvNames) -> list[AnyRoot]:
        groups = group_units(self._units, env_names)
        folders = [module.folder.relative_to(self._top) for module in self._modules]
        for env, (first, *_) in (next(iter(group.items())) for group in groups):
            folders.append(Path(first.folder(env).replace(ENV, "").replace(REGION, "").lstrip("/")))
        names = iter(consumer_names(folders))
        plain = [
            FoundRoot(
                name=next(names),
                module=module,
                top=self._top,
                files=self._var_files[module.folder],
                env_names=env_names,
                code=self.code,
            )
            for module in self._modules
        ]
        units = [
            FoundUnits(name=next(names), top=self._top, units=group, own_envs=env_names.in_order(filter(None, group)))
            for group in groups
        ]
        return [*_with_given_workspaces(list(map(_with_workspaces, plain)), env_names.given), *units]

    def _unit(self, folder: Path, problems: list[Problem]) -> FoundUnit | None:
        unit = read_unit(folder, self.code.may_read)
        problems += unit.problems
        if isinstance(unit.code, Path) and (module := self.code.modules.get(unit.code)):
            return FoundUnit(unit=unit, module=module, top=self._top, code=self.code)
        why = unit.code.reason if isinstance(unit.code, UnknownValue) else "it is not in this folder"
        fix = "if it has look-ups, add their entries by hand"
        at = unit.source_at or Position(folder)
        problems.append(Problem(message=f"this unit's code was not read: {why}", at=at, fix=fix))
        return None


def _with_workspaces(root: FoundRoot) -> FoundRoot:
    """Workspaces are a root's environments if nothing else can be, or if a look-up needs the workspace."""
    env = next(iter(root.own_envs), "dev")
    scope = root.scope_in(env, [env])
    if root.folder_env or not may_use_workspaces(scope):
        return root
    failures = (lookup.failure for lookup in find_lookups({env: scope}))
    if root.tells_envs_apart and not any(failure and failure.reason is KeepReason.WORKSPACE for failure in failures):
        return root
    return replace(root, workspaces=find_workspaces(scope))


def _with_given_workspaces(roots: list[FoundRoot], given: Sequence[str]) -> Iterator[FoundRoot]:
    """An environment that the user names is a workspace of the roots whose prefix fits it best."""
    prefixes = sorted({"", *(root.workspaces.prefix for root in roots if root.workspaces)}, key=len, reverse=True)
    prefix_of = {env: next(filter(env.startswith, prefixes)) for env in given}
    for root in roots:
        found = root.workspaces
        own = [env for env in given if found and found.names and prefix_of[env] == found.prefix]
        yield replace(root, workspaces=replace(found, names=(*found.names, *own))) if found and own else root
