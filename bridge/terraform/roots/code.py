"""The code of one of the manifest's roots as one target sees it: with its variables, its unit and its modules."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from bridge.manifest import Manifest
from bridge.manifest.root import Root
from bridge.manifest.scope import UNKNOWN_ACCOUNT, with_account_variable
from bridge.model.dynamic_references import HOLE
from bridge.model.naming_conventions import EnvNames
from bridge.model.problems import BridgeError, Position, error, raise_any
from bridge.output.user_files import FoundFiles, find_files
from bridge.resolve import Unresolved, Values
from bridge.resolve.matching import is_selected
from bridge.terraform.binding import choose_key
from bridge.terraform.evaluation.module_scope import ModuleScope, partial_text
from bridge.terraform.evaluation.values import ACCOUNT, ENV, REGION, HclValue, UnknownValue
from bridge.terraform.hcl.module import Module, is_code_file, read_file, read_module
from bridge.terraform.hcl.nodes import Block, Expression, Object, literal_text
from bridge.terraform.roots.environments import RootEnvironments, env_variable_of
from bridge.terraform.roots.mentions import AttributeIndex, Mention
from bridge.terraform.roots.modules import ModuleWalk, WalkedBlock, read_with_children
from bridge.terraform.roots.var_files import var_files_by_root, variable_names
from bridge.terraform.terragrunt.scope import UNIT_FILE
from bridge.terraform.terragrunt.unit import Unit, is_unit, read_unit

# The packaged modules, each with an input that it requires.
_PACKAGED = {"parameters": "env", "snapshot": "file", "secret": "secret", "stack": "stack", "user-data": "user_data"}
_NOT_LOCKED = UnknownValue("no lock holds its key's value")


class TerraformCode:
    """The Terraform files of one run, each read once."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._modules: dict[Path, Module] = {}
        self._roots: dict[Path, RootEnvironments] = {}
        self._units: dict[Path, Unit | None] = {}
        self._indexes: dict[Module, AttributeIndex] = {}

    def module(self, folder: Path, named_at: Position | None = None) -> Module:
        if folder not in self._modules:
            self._modules[folder] = read_module(folder, named_at=named_at)
        return self._modules[folder]

    def unit(self, folder: Path) -> Unit | None:
        if folder not in self._units:
            self._units[folder] = read_unit(folder, lambda _: True) if is_unit(folder) else None
        return self._units[folder]

    def scope(self, module: Module, root: Root, values: Values, unit: Unit | None) -> ModuleScope:
        """The manifest's values override the unit's, which override the .tfvars files as `init` reads them."""
        found, target = self._environments(module), values.target
        scope = found.scope_in(target.env, [*self._manifest.environments])
        given = {**scope.given, **({found.region_variable: REGION} if found.region_variable else {})}
        workspace = root.cli.workspace
        if unit:
            module = unit.module(module)
            # Where the unit's files leave the environment or the region open, it is still the target's.
            targets = {name for name, value in given.items() if value in (ENV, REGION)}
            own = unit.given(module)
            given |= {name: own[name] for name in own if not (name in targets and isinstance(own[name], UnknownValue))}
            workspace = workspace or (unit.workspace if isinstance(unit.workspace, str) else None)
        given |= _from_manifest(module, root, values)
        return replace(scope, module=module, given=given, region=target.region, workspace=workspace)

    def mentions(self, folder: Path, words: Collection[str]) -> Iterator[Mention]:
        """The names in a root's files and its local modules, even those that a target does not deploy.

        What cannot be read is passed over. A child module's variables are not the root's, and are left out.
        """
        folders, unit_files = [folder], []
        for path in sorted(folder.glob("terragrunt*.hcl")):
            with suppress(BridgeError):
                unit_files.append(read_file(path))
        if (unit := self.unit(folder)) and isinstance(unit.code, Path):
            folders.append(unit.code)
        yield from AttributeIndex(unit_files).mentions(words)
        below = (module for top in folders for module in read_with_children(top, self._own_module).values())
        for module in dict.fromkeys(below):
            if module not in self._indexes:
                self._indexes[module] = AttributeIndex(module.blocks)
            found = self._indexes[module].mentions(words)
            yield from (mention for mention in found if mention.form != "variable" or module.folder == folder)

    def _own_module(self, folder: Path) -> Module | None:
        return None if packaged_as(module := self.module(folder)) else module

    @cached_property
    def _files(self) -> FoundFiles:
        return find_files(self._manifest.folder, [])

    def _environments(self, module: Module) -> RootEnvironments:
        if module.folder not in self._roots:
            is_inside = module.folder.is_relative_to(self._manifest.folder)
            top = self._manifest.folder if is_inside else module.folder
            files = self._files if is_inside else find_files(top, [])
            folders = {module.folder, *(path.parent for path in files.kept if is_code_file(path.name))}
            module_in = partial(self.module, named_at=Position(self._manifest.path))
            own = var_files_by_root(files, [module], folders, module_in, [])[module.folder]
            names = EnvNames(self._manifest.environments, [file.text(env_variable_of(module)) for file in own])
            self._roots[module.folder] = RootEnvironments(module=module, top=top, files=own, env_names=names)
        return self._roots[module.folder]


