"""Fill in the Jinja expressions of a Sceptre config whose values the repository's files determine."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.cloudformation.parsing.scalars import boolean_of, is_respelled
from bridge.cloudformation.parsing.template import members, text_of
from bridge.document import Mapping as MappingNode
from bridge.document import Node, Scalar
from bridge.model.problems import Position, error

UNKNOWN = "\ue000"  # stands for an expression that is not worked out; YAML takes it as a letter
_TAG = re.compile(r"\{\{(.*?)(?:\}\}|\Z)|\{#.*?(?:#\}|\Z)|\{%", re.DOTALL)
_OPERAND = r"""(?:"[^"\\\n]*"|'[^'\\\n]*'|0|[1-9][0-9]*|[A-Za-z_]\w*(?:\.\w+|\[["'][\w-]+["']\])*)"""
_EXPRESSION = re.compile(rf"({_OPERAND})(?:\s*\|\s*(?:default|d)\(\s*({_OPERAND})\s*\))?(?:\s*\|\s*(lower|upper))?")
# These depend on how Sceptre is run, or are Jinja's own words.
_NOT_IN_FILES = {"environment_variable", "command_path", "project_path", "stack_group_path", "stack_group_config"}
_NOT_IN_FILES |= {"true", "false", "none", "True", "False", "None"}


@dataclass(frozen=True, kw_only=True, slots=True)
class Context:
    group: Mapping[str, Node]  # what the stack groups above the file set
    uncertain: Collection[str] = ()  # names that a stack config of the same name sets further up
    is_stack: bool  # only a stack's config has `stack_group_config`
    may_be_passed: Callable[[str], bool]  # whether anything in the repository may give this `var`


def render(text: str, path: Path, context: Context) -> tuple[str, list[tuple[str, Position]]]:
    """The text, line for line, and each `var` whose default was taken."""
    assumed = []

    def filled(match: re.Match[str]) -> str:
        at = Position(path, text.count("\n", 0, match.start()) + 1)
        if match[0] == "{%" or match[0][2:3] == "-" or match[0][-3:-2] == "-" or (match[1] and "\n" in match[1]):
            message = "this Sceptre config has Jinja that init does not work out, so its stacks are not in the manifest"
            raise error(message, at=at, fix="add them by hand")
        if match[1] is None:
            return "\n" * match[0].count("\n")
        if not (parts := _EXPRESSION.fullmatch(match[1].strip())):
            return UNKNOWN
        value = _value(parts[1], context)
        if value is None and parts[2]:
            value = _value(parts[2], context)
            if _names(parts[1])[0] == "var" and value not in (None, UNKNOWN):
                assumed.append((parts[1], at))
        if value is None or "\n" in value:
            return UNKNOWN
        return {"lower": value.lower(), "upper": value.upper()}.get(parts[3], value)

    return _TAG.sub(filled, text), assumed


def _names(operand: str) -> list[str]:
    return re.findall(r"[\w-]+", operand) or [""]


def _value(operand: str, context: Context) -> str | None:
    """None if Jinja would find it undefined."""
    if operand[0] in "\"'" or operand.isdigit():
        return operand if operand.isdigit() else operand[1:-1]
    first, *rest = _names(operand)
    if first == "var":
        return UNKNOWN if len(rest) != 1 or context.may_be_passed(rest[0]) else None
    if first == "stack_group_config" and context.is_stack and rest:
        first, *rest = rest
    if first in _NOT_IN_FILES or first in context.uncertain or f"{first}_inheritance" in context.group:
        return UNKNOWN
    node = context.group.get(first)
    for name in rest:
        if not isinstance(node, MappingNode) or node.tag:
            return UNKNOWN
        node = members(node).get(name)
    if node is None:
        return None
    if not isinstance(node, Scalar) or (text := text_of(node)) is None:
        return UNKNOWN
    if not node.style and (meaning := boolean_of(text)):
        return meaning.capitalize()  # as Python prints it
    return UNKNOWN if is_respelled(node) else text
