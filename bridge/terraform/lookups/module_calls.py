"""Follow a root's calls to local modules."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count
from pathlib import Path

from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.module_scope import ModuleScope
from bridge.terraform.evaluation.values import UnknownValue
from bridge.terraform.hcl.module import BACKEND_KINDS, Module, is_override, read_module
from bridge.terraform.hcl.nodes import Block, literal_text

Modules = Mapping[Path, Module]
InstanceKey = str | int | None  # of for_each, of count, or of a block with neither
_MAX_INSTANCES = 2000


@dataclass(frozen=True, kw_only=True, slots=True)
class ModuleInstance:
    scope: ModuleScope
    calls: tuple[Block, ...] = ()  # the module blocks that lead to it
    keys: tuple[InstanceKey, ...] = ()  # one for each call
    doubt: UnknownValue | None = None  # why it is not known whether, or how often, it exists
    is_off: bool = False  # a call has no instances


def called_module(module: Module, call: Block, modules: Modules) -> Module | None:
    return modules.get(folder) if (folder := _called_folder(module, call)) else None


def read_with_children(folder: Path) -> Modules:
    """The folder's module, and every local one that it calls and that can be read."""
    modules, folders = {}, [folder]
    for each in folders:
        with suppress(BridgeError):
            modules[each] = module = read_module(each)
            children = dict.fromkeys(_called_folder(module, call) for call in module.of_kind("module"))
            folders += (child for child in children if child and child not in folders)
    return modules


def _called_folder(module: Module, call: Block) -> Path | None:
    source = literal_text(call.attributes.get("source")) or ""
    is_local = len(call.labels) == 1 and source.startswith(("./", "../"))
    return Path(os.path.normpath(module.folder / source)) if is_local else None


def modules_below(module: Module, modules: Modules) -> list[Module]:
    """The module, and every local one that it calls at any depth."""
    found = [module]
    for each in found:
        children = (called_module(each, call, modules) for call in each.of_kind("module"))
        found += (child for child in dict.fromkeys(children) if child and child not in found)
    return found


def find_roots(modules: Modules, top: Path) -> list[Module]:
    """The modules that no other calls. One under `modules/` must also have a provider or a backend."""
    children = (
        (each, called_module(each, call, modules)) for each in modules.values() for call in each.of_kind("module")
    )
    called = {child for parent, child in children if child is not parent}
    return [
        module
        for folder, module in modules.items()
        if module not in called
        and ("modules" not in folder.relative_to(top).parts or module.of_kind("provider") or backends_of(module))
    ]


def backends_of(module: Module) -> list[Block]:
    return [inner for block in module.of_kind("terraform") for inner in block.blocks if inner.kind in BACKEND_KINDS]


def instance_key(scope: ModuleScope) -> InstanceKey:
    key, index = scope.instance.get("key"), scope.instance.get("index")
    return key if isinstance(key, str) else int(index) if isinstance(index, Decimal) else None


def any_instance(scope: ModuleScope, unknown: UnknownValue) -> ModuleScope:
    """A scope that stands for instances that are not known."""
    return scope.with_instance(dict.fromkeys(("key", "value", "index"), unknown))


def module_instances(root: ModuleScope, is_wanted: Callable[[Module], bool]) -> list[ModuleInstance]:
    """The root, and each instance of a module that is wanted or leads to one."""
    numbers = count()

    @cache
    def leads_to_one(module: Module) -> bool:
        return any(map(is_wanted, modules_below(module, root.modules)))

    def walk(here: ModuleInstance) -> Iterator[ModuleInstance]:
        yield here
        for call in here.scope.module.of_kind("module"):
            if (child := called_module(here.scope.module, call, root.modules)) and leads_to_one(child):
                for inner in _called(here, call):
                    if next(numbers) > _MAX_INSTANCES:
                        raise UnknownValue(f"its root calls modules more than {_MAX_INSTANCES} times")
                    yield from walk(inner)

    return list(walk(ModuleInstance(scope=root, doubt=_override_doubt(root.module))))


def _called(here: ModuleInstance, call: Block) -> Iterator[ModuleInstance]:
    doubt, is_off = here.doubt, here.is_off
    try:
        scopes = here.scope.instances(call)
    except UnknownValue as unknown:
        reason = f"for module.{call.labels[0]}, {unknown.reason}"
        doubt = doubt or UnknownValue(reason, unknown.fix, cause=unknown.cause)
        scopes = [any_instance(here.scope, unknown.plain())]
    if not scopes:
        scopes, is_off = [any_instance(here.scope, UnknownValue("it has no instances"))], True
    for scope in scopes:
        if inner := scope.called(call):
            yield ModuleInstance(
                scope=inner,
                calls=(*here.calls, call),
                keys=(*here.keys, instance_key(scope)),
                doubt=doubt or _override_doubt(inner.module),
                is_off=is_off,
            )


def _override_doubt(module: Module) -> UnknownValue | None:
    for problem in module.problems:
        if problem.at and is_override(problem.at.file):
            return UnknownValue(f"{problem.at.file.name} could override it, and cannot be read", "mend that file")
    return None
