"""Work out a template's expressions and conditions as far as they are known before a deploy."""

import base64
import json
from collections.abc import Callable, Iterator
from collections.abc import Mapping as MappingOf
from contextlib import contextmanager
from enum import Enum
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.conditions import Conditions
from bridge.cloudformation.evaluation.text import (
    NO_DEPENDENCIES,
    NO_VALUE,
    BareScalar,
    Deferred,
    Dependencies,
    Piece,
    PlainData,
    Result,
    Text,
    UnknownKind,
    dependencies_of,
    depending_on,
    derived,
    exact,
    known,
    texts_in,
    unknown,
)
from bridge.cloudformation.parsing.intrinsics import (
    MARK,
    IntrinsicCall,
    MentionIndex,
    call_of,
    long_call_of,
    ref_name,
    sub_parts,
)
from bridge.cloudformation.parsing.scalars import boolean_of, is_coerced_by_yaml, may_read_alike
from bridge.cloudformation.parsing.template import Parameter, Template, text_of
from bridge.document import Mapping, Node, Scalar, Sequence
from bridge.document.nodes import members, walk
from bridge.model.dynamic_references import OPENING
from bridge.model.problems import error

Variables = MappingOf[str, Result]

MAX_PIECES = 100_000
_NO_VALUE = "AWS::NoValue"
# AWS::Partition and AWS::URLSuffix, by the start of a region's name.
_PARTITIONS = {
    "cn-": ("aws-cn", "amazonaws.com.cn"),
    "us-gov-": ("aws-us-gov", "amazonaws.com"),
    "us-iso-": ("aws-iso", "c2s.ic.gov"),
    "us-isob-": ("aws-iso-b", "sc2s.sgov.gov"),
    "us-isof-": ("aws-iso-f", "csp.hci.ic.gov"),
    "eu-isoe-": ("aws-iso-e", "cloud.adc-e.uk"),
    "eusc-": ("aws-eusc", "amazonaws.eu"),
    "": ("aws", "amazonaws.com"),
}


class TextConsumer(Enum):
    """The function that takes a text apart or uses it up."""

    SPLIT = "Split"
    BASE64 = "Base64"
    FIND_IN_MAP = "FindInMap"
    SELECT = "Select"
    IMPORT_VALUE = "ImportValue"
    OTHER = ""


# A Split that reaches this table has the wrong arguments, and splits nothing.
_CONSUMERS = {consumer.value: consumer for consumer in TextConsumer if consumer is not TextConsumer.SPLIT}


class ConsumedText(NamedTuple):
    """Text with a reference in it that a function took apart or used up, so the result does not show it."""

    by: TextConsumer
    text: Text
    node: Node
    delimiter: str | None = None  # of a split, where it is known


