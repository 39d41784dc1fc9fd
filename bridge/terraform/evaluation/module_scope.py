"""Evaluate one module's expressions for one environment, as far as its files allow."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import partial
from pathlib import Path

from bridge.model.dynamic_references import HOLE
from bridge.model.problems import BridgeError
from bridge.terraform.evaluation.conversion import converted
from bridge.terraform.evaluation.evaluator import ExpressionEvaluator
from bridge.terraform.evaluation.values import (
    BlockInstance,
    Cause,
    HclValue,
    ListValue,
    MapValue,
    UnknownValue,
    as_bool,
    as_integer,
    as_text,
    known,
    text_or_none,
)
from bridge.terraform.hcl.module import Module, is_override
from bridge.terraform.hcl.nodes import Access, Block, Expression, StringTemplate, key_of, reference_path, unwrapped
from bridge.terraform.variables import declared_variable

_MAX_INSTANCES = 1000
_MAX_DEPTH = 8


@dataclass(frozen=True, kw_only=True, eq=False)
class ModuleScope(ExpressionEvaluator):
    """A root with its given variables, or a module with its caller."""

    module: Module
    given: Mapping[str, Expression | HclValue] = field(default_factory=dict)
    workspace: str | None = None  # where it is known
    instance: Mapping[str, HclValue] = field(default_factory=dict)  # `key` and `value` of `each`, `index` of `count`
    caller: "tuple[ModuleScope, Block] | None" = None
    modules: Mapping[Path, Module] = field(default_factory=dict)  # those that were read, by folder
    read_data: Callable[["ModuleScope", Block, str], HclValue]  # an attribute of a data source
    _values: dict[Block, HclValue] = field(default_factory=dict, init=False)
    _called: dict[Block, "ModuleScope | None"] = field(default_factory=dict, init=False)
    _instances: dict[Block, "list[ModuleScope]"] = field(default_factory=dict, init=False)

    def argument(self, block: Block, name: str) -> HclValue:
        return self.value(block.attributes[name]) if name in block.attributes else None

    def variable(self, name: str) -> HclValue:
        return self._cached(self._declaration("variable", name), partial(self._bounded, self._variable))

    def called(self, call: Block) -> "ModuleScope | None":
        """The scope inside a local module that is among `modules`."""
        folder = self.module.called_folder(call)
        return self.inside(call, self.modules[folder]) if folder and folder in self.modules else None

    def inside(self, call: Block, module: Module) -> "ModuleScope | None":
        """The scope in the module that a call names. With `count` or `for_each`, ask an instance's scope.

        None where the module calls itself.
        """
        if call not in self._called:
            is_circle = self._is_within(module)
            self._called[call] = None if is_circle else replace(self, module=module, caller=(self, call), instance={})
        return self._called[call]

    def instances(self, block: Block) -> "list[ModuleScope]":
        """A scope for each instance that `count` or `for_each` makes. Raises UnknownValue with the reason."""
        if "for_each" not in block.attributes and "count" not in block.attributes:
            return [self]
        if block not in self._instances:
            self._instances[block] = [self.with_instance(instance) for instance in self._repetitions(block)]
        return self._instances[block]

    def with_instance(self, instance: Mapping[str, HclValue]) -> "ModuleScope":
        """Locals and variables are the same in every instance, so they are worked out once."""
        scope = replace(self, instance=instance)
        object.__setattr__(scope, "_values", self._values)
        object.__setattr__(scope, "_instances", self._instances)
        return scope

    def _repetitions(self, block: Block) -> list[dict[str, HclValue]]:
        collection = self.argument(block, "for_each")
        if "for_each" not in block.attributes:
            if 0 <= (count := as_integer(self.argument(block, "count"))) <= _MAX_INSTANCES:
                self.spend(count)
                return [{"index": Decimal(index)} for index in range(count)]
        elif isinstance(collection, list | dict) and len(collection) <= _MAX_INSTANCES:
            self.spend(len(collection))
            if isinstance(collection, dict):
                return [{"key": key, "value": value} for key, value in collection.items()]
            return [{"key": self.filled(item), "value": item} for item in collection]
        raise UnknownValue(f"its count or for_each does not give 0 to {_MAX_INSTANCES} instances")

    def _is_within(self, module: Module) -> bool:
        return module.folder == self.module.folder or (self.caller is not None and self.caller[0]._is_within(module))

    def _referenced(self, start: str, steps: list[Access]) -> tuple[HclValue, list[Access]]:
        match start, [key_of(step) for step in steps]:
            case "var", [str(name), *_]:
                return self.variable(name), steps[1:]
            case "local", [str(name), *_]:
                block = self._declaration("locals", name)
                return self._cached(block, lambda local: self.value(local.attributes[name])), steps[1:]
            case "path", ["module" | "root" as which]:
                return Path(os.path.relpath(self.module.folder, self.root) if which == "module" else "").as_posix(), []
            case "each" | "count", [str(name), *_] if name in self.instance:
                return self.instance[name], steps[1:]
            case "count", ["index"]:  # a look-up is converted only where its count is 1
                return Decimal(0), []
            case "data", [str(kind), str(name), *_]:
                return self._data(self._declaration("data", kind, name), steps)
            case "module", [str(name), *_]:
                return self._outputs(self._declaration("module", name), steps), steps[1:]
            case "terraform", ["workspace"] if self.workspace:
                return self.workspace, []
            case "terraform", ["workspace"]:
                fix = "if each workspace is an environment, add the entry by hand with ${env}"
                raise UnknownValue("it depends on terraform.workspace", fix, cause=Cause.WORKSPACE)
        raise _planned(steps[-1], Cause.OTHER if start in ("path", "each", "count", "terraform") else Cause.RESOURCE)

    def _data(self, block: Block, steps: list[Access]) -> tuple[HclValue, list[Access]]:
        def instance(scope: ModuleScope) -> HclValue:
            return BlockInstance(_planned(steps[-1], Cause.RESOURCE), partial(scope.read_data, scope, block))

        try:
            return self._shaped(block, instance), steps[2:]
        except UnknownValue as unknown:
            if "count" not in block.attributes or len(steps) < 4:
                raise
            # An instance that is named has the same attributes, however many there are.
            attribute = partial(self.read_data, self.with_instance({"index": unknown}), block)
            return BlockInstance(_planned(steps[-1], Cause.RESOURCE), attribute, doubt=unknown), steps[3:]

    def _outputs(self, call: Block, steps: list[Access]) -> HclValue:
        def instance(scope: ModuleScope) -> HclValue:
            if inner := scope.called(call):
                return BlockInstance(_planned(steps[-1], Cause.UNSUPPORTED), inner._output)
            reason = f"it depends on {steps[-1].source}, an output of a module whose code was not read"
            return UnknownValue(reason, cause=Cause.REMOTE_MODULE)

        return self._shaped(call, instance)

    def _shaped(self, block: Block, instance: Callable[["ModuleScope"], HclValue]) -> HclValue:
        """What a reference to the block gives: one instance, or a collection of them."""
        scopes = self.instances(block)
        self.spend(len(scopes) // 10)
        if "for_each" in block.attributes:
            return MapValue({str(scope.instance["key"]): instance(scope) for scope in scopes})
        if "count" in block.attributes:
            return ListValue(map(instance, scopes))
        return instance(self.with_instance({}) if self.instance else self)

    def _output(self, name: str) -> HclValue:
        if doubt := override_doubt(self.module):
            raise doubt
        return self._cached(self._declaration("output", name), self._output_value)

    def _output_value(self, block: Block) -> HclValue:
        if any(self.argument(block, flag) not in (None, False) for flag in ("sensitive", "ephemeral")):
            raise UnknownValue(f"the output {block.labels[0]} is sensitive", cause=Cause.SENSITIVE)
        if "type" in block.attributes:
            raise UnknownValue(f"the output {block.labels[0]} declares a type", cause=Cause.UNSUPPORTED)
        return self.argument(block, "value")

    def _declaration(self, kind: str, *labels: str) -> Block:
        if block := self.module.declared.get((kind, *labels)):
            return block
        prefix = {"variable": "var", "locals": "local"}.get(kind, kind)
        raise UnknownValue(f"{'.'.join((prefix, *labels))} is declared in no file that could be read")

    def _cached(self, block: Block, evaluate: Callable[[Block], HclValue]) -> HclValue:
        if block not in self._values:
            self._values[block] = UnknownValue(f"{block.labels[0]} depends on itself")
            try:
                self._values[block] = evaluate(block)
            except UnknownValue as unknown:
                self._values[block] = unknown.plain()
            except RecursionError:
                del self._values[block]
                raise
        return known(self._values[block])

    def _variable(self, block: Block) -> HclValue:
        try:
            variable = declared_variable(block)
        except BridgeError:
            raise UnknownValue(f"the type of var.{block.labels[0]} cannot be read") from None
        if variable.sensitive:
            raise UnknownValue(f"var.{variable.name} is sensitive", cause=Cause.SENSITIVE)
        scope, given = (self.caller[0], self.caller[1].attributes) if self.caller else (self, self.given)
        if variable.name in given:
            source = given[variable.name]
            value = scope.value(source) if isinstance(source, Expression) else source
            nullable = block.attributes.get("nullable")
            if value is not None or nullable is None or as_bool(self.value(nullable)):
                return converted(value, variable.type, self, self.value)
        if not variable.has_default:
            fix = "give it a value in a .tfvars file, or add the entry to the manifest by hand"
            raise UnknownValue(f"var.{variable.name} has no value in the files", fix, cause=Cause.VARIABLE)
        return converted(self.value(block.attributes["default"]), variable.type, self, self.value)


def _planned(reference: Access, cause: Cause) -> UnknownValue:
    reason = f"it depends on {reference.source}, which only a plan or an apply knows"
    return UnknownValue(reason, cause=cause)


def optional_text(scope: ModuleScope, block: Block, name: str) -> str | None:
    return text_or_none(scope.argument(block, name))


def required_text(scope: ModuleScope, block: Block, name: str) -> str:
    if text := optional_text(scope, block, name):
        return text
    raise UnknownValue(f"its {name} is empty")


def flag(scope: ModuleScope, block: Block, name: str) -> bool:
    return (value := scope.argument(block, name)) is not None and as_bool(value)


def texts_of(scope: ModuleScope, block: Block, name: str) -> list[str]:
    items = scope.argument(block, name)
    return [as_text(item) for item in items] if isinstance(items, list) else []


def any_instance(scope: ModuleScope, unknown: UnknownValue) -> ModuleScope:
    """A scope that stands for instances that are not known."""
    return scope.with_instance(dict.fromkeys(("key", "value", "index"), unknown))


def override_doubt(module: Module) -> UnknownValue | None:
    """Why any block may be another: an override file cannot be read."""
    path = next(filter(is_override, (problem.at.file for problem in module.problems if problem.at)), None)
    return UnknownValue(f"{path.name} could override it, and cannot be read", "mend that file") if path else None


def instances_of(scope: ModuleScope, block: Block) -> list[ModuleScope]:
    """A scope for each instance that `count` or `for_each` makes. If they are not known, one stands for them all."""
    try:
        return scope.instances(block)
    except UnknownValue as unknown:
        return [any_instance(scope, unknown.plain())]


def partial_text(scope: ModuleScope, expression: Expression, depth: int = 0) -> str:
    """The text, with a HOLE for each part that is not known."""
    try:
        return scope.text(expression)
    except UnknownValue:
        scope, expression = origin_of(scope, expression)
    if isinstance(expression, StringTemplate) and depth < _MAX_DEPTH:
        return "".join(partial_text(scope, part, depth + 1) for part in expression.operands)
    return HOLE


def origin_of(scope: ModuleScope, expression: Expression) -> tuple[ModuleScope, Expression]:
    """The expression that a local, or a variable of a called module, only passes on."""
    for _ in range(_MAX_DEPTH):
        match reference_path(expression := unwrapped(expression)):
            case ["local", name] if block := scope.module.declared.get(("locals", name)):
                expression = block.attributes[name]
            case ["var", name] if scope.caller and name in scope.caller[1].attributes:
                scope, call = scope.caller
                expression = call.attributes[name]
            case _:
                break
    return scope, expression
