"""Carry out each decision in the copy, and report it."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from bridge.cloudformation.built_stack import Pin
from bridge.cloudformation.evaluation import text as texts
from bridge.cloudformation.parameters.constraints import violations
from bridge.cloudformation.parsing.intrinsics import call_of, locations
from bridge.cloudformation.parsing.template import Template
from bridge.cloudformation.pinning.decisions import (
    Pinned,
    bare_scalar_problems,
    decide,
    is_public,
    is_undecided,
    pinned_text,
    skip_of_group,
)
from bridge.cloudformation.pinning.loop_versions import LoopedText, looped_text
from bridge.cloudformation.pinning.placement_checks import check_count, check_placement, check_template
from bridge.cloudformation.pinning.recreated import refuse_same_pin
from bridge.cloudformation.pinning.split_results import list_text
from bridge.cloudformation.pinning.stack_scope import StackBuild, StackScope, TemplateCopy, TopStackScope, shown_as
from bridge.cloudformation.pinning.use_groups import (
    Group,
    ScopedUse,
    by_reference,
    distinct,
    grouped,
    uses_of,
    version_edit_of,
)
from bridge.cloudformation.references.skip_reasons import Skip, SkipReason
from bridge.cloudformation.references.uses import Origin, ReferenceUse, parameters_by_default, written_references
from bridge.document import Node
from bridge.document.editing.changes import Edit, edited
from bridge.document.nodes import children_of
from bridge.model.credentials import why_credential
from bridge.model.dynamic_references import Parsed, find_references
from bridge.resolve import Unresolved
from bridge.resolve.values import resolve_each


def pin_references(root: TopStackScope) -> None:
    """Pin or skip each dynamic reference in the stack's templates and in its parameter file."""
    uses = uses_of(root)
    in_place, by_split = grouped(uses)
    skips: dict[tuple[StackScope, int], Skip] = {}
    for of_a_kind, change in ((in_place, _pin), (by_split, _replace_split)):
        for group in of_a_kind:
            with suppress(Unresolved):
                for same, skip in _carry_out(group, change):
                    _skip(same, skip)
                    skips |= {(scope, id(use)): skip for scope, use in same}
    for scope, use in uses:
        with suppress(Unresolved):
            check_placement(scope, use, skips.get((scope, id(use))))
    for scope in root.build.scopes:
        check_template(scope)
    check_count(root, [use for scope, use in uses if scope is root])
    _report_unused(root.build, {(scope.copy, use.origin) for scope, use in uses})


def _carry_out(group: Group, change: Callable[[Group], Skip | None]) -> list[tuple[Group, Skip]]:
    """Pin the group by `change` unless it is skipped, and return the uses that are skipped."""
    if looped := change is _pin and looped_text(group):
        return _pin_each_round(group, looped)
    skip = skip_of_group(group) or change(group)
    return [(group, skip)] if skip else []


def _pin(group: Group) -> Skip | None:
    scope, use = group[0]
    if all(_needs_nothing(member) for _, member in group):
        return None
    if len(group) > 1 and len({(member.parsed, member.under_split, _trial_edit(member)) for _, member in group}) > 1:
        if is_undecided(group):
            raise Unresolved
        return Skip(SkipReason.SEVERAL_NAMES)
    if use.reference and use.derived(_trial_edit) is None:
        return Skip(SkipReason.NO_PLACE_FOR_VERSION)
    if isinstance(pinned := decide(group), Skip):
        return pinned
    if pinned.inline and not use.under_split and len(use.pieces) > 1 and (node := _replace_expression(group, pinned)):
        _record(group, pinned, node)
        return None
    edit = _value_edit(use, _value_text(use, pinned)) if pinned.inline else None
    if pinned.inline and (edit is None or (pinned.value.recreated and _breaks_default(scope.template, edit))):
        pinned, edit = Pinned(pinned.value), None
    if not pinned.inline and use.is_versioned:
        return None
    if (edit := edit or version_edit_of(use, pinned.value.version or "")) is None:
        return Skip(SkipReason.NO_PLACE_FOR_VERSION)
    if _breaks_default(scope.template, edit):
        return Skip(SkipReason.BREAKS_DEFAULT)
    scope.copy.changes.edits.add(edit)
    _record(group, pinned, edit.node)
    return None