class Evaluator:
    """A template with some of its inputs. What is not given, or exists only after a deploy, stays a placeholder.

    `parameters` holds what a `Ref` gives, so for a typed SSM parameter its resolved value. Defaults are not assumed.
    """

    def __init__(
        self,
        template: Template,
        parameters: MappingOf[str, str] | None = None,
        *,
        region: str | None = None,
        account: str | None = None,
        stack_name: str | None = None,
        exports: MappingOf[str, str] | None = None,
    ) -> None:
        self.template = template
        self.conditions = Conditions(template.section("Conditions"), lambda node: self.evaluate_apart(node, {}))
        self._parameters = parameters or {}
        self._exports = exports or {}
        self._pseudo = {"AWS::Region": region, "AWS::AccountId": account, "AWS::StackName": stack_name}
        if region:
            partition = next(names for prefix, names in _PARTITIONS.items() if region.startswith(prefix))
            self._pseudo["AWS::Partition"], self._pseudo["AWS::URLSuffix"] = partition
        self.parameters_with_references = {name for name, value in self._parameters.items() if MARK.search(value)}
        self._consumed: list[ConsumedText] = []
        self._choose: Callable[[object, int], int] | None = None

    def property(self, resource: str, *path: str) -> PlainData:
        """The value at a path under a resource's Properties, with `${Bucket.Arn}` for what is unknown.

        It is None for AWS::NoValue, and where the property or the resource is not there.
        """
        found = self.template.resources.get(resource)
        if found is None or not self.exists(resource):
            return None
        node = found.node.values.get("Properties")
        for key in path:
            node = members(self.branch(node)).get(key)
        return None if node is None else texts.plain(self.evaluate(node, {}))

    def exists(self, resource: str) -> bool:
        """False only if the resource's condition is known to be."""
        return self.conditions.allows(self.template.resources[resource].condition)

    def branch(self, node: Node | None) -> Node | None:
        return self.conditions.branch(node)

    def parameter(self, parameter: Parameter) -> Text:
        if parameter.name not in self._parameters:
            return unknown(parameter.name, UnknownKind.PARAMETER)
        return known(self._parameters[parameter.name])

    def takes_default(self, name: str) -> bool:
        return name not in self._parameters

    def pseudo(self, name: str) -> Text:
        return known(value) if (value := self._pseudo.get(name)) else unknown(name)

    def export(self, name: str, node: Node) -> Text:
        if name in self._exports:
            return known(self._exports[name])
        return unknown(f"ImportValue {name}", UnknownKind.EXPORT, name)

    def on_encode(self, text: Text, node: Node) -> None:
        """Called with each text that Fn::Base64 takes."""

    @contextmanager
    def recording(self, choose: Callable[[object, int], int] | None = None) -> Iterator[list[ConsumedText]]:
        """Record what functions consume. `choose` picks a branch where an unknown input decides between references."""
        before = self._consumed, self._choose
        self._consumed, self._choose = [], choose
        try:
            yield self._consumed
        finally:
            self._consumed, self._choose = before

    def evaluate_fetching(self, node: Node, variables: Variables) -> Result:
        """Evaluate, fetching whatever would make the result known."""
        while texts.fetch(texts.pieces_in(result := self.evaluate(node, variables))):
            pass
        return result

    def evaluate_apart(self, node: Node, variables: Variables, *, fetching: bool = True) -> Result:
        """Evaluate a node that is no part of the expression at hand, so what it consumes is not recorded."""
        with self.recording():
            return self.evaluate_fetching(node, variables) if fetching else self.evaluate(node, variables)

    def evaluate(self, node: Node, variables: Variables) -> Result:
        """`variables` are those of the loops around the node."""
        call = call_of(node)
        return self._call(call, variables) if call else self._data(node, variables)

    def _spelling_needs(self, node: Scalar) -> Dependencies:
        if not is_coerced_by_yaml(node):
            return NO_DEPENDENCIES
        return frozenset({BareScalar(at=self.template.document.at(node), shown=node.text)})

    def _data(self, node: Node, variables: Variables) -> Result:
        if isinstance(node, Scalar):
            return (Piece(node.text, node, needs=self._spelling_needs(node)),)
        if isinstance(node, Sequence):
            return [self.evaluate(item, variables) for item in node.items]
        return {key: self.evaluate(value, variables) for key, value in node.values.items()}

    def _argument(self, call: IntrinsicCall, variables: Variables) -> Result:
        if not call.short:
            return self.evaluate(call.argument, variables)
        inner = long_call_of(call.argument)
        return self._call(inner, variables) if inner else self._data(call.argument, variables)

    def _call(self, call: IntrinsicCall, variables: Variables) -> Result:
        match call.name, call.items:
            case "Ref", [] if name := exact(self._argument(call, variables)):
                return self._ref(name, variables)
            case "Sub", [] if call.scalar:
                return self._sub(call.scalar, {}, variables)
            case "Sub", [Scalar(tag=None) as text, *own] if len(own) < 2:
                return self._sub(text, members(own[0]) if own else {}, variables)
            case "Join", [delimiter, items]:
                return self._join(delimiter, items, variables)
            case "If", [Scalar() as condition, then, otherwise]:
                return self._if(condition.text, then, otherwise, variables)
            case "Select", [index, items]:
                return self._select(index, items, variables)
            case "Split", [delimiter, source]:
                return self._split(delimiter, source, variables)
            case "FindInMap", [_, _, _, *_]:
                return self._find_in_map(call, variables)
        argument = self._argument(call, variables)
        used_up = self._consume(_CONSUMERS.get(call.name, TextConsumer.OTHER), argument, call.argument)
        function = texts.Unknown(UnknownKind.FUNCTION, call.name)
        if call.name == "ToJsonString":
            return (Piece(json.dumps(texts.plain(argument), separators=(",", ":")), unknown=function),)
        if call.name == "Base64" and isinstance(argument, tuple):
            self.on_encode(argument, call.argument)
            encoded = base64.b64encode("".join(piece.text for piece in argument).encode()).decode()
            return (Piece(encoded, unknown=function),)
        if call.name == "ImportValue" and (name := exact(argument)) and not used_up:
            return depending_on(self.export(name, call.argument), dependencies_of(argument))
        if call.name == "GetAtt":
            parts = argument if isinstance(argument, list) else [argument]
            return self._attribute(".".join(map(texts.readable, parts)))
        shown = f"{call.name} {texts.readable(argument)}".strip() if isinstance(argument, tuple) else call.name
        return derived(shown, argument) if call.name == "ImportValue" else unknown(shown, *function)

    def _ref(self, name: str, variables: Variables) -> Result:
        if name in variables:
            return variables[name]
        if parameter := self.template.parameters.get(name):
            value = self.parameter(parameter)
            # A list parameter is split before references are resolved, just as by Fn::Split.
            if parameter.is_split and self._consume(TextConsumer.SPLIT, value, parameter.node, ","):
                return unknown(name, UnknownKind.LIST_OF_REFERENCE)
            return texts.split(value, ",", trim=True) if parameter.is_list and exact(value) is not None else value
        if name == _NO_VALUE:
            return NO_VALUE
        return self.pseudo(name) if name.startswith("AWS::") else self._attribute(name)

    def _attribute(self, name: str) -> Text:
        owner = name.partition(".")[0]
        kind = UnknownKind.RESOURCE if owner in self.template.resources else UnknownKind.NAME
        return unknown(name, kind, owner) if owner else known(f"${{{name}}}")

    def _sub(self, node: Scalar, own: dict[str, Node], variables: Variables) -> Text:
        pieces: list[Piece] = []
        values: dict[str, Result] = {}
        for offset, text, is_variable in sub_parts(node.text):
            if not is_variable:
                pieces.append(Piece(text, node, offset, in_sub=True))
                continue
            if text not in values:
                values[text] = self.evaluate(own[text], variables) if text in own else self._ref(text, variables)
            value = values[text]
            pieces += value if isinstance(value, tuple) else self._list_as_text("Sub", value, node)
            self._check_size(pieces, node)
        return tuple(pieces)

    def _join(self, delimiter: Node, items: Node, variables: Variables) -> Text:
        between, parts = texts.pieces_in(self.evaluate(delimiter, variables)), self.evaluate(items, variables)
        if not isinstance(parts, list):
            return texts.pieces_in(parts)  # an unknown list
        pieces: list[Piece] = []
        started = False
        for part in parts:
            if not texts.is_absent(part):
                pieces += between if started else ()
                started = True
            pieces += part if isinstance(part, tuple) else self._list_as_text("Join", part, items)
        self._check_size(pieces, items)
        return tuple(piece._replace(absent=False) if piece.absent else piece for piece in pieces) or known("")

    def _if(self, condition: str, then: Node, otherwise: Node, variables: Variables) -> Result:
        holds, needs = self.conditions.get(condition, variables)
        if holds is None:
            if not (self._choose and (self.may_hold_reference(then) or self.may_hold_reference(otherwise))):
                if Deferred.VALUE in needs:
                    return _one_of(texts.deferred(f"If {condition}"), then, otherwise)
                undecided = unknown(f"If {condition}", UnknownKind.CONDITION, condition)
                return depending_on(_one_of(undecided, then, otherwise), needs)
            holds = self._choose(condition, 2) == 0
        return depending_on(self.evaluate(then if holds else otherwise, variables), needs)

    def _select(self, index: Node, items: Node, variables: Variables) -> Result:
        chosen = self.evaluate_fetching(index, variables)
        self._consume(TextConsumer.SELECT, chosen, index)
        written = items.items if isinstance(items, Sequence) and not items.tag else None
        options = written if written is not None else self.evaluate(items, variables)
        if not isinstance(options, list):
            return derived("Select", chosen, options)
        number = exact(chosen)
        if number is None and options and self._choose and self.may_hold_reference(items):
            number = str(self._choose(index, len(options)))
        if number is None or not (number.isdecimal() and len(number) < 9):
            return derived("Select", chosen)
        left, needs = int(number), dependencies_of(chosen)
        drops = any(ref_name(node) == _NO_VALUE for node in walk(items))
        for place, option in enumerate(options):
            # CloudFormation drops each AWS::NoValue before it counts.
            if drops and (item := self._droppable(option, variables)) is not None:
                needs |= dependencies_of(item)
                is_dropped = texts.is_absent(item)
                if isinstance(item, tuple) and len(item) == 1 and item[0].may_be_absent:
                    if not (self._choose and self.may_hold_reference(items)):
                        return derived("Select", chosen, item)
                    is_dropped = self._choose((items, place), 2) == 1
                if is_dropped:
                    continue
            if not left:
                value = option if isinstance(option, tuple | list | dict) else self.evaluate(option, variables)
                return depending_on(value, needs)
            left -= 1
        return depending_on(derived("Select", chosen), needs)

    def _droppable(self, option: Node | Result, variables: Variables) -> Result | None:
        """An item of a list, evaluated only if it could be AWS::NoValue."""
        if isinstance(option, tuple | list | dict):
            return option
        if not _may_be_no_value(option):
            return None
        with self.recording(self._choose):
            return self.evaluate(option, variables)

    def _split(self, delimiter: Node, source: Node, variables: Variables) -> Result:
        between, whole = self.evaluate(delimiter, variables), self.evaluate(source, variables)
        separator = exact(between)
        if self._consume(TextConsumer.SPLIT, whole, source, separator):
            return unknown("Split", UnknownKind.SPLIT_OF_REFERENCE)
        if not separator or not isinstance(whole, tuple) or exact(whole) is None:
            return derived("Split", between, whole)
        return depending_on(texts.split(whole, separator), dependencies_of(between))

    def _find_in_map(self, call: IntrinsicCall, variables: Variables) -> Result:
        mentions = self.template.derived(MentionIndex)
        name = text_of(call.items[0])
        table = self.template.sections.get("Mappings")
        carries = table is not None and mentions.of(members(table).get(name or "", table)).marked
        keys = [(self.evaluate_fetching if carries else self.evaluate)(node, variables) for node in call.items[:3]]
        shown = "FindInMap " + ".".join(map(texts.readable, keys))
        needs: Dependencies = NO_DEPENDENCIES
        if self._consume(TextConsumer.FIND_IN_MAP, keys, call.argument):
            return unknown(shown, UnknownKind.KEY_FROM_REFERENCE)
        for key in keys:
            options, chosen = members(table), exact(key)
            if chosen is None:
                if not (carries and options and self._choose):
                    return _one_of(derived(shown, *keys), *map(_default_value, call.items[3:]))
                chosen = list(options)[self._choose(table, len(options))]
            needs |= dependencies_of(key)
            if isinstance(table, Mapping):
                chosen, ambiguous = self._key_in(table, chosen)
                needs |= ambiguous
            table = options.get(chosen)
        if table is None and len(call.items) > 3:
            table = _default_value(call.items[3])
        elif table is not None and any(call_of(node) for node in (table, *getattr(table, "items", ()))):
            table = None  # a mapping holds no functions, and one that did could refer to itself
        if table is None:
            return depending_on(unknown(shown, UnknownKind.MISSING_KEY), needs)
        return depending_on(self.evaluate(table, variables), needs)

    def _key_in(self, table: Mapping, wanted: str) -> tuple[str, Dependencies]:
        """The key as it is typed. One without quotes may be read as `wanted`, though it is spelled otherwise."""
        if wanted in table.keys:
            return wanted, self._spelling_needs(table.keys[wanted])
        alike = [key for key in table.keys.values() if is_coerced_by_yaml(key) and may_read_alike(key.text, wanted)]
        if certain := next((key for key in alike if boolean_of(key.text) == wanted), None):
            return certain.text, NO_DEPENDENCIES
        options = [wanted, *(key.text for key in alike)]
        chosen = options[self._choose((table, wanted), len(options))] if alike and self._choose else wanted
        return chosen, NO_DEPENDENCIES.union(*map(self._spelling_needs, alike))

    def may_hold_reference(self, node: Node) -> bool:
        mentions = self.template.derived(MentionIndex).of(node)
        return mentions.marked or not self.parameters_with_references.isdisjoint(mentions.parameters)

    def _consume(self, by: TextConsumer, result: Result, node: Node, delimiter: str | None = None) -> bool:
        found = [
            ConsumedText(by, text, node, delimiter) for text in texts_in(result) if OPENING.search(texts.flat(text))
        ]
        self._consumed += found
        return bool(found)

    def _list_as_text(self, function: str, result: Result, node: Node) -> Text:
        self._consume(TextConsumer.OTHER, result, node)
        return unknown(function, UnknownKind.LIST_AS_TEXT)

    def _check_size(self, pieces: list[Piece], node: Node) -> None:
        if len(pieces) > MAX_PIECES:
            message = f"this expression grows past {MAX_PIECES:,} pieces of text"
            raise error(message, at=self.template.document.at(node), fix="simplify it")


def _default_value(options: Node) -> Node | None:
    return members(options).get("DefaultValue")


def _may_be_no_value(node: Node | None) -> bool:
    if node is None or (call := call_of(node)) is None:
        return False
    if call.name == "If":
        return any(map(_may_be_no_value, call.items[1:]))
    if call.name == "FindInMap":
        return any(_may_be_no_value(_default_value(options)) for options in call.items[3:])
    return ref_name(node) == _NO_VALUE


def _one_of(placeholder: Text, *results: Node | None) -> Text:
    """The placeholder for a choice that is not known, among these results and perhaps others."""
    return (placeholder[0]._replace(may_be_absent=True),) if any(map(_may_be_no_value, results)) else placeholder
