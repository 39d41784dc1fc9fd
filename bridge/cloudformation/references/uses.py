"""The references in a template, each with its destination."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.evaluator import ConsumedText, Evaluator, TextConsumer, Variables
from bridge.cloudformation.evaluation.text import NO_DEPENDENCIES, Dependencies, PassedText, Piece, Text
from bridge.cloudformation.parsing.intrinsics import Loop, call_of, defaults_with_references, sub_parts
from bridge.cloudformation.parsing.template import Parameter, Template
from bridge.cloudformation.references.expressions import (
    ExpressionContext,
    TemplateDestination,
    TemplateExpression,
    TemplateExpressions,
)
from bridge.document import Node, Scalar
from bridge.document.nodes import scalars
from bridge.manifest.specs import secret_address
from bridge.model.address import SSM, Address
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import (
    HOLE,
    OPENING,
    Malformed,
    Parsed,
    Reference,
    SecretReference,
    SsmReference,
    find_references,
)
from bridge.model.problems import Position, error

MAX_BRANCHES = 64
MAX_ITERATIONS = 10_000
# A quote or a format field inside a reference, or no end to it, shows that the code only puts such a text together.
_BUILT_BY_CODE = re.compile(r"""["'`{%]|[^}]\Z""")
_START = re.compile(r"\{+\s*resolve\s*:\s*(?:[\w-]+:)?[\w./${}-]*", re.IGNORECASE)
_OTHER_TEXT = re.compile(r"[=\n]|:[^:@]+@")
_SECTIONS = (
    *("AWSTemplateFormatVersion", "Description", "Metadata", "Transform", "Parameters", "Rules", "Mappings"),
    *("Conditions", "Globals", "Resources", "Outputs"),
)

T = TypeVar("T")
Origin = tuple[Scalar | None, int]


@dataclass(unsafe_hash=True, kw_only=True, slots=True)
class ReferenceUse:
    """One reference in one place. A mapping's value, a default or an alias can have several uses.

    Targets share it, so it must not be changed. It is not frozen only because that is slow to make.
    """

    parsed: Parsed  # names hold a HOLE for each unknown part
    pieces: Text
    at: Position  # of its opening braces
    destination: TemplateDestination
    expression: Node  # the whole value that it is part of
    origin: Origin  # the scalar that holds its opening braces, and their offset
    in_default: bool = False  # that scalar is a parameter's Default
    enclosing: ConsumedText | None = None  # the function that takes it apart before CloudFormation resolves it
    inner: bool = False  # it stands inside another reference
    guard_needs: Dependencies = NO_DEPENDENCIES
    exhaustive: bool = True  # false if its expression has more unknown branches than were tried

    text: str = field(init=False, compare=False)  # as evaluated, with `${...}` for what is unknown or NoEcho
    flat: str = field(init=False, compare=False)  # as `texts.flat` spells it
    reference: Reference | None = field(init=False, compare=False)
    needs: Dependencies = field(init=False, compare=False)
    is_known: bool = field(init=False, compare=False)
    is_versioned: bool = field(init=False, compare=False)
    under_split: bool = field(init=False, compare=False)
    passed: PassedText | None = field(init=False, compare=False)  # the parameter file's value that it is in
    closing: Origin = field(init=False, compare=False)  # where its closing braces are written
    _derived: dict[object, Any] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        self.text = texts.readable(self.pieces)
        self.flat = self.text if (flat := texts.flat(self.pieces)) == self.text else flat
        if isinstance(self.parsed, Malformed):
            self.text = shown_malformed(self.text)
        self.reference = self.parsed if isinstance(self.parsed, Reference) else None
        self.needs = texts.dependencies_of(self.pieces)
        self.is_known = not any(piece.unknown for piece in self.pieces)
        self.is_versioned = self.reference is not None and self.reference.is_versioned
        self.under_split = self.enclosing is not None and self.enclosing.by is TextConsumer.SPLIT
        self.passed = self.origin[0] if isinstance(self.origin[0], PassedText) else None
        self.closing = self.origin_of(-2)
        self._derived = {}

    def derived(self, analyse: Callable[["ReferenceUse"], T]) -> T:
        """`analyse(self)`, worked out once. It must read nothing but the use."""
        if analyse not in self._derived:
            self._derived[analyse] = analyse(self)
        result: T = self._derived[analyse]
        return result

    @property
    def address(self) -> Address | None:
        """What it reads; None if part of the name is unknown or NoEcho."""
        reference = self.reference
        if reference is None or HOLE in reference.name or texts.is_masked(self.pieces):
            return None
        is_stage_unknown = isinstance(reference, SecretReference) and HOLE in (reference.stage or "")
        return None if is_stage_unknown else source_of(reference)

    @property
    def written_name(self) -> str:
        """The parameter's or secret's name, with `${...}` for what is not known."""
        return self._name(piece.text for piece in self.pieces if piece.unknown)

    @property
    def symbolic_name(self) -> str:
        """The name as `texts.symbolic` spells it."""
        if self.reference and self.is_known:
            return self.reference.name
        return self._name(texts.symbolic((piece,)) for piece in self.pieces if piece.unknown)

    def _name(self, placeholders: Iterator[str]) -> str:
        first, *rest = (self.reference.name if self.reference else HOLE).split(HOLE)
        return first + "".join(next(placeholders, HOLE) + part for part in rest)

    def origin_of(self, index: int) -> Origin:
        """Where a character of the reference is written. A negative index counts from its end."""
        if index < 0:
            if (last := self.pieces[-1]).size >= -index:
                return last.node, last.offset + last.size + index
            index += sum(piece.size for piece in self.pieces)
        for piece in self.pieces:
            if index < piece.size:
                return piece.node, piece.offset + index
            index -= piece.size
        return None, 0

    @property
    def is_part_of_a_list(self) -> bool:
        """Whether what Fn::Split takes has other text too, and the reference comes through the split whole."""
        assert self.enclosing is not None
        delimiter = self.enclosing.delimiter
        return texts.flat(self.enclosing.text).strip() != self.flat and not (delimiter and delimiter in self.flat)

    @property
    def is_secret(self) -> bool:
        parsed = self.parsed
        return isinstance(parsed, SecretReference) or (isinstance(parsed, SsmReference) and parsed.secure)