def _pin_each_round(group: Group, looped: LoopedText) -> list[tuple[Group, Skip]]:
    """Decide each name of a loop by itself. Returns the uses that are skipped."""
    names = by_reference(group)
    decisions = resolve_each(lambda same: skip_of_group(same) or decide(same), names.values())
    versions: dict[Parsed, str] = {}
    skipped = []
    for (parsed, same), decided in zip(names.items(), decisions, strict=True):
        if isinstance(decided, Skip):
            skipped.append((same, decided))
        else:
            versions[parsed] = decided.value.version or ""
            _record(same, Pinned(decided.value), looped.ending.node)
    if versions:
        looped.write(versions)
    return skipped


def _replace_split(group: Group) -> Skip | None:
    """Put the text in place of Split's whole source, where a reference is written in parts or elsewhere."""
    scope, enclosing = group[0].scope, group[0].use.enclosing
    assert enclosing is not None
    text = texts.exact(enclosing.text)
    sources = {texts.flat(use.enclosing.text) for _, use in group if use.enclosing}
    is_deferred = texts.can_fetch(enclosing.text) and texts.is_deferred(enclosing.text)
    if len(sources) > 1 and is_undecided(group):
        raise Unresolved
    if len(sources) > 1 or not scope.can_replace(enclosing.node):
        return Skip(SkipReason.SEVERAL_NAMES)
    if (text is None and not is_deferred) or _must_stay_out(enclosing.text):
        return Skip(SkipReason.SPLIT_SOURCE_UNKNOWN)
    if ambiguous := texts.ambiguous_in(texts.dependencies_of(enclosing.text)):
        return Skip(SkipReason.BARE_SCALAR, ambiguous[0].shown)
    names = by_reference(member for member in group if not _needs_nothing(member.use))
    decided = dict(zip(names, resolve_each(decide, names.values()), strict=True))
    if skip := next((decision for decision in decided.values() if isinstance(decision, Skip)), None):
        return skip
    if text is None:
        raise Unresolved
    for span in reversed(find_references(text)):
        if isinstance(pinned := decided.get(span.parsed), Pinned):
            same = names[span.parsed]
            if pinned.inline or not same[0].use.is_versioned:
                written = text[span.start : span.end]
                new = list_text(pinned.value) if pinned.inline else pinned_text(written, pinned.value)
                text = text[: span.start] + new + text[span.end :]
                _record(same, pinned, enclosing.node)
    scope.copy.changes.replaced[enclosing.node] = text
    scope.build.needs |= texts.dependencies_of(enclosing.text)
    return None


def _must_stay_out(text: texts.Text) -> bool:
    """Whether the text takes in a value that no copy may hold."""
    taken_in = (piece.text for piece in text if piece.node is None)
    return texts.is_masked(text) or any(why_credential(text=taken) for taken in taken_in)


def _needs_nothing(use: ReferenceUse) -> bool:
    """Whether it works as it is written, as a secret does that has a version and is one item of a list."""
    return use.under_split and use.is_secret and use.is_versioned and use.is_part_of_a_list


def _replace_expression(group: Group, pinned: Pinned) -> Node | None:
    """Put the value in place of the smallest expression that makes a reference out of several pieces."""
    scope, use = group[0]
    written = use.flat
    for node in _calls_within(use.expression) if len(group) == 1 else ():
        with scope.recording() as consumed:
            result = scope.evaluate(node, {})
        text, pieces = texts.exact(result), texts.pieces_in(result)
        origins = {piece.node for piece in pieces}
        if text and written in text and use.origin[0] in origins and use.origin_of(-1)[0] in origins:
            is_simple = len(find_references(text)) == 1 and not consumed and not _must_stay_out(pieces)
            if not is_simple or texts.ambiguous_in(texts.dependencies_of(pieces)) or not scope.can_replace(node):
                return None
            scope.copy.changes.replaced[node] = text.replace(written, pinned.value.text or "")
            scope.build.needs |= texts.dependencies_of(pieces)
            return node
    return None


