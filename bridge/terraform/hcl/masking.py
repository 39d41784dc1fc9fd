"""Mask HCL so that it is in the part of the language that python-hcl2 parses, with every character at its offset.

The parser then finds the structure, and names, numbers and texts are read from the original at the same offsets.

    a = !!café /* c */ ? "$${" : 1.5
    _ = ! ____         ? "xxx" : 111
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

_NAME = r"[A-Za-z_\x80-\U0010ffff][A-Za-z0-9_\x80-\U0010ffff-]*"
_TOKEN = re.compile(
    rf"""[ \t\r]*(?:
        (?P<comment>(?:\#|//)[^\n]*|/\*.*?\*/)
      | (?P<heredoc><<-?(?P<marker>{_NAME})\n)
      | (?P<name>{_NAME})
      | (?P<plain_string>"[^"\\$%\n]*")
      | (?P<number>[0-9]+(?:\.[0-9]+|\.(?=[eE][+-]?[0-9]))?(?:[eE][+-]?[0-9]+)?)
      | (?P<sign>\.\.\.|::|[=!<>]=|=>|~}}|/\*|.|\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(r'\\[^\n]|\$\$\{|%%\{|(?P<opener>[$%]\{~?)|(?P<end>["\n])')
_IN_TEMPLATE = re.compile(r"\$\$\{|%%\{|(?P<opener>[$%]\{~?)|(?P<end>\n)")
# What Terraform counts as a space in a text. Python also counts U+001C to U+001F.
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_CLOSERS = {"(": ")", "[": "]", "{": "}", "${": "}", "%{": "}"}


class Unbalanced(Exception):
    """A bracket, string or comment is not closed, so no part of the file can be trusted."""

    def __init__(self, reason: str, offset: int) -> None:
        self.reason, self.offset = reason, offset


class ContentSpan(NamedTuple):
    """Where an attribute's value, or the inside of a block, is."""

    path: tuple[str, ...]  # the kinds of the blocks around it, then its own kind or name
    start: int
    end: int
    is_block: bool


class MaskedText(NamedTuple):
    """A text in the two forms that reading needs, both with the original's offsets."""

    code: str  # the original, with spaces for its comments
    plain: str  # for the parser
    contents: list[ContentSpan]


def mask_for_parser(text: str) -> MaskedText:
    """Mask a whole file, whose lines must end in LF."""
    return _Masker(text).run()


def mask_template(text: str) -> MaskedText:
    """A template with nothing around it, as a JSON string holds one. It becomes the attribute `_`."""
    code, plain, _ = _Masker(text, is_template=True).run()
    return MaskedText(f'_="{code}"', f'_="{plain}"', [])


class _Kind(Enum):
    BODY = auto()  # a line break ends an attribute
    OBJECT = auto()  # a line break ends a member
    BRACKETS = auto()  # a line break means nothing
    TEXT = auto()


@dataclass(slots=True)
class _Frame:
    """A block, bracket or string that is not yet closed."""

    kind: _Kind
    opener: str
    start: int
    marker: str | None = None  # a heredoc's
    is_for: bool = False
    path: tuple[str, ...] = ()  # a body's
    words: list[str] = field(default_factory=list)  # the names that start a body's current line
    value_start: int | None = None  # of a body's current attribute


@dataclass(slots=True)
class _Token:
    text: str
    start: int
    ends_value: bool


class _Masker:
    def __init__(self, text: str, *, is_template: bool = False) -> None:
        self._text, self._offset = text, 0
        self._code, self._plain = list(text), list(text)
        self._open = [_Frame(_Kind.TEXT if is_template else _Kind.BODY, "", 0)]
        self._last = self._before_last = _Token("", 0, False)
        self._contents: list[ContentSpan] = []

    def run(self) -> MaskedText:
        while self._offset < len(self._text):
            frame = self._open[-1]
            if frame.kind is _Kind.TEXT:
                self._read_text(frame)
            else:
                self._read_token(frame)
        if len(self._open) > 1:
            frame = self._open[-1]
            raise Unbalanced(f"this {frame.opener} is never closed", frame.start)
        self._end_line(self._open[0], len(self._text))
        return MaskedText("".join(self._code), "".join(self._plain), self._contents)

    def _put(self, start: int, text: str) -> None:
        self._plain[start : start + len(text)] = text

    def _passed(self, text: str, start: int, *, ends_value: bool = False) -> None:
        self._before_last, self._last = self._last, _Token(text, start, ends_value)

    def _read_token(self, frame: _Frame) -> None:
        match = _TOKEN.match(self._text, self._offset)
        assert match and match.lastgroup
        kind, self._offset = match.lastgroup, match.end()
        text, start = match[kind], match.start(kind)
        if kind == "comment":
            self._code[start : self._offset] = self._plain[start : self._offset] = " " * len(text)
        elif kind == "name":
            self._name(frame, text, start)
        elif kind == "plain_string":  # the most common kind, so it is spared a frame
            self._put(start + 1, "x" * (len(text) - 2))
            self._passed('"', self._offset - 1, ends_value=True)
        elif kind == "number":
            self._put(start, "1" * len(text))
            self._passed(text, start, ends_value=True)
        elif kind == "heredoc" or text == '"':
            self._put(start, '"'.ljust(len(text), "x"))
            self._open.append(_Frame(_Kind.TEXT, text.strip(), start, marker=match["marker"]))
        elif text == "\n":
            self._line_break(frame, start)
        elif text in _CLOSERS:
            self._open_bracket(frame, text, start)
        elif text in (")", "]", "}", "~}"):
            self._close_bracket(frame, text, start)
        else:
            self._operator(frame, text, start)

    def _name(self, frame: _Frame, name: str, start: int) -> None:
        """No word is reserved, so only its place makes one a keyword."""
        last = self._last
        is_first = last.start == frame.start and frame.kind is not _Kind.BODY
        if is_first and name == "for" and frame.opener in ("[", "{", "%{"):
            frame.kind, frame.is_for, is_keyword = _Kind.BRACKETS, True, True
        elif is_first:
            is_keyword = frame.opener == "%{"
        else:
            is_keyword = frame.is_for and last.ends_value and name in ("in", "if")
        if not is_keyword and name.replace("-", "_").isidentifier():
            # A function's namespaces become part of its name.
            first = self._before_last.start if last.text == "::" and self._before_last.ends_value else start
            self._put(first, "_" * (self._offset - first))
        if frame.kind is _Kind.BODY and frame.value_start is None:
            frame.words.append(name)
        self._passed(name, start, ends_value=not is_keyword)

    def _operator(self, frame: _Frame, sign: str, start: int) -> None:
        last = self._last
        if sign == "/*":
            raise Unbalanced("this /* is never closed", start)
        if sign == "=" and frame.kind is _Kind.BODY and frame.value_start is None:
            frame.value_start = self._offset
        elif sign == "-" and last.ends_value:
            self._put(start, "+")  # or the parser takes `a -1` for two values
        elif sign in ("-", "!"):
            self._put(start, " " if last.text == "!" else "!")  # the parser takes only one in a row
            sign = "!"
        is_splat = sign == "*" and last.text == "."
        if is_splat:
            self._put(last.start, ".*".rjust(self._offset - last.start))
        self._passed(sign, start, ends_value=is_splat or sign == "...")

    def _line_break(self, frame: _Frame, start: int) -> None:
        if frame.kind is _Kind.BODY:
            self._end_line(frame, start)
            self._passed("\n", start)
        elif frame.kind is _Kind.OBJECT and self._last.ends_value:
            self._put(start, ",")
            self._passed(",", start)
        else:
            self._put(start, " ")

    def _end_line(self, body: _Frame, end: int) -> None:
        if body.value_start is not None:
            self._contents.append(ContentSpan((*body.path, *body.words[:1]), body.value_start, end, is_block=False))
        body.words, body.value_start = [], None

    def _open_bracket(self, frame: _Frame, opener: str, start: int) -> None:
        if opener == "{" and frame.kind is _Kind.BODY and frame.value_start is None:
            # Only the outer two levels are told apart, which keeps deep nesting cheap.
            self._open.append(_Frame(_Kind.BODY, opener, start, path=(*frame.path, *frame.words[:1])[:2]))
        else:
            self._open.append(_Frame(_Kind.OBJECT if opener == "{" else _Kind.BRACKETS, opener, start))
        self._passed(opener, start)

    def _close_bracket(self, frame: _Frame, closer: str, start: int) -> None:
        if _CLOSERS.get(frame.opener) != closer[-1] or (closer == "~}" and frame.opener == "{"):
            raise Unbalanced(f"unexpected {closer}", start)
        self._open.pop()
        self._put(start, closer[-1].rjust(len(closer)))
        if frame.kind is _Kind.BODY:
            self._end_line(frame, start)
            self._contents.append(ContentSpan(frame.path, frame.start + 1, start, is_block=True))
            self._open[-1].words = []
        elif frame.opener == "[" and self._last.text == "*" and self._before_last.start == frame.start:
            self._put(frame.start, "[*]".rjust(self._offset - frame.start))
        self._passed(closer, start, ends_value=True)

    def _read_text(self, frame: _Frame) -> None:
        """Mask a string up to its next `${` or `%{`, or to its end."""
        start = self._offset
        end, self._offset, opener = next(self._stops(frame), (len(self._text), len(self._text), ""))
        self._put(start, "x" * (self._offset - start))
        if opener:
            self._put(end, opener.replace("~", " "))
            self._open.append(_Frame(_Kind.BRACKETS, opener[:2], end))
            self._passed(opener, end)
        elif end < self._offset:
            self._put(self._offset - 1, '"')
            self._open.pop()
            self._passed('"', end, ends_value=True)

    def _stops(self, frame: _Frame) -> Iterator[tuple[int, int, str]]:
        """The start and end of each mark that interrupts the text, and the mark if it opens an expression."""
        text, is_quoted = self._text, frame.opener == '"'
        # A heredoc may be empty, so the line break before its first line counts.
        start = self._offset - (frame.marker is not None and text[self._offset - 1] == "\n")
        for match in (_IN_QUOTES if is_quoted else _IN_TEMPLATE).finditer(text, start):
            if match["opener"] or match["end"] == '"':
                yield match.start(), match.end(), match["opener"] or ""
            elif match["end"] and is_quoted:
                raise Unbalanced('this " is not closed on its line', frame.start)
            elif match["end"] and frame.marker:
                line_end = found if (found := text.find("\n", match.end())) >= 0 else len(text)
                if text[match.end() : line_end].strip(SPACES) == frame.marker:
                    yield match.end(), line_end, ""
