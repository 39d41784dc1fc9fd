"""Turn nodes into sections, gathering every problem with its line."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bridge.document import Document, Mapping, Node, Scalar, Sequence
from bridge.manifest.fields import Section
from bridge.manifest.model import Declared
from bridge.model.address import fold
from bridge.model.problems import Position, Problem, suggest

S = TypeVar("S", bound=Section)

_EXPECTED = {
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "finite_number": "a number",
    "tuple_type": "a list, such as [a, b]",
    "dict_type": "a mapping",
    "model_type": "a mapping",
}


def is_blank(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.text and not node.style


class SectionReader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.problems: list[Problem] = []

    def report(self, at: Node | Position, message: str, fix: str) -> None:
        position = at if isinstance(at, Position) else self.document.at(at)
        self.problems.append(Problem(at=position, message=message, fix=fix))

    def mapping(self, node: Node | None, what: str) -> Mapping:
        """An absent or blank section is an empty one."""
        if isinstance(node, Mapping):
            return node
        if node is not None and not is_blank(node):
            self.report(node, f"{what} must be a mapping", "write one `name: ...` a line below it")
        return Mapping(start=0, end=0, line=1, column=1)

    def members(self, node: Node | None, what: str, pattern: re.Pattern[str], rule: str) -> list[tuple[Scalar, Node]]:
        """A section's named members. Two names that differ only in case or underscores would be taken for one."""
        mapping = self.mapping(node, f"the list of {what}s")
        seen: dict[str, Scalar] = {}
        for name, key in mapping.keys.items():
            if not pattern.fullmatch(name):
                self.report(key, f"{name!r} is not a valid {what} name", f"use {rule}")
            elif (first := seen.setdefault(fold(name), key)) is not key:
                message = f"{name} and {first.text} (line {first.line}) differ only in case or underscores"
                self.report(key, message, "rename one of them")
        return [(key, mapping.values[name]) for name, key in mapping.keys.items()]

    def section(self, kind: type[S], name: Scalar, pairs: Mapping, what: str) -> Declared[S] | None:
        before = len(self.problems)
        data = {}
        for field, node in pairs.values.items():
            if field not in kind.model_fields:
                self.report(pairs.keys[field], f"{what} has no field {field}", suggest(field, kind.model_fields))
            elif not is_blank(node):
                data[field] = _plain(node)
            elif kind.model_fields[field].default not in ({}, ()):
                data[field] = None
                self.report(node, f"{field} of {what} is blank", 'give it a value ("" is empty text), or remove it')
        try:
            spec = kind.model_validate(data)
        except ValidationError as cause:
            mistyped = len(self.problems) > before
            # A union reports once for each of its arms: the last is the most particular.
            for detail in {tuple(each["loc"][:2]): each for each in cause.errors(include_url=False)}.values():
                if not (mistyped and (detail["type"] == "missing" or detail["input"] is None)):
                    self._explain(detail, name, pairs, what)
            return None
        return Declared(name=name.text, spec=spec, at=self.document.at(name), fields=pairs.values)

    def _explain(self, detail: ErrorDetails, name: Scalar, pairs: Mapping, what: str) -> None:
        node: Node = pairs
        trail = []
        for step in detail["loc"]:
            if isinstance(node, Mapping) and isinstance(step, str) and step in node.values:
                node = node.values[step]
                trail.append(step)
            elif isinstance(node, Sequence) and isinstance(step, int):
                node = node.items[step]
        subject = f"{'.'.join(trail)} of {what}" if trail else what
        culprit = name if node is pairs else node
        if detail["type"] == "missing":
            self.report(culprit, f"{subject} needs {detail['loc'][-1]}", f"add `{detail['loc'][-1]}: ...`")
            return
        if detail["type"] in _EXPECTED:
            fault = f"must be {_EXPECTED[detail['type']]}"
        elif detail["type"] in ("too_short", "string_too_short"):
            fault = "must not be empty"
        elif detail["type"] == "extra_forbidden":
            fault = "is not a known field"
        else:
            fault = detail["msg"].removeprefix("Value error, ").replace("Input should", "must")
        self.report(culprit, f"{subject} {fault}", "correct it; `parambridge schema` describes every field")


def names_in(node: Node | None) -> Iterator[Scalar]:
    """Every key of the mappings below a node. Unlike `walk`, this does not enter lists."""
    if isinstance(node, Mapping):
        yield from node.keys.values()
        for child in node.values.values():
            yield from names_in(child)


def _plain(node: Node) -> object:
    if isinstance(node, Sequence):
        return [_plain(item) for item in node.items]
    if isinstance(node, Mapping):
        return {key: _plain(value) for key, value in node.values.items()}
    return None if is_blank(node) else node.text