class Callee(NamedTuple):
    """What a `module` block calls."""

    module: Module | None = None  # a local module of the user's own
    packaged: str | None = None  # which of parambridge's modules it is, or is named like
    is_remote: bool = False  # its code is not here, and it may be another's


class RootCode:
    """One root's code in one target. Code that cannot be read raises BridgeError."""

    def __init__(self, values: Values, key: str, code: TerraformCode) -> None:
        self.scope = scope = values.scope
        self.root = root = scope.root(key)
        if UNKNOWN_ACCOUNT in str(root.folder):
            message = f"the folder of root {key} depends on the account, which is not known without AWS"
            raise error(message, at=root.at, fix=f"give {scope.target.env} an `account`")
        self.folder = Path(os.path.normpath(root.folder))
        self.unit = unit = code.unit(self.folder)
        if unit and unit.problems and (self.folder / UNIT_FILE).is_file():
            read_file(self.folder / UNIT_FILE)  # this must be readable; any other part that is not gives a warning
        module = code.module(unit.code if unit and isinstance(unit.code, Path) else self.folder, root.at)
        self.top = code.scope(module, root, values, unit)
        # Only the problems of the code itself are errors. What a unit adds to it gives warnings.
        raise_any(problem for problem in self.top.module.problems if problem in module.problems)
        account = with_account_variable(scope.account())
        self._target = str.maketrans({ENV: scope.target.env, REGION: scope.target.region, ACCOUNT: account})
        self._code, self._entered = code, {module: None}

    def blocks(self, is_wanted: Callable[[Block], bool]) -> Iterator[WalkedBlock]:
        yield from ModuleWalk(self.top, self._enter).blocks(is_wanted)
        raise_any(fault for module in self._entered for fault in module.faults)

    def filled(self, text: str) -> str:
        return text.translate(self._target)

    def text(self, scope: ModuleScope, expression: Expression) -> str:
        """The text, with a HOLE for each part that is not known."""
        return re.sub(f"{HOLE}+", HOLE, self.filled(partial_text(scope, expression)))

    def callee(self, module: Module, call: Block) -> Callee:
        if (folder := module.called_folder(call)) and folder.is_dir():
            child = self._code.module(folder, call.at)
            return Callee(packaged=packaged) if (packaged := packaged_as(child)) else Callee(child)
        # There is only the name to go by. A local folder may be one that `parambridge modules` has yet to write.
        source = literal_text(call.attributes.get("source")) or ""
        name = source.partition("?")[0].rstrip("/").rpartition("/")[2]
        packaged = name if _PACKAGED.get(name) in call.attributes else None
        return Callee(packaged=packaged, is_remote=not (packaged and (folder or "parambridge" in source.lower())))

    def _enter(self, module: Module, call: Block) -> Module | None:
        if child := self.callee(module, call).module:
            raise_any(child.problems)
            self._entered[child] = None
        return child


def packaged_as(module: Module) -> str | None:
    """Which packaged module this is a copy of, whatever its folder is called."""
    parts = {".".join(block.labels) for block in module.blocks if block.kind in ("resource", "module", "ephemeral")}
    if parts == {"terraform_data.parambridge_snapshot"}:
        return "snapshot"
    if parts == {"aws_secretsmanager_secret_version.this", "aws_ssm_parameter.this"}:
        is_ours = not module.of_kind("resource") and ("variable", "secret") in module.declared
        return "secret" if is_ours else None
    external, program = module.declared.get(("data", "external", "this")), module.declared.get(("variable", "program"))
    query = external.attributes.get("query") if external else None
    if not (program and isinstance(query, Object) and any("parambridge" in e.source for e in program.expressions())):
        return None
    passed = {literal_text(name): value.source for name, value in query.pairs}
    if passed.get("stack") == "var.stack" and parts == {"aws_cloudformation_stack.this"}:
        return "stack"
    is_ours = passed.get("root") == "var.root" and "var.keys" in passed.get("keys", "") and not parts
    return "parameters" if is_ours else None


def _from_manifest(module: Module, root: Root, values: Values) -> Iterator[tuple[str, HclValue]]:
    for name in variable_names(module):
        try:
            choice = choose_key(root, name, values.find, lambda key: is_selected(values, key, root.keys))
            if choice and choice.key and choice.is_selected:
                yield name, _part(values, choice.key, choice.part)
            elif choice and choice.binding:
                literal = choice.binding.literal
                yield name, [*literal] if isinstance(literal, tuple) else literal
        except Unresolved:
            yield name, _NOT_LOCKED


def _part(values: Values, key: str, part: str) -> HclValue:
    value = values.get(key)
    text = {"value": value.text, "name": value.name, "arn": value.arn}.get(part)
    if part == "value" and value.items is not None:
        return [*value.items]
    return _NOT_LOCKED if text is None else text
