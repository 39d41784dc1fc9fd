"""What a stack's `parameters`, or a root's `variables`, give each name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from bridge.manifest.field_types import Section
from bridge.manifest.model import Declared
from bridge.manifest.sections import LiteralBinding
from bridge.model.problems import Position

Expand = Callable[[str, Position], str]
ExpandEach = Callable[[str | tuple[str, ...], Position], str | tuple[str, ...]]


@dataclass(frozen=True, kw_only=True, slots=True)
class Binding:
    """A key, one field of it, or a literal."""

    at: Position
    key: str | None = None
    field: str | None = None
    literal: str | tuple[str, ...] | None = None


def bindings_of(
    consumer: Declared[Section],
    field: str,
    written: Mapping[str, str | LiteralBinding],
    expand: Expand,
    expand_each: ExpandEach,
) -> dict[str, Binding]:
    def binding(given: str | LiteralBinding, at: Position) -> Binding:
        if isinstance(given, LiteralBinding):
            return Binding(literal=expand_each(given.value, at), at=at)
        key, _, part = expand(given, at).partition(".")
        return Binding(key=key, field=part or None, at=at)

    return {name: binding(given, consumer.at_field(field, name)) for name, given in written.items()}
