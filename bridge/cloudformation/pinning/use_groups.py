"""Group the uses that share one piece of text, since that text takes one version or none."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.evaluation.text import PassedText, Piece
from bridge.cloudformation.pinning import skip_rules
from bridge.cloudformation.pinning.stack_scope import StackScope, TemplateCopy, TopStackScope
from bridge.cloudformation.references.expressions import TemplateDestination, TemplateExpression
from bridge.cloudformation.references.uses import Origin, ReferenceUse, splitter_of, uses_at, uses_in
from bridge.document import Node
from bridge.document.editing.changes import Edit
from bridge.document.nodes import walk
from bridge.model.dynamic_references import Parsed, version_edit
from bridge.resolve import Unresolved


class ScopedUse(NamedTuple):
    """A use of a reference in one stack of the tree."""

    scope: StackScope
    use: ReferenceUse


Group = list[ScopedUse]


def uses_of(root: TopStackScope) -> list[ScopedUse]:
    """Every use in the stack's templates and in its parameter file."""
    uses = [ScopedUse(scope, use) for scope in root.build.scopes for use in _uses(scope)]
    return uses + [ScopedUse(root, use) for passed in root.passed.values() for use in _passed_uses(root, passed)]


def grouped(uses: list[ScopedUse]) -> tuple[list[Group], list[Group]]:
    """The groups that need an edit: those that change part of a scalar, and those that replace a Split's source."""
    by_end: dict[tuple[TemplateCopy, Origin], Group] = {}
    by_split: dict[tuple[TemplateCopy, Node], Group] = {}
    apart = {
        (scope.copy, use.enclosing.node) for scope, use in uses if use.enclosing and _is_assembled_outside_split(use)
    }
    for scoped in uses:
        scope, use = scoped
        if use.under_split and use.passed:
            continue  # refused by check_placement
        if use.enclosing and use.under_split and (scope.copy, use.enclosing.node) in apart:
            by_split.setdefault((scope.copy, use.enclosing.node), []).append(scoped)
        else:
            by_end.setdefault((scope.copy, use.closing if use.closing[0] else use.origin), []).append(scoped)
    return _needing_edits(by_end.values()), _needing_edits(by_split.values())


def by_reference(group: Iterable[ScopedUse]) -> dict[Parsed, Group]:
    """The uses apart, by the reference that each of them evaluates to."""
    found: dict[Parsed, Group] = {}
    for member in group:
        found.setdefault(member.use.parsed, []).append(member)
    return found


def distinct(group: Group) -> Iterator[ScopedUse]:
    """One use for each reference as written, however many destinations it has."""
    if len(group) == 1:
        return iter(group)
    first: dict[object, ScopedUse] = {}
    for scoped in group:
        first.setdefault((scoped.scope, scoped.use.origin, scoped.use.parsed), scoped)
    return iter(first.values())


def version_edit_of(use: ReferenceUse, version: str) -> Edit | None:
    """The edit that adds a version; None where the end of the reference is not written in one piece."""
    if use.reference is None:
        return None
    cut, text = version_edit(use.flat, version)
    (node, start), (last, end) = use.origin_of(cut - len(use.flat)), use.closing
    return Edit(node, start, end, text) if node and node is last and start <= end else None


def _uses(scope: StackScope) -> Iterator[ReferenceUse]:
    # The copy names a child's copy in place of its URL, so it reads nothing there.
    replaced_urls = set() if scope.build.stack.cdk else {node for url in scope.copy.children for node in walk(url)}
    for expression in scope.expressions.carrying(scope.parameters_with_references):
        if expression.node in replaced_urls:
            continue
        with suppress(Unresolved):
            yield from _uses_after_fetching(expression, scope)


def _uses_after_fetching(expression: TemplateExpression, scope: StackScope) -> list[ReferenceUse]:
    while True:
        uses = uses_at(expression, scope)
        if not (incomplete := [use for use in uses if not use.is_known or use.under_split]):
            return uses
        to_edit = [use for use in incomplete if _needs_edit(use) and not skip_rules.skip_before_fetching(scope, use)]
        wanted = [use.pieces for use in to_edit]
        wanted += (use.enclosing.text for use in to_edit if use.enclosing and _is_assembled_outside_split(use))
        pieces = (piece for text in wanted if texts.can_fetch(text) for piece in text)
        with scope.reading(texts.NO_DEPENDENCIES.union(*(use.guard_needs for use in to_edit))):
            if not texts.fetch([piece for piece in pieces if not piece.is_deferred]):
                return uses


def _passed_uses(root: TopStackScope, passed: PassedText) -> Iterator[ReferenceUse]:
    parameter = root.template.parameters[passed.parameter]
    text = (Piece(passed.text, passed, mask=f"${{{parameter.name}}}" if parameter.no_echo else None),)
    destination = TemplateDestination("Parameters", parameter.name)
    return uses_in(text, parameter.node, destination, root.template, splitter_of(parameter, text))


def _needing_edits(groups: Iterable[Group]) -> list[Group]:
    return [group for group in groups if any(_needs_edit(use) for _, use in group)]


def _needs_edit(use: ReferenceUse) -> bool:
    return not use.is_versioned or use.under_split


def _is_assembled_outside_split(use: ReferenceUse) -> bool:
    """Whether it is under Split, and is not written within one scalar of the Split's source."""
    if not (use.under_split and use.enclosing) or use.passed:
        return False
    node, source = use.origin[0], use.enclosing.node
    return node is None or node is not use.origin_of(-1)[0] or not source.start <= node.start < source.end
