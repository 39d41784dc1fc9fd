"""Tell a template, even a broken one, from a repository's other YAML and JSON."""

import re
from pathlib import Path

from bridge.cloudformation.parsing.template import Template, is_template, template_of
from bridge.document import read_document
from bridge.document.files import MAX_FILE_BYTES
from bridge.document.nodes import members
from bridge.model.problems import BridgeError, Position, error

SUFFIXES = (".yaml", ".yml", ".json", ".template", ".cfn")
_FORMAT = "AWSTemplateFormatVersion"
_JSON_START = re.compile(r"\A\s*\{|^\{(?!\{)", re.MULTILINE)  # perhaps after a comment
_RESOURCE_TYPE = re.compile(r"""Type["']?\s*:\s*["']?\w+::\w""")


def template_in(path: Path) -> Template | None:
    """The file's template, or None. A file that looks like one and cannot be read is an error."""
    text = _ascii_text(path)
    if "Resources" not in text and _FORMAT not in text:
        return None
    try:
        document = read_document(path)
    except BridgeError:
        if _has_section(text, _FORMAT) or (_has_section(text, "Resources") and _RESOURCE_TYPE.search(text)):
            raise
        return None
    return template_of(document) if is_template(document) or _FORMAT in members(document.root) else None


def _ascii_text(path: Path) -> str:
    """The file's ASCII alone, so that a template in the wrong encoding is refused and not passed over."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES).decode("ascii", "ignore").replace("\0", "")
    except OSError as cause:
        raise error(f"cannot read {Position(path)}: {cause.strerror}", fix="check the path") from None


def _has_section(text: str, name: str) -> bool:
    """In YAML only a key at the margin counts: other tools' files embed templates further in."""
    key = rf'"{name}"\s*:' if _JSON_START.search(text) else rf"""(?m)^["']?{name}["']?[ \t]*:"""
    return re.search(key, text) is not None
