"""The options that a samconfig and a Git sync file have in common."""

from collections.abc import Mapping

from bridge.document import Document, Node
from bridge.parameter_files.model import ParameterSetting
from bridge.parameter_files.node_values import text_in


def place_in(document: Document, options: Mapping[str, Node]) -> dict[str, ParameterSetting]:
    """Those that decide where a deploy goes."""
    return {
        name: ParameterSetting(at=document.at(options[name]), text=text)
        for name in ("region", "profile")
        if (text := text_in(options.get(name)))
    }
