"""Whether the code takes a looked-up value for a credential, by where it sends it."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from bridge.model.credentials import why_credential
from bridge.terraform.evaluation.module_scope import ModuleScope, key_of, split_reference
from bridge.terraform.hcl.module import Module
from bridge.terraform.hcl.nodes import Access, Block, Expression, Name, Object, literal_text
from bridge.terraform.lookups.find import Lookup
from bridge.terraform.lookups.module_calls import called_module
from bridge.terraform.lookups.uses import LookupUse
from bridge.terraform.variables import is_sensitive

_Test = Callable[[str, list[Access]], bool]  # of a reference's start and steps


class _Carrier(NamedTuple):
    """A local, a variable or a module's output that holds the value."""

    calls: tuple[Block, ...]  # the module blocks that lead to where it can be named
    reference: tuple[str, ...]
    member: str | None  # where it is an object, the one member that has the value


class Flows:
    """Follows a value through one root's locals, and into and out of its local modules."""

    def __init__(self, root: ModuleScope) -> None:
        self._root = root
        self._reasons: dict[_Carrier, str | None] = {}

    def why_credential(self, lookup: Lookup, use: LookupUse) -> str | None:
        def is_the_use(_start: str, steps: list[Access]) -> bool:
            # A splat's use is longer than its reference.
            return any(step.source == use.source for step in steps) or (
                use.after_splat is not None and use.source.startswith(steps[-1].source)
            )

        try:
            return self._in_block(lookup.calls, use.within, lookup.block.labels[0], is_the_use)
        except RecursionError:
            return "it goes through too long a chain of values to tell"

    def _in_block(self, calls: tuple[Block, ...], block: Block, word: str, test: _Test) -> str | None:
        reasons = (
            self._given_to(calls, block, argument, members)
            for argument, expression in block.arguments(word)
            for members in _places(expression, test)
        )
        return next(filter(None, reasons), None)

    def _given_to(self, calls: tuple[Block, ...], block: Block, argument: str, members: tuple[str, ...]) -> str | None:
        name = block.labels[0] if block.kind == "output" and block.labels else argument
        if fed := next((each for each in (*members[::-1], name) if why_credential(each)), None):
            return f"it feeds {fed}"
        member = members[0] if members else None
        if block.kind == "resource" and argument.endswith("_wo"):
            return f"it feeds {argument}, which is write-only"
        if block.kind == "locals":
            return self._carried_by(_Carrier(calls, ("local", name), member))
        if block.kind == "output" and calls:
            return self._carried_by(_Carrier(calls[:-1], ("module", calls[-1].labels[0], name), member))
        is_call = block.kind == "module" and block not in calls
        if is_call and (child := called_module(self._module(calls), block, self._root.modules)):
            if (variable := child.declared.get(("variable", name))) and is_sensitive(variable):
                return why_credential(hidden_in=name)
            return self._carried_by(_Carrier((*calls, block), ("var", name), member))
        return None

    def _carried_by(self, carrier: _Carrier) -> str | None:
        if carrier not in self._reasons:
            self._reasons[carrier] = None  # for a local that refers to itself
            test, blocks = partial(_names, carrier), self._module(carrier.calls).blocks
            found = (self._in_block(carrier.calls, block, carrier.reference[-1], test) for block in blocks)
            self._reasons[carrier] = next(filter(None, found), None)
        return self._reasons[carrier]

    def _module(self, calls: tuple[Block, ...]) -> Module:
        module = self._root.module
        for call in calls:
            module = called_module(module, call, self._root.modules) or module
        return module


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
    else:
        for operand in start.operands:
            yield from _places(operand, test, members)
