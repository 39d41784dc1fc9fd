"""Walk from a root into its local modules."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.module_scope import ModuleScope, any_instance, override_doubt
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import BACKEND_KINDS, Module, read_module
from bridge.terraform.hcl.nodes import Block

Modules = Mapping[Path, Module]
InstanceKey = str | int | None  # of for_each, of count, or of a block with neither
_MAX_INSTANCES = 2000


@dataclass(frozen=True, kw_only=True, slots=True)
class ModuleInstance:
    """The root, or one instance of a module that it calls."""

    scope: ModuleScope
    calls: tuple[Block, ...] = ()  # the module blocks that lead to it
    keys: tuple[InstanceKey, ...] = ()  # one for each call
    doubt: UnknownValue | None = None  # why it is not known whether, or how often, it exists
    guard: Block | None = None  # the nearest block whose `count` or `for_each` is not known
    is_off: bool = False  # a call has no instances


class WalkedBlock(NamedTuple):
    """One instance of a block."""

    scope: ModuleScope
    block: Block
    guard: Block | None
    is_entered: bool  # it calls a module whose blocks the walk has given too


class ModuleWalk:
    """One pass over a root. `module_of` gives the module that a call leads to, or None to stay out of it."""

    def __init__(self, root: ModuleScope, module_of: Callable[[Module, Block], Module | None]) -> None:
        self._root = ModuleInstance(scope=root, doubt=override_doubt(root.module))
        self._module_of, self._entered = module_of, 0

    def modules(self, here: ModuleInstance | None = None) -> Iterator[ModuleInstance]:
        """Each instance, before those that it calls. One stands for a call that is off, or whose count is not known."""
        here = here or self._root
        yield here
        for call in here.scope.module.of_kind("module"):
            if module := self._module_of(here.scope.module, call):
                for caller in _repetitions(here, call):
                    if inner := self._enter(caller, call, module):
                        yield from self.modules(inner)
                    elif self._entered > _MAX_INSTANCES:
                        raise UnknownValue(f"its root calls modules more than {_MAX_INSTANCES} times")

    def blocks(self, is_wanted: Callable[[Block], bool], here: ModuleInstance | None = None) -> Iterator[WalkedBlock]:
        """Each instance of the calls and the wanted blocks, as they are written. A module's come before its call."""
        here = here or self._root
        for block in here.scope.module.blocks:
            is_call = block.kind == "module" and bool(block.labels)
            for instance in _repetitions(here, block) if is_call or is_wanted(block) else ():
                if not instance.is_off:
                    module = self._module_of(here.scope.module, block) if is_call else None
                    if inner := module and self._enter(instance, block, module):
                        yield from self.blocks(is_wanted, inner)
                    yield WalkedBlock(instance.scope, block, instance.guard, is_entered=bool(inner))

    def _enter(self, caller: ModuleInstance, call: Block, module: Module) -> ModuleInstance | None:
        if self._entered > _MAX_INSTANCES or (scope := caller.scope.inside(call, module)) is None:
            return None
        self._entered += 1
        return replace(
            caller,
            scope=scope,
            calls=(*caller.calls, call),
            keys=(*caller.keys, instance_key(caller.scope)),
            doubt=caller.doubt or override_doubt(module),
        )


def _repetitions(here: ModuleInstance, block: Block) -> list[ModuleInstance]:
    """The module as each instance of one of its blocks sees it."""
    if block.kind == "locals":  # a local may be named `count`
        return [here]
    try:
        scopes = here.scope.instances(block)
    except UnknownValue as unknown:
        reason = f"for {block.address}, {unknown.reason}"
        doubt = here.doubt or UnknownValue(reason, unknown.fix, cause=unknown.cause)
        return [replace(here, scope=any_instance(here.scope, unknown.plain()), doubt=doubt, guard=block)]
    if not scopes:
        return [replace(here, scope=any_instance(here.scope, UnknownValue("it has no instances")), is_off=True)]
    return [replace(here, scope=scope) for scope in scopes]


def module_instances(root: ModuleScope, is_wanted: Callable[[Module], bool]) -> list[ModuleInstance]:
    """The root, and each instance of a module that is wanted or leads to one."""

    @cache
    def leads_to_one(module: Module) -> bool:
        return any(map(is_wanted, modules_below(module, root.modules.get)))

    def module_of(module: Module, call: Block) -> Module | None:
        child = called_module(module, call, root.modules)
        return child if child and leads_to_one(child) else None

    return list(ModuleWalk(root, module_of).modules())


def instance_key(scope: ModuleScope) -> InstanceKey:
    key, index = scope.instance.get("key"), scope.instance.get("index")
    return key if isinstance(key, str) else int(index) if isinstance(index, Decimal) else None


def called_module(module: Module, call: Block, modules: Modules) -> Module | None:
    return modules.get(folder) if (folder := module.called_folder(call)) else None


def modules_below(module: Module, module_in: Callable[[Path], Module | None]) -> list[Module]:
    """The module, and every local one that it calls at any depth, whatever the calls' `count`."""
    found = [module]
    for parent in found:
        folders = filter(None, map(parent.called_folder, parent.of_kind("module")))
        found += (child for child in dict.fromkeys(map(module_in, folders)) if child and child not in found)
    return found


def read_with_children(folder: Path, read: Callable[[Path], Module | None] = read_module) -> Modules:
    """The folder's module, and every local one below it that can be read."""
    modules: dict[Path, Module] = {}
    by_real_path: dict[str, Module | None] = {}  # links may lead in a circle

    def module_in(path: Path) -> Module | None:
        if (real := os.path.realpath(path)) not in by_real_path:
            by_real_path[real] = None
            with suppress(BridgeError):
                by_real_path[real] = read(path)
        if module := by_real_path[real]:
            modules[path] = module
        return module

    if root := module_in(folder):
        modules_below(root, module_in)
    return modules


def find_roots(modules: Modules, top: Path) -> list[Module]:
    """The modules that no other calls. One under `modules/` must also have a provider or a backend."""
    called = {
        child
        for parent in modules.values()
        for call in parent.of_kind("module")
        if (child := called_module(parent, call, modules)) is not parent
    }
    return [
        module
        for folder, module in modules.items()
        if module not in called
        and ("modules" not in folder.relative_to(top).parts or module.of_kind("provider") or backends_of(module))
    ]


def backends_of(module: Module) -> list[Block]:
    return [inner for block in module.of_kind("terraform") for inner in block.blocks if inner.kind in BACKEND_KINDS]