def source_of(reference: Reference) -> Address:
    """What a reference reads. A stage that is not known is left out."""
    if isinstance(reference, SecretReference):
        return secret_address(reference.secret_id, None if HOLE in (reference.stage or "") else reference.stage)
    return Address.of(SSM, reference.name, label=reference.label)


def shown_malformed(text: str) -> str:
    """A malformed reference for a message, cut short where it may run on into a script or a password."""
    start = _START.match(text)
    may_hold_more = start and (_OTHER_TEXT.search(text, start.end()) or why_credential(text=text))
    return f"{start[0]}..." if start and may_hold_more else text


def written_references(template: Template) -> tuple[ReferenceUse, ...]:
    """Every reference, with no values: each branch of every condition counts. In the order of the file."""
    return template.derived(_written_references)


def written_references_at(template: Template) -> dict[Position, list[ReferenceUse]]:
    """The uses of each written reference. Use through `template.derived`."""
    found: dict[Position, list[ReferenceUse]] = {}
    for use in written_references(template):
        found.setdefault(use.at, []).append(use)
    return found


def preprocessed_references(template: Template) -> list[ReferenceUse]:
    """The references in sections that CloudFormation does not know, such as rain's constants."""
    aliased = {use.origin for use in written_references(template)}
    return [
        use
        for name, section in template.sections.items()
        if name not in _SECTIONS
        for node in scalars(section)
        if OPENING.search(node.text)
        for use in uses_in(_as_written(node), node, TemplateDestination(name), template)
        if use.origin not in aliased
    ]


def active_references(evaluator: Evaluator) -> list[ReferenceUse]:
    """The references that a deploy with the evaluator's inputs resolves, or may."""
    expressions = evaluator.template.derived(TemplateExpressions).carrying(evaluator.parameters_with_references)
    return [use for expression in expressions for use in uses_at(expression, evaluator)]


