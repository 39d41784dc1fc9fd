"""Put values in the place of a script's placeholders, so that YAML reads each as the text that it is.

The script is first parsed with a plain word for each placeholder. With the values in, it must parse to the same
structure, and each scalar to the same text with the values in the place of those words.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import yaml

from bridge.model.problems import Position, Problem, error, raise_any
from bridge.userdata.cloud_config import YamlDocument, yaml_documents
from bridge.userdata.kinds import yaml_fault

PLACEHOLDER = re.compile(r"\{\{[ \t]*bridge\.([A-Za-z][A-Za-z0-9_]*)[ \t]*\}\}")
MAX_TEXT = 2**20  # characters; no real script of this length fits EC2's limit, even gzipped
Lists = Mapping[str, tuple[str, ...]]

_LITERAL, _FOLDED = "|", ">"
_MAX_REPORTED = 10
_AS_A_PART = "settings that come from a value need a part of their own, with only #cloud-config and the placeholder"
_FIXES = {
    "": f"for text, put the placeholder in quotes, or on a line of its own below `|`; {_AS_A_PART}",
    '"': "put the placeholder in single quotes, or on a line of its own below `|`",
    "'": "put the placeholder in double quotes, or on a line of its own below `|`",
    _FOLDED: "write `|` in place of `>`, which joins lines",
    _LITERAL: "if the value starts with a space, give the block's indentation, as in `|2`; or else store it as base64",
}


@dataclass(kw_only=True, slots=True)
class _Slot:
    """A slot is one placeholder in a script, with the value that it gets."""

    key: str
    at: Position
    value: str
    items: tuple[str, ...] | None
    written: str  # the value as the script gets it
    style: str | None = None  # of the scalar that it is in


class _Event(NamedTuple):
    shape: tuple[object, ...]
    text: str = ""
    style: str | None = None  # None for what is no scalar, and "" for a plain one
    is_tagged: bool = False
    is_flow_item: bool = False


def fill(text: str, path: Path, texts: Mapping[str, str], lists: Lists | None = None) -> str:
    """Fill in a script's placeholders.

    `texts` has every placeholder's key, and `lists` the items of those that are lists.

    A value that looks like a placeholder is not filled in again.
    """
    if len(text) + sum(len(texts[key]) for key in PLACEHOLDER.findall(text)) > MAX_TEXT:
        message = f"with its values, {path.name} is longer than {MAX_TEXT // 2**20} MiB"
        raise error(message, at=Position(path, 1), fix="shorten it, or have it download the rest")
    script = _Script(text, path, texts, lists or {})
    if script.slots:
        raise_any(problem for document in yaml_documents(script.skeleton) for problem in script.fit(document))
    return script.filled(script.skeleton, script.slots)


class _Script:
    def __init__(self, text: str, path: Path, texts: Mapping[str, str], lists: Lists) -> None:
        stem = "qbridge"  # in double quotes, \q is no escape
        while stem in text:
            stem += "q" * len(stem)
        self._word, self._path = re.compile(rf"{stem}[0-9]+x"), path
        self.slots: dict[str, _Slot] = {}
        self.skeleton, *rest = PLACEHOLDER.split(text)
        line = self.skeleton.count("\n") + 1
        for key, after in zip(rest[::2], rest[1::2], strict=True):
            word, value = f"{stem}{len(self.slots)}x", texts[key]
            self.slots[word] = _Slot(key=key, at=Position(path, line), value=value, items=lists.get(key), written=value)
            self.skeleton += word + after
            line += after.count("\n")

    def filled(self, text: str, words: Collection[str]) -> str:
        return self._word.sub(lambda found: self.slots[found[0]].written if found[0] in words else found[0], text)

    def fit(self, document: YamlDocument) -> Iterator[Problem]:
        """Indent the document's values where it needs that, and report those that it cannot take."""
        if not (words := self._word.findall(document.written)):
            return
        events = _events(document.text)
        if not document.is_template and (events is None or yaml_fault(document.text)):
            yield self._not_yaml(document, words)
            return
        seen = self._word.findall(document.text) if events else []
        for slot in (self.slots[word] for word in words if word not in seen):
            if "\n" in slot.value.rstrip("\n"):
                message = f"{slot.key} has several lines, and Jinja hides where in the YAML they would stand"
                yield Problem(at=slot.at, message=message, fix="move it to a cloud-config part that is no template")
        if events is None or _is_one_word(events, self.slots):
            return
        for event in events:
            for word in self._word.findall(event.text):
                self.slots[word].style = event.style
                if event.style == _LITERAL:
                    yield from self._indent(word, document.text, event.text)
        for word in self._misfits(document.text, events, seen):
            yield self._misfit(self.slots[word])

    def _indent(self, word: str, source: str, block: str) -> Iterator[Problem]:
        slot, margin = self.slots[word], " " * (_column(source, word) - _column(block, word))
        first, *rest = slot.value.split("\n")
        ends_line = source.partition(word)[2][:1] in ("", "\r", "\n")
        is_empty = [not line.rstrip("\r") for line in rest]
        is_empty[-1:] = [empty and ends_line for empty in is_empty[-1:]]
        lines = (line if empty else margin + line for line, empty in zip(rest, is_empty, strict=True))
        slot.written = "\n".join([first, *lines])
        if margin and (later := [line for line in rest if line.strip()]) and all(e.startswith(margin) for e in later):
            yield Problem(
                at=slot.at,
                message=f"the later lines of {slot.key} are indented like this block, perhaps to fit it",
                fix="if so, take that indentation out of the value; if it belongs there, indent the block further",
            )

    def _misfits(self, source: str, events: tuple[_Event, ...], words: list[str]) -> Iterator[str]:
        """Yield the placeholders that break the YAML. Finding one takes a few parses, however many there are."""

        def breaks(count: int) -> bool:
            chosen = set(words[:count])
            expected = [filled for event in events for filled in self._expected(event, chosen)]
            found = _events(self.filled(source, chosen))
            return found is None or len(found) != len(expected) or not all(map(_is_as_meant, found, expected))

        words = list(words)
        for _ in range(_MAX_REPORTED):
            if not breaks(len(words)):
                return
            yield words.pop(bisect_left(range(1, len(words) + 1), True, key=breaks))

    def _expected(self, event: _Event, chosen: set[str]) -> Iterator[tuple[_Event, bool]]:
        """Yield the event with these values in, and whether it holds any. A list in brackets gives its items."""
        if chosen.isdisjoint(self._word.findall(event.text)):
            yield event, False
            return
        slot = self.slots.get(event.text)
        if slot and slot.items is not None and event.is_flow_item and not event.style:
            yield from ((event._replace(text=item), True) for item in slot.items)
            return
        values = {word: self.slots[word].value for word in self._word.findall(event.text) if word in chosen}
        text = event.text
        if not event.style:  # the script's own spaces around an empty value are no part of the text
            text = self._word.sub(lambda found: found[0] if values.get(found[0]) != "" else "", text).strip(" ")
        yield event._replace(text=self._word.sub(lambda found: values.get(found[0], found[0]), text)), True

    def _misfit(self, slot: _Slot) -> Problem:
        message = f"the value of {slot.key} would change the YAML around it, or be read as another value"
        fix = "take it out of the comment" if slot.style is None else _FIXES[slot.style]
        return Problem(at=slot.at, message=message, fix=fix)

    def _not_yaml(self, document: YamlDocument, words: list[str]) -> Problem:
        fault, first = yaml_fault(document.text), self.slots[words[0]]
        if fault and document.written == self.skeleton:
            at, reason = Position(self._path, fault.line), fault.reason
        else:
            at, reason = first.at, "in a document that is not valid YAML"
        message = f"with text for each placeholder, line {at.line} of {self._path.name} is {reason}"
        return Problem(at=at, message=message, fix=f"correct the YAML there; {_AS_A_PART}")


