"""Decide a template's conditions: true, false, or not known before the deploy."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import NO_DEPENDENCIES, BareScalar, Deferred, Dependencies, Result, Text
from bridge.cloudformation.parsing.intrinsics import IntrinsicCall, call_of, ref_name
from bridge.cloudformation.parsing.scalars import boolean_of, may_read_alike
from bridge.cloudformation.parsing.template import text_of
from bridge.document import Node
from bridge.document.nodes import members

_LOOP_VARIABLE = re.compile(r"[$&]\{(\w+)\}")
_MAX_DEPTH = 50


class ConditionResult(NamedTuple):
    """Whether a condition holds; None if that is not known."""

    holds: bool | None
    needs: Dependencies = NO_DEPENDENCIES  # what decided it, or the bare scalars and deferred values that prevent that


UNDECIDED = ConditionResult(None)


class Conditions:
    """A template's conditions, each decided once, when it is first asked for."""

    def __init__(self, definitions: Mapping[str, Node], evaluate: Callable[[Node], Result]) -> None:
        self.decides = True  # if not, every condition is undecided, so that both branches are looked at
        self.uncertain: set[texts.Dependency] = set()  # parameters whose known value may not be the deployed one
        self._definitions, self._evaluate = definitions, evaluate
        self._decided: dict[str, ConditionResult] = {}
        self._open: set[str] = set()

    def get(self, name: str, variables: Mapping[str, Result] | None = None) -> ConditionResult:
        if variables:
            name = _LOOP_VARIABLE.sub(lambda match: texts.exact(variables.get(match[1], [])) or match[0], name)
        if name not in self._decided:
            node = self._definitions.get(name)
            if not self.decides or node is None or name in self._open or len(self._open) > _MAX_DEPTH:
                return UNDECIDED
            self._open.add(name)
            try:
                self._decided[name] = self._decide(node)
            finally:
                self._open.discard(name)
        return self._decided[name]

    def allows(self, name: str | None, variables: Mapping[str, Result] | None = None) -> bool:
        """False only if there is a condition, and it is known not to hold."""
        return name is None or self.get(name, variables).holds is not False

    def sides(self, node: Node | None, variables: Mapping[str, Result] | None = None) -> list[Node]:
        """The side of an Fn::If that is taken, or both if that is not known. Any other node has none."""
        call = node and call_of(node)
        if not (call and call.name == "If" and len(call.items) == 3):
            return []
        holds = self.get(text_of(call.items[0]) or "", variables).holds
        return call.items[1:] if holds is None else [call.items[1 if holds else 2]]

    def branch(self, node: Node | None) -> Node | None:
        """What a node stands for once each Fn::If with a known condition is taken."""
        while len(sides := self.sides(node)) == 1:
            node = sides[0]
        return node

    def branches(self, node: Node | None, variables: Mapping[str, Result] | None = None) -> list[Node]:
        """What a node may stand for: the side of each Fn::If that is taken, or both. AWS::NoValue is left out."""
        if sides := self.sides(node, variables):
            return [branch for side in sides for branch in self.branches(side, variables)]
        return [node] if node and ref_name(node) != "AWS::NoValue" else []

    def _decide(self, node: Node) -> ConditionResult:
        call = call_of(node)
        if call is None and "Condition" in members(node):
            call = IntrinsicCall("Condition", members(node)["Condition"], False)
        if call is None:
            return ConditionResult({"true": True, "false": False}.get((text_of(node) or "").lower()))
        match call.name, call.items:
            case "Condition", [] if call.scalar:
                return self.get(call.scalar.text)
            case "Not", [operand]:
                holds, needs = self._decide(operand)
                return ConditionResult(None if holds is None else not holds, needs)
            case "And" | "Or", [_, *_]:
                return self._combine(call.items, decisive=call.name == "Or")
            case "Equals", [left, right]:
                return self._equals(left, right)
        return UNDECIDED

    def _combine(self, operands: list[Node], *, decisive: bool) -> ConditionResult:
        results = []
        for operand in operands:
            results.append(self._decide(operand))
            if results[-1].holds is decisive:
                return results[-1]
        if still_open := [result.needs for result in results if result.holds is None]:
            return ConditionResult(None, NO_DEPENDENCIES.union(*still_open))
        return ConditionResult(not decisive, NO_DEPENDENCIES.union(*(result.needs for result in results)))

    def _equals(self, *operands: Node) -> ConditionResult:
        results = [self._evaluate(operand) for operand in operands]
        left, right = map(texts.exact, results)
        pieces = texts.pieces_in(results)
        if left is None or right is None:
            is_deferred = texts.can_fetch(pieces) and texts.is_deferred(pieces)
            holes = texts.dependencies_of(tuple(piece for piece in pieces if piece.unknown))
            return ConditionResult(None, frozenset({Deferred.VALUE} if is_deferred else texts.ambiguous_in(holes)))
        needs = texts.dependencies_of(pieces)
        if not self.uncertain.isdisjoint(needs):
            return UNDECIDED
        if not (ambiguous := frozenset(texts.ambiguous_in(needs))):
            return ConditionResult(left == right, needs)
        sides = [texts.pieces_in(result) for result in results]
        if all(_is_as_written(side) for side in sides):
            if not may_read_alike(left, right):
                return ConditionResult(False, needs - ambiguous)
            if boolean_of(left) and all(map(_is_bare, sides)):
                return ConditionResult(True, needs - ambiguous)
        return ConditionResult(None, ambiguous)


def _is_as_written(side: Text) -> bool:
    """Whether the side depends on no ambiguous scalar, or is nothing but one."""
    ambiguous = texts.ambiguous_in(texts.dependencies_of(side))
    return not ambiguous or [bare.shown for bare in ambiguous] == [piece.text for piece in side]


def _is_bare(side: Text) -> bool:
    return any(isinstance(need, BareScalar) for need in texts.dependencies_of(side))