def _calls_within(node: Node) -> Iterator[Node]:
    """The function calls in a node, innermost first."""
    for child in children_of(node):
        yield from _calls_within(child)
    if call_of(node):
        yield node


def _trial_edit(use: ReferenceUse) -> Edit | None:
    return _value_edit(use, "0") if use.under_split else version_edit_of(use, "0")


def _value_edit(use: ReferenceUse, text: str) -> Edit | None:
    (node, start), (last, end) = use.origin, use.origin_of(-1)
    return Edit(node, start, end + 1, text) if node and node is last else None


def _value_text(use: ReferenceUse, pinned: Pinned) -> str:
    text = list_text(pinned.value) if use.under_split else pinned.value.text or ""
    return text.replace("${", "${!") if use.pieces[0].in_sub else text


def _breaks_default(template: Template, edit: Edit) -> bool:
    parameter = template.derived(parameters_by_default).get(edit.node)
    if parameter is None:
        return False
    before, after = (violations(parameter, text) for text in (edit.node.text, edited(edit.node.text, [edit])))
    return bool(after) and not before


def _record(group: Group, pinned: Pinned, changed: Node) -> None:
    value = pinned.value
    assert value.address is not None and value.version is not None
    for scope, use in distinct(group):
        scope.report.pins.append(
            Pin(
                at=use.at,
                address=value.address,
                version=value.version,
                reference=use.text,
                path=scope.path,
                destination=use.destination.text,
                kind="version" if not pinned.inline else "list" if use.under_split else "value",
                location=scope.template.derived(locations).get(changed, ()) if pinned.inline else (),
            )
        )
        if value.recreated and not pinned.inline:
            refuse_same_pin(scope, value, use.at)
        if not pinned.inline and is_public(use.reference):
            message = f"{use.text} gets a version, which AWS may refuse for a public parameter"
            scope.report.warn(use.at, message, "write the reference as one text, or pass the value through a key")
    for scope, use in group:
        scope.pinned_values.setdefault(use.expression, []).append(shown_as(value, use.pieces))
        scope.build.needs |= use.needs
        scope.build.guard_needs |= use.guard_needs
        ambiguous = texts.ambiguous_in(use.guard_needs | scope.guard_needs)
        scope.report.warnings += bare_scalar_problems(ambiguous, "so it decides no condition")


def _skip(group: Group, skip: Skip) -> None:
    for scope, use in distinct(group):
        # A name that a bare scalar spells is not certainly the one that is read.
        address = None if skip.reason is SkipReason.BARE_SCALAR else use.address
        scope.report_skip(use.at, use.text, skip, address)
    for scope, use in group:
        if skip.reason in (SkipReason.ROTATES, SkipReason.PIN_FALSE):
            scope.unpinned_secrets.setdefault(use.expression, []).append(use)
        if skip.reason is SkipReason.BARE_SCALAR:
            needs = texts.dependencies_of(use.enclosing.text if use.enclosing else use.pieces)
            ambiguous = texts.ambiguous_in(needs | use.guard_needs | scope.guard_needs)
            reported = {problem.at for problem in scope.report.problems}
            ambiguous = [bare for bare in ambiguous if bare.at not in reported]
            scope.report.problems += bare_scalar_problems(ambiguous, f"so {use.text} cannot be pinned")


def _report_unused(build: StackBuild, seen: set[tuple[TemplateCopy, Origin]]) -> None:
    for scope in build.scopes:
        for use in scope.template.derived(_written_without_version):
            if (scope.copy, use.origin) not in seen:
                _skip([ScopedUse(scope, use)], Skip(SkipReason.UNUSED))


def _written_without_version(template: Template) -> list[ReferenceUse]:
    uses = (use for use in written_references(template) if not use.is_versioned)
    return list({use.origin: use for use in uses}.values())
