"""Turn a file's nodes into parameter values and carried settings."""

import re

from bridge.document import Document, Mapping, Node, Scalar, Sequence
from bridge.document.nodes import is_null
from bridge.model.problems import Position
from bridge.parameter_files.model import Data, ParameterSetting, unknown_setting

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def text_in(node: Node | None) -> str | None:
    """Return a scalar's text, or None for any other node. A number or a boolean is the text that was typed."""
    if isinstance(node, Scalar) and not node.is_null and node.tag in (None, "tag:yaml.org,2002:str"):
        return node.text
    return None


def setting_of(name: str, node: Node | None, at: Position) -> ParameterSetting:
    texts = [text_in(item) for item in (node.items if isinstance(node, Sequence) and not node.tag else [node])]
    items = tuple(text for text in texts if text is not None)
    if len(items) < len(texts):
        return without_text(name, at)
    return ParameterSetting(at=at, text=",".join(items), items=items if isinstance(node, Sequence) else None)


def settings_in(document: Document, node: Node | None) -> dict[str, ParameterSetting]:
    """Read a mapping of names to values. Anything else has none."""
    if not isinstance(node, Mapping):
        return {}
    return {name: setting_of(name, value, document.at(node.keys[name])) for name, value in node.values.items()}


def without_text(name: str, at: Position) -> ParameterSetting:
    return unknown_setting(name, "has no text for a value", at, 'write its value in quotes, or "" for an empty one')


def data_of(node: Node, *, typed: bool) -> Data:
    """Convert a node to plain data. Nulls are left out. Unless `typed`, booleans and whole numbers stay text."""
    if isinstance(node, Mapping):
        return members_of(node, typed=typed)
    if isinstance(node, Sequence):
        return [data_of(item, typed=typed) for item in node.items if not is_null(item)]
    if typed and not node.style and node.text.lower() in ("true", "false"):
        return node.text.lower() == "true"
    return int(node.text) if typed and not node.style and _INTEGER.fullmatch(node.text) else node.text


def members_of(mapping: Mapping, *, typed: bool) -> dict[str, Data]:
    return {name: data_of(node, typed=typed) for name, node in mapping.values.items() if not is_null(node)}


def place_in(document: Document, options: dict[str, Node]) -> dict[str, ParameterSetting]:
    """Return the options of a samconfig or a Git sync file that decide where a deploy goes."""
    return {
        name: ParameterSetting(at=document.at(options[name]), text=text)
        for name in ("region", "profile")
        if (text := text_in(options.get(name)))
    }
