"""Find the parameters that a template uses as a dynamic reference's version."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bridge.cloudformation.evaluation.text import Unknown, UnknownKind
from bridge.cloudformation.parsing.template import Template, read_template
from bridge.cloudformation.passes import passed_unchanged
from bridge.cloudformation.references.uses import ReferenceUse, written_references
from bridge.model.dynamic_references import HOLE, SecretReference, SsmReference, parse_reference
from bridge.model.problems import BridgeError

_STAND_IN = "9876543210"


def used_as_versions(template: Template, above: frozenset[Path] = frozenset()) -> frozenset[str]:
    """With those that it passes on to a local child that uses them so. Use through `template.derived`."""
    found = {name for use in written_references(template) for name in _versions_in(use)}
    above |= {template.path.resolve()}
    for child in template.children.values():
        if child.path.resolve() not in above:
            with suppress(BridgeError):  # following the child reports this
                theirs = used_as_versions(read_template(child.path), above)
                found.update(own for own, name in passed_unchanged(child.resource) if name in theirs)
    return frozenset(found)


def _versions_in(use: ReferenceUse) -> Iterator[str]:
    for unknown in {piece.unknown for piece in use.pieces}:
        if unknown and unknown.kind is UnknownKind.PARAMETER and _version_with(use, unknown) == _STAND_IN:
            yield unknown.name


def _version_with(use: ReferenceUse, tried: Unknown) -> str | None:
    parts = (_STAND_IN if each.unknown == tried else HOLE if each.unknown else each.text for each in use.pieces)
    match parse_reference("".join(parts)):
        case SsmReference(version=version) | SecretReference(version_id=version):
            return version
    return None
