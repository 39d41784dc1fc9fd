"""Read and write `parameter_overrides` as SAM CLI reads it. What it would cut or respell is refused."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from bridge.document import Document, Mapping, Node, Scalar, Sequence
from bridge.document.nodes import is_null
from bridge.model.problems import Position, error, shown
from bridge.parameter_files.formats import quoted, unquoted
from bridge.parameter_files.model import Data, ParameterSetting, unknown_setting
from bridge.parameter_files.node_values import text_in, without_text

ReadDocument = Callable[[Path, Position], Document]

_MAX_INCLUDES = 100
_KEY = r"""([A-Za-z0-9"']+)"""
_VALUE = r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|(?:\\.|[^ "\\])+)"""
# SAM CLI takes the first of these that is found anywhere in a string, and passes over all other text.
_PAIRS = (re.compile(f"ParameterKey={_KEY},ParameterValue={_VALUE}"), re.compile(f" {_KEY}={_VALUE}"))
# The scalars that TOML or YAML 1.2 reads as a boolean, a number or a time.
_TYPED = re.compile(
    r"""true|TRUE|false|FALSE
      | [-+]?(?:[0-9][0-9_]*(?:\.[0-9_]*)?|\.[0-9_]+)(?:[eE][-+]?[0-9]+)?
      | [-+]?0[xob][0-9a-fA-F_]+ | [-+]?\.(?:inf|Inf|INF|nan|NaN|NAN) | \+inf | [-+]nan
      | [0-9]{4}-[0-9]+-[0-9]+[Tt ][0-9]+:.*""",
    re.VERBOSE,
)
_SHORTEST_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+")


def is_coerced_by_sam(node: Node) -> bool:
    """Tell whether SAM CLI, which parses a scalar without quotes and prints it again, gets another text."""
    if isinstance(node, Sequence):
        return any(map(is_coerced_by_sam, node.items))
    if not isinstance(node, Scalar) or node.style or node.tag or not _TYPED.fullmatch(text := node.text):
        return False
    return not (_SHORTEST_INTEGER.fullmatch(text) or (_DECIMAL.fullmatch(text) and str(float(text)) == text))


def override_item(name: str, value: str) -> Data:
    """Write an override as a string, which every SAM CLI reads, unless only a mapping can carry it."""
    item = f'{name}="' + re.sub(r"""(?=")|(?<=\\)(?=[ '])""", r"\\", value) + '"'
    found = [(match[0], unquoted(match[2])) for match in _pairs(f" {item}")]
    return item if found == [(f" {item}", value)] else {name: quoted(value)}


def in_working_folder(name: str, folders: tuple[Path, ...], at: Position) -> Path:
    """Return the file that SAM CLI reads, given the folders that it may be run in."""
    found = [*{os.path.realpath(path): path for folder in folders if os.path.exists(path := folder / name)}.values()]  # noqa: PTH110
    if len(found) > 1:
        message = f"{name} is {' or '.join(map(shown, found))}, depending on the folder that SAM CLI is run in"
        raise error(message, at=at, fix="rename one of them")
    return found[0] if found else folders[0] / name


class OverridesReader:
    def __init__(self, read: ReadDocument) -> None:
        self._read = read
        self._includes = 0

    def settings(self, document: Document, node: Node, folders: tuple[Path, ...] = ()) -> dict[str, ParameterSetting]:
        """Read the overrides below a node.

        Of two values for one name the later holds. `file://` starts at one of `folders`, or at the document's.
        """
        return {
            unquoted(name): replace(setting, text=unquoted(setting.text))
            for name, setting in self._still_quoted(document, node, folders or (document.path.parent,))
        }

    def _still_quoted(
        self, document: Document, node: Node, folders: tuple[Path, ...]
    ) -> Iterator[tuple[str, ParameterSetting]]:
        if isinstance(node, Sequence):
            for item in node.items:
                yield from self._still_quoted(document, item, folders)
        elif isinstance(node, Mapping):
            for name, value in node.values.items():
                if name == "$include":
                    yield from self.settings(document, value, folders).items()
                else:
                    yield name, _member(name, value, document.at(node.keys[name]))
        elif node.text.startswith("file://"):
            at = document.at(node)
            included = self._included(in_working_folder(node.text.removeprefix("file://"), folders, at), at)
            yield from self.settings(included, included.root).items()
        elif node.text and not node.is_null:
            yield from _in_string(document, node)

    def _included(self, path: Path, at: Position) -> Document:
        self._includes += 1
        if self._includes > _MAX_INCLUDES:
            message = f"file:// items lead in a circle, or to more than {_MAX_INCLUDES} files"
            raise error(message, at=at, fix="remove one of them")
        if path.suffix not in (".toml", ".yaml", ".yml"):
            fix = "list that file under the stack's `parameter_file` instead"
            raise error("SAM CLI reads only .toml, .yaml and .yml files through file://", at=at, fix=fix)
        return self._read(path, at)


def _member(name: str, node: Node, at: Position) -> ParameterSetting:
    if is_coerced_by_sam(node):
        reason = "is not in quotes, so SAM CLI respells it (true as True, 012 as 12)"
        return unknown_setting(name, reason, at, "put the value that you mean in quotes")
    texts = [text_in(item) for item in (node.items if isinstance(node, Sequence) else [node]) if not is_null(item)]
    if None in texts:
        return without_text(name, at)
    is_list = isinstance(node, Sequence)
    return ParameterSetting(at=at, text=",".join(text.strip() if is_list else text for text in texts if text))


def _pairs(text: str) -> list[re.Match[str]]:
    return next((found for pattern in _PAIRS if (found := list(pattern.finditer(text)))), [])


def _in_string(document: Document, node: Scalar) -> Iterator[tuple[str, ParameterSetting]]:
    text, end, last, at = f" {node.text.strip()}", 0, None, document.at(node)
    source = document.text[node.start : node.end]
    for match in _pairs(text):
        if text[end : match.start()].strip():
            break
        end, last = match.end(), unquoted(match[1])
        if "\n" in source and (written := re.search(rf"(?<!\w){re.escape(last)}[=,]", source)):
            at = Position(document.path, node.line + source.count("\n", 0, written.start()))
        if match[2][0] not in "\"'" and re.search(r"[\t\r\n]", match[2]):
            reason = "runs on past a line break or a tab, since SAM CLI ends a value only at a space"
            yield match[1], unknown_setting(last, reason, at, "make parameter_overrides a list, with one item a value")
        else:
            yield match[1], ParameterSetting(at=at, text=match[2])
    if text[end:].strip():
        # The text itself is not shown, since it may be part of a password.
        where = f"after the value of {last}" if last else "at its start"
        raise error(
            f"SAM CLI would drop the text of this parameter override {where}",
            at=at,
            fix='write each as Name="value", with a space between two, and in one form throughout',
        )
