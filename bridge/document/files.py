"""Read users' files, within limits."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

from bridge.document.nodes import Duplicate, Node
from bridge.document.yaml_tree import parse_yaml
from bridge.model.dynamic_references import HOLE
from bridge.model.problems import Position, error

MAX_FILE_BYTES = 8 * 2**20
_LOOKS_LIKE_JSON = re.compile(r'\s*(\{\s*"|\[)')


@dataclass(frozen=True, kw_only=True, eq=False, slots=True)
class Document:
    path: Path
    text: str  # without the BOM, with line ends as saved
    bom: bool
    is_json: bool
    root: Node
    duplicates: list[Duplicate]

    def at(self, node: Node) -> Position:
        return Position(self.path, node.line, node.column)


def read_bytes(path: Path, *, named_at: Position | None = None, limit: int = MAX_FILE_BYTES) -> bytes:
    """Read a file of at most `limit` bytes. `named_at` is where the user wrote this path."""
    if HOLE in str(path):
        message = "the file's path depends on the account, which is not known here"
        raise error(message, at=named_at, fix="give the environment an `account`")
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as cause:
        raise error(f"cannot read {Position(path)}: {cause.strerror}", at=named_at, fix="check the path") from None
    if len(data) > limit:
        raise error(f"the file is larger than {limit // 2**20} MiB", at=Position(path), fix="split it")
    return data


def read_text(path: Path, *, named_at: Position | None = None, limit: int = MAX_FILE_BYTES) -> str:
    """Read a UTF-8 file without its BOM, and with its line ends as saved."""
    return _decode(read_bytes(path, named_at=named_at, limit=limit), path)


def read_document(path: Path, *, named_at: Position | None = None) -> Document:
    data = read_bytes(path, named_at=named_at)
    return parse_document(_decode(data, path), path, bom=data.startswith(codecs.BOM_UTF8))


def parse_document(text: str, path: Path, *, bom: bool = False) -> Document:
    """The text's start tells JSON from YAML, whatever the file's name."""
    if is_json := bool(_LOOKS_LIKE_JSON.match(text)):
        from bridge.document.json_tree import parse_json

        root, duplicates = parse_json(text, path)
    else:
        root, duplicates = parse_yaml(text, path)
    return Document(path=path, text=text, bom=bom, is_json=is_json, root=root, duplicates=duplicates)


def _decode(data: bytes, path: Path) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as cause:
        at = Position(path, data.count(b"\n", 0, cause.start) + 1)
        raise error("the file is not UTF-8 text", at=at, fix="save it as UTF-8") from None