@lru_cache(maxsize=16)
def _events(text: str) -> tuple[_Event, ...] | None:
    """Return None if it is not YAML. cloud-init uses PyYAML's own parser, which is stricter than libyaml."""
    found, in_brackets = [], [False]
    try:
        for event in yaml.parse(text, yaml.BaseLoader):
            tag = getattr(event, "tag", None)
            shape = (type(event), getattr(event, "anchor", None), tag)
            if isinstance(event, yaml.ScalarEvent):
                found.append(_Event(shape, event.value, event.style or "", tag is not None, in_brackets[-1]))
                continue
            found.append(_Event(shape))
            if isinstance(event, yaml.CollectionStartEvent):
                in_brackets.append(isinstance(event, yaml.SequenceStartEvent) and bool(event.flow_style))
            elif isinstance(event, yaml.CollectionEndEvent):
                in_brackets.pop()
    except (yaml.YAMLError, ValueError):  # ValueError is for an escape past the last character
        return None
    return tuple(found)


def _is_one_word(events: tuple[_Event, ...], words: Collection[str]) -> bool:
    """Tell whether a placeholder is the whole document, which then has no structure but its value's."""
    nodes = events[2:-2]
    return len(nodes) == 1 and nodes[0].style == "" and nodes[0].text in words


def _is_as_meant(found: _Event, expected: tuple[_Event, bool]) -> bool:
    meant, has_value = expected
    if not has_value or (found.shape, found.style) != (meant.shape, meant.style):
        return found == meant
    if meant.style in (_LITERAL, _FOLDED):  # the block's own indicator decides how it ends
        return found.text.rstrip("\n") == meant.text.replace("\r\n", "\n").rstrip("\n")
    if meant.style:
        return found.text == meant.text
    return found.text == meant.text.rstrip("\r\n") and (found.is_tagged or _keeps_its_spelling(found.text))


def _keeps_its_spelling(plain: str) -> bool:
    """
    >>> [_keeps_its_spelling(each) for each in ("8080", "true", "1.10", "0123", "12:30", "2024-13-45")]
    [True, True, False, False, False, False]
    """
    loader = yaml.SafeLoader("")
    tag = loader.resolve(yaml.ScalarNode, plain, (True, False))  # type: ignore[no-untyped-call]
    try:
        read = loader.construct_object(yaml.ScalarNode(tag, plain))
    except (yaml.YAMLError, ValueError):
        return False
    return read is None or isinstance(read, bool) or str(read) == plain


def _column(text: str, word: str) -> int:
    return len(text.partition(word)[0].rpartition("\n")[2])