def uses_at(expression: TemplateExpression, evaluator: Evaluator) -> list[ReferenceUse]:
    """The uses in an expression. The last result is kept, since regions mostly give it the same inputs."""
    template = evaluator.template
    if (names := template.derived(_plain_expressions).get(expression)) is None:
        return _evaluated_uses(expression, evaluator)
    inputs = [evaluator.parameter(template.parameters[name]) for name in names]
    last = template.derived(_last_results)
    if (result := last.get(expression)) is None or result[0] != inputs:
        result = inputs, _evaluated_uses(expression, evaluator)
        if not any(piece.unknown for text in inputs for piece in text):
            last[expression] = result
    return result[1]


def _plain_expressions(template: Template) -> dict[TemplateExpression, list[str]]:
    """Each expression that is plain text or a Sub of parameters, with the names of those parameters."""
    found = {}
    for expression in template.derived(TemplateExpressions).marked:
        context, call = expression.context, call_of(expression.node)
        if context.guards or context.loops or context.destination.section == "Parameters":
            continue
        if call is None or (call.name == "Sub" and call.scalar):
            parts = sub_parts(call.scalar.text) if call and call.scalar else ()
            names = [text for _, text, is_variable in parts if is_variable]
            if all(name in template.parameters for name in names):
                found[expression] = names
    return found


def _last_results(template: Template) -> dict[TemplateExpression, tuple[list[Text], list[ReferenceUse]]]:
    return {}


def _evaluated_uses(expression: TemplateExpression, evaluator: Evaluator) -> list[ReferenceUse]:
    destination = expression.context.destination
    if destination.section == "Parameters" and not evaluator.takes_default(destination.name):
        return []
    uses: list[ReferenceUse] = []
    for variables, needs in iterations(expression.context, evaluator):
        uses += uses_in_round(expression, variables, needs, evaluator)
    return list(dict.fromkeys(uses)) if len(uses) > 1 else uses


def uses_in_round(
    expression: TemplateExpression, variables: Variables, needs: Dependencies, evaluator: Evaluator
) -> Iterator[ReferenceUse]:
    """The uses in one round of the loops around an expression."""
    destination = expression.context.destination
    outcomes, exhaustive = _outcomes(expression.node, variables, evaluator)
    for text, enclosing in outcomes:
        if destination.section == "Parameters":
            enclosing = splitter_of(evaluator.template.parameters[destination.name], text)
        found = uses_in(text, expression.node, destination, evaluator.template, enclosing, needs)
        yield from found if exhaustive else (replace(use, exhaustive=False) for use in found)


def parameters_by_default(template: Template) -> dict[Node | None, Parameter]:
    """Each parameter by its Default's node. Use through `template.derived`."""
    return {
        node: parameter for parameter in template.parameters.values() if (node := parameter.node.values.get("Default"))
    }


def splitter_of(parameter: Parameter, text: Text) -> ConsumedText | None:
    """What a list parameter does to the text that it is given."""
    return ConsumedText(TextConsumer.SPLIT, text, parameter.node, ",") if parameter.is_split else None


def rounds_of(loops: tuple[Loop, ...], evaluator: Evaluator) -> list[Variables]:
    """The variables of each round of these loops. With no loop there is one round."""
    rounds: list[Variables] = [{}]
    for name, collection in loops:
        outer, rounds = rounds, []
        for variables in outer:
            items = evaluator.evaluate_apart(collection, variables)
            values = items if isinstance(items, list) else [texts.derived(name, items)]
            rounds += ({**variables, name: item} for item in values)
            if len(rounds) > MAX_ITERATIONS:
                at = evaluator.template.document.at(collection)
                raise error(f"the loops here run more than {MAX_ITERATIONS:,} times", at=at, fix="shorten them")
    return rounds


