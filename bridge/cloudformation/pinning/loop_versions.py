"""Give each round of an Fn::ForEach its own version, where one text stands for several names.

The copy gains a mapping from each round to the end of its reference, and the text looks that up.
"""

import re
from collections.abc import Mapping as MappingOf
from dataclasses import dataclass

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parsing.intrinsics import call_of
from bridge.cloudformation.parsing.scalars import loses_quotes
from bridge.cloudformation.parsing.splicing import TemplateSplicer
from bridge.cloudformation.pinning.decisions import is_public
from bridge.cloudformation.pinning.stack_scope import StackScope
from bridge.cloudformation.pinning.use_groups import Group, version_edit_of
from bridge.cloudformation.references.expressions import TemplateExpression
from bridge.cloudformation.references.uses import ReferenceUse, iterations, rounds_of, uses_in_round
from bridge.document import Mapping, Node, Scalar
from bridge.document.editing.changes import Data, Edit, TextOf
from bridge.document.nodes import members, walk
from bridge.model.dynamic_references import Parsed, version_edit

MAX_MAPPING_ENTRIES = 200  # CloudFormation's limit on a mapping's keys, and on a template's mappings
_TABLE, _FIELD = "ParambridgeVersions", "Version"
_NOT_IN_A_KEY = re.compile(r"[^A-Za-z0-9.-]")


@dataclass(frozen=True, kw_only=True, slots=True)
class LoopedText:
    """One text in a loop that names another source in each round."""

    scope: StackScope
    ending: Edit  # the part of the text that a version takes the place of
    variables: Mapping | None  # those of the Fn::Sub whose text it is, if that has any
    is_sub: bool
    key: Data  # the expression that gives a round's key
    rounds: dict[str, ReferenceUse | None]  # by key; None where a condition switches the reference off

    def write(self, versions: MappingOf[Parsed, str]) -> None:
        """Add the mapping and its look-up. A reference that is not in `versions` keeps the end that it has."""
        copy, node = self.scope.copy, self.ending.node
        copy.version_tables += 1
        name, changes = f"{_TABLE}{copy.version_tables}", copy.changes
        table: Data = {key: {_FIELD: _ending(use, versions)} for key, use in self.rounds.items()}
        section = _place_for_mappings(self.scope)
        assert section is not None
        changes.add(section, (name,) if section is not copy.template.document.root else ("Mappings", name), table)
        changes.edits.add(self.ending._replace(text=f"${{{name}}}"))
        lookup: Data = {"Fn::FindInMap": (name, self.key, _FIELD)}
        if self.variables:
            changes.add(self.variables, (name,), lookup)
            return
        variables = copy.sub_variables.setdefault(node, {})
        variables[name] = lookup
        arguments = (TextOf(node), variables)
        changes.replaced[node] = arguments if self.is_sub and not node.tag else {"Fn::Sub": arguments}


def looped_text(group: Group) -> LoopedText | None:
    """The group as one text in a loop; None if it is not, or the copy cannot tell its rounds apart."""
    if len(group) == 1:
        return None
    scope, first = group[0]
    if len({use.parsed for _, use in group}) < 2 or not all(_is_plain(use) and where is scope for where, use in group):
        return None
    expressions = [expression for expression in scope.expressions.all if expression.node is first.expression]
    if len(expressions) != 1 or not expressions[0].context.loops:
        return None
    endings = {edit and edit._replace(text="") for edit in (version_edit_of(use, "0") for _, use in group)}
    ending = endings.pop()
    if endings or ending is None or not scope.can_replace(ending.node) or ending.node not in walk(first.expression):
        return None
    is_sub = any(piece.in_sub for piece in first.pieces if piece.node is ending.node)
    arguments = _sub_arguments(first.expression, ending.node)
    variables = arguments[1] if len(arguments) == 2 else None
    if arguments and not scope.template.derived(TemplateSplicer).can_add_to(variables):
        return None
    is_free = len(scope.template.section("Mappings")) + scope.copy.version_tables < MAX_MAPPING_ENTRIES
    if (not is_sub and "${" in ending.node.text) or not is_free or _place_for_mappings(scope) is None:
        return None
    if (found := _rounds(expressions[0], scope, first)) is None:
        return None
    assert variables is None or isinstance(variables, Mapping)
    return LoopedText(scope=scope, ending=ending, variables=variables, is_sub=is_sub, key=found[0], rounds=found[1])


def _is_plain(use: ReferenceUse) -> bool:
    """Whether a version, and nothing else, would pin it. A public parameter needs its value in its place."""
    reference = use.reference
    return bool(reference and use.is_known and not (use.enclosing or use.is_versioned or is_public(reference)))


def _sub_arguments(expression: Node, text: Scalar) -> list[Node]:
    """The list that an Fn::Sub takes, if this is its text."""
    calls = (call for node in walk(expression) if (call := call_of(node)) and call.name == "Sub")
    return next((call.items for call in calls if call.items[:1] == [text]), [])


def _place_for_mappings(scope: StackScope) -> Mapping | None:
    root = scope.template.document.root
    node = members(root).get("Mappings", root)
    is_taken = any(name.startswith(_TABLE) for name in members(node))
    return node if scope.template.derived(TemplateSplicer).can_add_to(node) and not is_taken else None


def _rounds(
    expression: TemplateExpression, scope: StackScope, first: ReferenceUse
) -> tuple[Data, dict[str, ReferenceUse | None]] | None:
    """The expression for a round's key, and each round's use. The look-up is made even in a round that is off."""
    active = {_items(variables): (variables, needs) for variables, needs in iterations(expression.context, scope)}
    every = [_items(variables) for variables in rounds_of(expression.context.loops, scope)]
    rounds: dict[str, ReferenceUse | None] = {}
    for items in dict.fromkeys(every):
        uses = uses_in_round(expression, *active[items], scope) if items in active else ()
        here = {use.parsed: use for use in uses if use.origin_of(-2) == first.origin_of(-2)}
        key = _NOT_IN_A_KEY.sub("", "-".join(items))
        if len(here) > 1 or not key or key in rounds or len(rounds) == MAX_MAPPING_ENTRIES:
            return None
        rounds[key] = next(iter(here.values()), None)
    names: list[Data] = [{"Ref": name} for name in dict(expression.context.loops)]
    lookup: Data = names[0] if len(names) == 1 else {"Fn::Join": ("-", tuple(names))}
    for character in sorted({odd for items in every for odd in _NOT_IN_A_KEY.findall("".join(items))}):
        lookup = {"Fn::Join": ("", {"Fn::Split": (character, lookup)})}
    if any(map(loses_quotes, rounds)):  # as some account ids would
        return {"Fn::Join": ("", ("v", lookup))}, {f"v{key}": use for key, use in rounds.items()}
    return lookup, rounds


def _items(variables: MappingOf[str, texts.Result]) -> tuple[str, ...]:
    """A round's items; none if the copy could not spell one of them."""
    for item in variables.values():
        pieces = texts.pieces_in(item)
        if texts.exact(item) is None or texts.is_masked(pieces) or texts.ambiguous_in(texts.dependencies_of(pieces)):
            return ()
    return tuple(texts.exact(item) or "" for item in variables.values())


def _ending(use: ReferenceUse | None, versions: MappingOf[Parsed, str]) -> str:
    if use is None:
        return ""
    written = texts.flat(use.pieces)
    cut, ending = version_edit(written, versions.get(use.parsed, ""))
    return ending if use.parsed in versions else written[cut:-2]
