"""The tree that both parsers build. Nodes compare by identity: an alias is the same node as its anchor."""

from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field

from bridge.model.problems import BridgeError, Position, error

MAX_DEPTH = 100
MAX_NODES = 1_000_000  # with every alias written out
MAX_TEXT = 64 * 2**20  # characters, likewise


@dataclass(eq=False, kw_only=True, slots=True)
class NodeBase:
    start: int  # characters into Document.text; a YAML node starts at its anchor or tag
    end: int
    line: int
    column: int
    tag: str | None = None  # only one that is written, such as !Sub


@dataclass(eq=False, kw_only=True, slots=True)
class Scalar(NodeBase):
    """A scalar holds the text that was typed, even for a number, a boolean or a date."""

    text: str
    style: str = ""  # "" for plain, else one of ' " | >

    @property
    def is_null(self) -> bool:
        return not self.style and self.tag is None and self.text in ("", "~", "null", "Null", "NULL")


@dataclass(eq=False, kw_only=True, slots=True)
class Sequence(NodeBase):
    items: list["Node"] = field(default_factory=list)
    flow: bool = False


@dataclass(eq=False, kw_only=True, slots=True)
class Mapping(NodeBase):
    """A mapping has `<<` merged in already. Of two equal keys the last one holds."""

    values: dict[str, "Node"] = field(default_factory=dict)
    keys: MutableMapping[str, Scalar] = field(default_factory=dict)
    flow: bool = False


Node = Scalar | Sequence | Mapping
Duplicate = tuple[Scalar, Scalar]  # a key, and its repeat


def members(node: Node | None) -> dict[str, Node]:
    """A mapping's values by key; anything else has none."""
    return node.values if isinstance(node, Mapping) else {}


def is_null(node: Node) -> bool:
    return isinstance(node, Scalar) and node.is_null


def children_of(node: Node) -> list[Node]:
    if isinstance(node, Mapping):
        return list(node.values.values())
    return node.items if isinstance(node, Sequence) else []


def walk(root: Node) -> Iterator[Node]:
    """Yield the root and every node below it, in the order written.

    Each comes once, however many aliases lead to it.
    """
    waiting, seen = [root], set[Node]()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            waiting += reversed(children_of(node))


def scalars(root: Node) -> Iterator[Scalar]:
    return (node for node in walk(root) if isinstance(node, Scalar))


def too_deep(at: Position) -> BridgeError:
    return error(f"nested more than {MAX_DEPTH} levels deep", at=at, fix="flatten it")