def iterations(context: ExpressionContext, evaluator: Evaluator) -> Iterator[tuple[Variables, Dependencies]]:
    """The loop variables of each time that an expression is deployed, and what its conditions depend on."""
    for variables in rounds_of(context.loops, evaluator):
        needs = NO_DEPENDENCIES
        for condition, wanted in context.guards:
            holds, more = evaluator.conditions.get(condition, variables)
            if holds is not None and holds != wanted:
                break
            needs |= more
        else:
            yield variables, needs


def _outcomes(
    node: Node, variables: Variables, evaluator: Evaluator
) -> tuple[list[tuple[Text, ConsumedText | None]], bool]:
    """The texts of every branch that unknown inputs could take, breadth first, and whether all were tried."""
    if node.tag is None and isinstance(node, Scalar):
        return [((Piece(node.text, node),), None)], True
    outcomes: list[tuple[Text, ConsumedText | None]] = []
    waiting: deque[dict[object, int]] = deque([{}])
    for _ in range(MAX_BRANCHES):
        chosen = waiting.popleft()

        def choose(key: object, options: int, chosen: dict[object, int] = chosen) -> int:
            if key not in chosen:
                waiting.extend({**chosen, key: other} for other in range(1, options))
                chosen[key] = 0
            return chosen[key] % options

        with evaluator.recording(choose) as consumed:
            outcomes += ((text, None) for text in texts.texts_in(evaluator.evaluate(node, variables)))
        outcomes += ((taken.text, taken) for taken in consumed)
        if not waiting:
            return outcomes, True
    return outcomes, False


def uses_in(
    text: Text,
    node: Node,
    destination: TemplateDestination,
    template: Template,
    enclosing: ConsumedText | None = None,
    needs: Dependencies = NO_DEPENDENCIES,
) -> Iterator[ReferenceUse]:
    whole = texts.flat(text)
    for span in find_references(whole):
        if destination.is_code and _BUILT_BY_CODE.search(whole[span.start : span.end].lstrip("{")):
            continue
        pieces = texts.cut(text, span.start, span.end)
        first = pieces[0]
        if first.node is None or isinstance(first.node, PassedText):
            at = template.document.at(node)
        else:
            at = template.source_map.position(first.node, first.offset)
        yield ReferenceUse(
            parsed=span.parsed,
            pieces=pieces,
            at=at,
            destination=destination,
            expression=node,
            origin=(first.node, first.offset),
            in_default=first.node in template.derived(parameters_by_default),
            enclosing=enclosing,
            inner=span.inner,
            guard_needs=needs,
        )


class TrialEvaluator(Evaluator):
    """A template with no values but these references in its parameters. Both sides of each condition count."""

    def __init__(self, template: Template, references: Mapping[str, Scalar]) -> None:
        super().__init__(template)
        self.parameters_with_references, self._references = set(references), references
        self.conditions.decides = False

    def parameter(self, parameter: Parameter) -> Text:
        node = self._references.get(parameter.name)
        return (Piece(node.text, node),) if node else super().parameter(parameter)


def _written_references(template: Template) -> tuple[ReferenceUse, ...]:
    uses = active_references(TrialEvaluator(template, defaults_with_references(template)))
    seen = {use.origin for use in uses}
    # What no evaluation reaches: a mapping's value that nothing reads, an item that Select passes over.
    marked = template.derived(TemplateExpressions).marked
    roots = [(found.node, found.context.destination) for found in marked if not found.context.destination.is_code]
    roots += ((node, TemplateDestination("Mappings", name)) for name, node in template.section("Mappings").items())
    for root, destination in roots:
        for node in scalars(root):
            if any((node, match.start()) not in seen for match in OPENING.finditer(node.text)):
                written = uses_in(_as_written(node), node, destination, template)
                missed = [use for use in written if use.origin not in seen]
                seen.update(use.origin for use in missed)
                uses += missed
    return tuple(sorted(uses, key=lambda use: use.at.order))


def _as_written(node: Scalar) -> Text:
    """A scalar's text out of its context, where it may be under Sub, or be only the start of a reference."""
    pieces = [
        texts.unknown(text)[0] if is_variable else Piece(text, node, offset)
        for offset, text, is_variable in sub_parts(node.text)
    ]
    return (*pieces, *texts.unknown("..."))
