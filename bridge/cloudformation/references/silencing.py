"""The faults that a template silences: by a comment in YAML, or under `Metadata` in either format.

`lint` and generation both ask here, so a fault that one passes over does not stop the other.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bridge.cloudformation.parsing.template import Template, text_of
from bridge.cloudformation.references.faults import Fault, FaultKind
from bridge.cloudformation.references.uses import ReferenceUse, written_references_at
from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.nodes import members, walk
from bridge.model.problems import Position, Problem, suggest

RULE_IDS = tuple(kind.value for kind in FaultKind)
_KEY = "parambridge"
# Silencing `unversioned` silences these too.
_ALSO_UNVERSIONED = (FaultKind.EMPTY_VERSION, FaultKind.DEFAULT_VERSION)
_COMMENT = re.compile(r"#[ \t]*parambridge:[ \t]*ignore\b([^#\r\n]*)")
_LINE_END = re.compile(r"\r\n|[\r\n]")
_NEXT_CODE = re.compile(r"(?:\s|#[^\r\n]*)*")
_SHAPE = 'write {"ignore": ["RULE", {"rule": "RULE", "name": "NAME"}]}; an entry may also have a "reason"'


@dataclass(frozen=True, kw_only=True, slots=True)
class _Silence:
    rule: str
    span: range  # of the file's characters
    owner: Node | None = None  # whose Metadata says so
    name: str | None = None


class Silences:
    """The rules that one template silences, and where. Use through `template.derived`."""

    def __init__(self, template: Template) -> None:
        self.problems: list[Problem] = []
        self._template, self._text = template, template.document.text
        self._silences: list[_Silence] = []
        self._line_starts = template.source_map.line_starts
        if _KEY in self._text:
            self._read_comments()
            for node in self._nodes:
                if settings := members(members(node).get("Metadata")).get(_KEY):
                    self._read_metadata(settings, node)

    def covers(self, fault: Fault, evaluated: ReferenceUse | None = None) -> bool:
        """Whether a fault is silenced at its position, or by a resource that uses the value.

        `evaluated` is the use as a target has it, where a target's values show the fault.
        """
        rules = (fault.kind, FaultKind.UNVERSIONED) if fault.kind in _ALSO_UNVERSIONED else (fault.kind,)
        if not (silences := [silence for silence in self._silences if silence.rule in rules]):
            return False
        template = self._template
        uses = [*template.derived(written_references_at).get(fault.at, ()), *filter(None, [evaluated])]
        resources = (template.resources.get(u.destination.name) for u in uses if u.destination.section == "Resources")
        owners = [resource.node for resource in resources if resource]
        names = [name for use in uses for name in (use.written_name, use.text)]
        if fault.kind is FaultKind.DEFAULT_NOT_TEXT:
            defaults = ((name, parameter.node.values.get("Default")) for name, parameter in template.parameters.items())
            names += (name for name, default in defaults if default and template.document.at(default) == fault.at)
        return any(
            (silence.name is None or silence.name in names)
            and (silence.owner in owners or self._offset(fault.at) in silence.span)
            for silence in silences
        )

    def how_to_silence(self, fault: Fault) -> str:
        rule = fault.kind.value
        if self._template.document.is_json:
            return f'add "{_KEY}": {{"ignore": ["{rule}"]}} to the Metadata of its resource or of the template'
        # Within a text of several lines, a comment would be part of the text.
        around = (node for node in self._nodes if node.start <= self._offset(fault.at) < node.end)
        line = next((node.line for node in around if isinstance(node, Scalar)), fault.at.line)
        return f"put `# {_KEY}: ignore {rule}` above line {line}"

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(walk(self._template.document.root))

    def _offset(self, at: Position) -> int:
        return self._line_starts[(at.line or 1) - 1] + (at.column or 1) - 1

    def _read_comments(self) -> None:
        texts = sorted(self._scalar_spans())
        ends = self._ends_by_line()
        for match in _COMMENT.finditer(self._text):
            before = bisect_right(texts, (match.start(), len(self._text)))
            if before and match.start() < texts[before - 1][1]:
                continue  # part of a value, such as a script
            at = self._template.source_map.position_in_file(match.start())
            code = _NEXT_CODE.match(self._text, self._line_starts[(at.line or 1) - 1])
            assert code is not None
            line = bisect_right(self._line_starts, code.end())
            end = self._line_starts[line] if line < len(self._line_starts) else len(self._text)
            span = range(code.end(), max(end, ends.get(line, 0)))
            rules = match[1].partition("--")[0].replace(",", " ").split()
            if not rules:
                fix = "write `# parambridge: ignore RULE -- reason`"
                self.problems.append(Problem(at=at, message="the comment names no rule to ignore", fix=fix))
            for rule in rules:
                self._add(_Silence(rule=rule, span=span), at)

    def _scalar_spans(self) -> Iterator[tuple[int, int]]:
        source = self._template.source_map
        for node in self._nodes:
            for scalar in node.keys.values() if isinstance(node, Mapping) else [node]:
                if isinstance(scalar, Scalar):
                    start, end = source.content(scalar)
                    if scalar.style in ("|", ">"):  # its header's line may end in a comment
                        header = _LINE_END.search(self._text, start, end)
                        start = header.end() if header else end
                    yield start, end

    def _ends_by_line(self) -> dict[int, int]:
        """Where the longest entry or list item that starts on each line ends."""
        ends: dict[int, int] = {}
        for node in self._nodes:
            if isinstance(node, Mapping):
                parts = [(node.keys[key].line, value.end) for key, value in node.values.items()]
            else:
                parts = [(item.line, item.end) for item in (node.items if isinstance(node, Sequence) else [node])]
            for line, end in parts:
                ends[line] = max(end, ends.get(line, 0))
        return ends

    def _read_metadata(self, settings: Node, owner: Node) -> None:
        entries, span = members(settings).get("ignore"), range(owner.start, owner.end)
        if not isinstance(entries, Sequence) or len(members(settings)) > 1:
            self._report_malformed(settings)
            return
        for entry in entries.items:
            fields = {key: text_of(node) for key, node in (members(entry) or {"rule": entry}).items()}
            if (rule := fields.get("rule")) and all(fields.values()) and fields.keys() <= {"rule", "name", "reason"}:
                silence = _Silence(rule=rule, span=span, owner=owner, name=fields.get("name"))
                self._add(silence, self._template.document.at(entry))
            else:
                self._report_malformed(entry)

    def _report_malformed(self, node: Node) -> None:
        message = "Metadata.parambridge is not a list of rules to ignore"
        self.problems.append(Problem(at=self._template.document.at(node), message=message, fix=_SHAPE))

    def _add(self, silence: _Silence, at: Position) -> None:
        if silence.rule in RULE_IDS:
            self._silences.append(silence)
        else:
            self.problems.append(unknown_rule(silence.rule, at))


def unknown_rule(name: str, at: Position | None = None) -> Problem:
    return Problem(at=at, message=f"there is no lint rule named {name}", fix=suggest(name, RULE_IDS))
