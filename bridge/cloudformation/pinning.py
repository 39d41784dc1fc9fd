"""Give each reference in use its version, or say why not."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from bridge.cloudformation import obstacles
from bridge.cloudformation import text as texts
from bridge.cloudformation.built import LeftAlone, Pin
from bridge.cloudformation.constraints import breaches
from bridge.cloudformation.frames import Build, Copy, Frame, RootFrame
from bridge.cloudformation.intrinsics import locations
from bridge.cloudformation.landing import check_count, check_landing
from bridge.cloudformation.sites import Place, Site, sites_of
from bridge.cloudformation.skips import Reason, Skip
from bridge.cloudformation.splice import Edit, Splicer, edited
from bridge.cloudformation.template import Parameter, Template
from bridge.cloudformation.text import Passed, Piece
from bridge.cloudformation.uses import Origin, Use, splitter_of, uses_at, uses_in, written_references
from bridge.document import Node
from bridge.references import SecretReference, SsmReference, find_references, version_edit
from bridge.values import Unresolved, Value
from bridge.values.view import every


class Met(NamedTuple):
    frame: Frame
    use: Use


def pin_references(build: Build, root: RootFrame) -> None:
    """Uses are grouped by the text that would change, since one piece of text takes one version or none."""
    met = [Met(frame, use) for frame in build.frames for use in _uses(frame)]
    met += (Met(root, use) for passed in root.passed.values() for use in _passed_uses(root, passed))
    by_end: dict[tuple[Copy, Origin], list[Met]] = {}
    by_split: dict[tuple[Copy, Node], list[Met]] = {}
    apart = {(frame.copy, use.consumer.node) for frame, use in met if use.consumer and _is_written_apart(use)}
    for each in met:
        frame, use = each
        if use.under_split and use.passed:
            continue  # refused when its landing is checked
        if use.consumer and use.under_split and (frame.copy, use.consumer.node) in apart:
            by_split.setdefault((frame.copy, use.consumer.node), []).append(each)
        else:
            end = _origin(use, -2)
            by_end.setdefault((frame.copy, end if end[0] else use.origin), []).append(each)
    cured: set[tuple[Frame, int]] = set()
    for groups, change in ((by_end.values(), _pin), (by_split.values(), _replace_split)):
        for group in groups:
            with suppress(Unresolved):
                if any(map(_is_due, group)) and not _held_back(group) and change(group):
                    cured.update((frame, id(use)) for frame, use in group)
    for frame, use in met:
        with suppress(Unresolved):
            check_landing(frame, use, cured=(frame, id(use)) in cured)
    check_count(root, [use for frame, use in met if frame is root])
    _report_unused(build, {(frame.copy, use.origin) for frame, use in met})


def _uses(frame: Frame) -> Iterator[Use]:
    for site in frame.template.derived(sites_of).carrying(frame.carriers):
        with suppress(Unresolved):
            yield from _settled_uses(site, frame)


def _settled_uses(site: Site, frame: Frame) -> list[Use]:
    while True:
        uses = uses_at(site, frame)
        unsettled = (use for use in uses if not use.is_known or use.under_split)
        due = [use for use in unsettled if _is_due(Met(frame, use)) and not obstacles.obstacle(frame, use)]
        wanted = [use.pieces for use in due]
        wanted += (use.consumer.text for use in due if use.consumer and _is_written_apart(use))
        if not texts.fetch([piece for text in wanted if texts.can_fetch(text) for piece in text]):
            return uses


def _passed_uses(root: RootFrame, passed: Passed) -> Iterator[Use]:
    parameter = root.template.parameters[passed.parameter]
    text = (Piece(passed.text, passed, mask=f"${{{parameter.name}}}" if parameter.no_echo else None),)
    place = Place(section="Parameters", name=parameter.name)
    return uses_in(text, parameter.node, place, root.template, splitter_of(parameter, text))


def _is_due(met: Met) -> bool:
    reference = met.use.reference
    return reference is None or not reference.is_versioned or met.use.under_split


def _held_back(group: list[Met]) -> bool:
    for frame, use in group:
        if found := obstacles.obstacle(frame, use):
            return _leave(group, found)
    for frame, use in group:
        if reason := obstacles.name_obstacle(frame, use):
            return _leave(group, reason)
    return False


def _pin(group: list[Met]) -> bool:
    frame, use = group[0]
    if len(group) > 1 and len({(each.parsed, each.under_split, _edit(each, "0")) for _, each in group}) > 1:
        return not _leave(group, Skip(Reason.SEVERAL_NAMES))
    if _edit(use, "0") is None:
        return not _leave(group, Skip(Reason.NO_PLACE_FOR_VERSION))
    value = _resolve(group)
    if value is None:
        return False
    edit = _edit(use, _inlined(frame, use, value) if use.under_split else value.version or "")
    assert edit is not None
    if _breaks_default(frame.template, edit):
        return not _leave(group, Skip(Reason.BREAKS_DEFAULT))
    frame.copy.changes.edits.add(edit)
    _record(group, value, edit.node)
    return True


def _replace_split(group: list[Met]) -> bool:
    """Put the text in place of Split's whole source, where a reference is written in parts or elsewhere."""
    frame, consumer = group[0].frame, group[0].use.consumer
    assert consumer is not None
    text = texts.exact(consumer.text)
    sources = {texts.flat(use.consumer.text) for _, use in group if use.consumer}
    if len(sources) > 1 or not frame.template.derived(Splicer).stands_alone(consumer.node):
        return not _leave(group, Skip(Reason.SEVERAL_NAMES))
    if text is None or any(piece.mask for piece in consumer.text):
        return not _leave(group, Skip(Reason.SPLIT_SOURCE_UNKNOWN))
    by_reference: dict[object, list[Met]] = {}
    for each in group:
        by_reference.setdefault(each.use.parsed, []).append(each)
    values = dict(zip(by_reference, every(_resolve, by_reference.values()), strict=True))
    for span in reversed(find_references(text)):
        if (value := values.get(span.parsed)) is None:
            return False
        text = text[: span.start] + _list_text(frame, by_reference[span.parsed][0].use, value) + text[span.end :]
    frame.copy.changes.replaced[consumer.node] = text
    frame.build.needs |= texts.needs_of(consumer.text)
    for parsed, value in values.items():
        assert value is not None
        _record(by_reference[parsed], value, consumer.node)
    return True


