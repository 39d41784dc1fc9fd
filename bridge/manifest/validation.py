"""Validate the manifest's nodes with pydantic, and turn each of its errors into a problem at the node's line."""

import re
from collections.abc import Iterator
from typing import TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from bridge.document import Document, Mapping, Node, Scalar, Sequence
from bridge.manifest.field_types import Section
from bridge.manifest.model import Declared
from bridge.model.address import fold
from bridge.model.problems import Position, Problem, suggest

S = TypeVar("S", bound=Section)
# For each of pydantic's error types, the words that follow the field's name. They are filled from the error's context.
_COMPLAINTS = {
    "value_error": "{error}",
    "extra_forbidden": "is not a known field",
    "string_type": "must be text",
    "int_type": "must be a whole number",
    "tuple_type": "must be a list, such as [a, b]",
    "finite_number": "must be a number",
    "literal_error": "must be {expected}",
    "greater_than_equal": "must be greater than or equal to {ge}",
    **dict.fromkeys(("string_too_short", "too_short"), "must not be empty"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
    **dict.fromkeys(("dict_type", "model_type"), "must be a mapping"),
}


def is_blank(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.text and not node.style


class Validator:
    """A validator reads the sections of one manifest, and gathers the problems of them all."""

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
        """Return a section's named members.

        Two names that differ only in case or underscores would be taken for one.
        """
        mapping = self.mapping(node, f"the list of {what}s")
        seen: dict[str, Scalar] = {}
        for name, key in mapping.keys.items():
            if not pattern.fullmatch(name):
                self.report(key, f"{name!r} is not a valid {what} name", f"use {rule}")
            elif (first := seen.setdefault(fold(name), key)) is not key:
                message = f"{name} and {first.text} (line {first.line}) differ only in case or underscores"
                self.report(key, message, "rename one of them")
        return [(key, mapping.values[name]) for name, key in mapping.keys.items()]

    def section(self, model: type[S], name: Scalar, pairs: Mapping, what: str) -> Declared[S] | None:
        """Validate `pairs`. An unknown field is reported and left out, so that the rest can still be checked."""
        before, known = len(self.problems), model.model_fields
        written = {}
        for field, node in pairs.values.items():
            if field not in known:
                self.report(pairs.keys[field], f"{what} has no field {field}", suggest(field, known))
            elif not is_blank(node):
                written[field] = _plain(node)
            elif known[field].default not in ({}, ()):
                written[field] = None
                self.report(node, f"{field} of {what} is blank", 'give it a value ("" is empty text), or remove it')
        try:
            spec = model.model_validate(written)
        except ValidationError as cause:
            mistyped = len(self.problems) > before
            for details in cause.errors():
                self._explain(details, name, pairs, what, mistyped=mistyped)
            return None
        return Declared(name=name.text, spec=spec, at=self.document.at(name), fields=pairs.values)

    def _explain(self, details: ErrorDetails, name: Scalar, pairs: Mapping, what: str, *, mistyped: bool) -> None:
        """A field that is `mistyped` or blank has been reported already, and may be the one that is missing."""
        node, trail = _locate(pairs, details["loc"])
        is_missing = details["type"] == "missing"
        if mistyped and (is_missing or is_blank(node)):
            return
        if is_missing:
            complaint, fix = f"needs {details['loc'][-1]}", f"add `{details['loc'][-1]}: ...`"
        else:
            words = _COMPLAINTS.get(details["type"], "is not valid: {msg}")
            complaint = words.format(msg=details["msg"], **details.get("ctx", {}))
            fix = "correct it; `parambridge schema` describes every field"
        subject = f"{'.'.join(trail)} of {what}" if trail else what
        self.report(name if node is pairs else node, f"{subject} {complaint}", fix)


def _locate(node: Node, location: tuple[str | int, ...]) -> tuple[Node, list[str]]:
    """Follow an error's location as far as it was written. Give that node, and the names that lead to it."""
    trail = []
    for step in location:
        if isinstance(node, Mapping) and isinstance(step, str) and step in node.values:
            node = node.values[step]
            trail.append(step)
        elif isinstance(node, Sequence) and isinstance(step, int):
            node = node.items[step]
    return node, trail


def names_in(node: Node | None) -> Iterator[Scalar]:
    """Yield every key of the mappings below a node. Unlike `walk`, this does not enter lists."""
    if isinstance(node, Mapping):
        yield from node.keys.values()
        for child in node.values.values():
            if isinstance(child, Mapping):
                yield from names_in(child)


def _plain(node: Node) -> object:
    if isinstance(node, Scalar):
        return None if is_blank(node) else node.text
    if isinstance(node, Sequence):
        return [_plain(item) for item in node.items]
    return {key: _plain(value) for key, value in node.values.items()}
