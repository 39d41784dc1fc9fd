"""The names that a template reads for itself: references, imports, and its children's typed parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.cloudformation.evaluation.evaluator import Evaluator
from bridge.cloudformation.evaluation.text import Text, exact, flat, texts_in
from bridge.cloudformation.parsing.intrinsics import MentionIndex, call_of
from bridge.cloudformation.parsing.template import Template, members
from bridge.document import Node, Scalar
from bridge.document.nodes import children_of
from bridge.model.address import EXPORT, SECRET, SSM
from bridge.model.dynamic_references import HOLE, Reference, SsmReference, find_references
from bridge.model.problems import Position

_MAX_TEMPLATES = 500  # read for one stack, counting a child each time that it is used


@dataclass(frozen=True, kw_only=True, slots=True)
class NameRead:
    kind: str  # ssm, secret or export
    name: str
    at: Position
    is_secure: bool = False


def names_read(
    template: Template, given: Mapping[str, str | None], *, region: str, children: Mapping[Path, Template]
) -> list[NameRead]:
    """The names that follow from `given` and the defaults. None in `given` is a value that is not known."""
    reads: list[NameRead] = []
    pending = [(template, given)]
    for template, given in pending:
        texts = {name: given.get(name, each.default) for name, each in template.parameters.items()}
        known = {name: text for name, text in texts.items() if text is not None}
        typed = {name: each for name, each in template.parameters.items() if each.ssm_value_type}
        reads += (NameRead(kind=SSM, name=known[name], at=each.at) for name, each in typed.items() if name in known)
        reader = _Reader(template, {name: known[name] for name in known.keys() - typed}, region=region)
        reads += reader.reads()
        for name, child in template.children.items():
            if child.path in children and reader.exists(name) and len(pending) < _MAX_TEMPLATES:
                passed = members(reader.branch(child.resource.properties.get("Parameters")))
                pending.append((children[child.path], {k: exact(reader.evaluate(v, {})) for k, v in passed.items()}))
    return reads


def no_echo_parameters(template: Template, children: Mapping[Path, Template]) -> set[str]:
    """The template's NoEcho parameters, and those that it passes to a nested stack's."""
    found: dict[Path, set[str]] = {}

    def of(each: Template) -> set[str]:
        if each.path not in found:
            found[each.path] = names = {name for name, parameter in each.parameters.items() if parameter.no_echo}
            for child in (child for child in each.children.values() if child.path in children):
                for name, node in members(child.resource.properties.get("Parameters")).items():
                    if name in of(children[child.path]):
                        names |= each.derived(MentionIndex).of(node).parameters
        return found[each.path]

    return of(template)


class _Reader(Evaluator):
    _imports: list[NameRead]

    def reads(self) -> list[NameRead]:
        self._imports = []
        resources = [each.node for name, each in self.template.resources.items() if self.exists(name)]
        tops = [*resources, *self.template.section("Globals").values(), *self.template.section("Outputs").values()]
        return [read for top in tops for read in self._references(top)] + self._imports

    def export(self, name: str, node: Node) -> Text:
        self._imports.append(NameRead(kind=EXPORT, name=name, at=self.template.document.at(node)))
        return super().export(name, node)

    def _references(self, node: Node) -> Iterator[NameRead]:
        if not (call_of(node) or isinstance(node, Scalar)):
            for child in children_of(node):
                yield from self._references(child)
            return
        with self.recording() as consumed:
            texts = [*texts_in(self.evaluate(node, {})), *(each.text for each in consumed)]
        for parsed in (span.parsed for text in texts for span in find_references(flat(text))):
            if isinstance(parsed, Reference) and HOLE not in parsed.name:
                kind, is_secure = (SSM, parsed.secure) if isinstance(parsed, SsmReference) else (SECRET, True)
                yield NameRead(kind=kind, name=parsed.name, at=self.template.document.at(node), is_secure=is_secure)