def _resolve(group: list[Met]) -> Value | None:
    frame, use = group[0]
    build, reference = frame.build, use.reference
    if isinstance(reference, SecretReference) and not use.under_split:
        secret = build.values.secret(reference.secret_id, stage=reference.stage, at=use.at)
        if secret and secret.version:
            return secret
        _leave(group, Skip(Reason.ROTATES if secret else Reason.NO_ENTRY))
        return None
    if isinstance(reference, SsmReference) and not (reference.secure and use.under_split):
        version = reference.version if reference.is_versioned else None
        value = build.values.parameter(
            reference.name, label=reference.label, version=version, with_value=use.under_split, at=use.at
        )
        if not (use.under_split and value.text is None):
            if reference.secure != (value.type == "SecureString"):
                service = "ssm" if reference.secure else "ssm-secure"
                build.report.warn(use.at, f"{use.text} names a {value.type}", f"use {service} for it")
            return value
    build.report.refuse(
        use.at,
        f"{use.text} is a secret under Fn::Split, which runs before it is resolved; only its value would make a list",
        "store each item on its own; or, if one item is what is meant, list it under the stack's `unpinned`",
    )
    return None


def _edit(use: Use, new: str) -> Edit | None:
    """The change that pins the reference at version `new`, or under Split puts `new` in its place."""
    whole = texts.flat(use.pieces)
    if use.under_split:
        (node, start), (last, end) = use.origin, _origin(use, -1)
        return Edit(node, start, end + 1, new) if node and node is last else None
    cut, text = version_edit(whole, new)
    (node, start), (last, end) = _origin(use, cut), _origin(use, -2)
    return Edit(node, start, end, text) if node and node is last and start <= end else None


def _origin(use: Use, index: int) -> Origin:
    """Where a character of the reference is written. A negative index counts from its end."""
    if index < 0:
        if (last := use.pieces[-1]).size >= -index:
            return last.node, last.offset + last.size + index
        index += sum(piece.size for piece in use.pieces)
    for piece in use.pieces:
        if index < piece.size:
            return piece.node, piece.offset + index
        index -= piece.size
    return None, 0


def _is_written_apart(use: Use) -> bool:
    """Under Split, but not as part of one scalar inside its source."""
    if not (use.under_split and use.consumer) or use.passed:
        return False
    node, source = use.origin[0], use.consumer.node
    return node is None or node is not _origin(use, -1)[0] or not source.start <= node.start < source.end


def _inlined(frame: Frame, use: Use, value: Value) -> str:
    text = _list_text(frame, use, value)
    return text.replace("${", "${!") if use.pieces[0].in_sub else text


def _list_text(frame: Frame, use: Use, value: Value) -> str:
    if value.items is None:
        return value.text or ""
    if any("," in item for item in value.items):
        message = f"an item of {use.text} holds a comma, which Fn::Split would cut in two"
        frame.build.report.refuse(use.at, message, "store it as a String, with another delimiter")
    return ",".join(value.items)


def _breaks_default(template: Template, edit: Edit) -> bool:
    parameter = template.derived(_parameters_by_default).get(edit.node)
    if parameter is None:
        return False
    before, after = (breaches(parameter, text) for text in (edit.node.text, edited(edit.node.text, [edit])))
    return bool(after) and not before


def _parameters_by_default(template: Template) -> dict[Node | None, Parameter]:
    return {parameter.node.values.get("Default"): parameter for parameter in template.parameters.values()}


def _record(group: list[Met], value: Value, changed: Node) -> None:
    assert value.address is not None and value.version is not None
    for frame, use in _distinct(group):
        frame.build.report.pins.append(
            Pin(
                at=use.at,
                address=value.address,
                version=value.version,
                reference=use.text,
                path=frame.path,
                kind="list" if use.under_split else "version",
                location=frame.template.derived(locations).get(changed, ()) if use.under_split else (),
            )
        )
    for frame, use in group:
        frame.build.needs |= texts.needs_of(use.pieces)
        frame.build.guard_needs |= use.guard_needs


def _leave(group: list[Met], skip: Skip) -> bool:
    for frame, use in _distinct(group):
        frame.build.report.left_alone.append(
            LeftAlone(at=use.at, reference=use.text, skip=skip, address=use.address, path=frame.path)
        )
    return True


def _distinct(group: list[Met]) -> Iterator[Met]:
    """One for each place where a reference is written, however many it lands in."""
    if len(group) == 1:
        return iter(group)
    first: dict[object, Met] = {}
    for each in group:
        first.setdefault((each.frame, each.use.origin, each.use.parsed), each)
    return iter(first.values())


def _report_unused(build: Build, seen: set[tuple[Copy, Origin]]) -> None:
    for frame in build.frames:
        for use in frame.template.derived(_written_without_version):
            if (frame.copy, use.origin) not in seen:
                _leave([Met(frame, use)], Skip(Reason.UNUSED))


def _written_without_version(template: Template) -> list[Use]:
    uses = (use for use in written_references(template) if use.reference is None or not use.reference.is_versioned)
    return list({use.origin: use for use in uses}.values())
