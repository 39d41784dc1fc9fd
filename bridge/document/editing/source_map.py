"""Find where a character of a scalar's text is written in the file, whatever its quoting and folding."""

import json
import re
from array import array
from bisect import bisect_right

from bridge.document import Document, Scalar
from bridge.model.problems import Position

_SPACE = " \t\r\n\x85\xa0\u2028\u2029"
_VISIBLE = f"[^{_SPACE}]"
_TAG_AND_ANCHOR = re.compile(r"(?:[!&][^\s]*(?:\s|#[^\r\n]*)*)*")
_LINE_END = re.compile(r"\r\n|[\r\n]")
_BLOCK_HEADER = re.compile(r"[|>][^\r\n]*")
# One match for each character that is not white space; folding and indentation touch only those that are.
_CHARACTERS = {
    "": re.compile(_VISIBLE),
    "'": re.compile(f"''|{_VISIBLE}"),
    '"': re.compile(
        rf"\\u[dD][89abAB]\w\w\\u\w{{4}}|\\x\w\w|\\u\w{{4}}|\\U\w{{8}}|\\.|{_VISIBLE}",
        re.DOTALL,
    ),
}
_ESCAPED_SPACE = f"tnrN_LP{_SPACE}"


class SourceMap:
    """Maps offsets in the texts of a document's scalars to offsets in its file."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.line_starts = array("I", [0, *(match.end() for match in _LINE_END.finditer(self._document.text))])
        self._verbatim: dict[Scalar, int] = {}  # where the text starts, if it is written just as it reads
        self._spans: dict[Scalar, dict[int, tuple[int, int]]] = {}

    def position(self, node: Scalar, offset: int) -> Position:
        span = self.span(node, offset)
        return self._document.at(node) if span is None else self.position_in_file(span[0])

    def position_in_file(self, offset: int) -> Position:
        line = bisect_right(self.line_starts, offset)
        return Position(self._document.path, line, offset - self.line_starts[line - 1] + 1)

    def span(self, node: Scalar, offset: int) -> tuple[int, int] | None:
        """The source of `node.text[offset]`; None for white space."""
        if node not in self._verbatim and node not in self._spans:
            self._map(node)
        if (start := self._verbatim.get(node)) is None:
            return self._spans[node].get(offset)
        is_visible = 0 <= offset < len(node.text) and node.text[offset] not in _SPACE
        return (start + offset, start + offset + 1) if is_visible else None

    def content(self, node: Scalar) -> tuple[int, int]:
        """The scalar with its quotes or its block header, but without tag, anchor and trailing space."""
        text = self._document.text
        prefix = _TAG_AND_ANCHOR.match(text, node.start, node.end)
        assert prefix is not None
        return prefix.end(), prefix.end() + len(text[prefix.end() : node.end].rstrip(" \t\r\n"))

    def _map(self, node: Scalar) -> None:
        text = self._document.text
        start, end = self.content(node)
        if node.style in ("'", '"'):
            start, end = start + 1, end - 1
        elif node.style and (header := _BLOCK_HEADER.match(text, start)):
            start = header.end()
        if text[start:end] == node.text:
            self._verbatim[node] = start
            return
        matches = _CHARACTERS.get(node.style, _CHARACTERS[""]).finditer(text, start, end)
        written = (match.span() for match in matches if node.style != '"' or not _is_escaped_space(match[0]))
        offsets = (match.start() for match in _CHARACTERS[""].finditer(node.text))
        self._spans[node] = dict(zip(offsets, written, strict=False))


def quoted(text: str) -> str:
    """A double-quoted string that JSON and YAML read alike."""
    written = json.dumps(text, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", lambda match: f"\\u{ord(match[0]):04x}", written)


def _is_escaped_space(written: str) -> bool:
    if len(written) == 2:
        return written[1] in _ESCAPED_SPACE
    return len(written) in (4, 6, 10) and chr(int(written[2:], 16)) in _SPACE
