"""Decide a template's conditions: true, false, or not known before the deploy."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from bridge.cloudformation import text as texts
from bridge.cloudformation.intrinsics import Call, call_of
from bridge.cloudformation.template import members, text_of
from bridge.cloudformation.text import NO_NEEDS, Needs, Result
from bridge.document import Node

if TYPE_CHECKING:
    from bridge.cloudformation.evaluate import Evaluator

# YAML 1.1 reads these as booleans when they are not quoted, and CloudFormation may then compare true or false.
BOOLEANS = {"true": "true", "yes": "true", "on": "true", "false": "false", "no": "false", "off": "false"}
_LOOP_VARIABLE = re.compile(r"[$&]\{(\w+)\}")
_MAX_DEPTH = 50


class Truth(NamedTuple):
    holds: bool | None
    needs: Needs = NO_NEEDS


UNDECIDED = Truth(None)


class Conditions:
    def __init__(self, evaluator: "Evaluator") -> None:
        self.decides = True  # if not, every condition is undecided, so that both branches are looked at
        self.unsure: set[texts.Need] = set()  # parameters that may hold something other than what is known of them
        self._evaluator = evaluator
        self._decided: dict[str, Truth] = {}
        self._open: set[str] = set()

    def get(self, name: str, variables: Mapping[str, Result] | None = None) -> Truth:
        if variables:
            name = _LOOP_VARIABLE.sub(lambda match: texts.exact(variables.get(match[1], [])) or match[0], name)
        if name not in self._decided:
            node = self._evaluator.template.section("Conditions").get(name)
            if not self.decides or node is None or name in self._open or len(self._open) > _MAX_DEPTH:
                return UNDECIDED
            self._open.add(name)
            try:
                with self._evaluator.watching():
                    self._decided[name] = self._decide(node)
            finally:
                self._open.discard(name)
        return self._decided[name]

    def _decide(self, node: Node) -> Truth:
        call = call_of(node)
        if call is None and "Condition" in members(node):
            call = Call("Condition", members(node)["Condition"], False)
        if call is None:
            return Truth({"true": True, "false": False}.get((text_of(node) or "").lower()))
        match call.name, call.items:
            case "Condition", [] if call.scalar:
                return self.get(call.scalar.text)
            case "Not", [operand]:
                holds, needs = self._decide(operand)
                return Truth(None if holds is None else not holds, needs)
            case "And" | "Or", [_, *_]:
                return self._combine(call.items, decisive=call.name == "Or")
            case "Equals", [left, right]:
                return self._equals(left, right)
        return UNDECIDED

    def _combine(self, operands: list[Node], *, decisive: bool) -> Truth:
        truths = []
        for operand in operands:
            truths.append(self._decide(operand))
            if truths[-1].holds is decisive:
                return truths[-1]
        if any(truth.holds is None for truth in truths):
            return UNDECIDED
        return Truth(not decisive, NO_NEEDS.union(*(truth.needs for truth in truths)))

    def _equals(self, *operands: Node) -> Truth:
        results = [self._evaluator.settled(operand, {}) for operand in operands]
        left, right = map(texts.exact, results)
        if left is None or right is None:
            return UNDECIDED
        pieces = texts.pieces_in(results)
        if self.unsure and not self.unsure.isdisjoint(texts.needs_of(pieces)):
            return UNDECIDED
        if left != right and BOOLEANS.get(left.lower(), 0) == BOOLEANS.get(right.lower(), 1):
            unquoted = (piece.text for piece in pieces if piece.node and not piece.node.style)
            if any(text not in ("true", "false") for text in unquoted):
                return UNDECIDED
        return Truth(left == right, texts.needs_of(pieces))
