"""Whether the code takes a value for a credential, by where it sends it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from bridge.model.credentials import why_credential
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import (
    Access,
    Block,
    Expression,
    FunctionCall,
    Name,
    Object,
    Unparsed,
    key_of,
    literal_text,
    split_reference,
)
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.roots.modules import Modules, called_module
from bridge.terraform.roots.references import LookupUse
from bridge.terraform.variables import is_sensitive

_Test = Callable[[str, list[Access]], bool]  # of a reference's start and steps
_RESULTS = ("values", "lists", "result")  # where our modules and `external` give each key's text
_BARE_WORD = re.compile(r"(?<![.\w-])[\w-]+")


class Sink(NamedTuple):
    """The argument, member or variable that takes the value for a credential."""

    name: str
    is_hidden: bool = False  # by Terraform or the provider; if not, only its name says so


class _Carrier(NamedTuple):
    """A local, a variable or a module's output that holds the value."""

    calls: tuple[Block, ...]  # the module blocks that lead to where it can be named
    reference: tuple[str, ...]
    member: str | None  # where it is an object, the one member that has the value


class Flows:
    """Follows a value through one root's locals, and into and out of its local modules."""

    def __init__(self, root: Module, modules: Modules) -> None:
        self._root, self._modules = root, modules
        self._sinks: dict[_Carrier, Sink | None] = {}

    def of_variable(self, name: str) -> Sink | None:
        return self._carried_by(_Carrier((), ("var", name), None))

    def of_key(self, key: str) -> Sink | None:
        """Where the root reads it by name, as in `module.params.values["Key"]`."""

        def is_the_key(_start: str, steps: list[Access]) -> bool:
            return any(holder in self._results and name == key for holder, name in pairwise(map(key_of, steps)))

        return next(filter(None, (self._in_block((), block, key, is_the_key) for block in self._root.blocks)), None)

    @cached_property
    def _results(self) -> set[str]:
        """The names under which the root has all keys' texts, with the locals that stand for one."""
        pairs = (pair for block in self._root.of_kind("locals") for pair in block.arguments(*_RESULTS))
        return {*_RESULTS, *(name for name, value in pairs if value.source.rpartition(".")[2] in _RESULTS)}

    def why_credential(self, lookup: Lookup, use: LookupUse) -> str | None:
        def is_the_use(_start: str, steps: list[Access]) -> bool:
            # A splat's use is longer than its reference.
            return any(step.source == use.source for step in steps) or (
                use.after_splat is not None and use.source.startswith(steps[-1].source)
            )

        try:
            sink = self._in_block(lookup.calls, use.within, lookup.block.labels[0], is_the_use)
        except RecursionError:
            return "it goes through too long a chain of values to tell"
        if sink is None:
            return None
        return why_credential(hidden_in=sink.name) if sink.is_hidden else f"it feeds {sink.name}"

    def _in_block(self, calls: tuple[Block, ...], block: Block, word: str, test: _Test) -> Sink | None:
        sinks = (
            self._given_to(calls, block, argument, members)
            for argument, expression in block.arguments(word)
            for members in _places(expression, test)
        )
        return next(filter(None, sinks), None)

    def _given_to(self, calls: tuple[Block, ...], block: Block, argument: str, members: tuple[str, ...]) -> Sink | None:
        name = block.labels[0] if block.kind == "output" and block.labels else argument
        if fed := next((label for label in (*members[::-1], name) if why_credential(label)), None):
            return Sink(fed)
        member = members[0] if members else None
        if block.kind == "resource" and (argument.endswith("_wo") or (argument == "value" and _is_secure(block))):
            return Sink(argument, is_hidden=True)
        if block.kind == "locals":
            return self._carried_by(_Carrier(calls, ("local", name), member))
        if block.kind == "output" and calls:
            return self._carried_by(_Carrier(calls[:-1], ("module", calls[-1].labels[0], name), member))
        is_call = block.kind == "module" and block not in calls
        if is_call and (child := called_module(self._module(calls), block, self._modules)):
            if (variable := child.declared.get(("variable", name))) and is_sensitive(variable):
                return Sink(name, is_hidden=True)
            return self._carried_by(_Carrier((*calls, block), ("var", name), member))
        return None

    def _carried_by(self, carrier: _Carrier) -> Sink | None:
        if carrier not in self._sinks:
            self._sinks[carrier] = None  # for a local that refers to itself
            test, blocks = partial(_names, carrier), self._module(carrier.calls).blocks
            found = (self._in_block(carrier.calls, block, carrier.reference[-1], test) for block in blocks)
            self._sinks[carrier] = next(filter(None, found), None)
        return self._sinks[carrier]

    def _module(self, calls: tuple[Block, ...]) -> Module:
        module = self._root
        for call in calls:
            module = called_module(module, call, self._modules) or module
        return module


def _is_secure(resource: Block) -> bool:
    return literal_text(resource.attributes.get("type")) == "SecureString"


def _names(carrier: _Carrier, start: str, steps: list[Access]) -> bool:
    keys = [key_of(step) for step in steps]
    if start == "module" and len(keys) > 2 and keys[1] != carrier.reference[-1]:
        del keys[1]  # which instance
    path, rest = keys[: len(carrier.reference) - 1], keys[len(carrier.reference) - 1 :]
    is_another_member = carrier.member and rest and isinstance(rest[0], str) and rest[0] != carrier.member
    return (start, *path) == carrier.reference and not is_another_member


def _places(expression: Expression, test: _Test, members: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """For each reference that passes the test, the names that objects give it, from the outermost."""
    start, steps = split_reference(expression)
    if isinstance(start, Name) and steps and test(start.name, steps):
        yield members
    elif isinstance(start, Object):
        texts = {literal_text(key): literal_text(value) for key, value in start.pairs}
        for key, value in start.pairs:
            name = literal_text(key) or ""
            # A container's variables are a list of { name = "DB_PASSWORD", value = ... }.
            label = (texts.get("name") or "",) if name == "value" else ()
            yield from _places(value, test, (*members, name, *label))
    elif isinstance(start, Unparsed):  # any word in it may name the value, and any member may hold it
        for operand in start.operands:
            yield from _places(operand, test, (*members, "", *_BARE_WORD.findall(start.source)))
    else:
        is_choice = isinstance(start, FunctionCall) and start.function == "?"
        for operand in start.operands[is_choice:]:  # a condition's text is not in the result
            yield from _places(operand, test, members)
